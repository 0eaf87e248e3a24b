/* grade_junit.h: formats a grade as JUnit XML, with the score as a property. */
#pragma once

#include "host/report/grade_view.h"

/* Appends the XML document for `grade` to `out`. */
void pr_format_grade_junit(GString *out, const struct pr_grade *grade, enum pr_audience audience);
