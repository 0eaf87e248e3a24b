#include "host/report/json_output.h"

#include <inttypes.h>

static json_t *encode_milliseconds(int64_t duration_us) {
    return json_real((double)duration_us / 1000);
}

/* Returns a 1-based line or column number, or JSON null if `number` is not positive. */
static json_t *encode_position(int number) {
    return number > 0 ? json_integer(number) : json_null();
}

json_t *pr_violations_to_json(const struct pr_result *result) {
    json_t *array = json_array();
    for (size_t i = 0; i < result->violations->len; i++) {
        const struct pr_violation *violation =
            &g_array_index(result->violations, struct pr_violation, i);
        g_autofree char *message = g_strconcat(violation->message, ". ", violation->hint, nullptr);
        json_t *object = json_object();
        pr_json_set_field(object, "rule", pr_string_to_json(violation->rule));
        pr_json_set_field(object, "message", pr_string_to_json(message));
        pr_json_set_field(object, "hint", pr_string_to_json(violation->hint));
        pr_json_set_field(object, "line", encode_position(violation->line));
        pr_json_set_field(object, "column", encode_position(violation->column));
        json_array_append_new(array, object);
    }
    return array;
}

static json_t *encode_denials(const struct pr_result *result) {
    json_t *array = json_array();
    for (size_t i = 0; i < result->denials->len; i++) {
        const struct pr_denial *denial = &g_array_index(result->denials, struct pr_denial, i);
        json_array_append_new(array, json_pack("{ss ss+}", "call", denial->syscall_name, "message",
                                               "a run may not ", denial->reason));
    }
    return array;
}

static json_t *encode_exception(const struct pr_exception *exception) {
    json_t *object = json_object();
    pr_json_set_field(object, "type", pr_string_to_json(exception->type));
    pr_json_set_field(object, "message", pr_string_to_json(exception->message));
    pr_json_set_field(object, "line", encode_position(exception->line));
    pr_json_set_field(object, "traceback", pr_string_to_json(exception->traceback));
    return object;
}

json_t *pr_artifact_to_json(const struct pr_artifact *artifact) {
    return json_pack("{ss sI ss}", "path", artifact->path, "size", (json_int_t)artifact->size,
                     "type", artifact->mime_type);
}

json_t *pr_artifacts_to_json(const struct pr_artifacts *artifacts) {
    json_t *array = json_array();
    for (size_t i = 0; i < pr_artifacts_get_count(artifacts); i++)
        json_array_append_new(array, pr_artifact_to_json(pr_artifacts_get_file(artifacts, i)));
    return array;
}

void pr_json_set_review_reason(json_t *object, const char *review_reason) {
    if (!review_reason)
        return;
    pr_json_set_field(object, "needs_review", json_true());
    pr_json_set_field(object, "review_reason", json_string(review_reason));
}

static void set_review_fields(json_t *object, const struct pr_result *result) {
    if (result->cross_check != PR_CROSS_CHECK_NOT_RUN)
        pr_json_set_field(
            object, "cross_check",
            json_string(result->cross_check == PR_CROSS_CHECK_AGREES ? "agrees" : "differs"));
    if (result->needs_review)
        pr_json_set_review_reason(object, pr_review_reason_get_text(result->review_reason));
}

void pr_json_set_optional_fields(json_t *object, const struct pr_result *result) {
    if (*result->error.type)
        pr_json_set_field(object, "error", encode_exception(&result->error));
    if (result->violations->len > 0)
        pr_json_set_field(object, "violations", pr_violations_to_json(result));
    if (result->denials->len > 0)
        pr_json_set_field(object, "denied", encode_denials(result));
    if (pr_artifacts_get_count(result->artifacts) > 0)
        pr_json_set_field(object, "artifacts", pr_artifacts_to_json(result->artifacts));
    if (result->limit)
        pr_json_set_field(object, "limit", json_string(result->limit->key));
    if (result->signal)
        pr_json_set_field(object, "signal", json_integer(result->signal));
    set_review_fields(object, result);
}

void pr_json_set_verdict(json_t *object, enum pr_verdict verdict) {
    pr_json_set_field(object, "passed", json_boolean(verdict == PR_PASS));
    pr_json_set_field(object, "verdict", json_string(pr_verdict_get_name(verdict)));
}

void pr_json_set_measurements(json_t *object, const struct pr_result *result) {
    pr_json_set_field(object, "cpu_ms", encode_milliseconds(result->cpu_us));
    pr_json_set_field(object, "wall_ms", encode_milliseconds(result->wall_us));
    pr_json_set_field(object, "memory_kb", json_integer(result->memory_kb));
}

