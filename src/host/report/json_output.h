/* json_output.h: converts run results and policies to JSON. A `_to_json` function returns a new
 * reference, and a `pr_format_` function appends one line to `out`. */
#pragma once

#include "host/policy/policy.h"
#include "host/supervisor/artifacts.h"
#include "host/supervisor/result.h"
#include "host/util/json_writer.h"

/* The `format_version` field of results. */
constexpr int PR_FORMAT_VERSION = 1;

json_t *pr_run_result_to_json(const struct pr_result *result);
/* Like pr_run_result_to_json, with the `variables` field of a session's execution. */
json_t *pr_execution_result_to_json(const struct pr_result *result,
                                    enum pr_variables_state variables);
/* Includes only the limits that are set, as strings that pr_limit_parse_value accepts. */
json_t *pr_limits_to_json(const struct pr_limits *limits);
json_t *pr_violations_to_json(const struct pr_result *result);
json_t *pr_artifact_to_json(const struct pr_artifact *artifact);
/* Returns an empty array if `artifacts` is null. */
json_t *pr_artifacts_to_json(const struct pr_artifacts *artifacts);

/* Sets the fields `passed` and `verdict` of `object`. */
void pr_json_set_verdict(json_t *object, enum pr_verdict verdict);
/* Sets `needs_review` and `review_reason`, unless `review_reason` is null. */
void pr_json_set_review_reason(json_t *object, const char *review_reason);
/* Sets the fields `cpu_ms`, `wall_ms` and `memory_kb` of `object`. */
void pr_json_set_measurements(json_t *object, const struct pr_result *result);
/* Sets the fields of `object` that apply only to some results, such as `error` and `limit`. */
void pr_json_set_optional_fields(json_t *object, const struct pr_result *result);

void pr_format_static_check_json(GString *out, const char *file_name,
                                 const struct pr_result *result);
/* Adds the verdict of `result` and `result_text` to the benchmark `sample`, and appends `sample`.
 */
void pr_format_sample_json(GString *out, json_t *sample, const struct pr_result *result,
                           const char *result_text);
void pr_format_policy_json(GString *out, const struct pr_policy *policy);
