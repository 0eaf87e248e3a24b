/* grade_text.h: formats a grade as plain text. Each function appends complete lines to `out`. */
#pragma once

#include "host/report/grade_view.h"

/* Appends a line for each test of `grade`, the details of its failures, and its score. */
void pr_format_grade_text(GString *out, const struct pr_grade *grade, enum pr_audience audience);
/* Appends the details of the failed test `view`, whose `result` must not be null. Violations are
 * located in `file_name`. */
void pr_format_test_failure(GString *out, const char *indent, const struct pr_test_view *view,
                            const char *file_name);
/* Appends the code constraint violations that no test reports, the penalties and the notes. */
void pr_format_grade_notes(GString *out, const char *indent, const struct pr_grade *grade,
                           enum pr_audience audience);
/* Appends one line for `grade`, with the student's name padded to `name_width`. */
void pr_format_grade_summary(GString *out, const struct pr_grade *grade, enum pr_audience audience,
                             int name_width);