json_t *pr_run_result_to_json(const struct pr_result *result) {
    json_t *object = json_object();
    pr_json_set_verdict(object, result->verdict);
    pr_json_set_field(object, "message", pr_string_to_json(result->message));
    pr_json_set_field(object, "stdout", pr_span_to_json(pr_string_to_span(result->stdout_text)));
    pr_json_set_field(object, "stderr", pr_span_to_json(pr_string_to_span(result->stderr_text)));
    pr_json_set_field(object, "exit_code",
                      result->exit_code < 0 ? json_null() : json_integer(result->exit_code));
    pr_json_set_measurements(object, result);
    pr_json_set_optional_fields(object, result);
    pr_json_set_field(object, "format_version", json_integer(PR_FORMAT_VERSION));
    return object;
}

json_t *pr_execution_result_to_json(const struct pr_result *result,
                                    enum pr_variables_state variables) {
    static const char *const state_names[] = {
        [PR_VARIABLES_KEPT] = "kept",
        [PR_VARIABLES_ROLLED_BACK] = "rolled_back",
        [PR_VARIABLES_LOST] = "lost",
    };
    json_t *object = pr_run_result_to_json(result);
    pr_json_set_field(object, "variables", json_string(state_names[variables]));
    return object;
}

void pr_format_static_check_json(GString *out, const char *file_name,
                                 const struct pr_result *result) {
    json_t *object = json_object();
    pr_json_set_field(object, "file", pr_string_to_json(file_name));
    pr_json_set_verdict(object, result->verdict);
    pr_json_set_field(object, "message", pr_string_to_json(result->message));
    pr_json_set_field(object, "violations", json_array());
    pr_json_set_optional_fields(object, result);
    pr_json_set_field(object, "format_version", json_integer(PR_FORMAT_VERSION));
    pr_json_append_line(out, object);
}

void pr_format_sample_json(GString *out, json_t *sample, const struct pr_result *result,
                           const char *result_text) {
    pr_json_set_verdict(sample, result->verdict);
    pr_json_set_field(sample, "result", pr_string_to_json(result_text));
    /* `sample` may be a line of an earlier results file. */
    json_object_del(sample, "cross_check");
    json_object_del(sample, "needs_review");
    json_object_del(sample, "review_reason");
    set_review_fields(sample, result);
    /* Full precision preserves the numbers in the user's fields of `sample`. */
    pr_json_append_full_precision_line(out, sample);
}

json_t *pr_limits_to_json(const struct pr_limits *limits) {
    json_t *object = json_object();
    PR_FOR_EACH(limit, pr_limit_table) {
        int64_t value = pr_limit_get_value(limit, limits);
        if (!value)
            continue;
        g_autofree char *text = pr_limit_format_value(limit, value);
        pr_json_set_field(object, limit->key, json_string(text));
    }
    return object;
}

/* Returns the keys of `tree` that have `decision`, or all keys if `decision` is null. */
static json_t *encode_names(GTree *tree, void *decision) {
    g_autoptr(GPtrArray) names = pr_policy_get_names(tree, decision);
    return pr_string_array_to_json(names);
}

static void set_optional_policy_fields(json_t *object, const struct pr_policy *policy) {
    if (g_tree_nnodes(policy->libraries) > 0)
        pr_json_set_field(object, "libraries", encode_names(policy->libraries, nullptr));
    if (policy->shell_timeout_ms)
        pr_json_set_field(object, "shell", json_sprintf("%" PRId64 "ms", policy->shell_timeout_ms));
    if (policy->has_private_network)
        pr_json_set_field(object, "network", json_string("private"));
    if (policy->dataset_names->len > 0)
        pr_json_set_field(object, "data",
                          json_pack("[oo]", pr_string_array_to_json(policy->dataset_names),
                                    pr_string_array_to_json(policy->dataset_versions)));
}

void pr_format_policy_json(GString *out, const struct pr_policy *policy) {
    json_t *object = json_object(), *restricted_modules = json_object();
    for (GTreeNode *module = g_tree_node_first(policy->restricted_modules); module;
         module = g_tree_node_next(module))
        pr_json_set_field(restricted_modules, g_tree_node_key(module),
                          encode_names(g_tree_node_value(module), nullptr));
    pr_json_set_field(object, "name", pr_string_to_json(policy->name));
    pr_json_set_field(object, "description", pr_string_to_json(policy->description));
    pr_json_set_field(object, "limits", pr_limits_to_json(&policy->limits));
    for (enum pr_rule_kind kind = 0; kind < PR_RULE_KIND_COUNT; kind++)
        pr_json_set_field(object, pr_rule_keys[kind],
                          json_pack("{so so}", "allow",
                                    encode_names(policy->rules[kind], PR_ALLOWED), "deny",
                                    encode_names(policy->rules[kind], PR_DENIED)));
    pr_json_set_field(object, "views", restricted_modules);
    pr_json_set_field(object, "preload", pr_string_array_to_json(policy->preload_modules));
    pr_json_set_field(object, "site", pr_string_array_to_json(policy->site_directories));
    set_optional_policy_fields(object, policy);
    pr_json_set_field(object, "hash_seed", json_integer(policy->hash_seed));
    pr_json_set_field(object, "int_digits", json_integer(policy->max_int_digits));
    pr_json_append_line(out, object);
}
