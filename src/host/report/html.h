/* html.h: formats grades as self-contained HTML. A page's Content Security Policy forbids external
 * resources and any script other than the page's own. */
#pragma once

#include "host/report/grade_view.h"

/* Appends the start of a page. `style` is added to the common style sheet. `script` is the one
 * script that the page may run, which the caller appends later, or null. */
void pr_html_append_head(GString *out, const char *title, const char *style, const char *script);
/* Appends `text`, which may be null, escaped and on one line. */
void pr_html_append_text(GString *out, const char *text);
void pr_html_append_verdict(GString *out, enum pr_verdict verdict);
/* Appends the verdict of `grade`, and a label if the grade needs review. */
void pr_html_append_grade_verdict(GString *out, const struct pr_grade *grade);
/* Appends the score, tests and source listing of `grade` as an HTML fragment. */
void pr_html_append_grade(GString *out, const struct pr_grade *grade, enum pr_audience audience);
/* Appends a complete page with the student view of `grade`. */
void pr_html_format_feedback_page(GString *out, const struct pr_grade *grade);
