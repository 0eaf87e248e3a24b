/* terminal_output.h: formats run results and policies as text for a terminal. Each `pr_format_`
 * function appends complete lines to `out`. */
#pragma once

#include "host/policy/policy.h"
#include "host/report/text_format.h"
#include "host/supervisor/artifacts.h"
#include "host/supervisor/result.h"

/* Appends nothing if `result` is a pass, so that only the program's output is visible. */
void pr_format_run_result(GString *out, const char *file_name, const struct pr_result *result);
void pr_format_static_check_result(GString *out, const char *file_name,
                                   const struct pr_result *result);
/* Appends each violation of `result` as "FILE:LINE:COLUMN: message [rule]", followed by its hint.
 */
void pr_format_violations(GString *out, const char *indent, const char *file_name,
                          const struct pr_result *result);
/* Appends a line for each nonzero element of `counts`, which is indexed by verdict. */
void pr_format_verdict_counts(GString *out, const size_t *counts);
/* Appends the number of results that need review, unless `count` is 0. */
void pr_format_review_count(GString *out, size_t count);
void pr_format_artifact_list(GString *out, const struct pr_artifacts *artifacts);
void pr_format_policy_text(GString *out, const struct pr_policy *policy);

/* Appends the escaped `text`, padded to `width` characters with at least one space. */
void pr_append_padded_text(GString *out, const char *text, glong width);
/* Appends the colored label of `verdict`, padded to `width` characters unless `width` is 0. */
void pr_append_verdict(GString *out, enum pr_verdict verdict, glong width);
/* Removes the trailing spaces of `out` and appends a newline. */
void pr_end_line(GString *out);
