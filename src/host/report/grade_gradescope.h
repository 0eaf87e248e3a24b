/* grade_gradescope.h: formats a grade as Gradescope's results.json. */
#pragma once

#include "host/report/grade_view.h"

/* Appends the document for `grade` to `out`. Ignores `audience` and uses the student view, because
 * Gradescope shows the document to the student. */
void pr_format_grade_gradescope(GString *out, const struct pr_grade *grade,
                                enum pr_audience audience);
