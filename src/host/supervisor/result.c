#include "host/supervisor/result.h"

#include "host/supervisor/artifacts.h"

struct pr_result *pr_result_new() {
    struct pr_result *result = g_rc_box_new(struct pr_result);
    *result = (struct pr_result){
        .message = "",
        .judge_message = "",
        .stdout_text = g_string_new(nullptr),
        .stderr_text = g_string_new(nullptr),
        .prompts = g_array_new(false, false, sizeof(struct pr_prompt)),
        .exit_code = -1,
        .error = {.type = "", .message = "", .traceback = ""},
        .violations = g_array_new(false, false, sizeof(struct pr_violation)),
        .denials = g_array_new(false, false, sizeof(struct pr_denial)),
        .leaderboard_value = "",
        .call = "",
        .expected = "",
        .actual = "",
        .strings = g_string_chunk_new(64),
    };
    return result;
}

struct pr_result *pr_result_ref(struct pr_result *result) {
    return g_rc_box_acquire(result);
}

static void clear_result(void *pointer) {
    struct pr_result *result = pointer;
    g_string_free(result->stdout_text, true);
    g_string_free(result->stderr_text, true);
    g_array_unref(result->prompts);
    g_array_unref(result->violations);
    g_array_unref(result->denials);
    pr_artifacts_unref(result->artifacts);
    pr_result_unref(result->student_result);
    g_string_chunk_free(result->strings);
}

void pr_result_unref(struct pr_result *result) {
    if (result)
        g_rc_box_release_full(result, clear_result);
}

const char *pr_result_copy_string(struct pr_result *result, struct pr_span text) {
    return text.size ? g_string_chunk_insert_len(result->strings, text.data, (gssize)text.size)
                     : "";
}

static const char *copy_c_string(struct pr_result *result, const char *text) {
    return pr_result_copy_string(result, pr_span_from_string(text));
}

void pr_result_set_verdict(struct pr_result *result, enum pr_verdict verdict, const char *format,
                           ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    result->verdict = verdict;
    result->message = copy_c_string(result, message);
}

void pr_result_set_internal_error(struct pr_result *result, const struct pr_error *err) {
    pr_result_set_verdict(result, PR_INTERNAL_ERROR, "%s", err->message);
    result->error_kind = err->kind;
    result->limit = nullptr;
    result->has_partial_credit = false;
}

static struct pr_exception copy_exception(struct pr_result *result, struct pr_exception error) {
    error.type = copy_c_string(result, error.type);
    error.message = copy_c_string(result, error.message);
    error.traceback = copy_c_string(result, error.traceback);
    return error;
}

static void append_violation(struct pr_result *result, struct pr_violation violation) {
    violation.rule = copy_c_string(result, violation.rule);
    violation.message = copy_c_string(result, violation.message);
    violation.hint = copy_c_string(result, violation.hint);
    g_array_append_val(result->violations, violation);
}

void pr_result_apply_report(struct pr_result *result, const struct pr_report *report) {
    result->verdict = report->verdict;
    result->needs_review = report->needs_review;
    result->message = copy_c_string(result, report->message);
    result->judge_message = copy_c_string(result, report->judge_message);
    result->leaderboard_value = copy_c_string(result, report->leaderboard_value);
    result->skipped = report->skipped;
    result->is_exact = report->is_exact;
    result->has_unknown_sides = report->has_unknown_sides;
    result->used_object_operations = report->used_object_operations;
    result->has_partial_credit = report->has_partial_credit;
    result->credit = report->credit;
    result->call = copy_c_string(result, report->call);
    result->expected = copy_c_string(result, report->expected);
    result->actual = copy_c_string(result, report->actual);
    result->error = copy_exception(result, report->error);
    g_array_set_size(result->violations, 0);
    for (size_t i = 0; i < report->violation_count; i++)
        append_violation(result, report->violations[i]);
}

struct pr_result *pr_result_copy(const struct pr_result *result) {
    struct pr_result *copy = g_rc_box_new(struct pr_result);
    *copy = *result;
    copy->strings = g_string_chunk_new(64);
    copy->message = copy_c_string(copy, result->message);
    copy->judge_message = copy_c_string(copy, result->judge_message);
    copy->leaderboard_value = copy_c_string(copy, result->leaderboard_value);
    copy->call = copy_c_string(copy, result->call);
    copy->expected = copy_c_string(copy, result->expected);
    copy->actual = copy_c_string(copy, result->actual);
    copy->error = copy_exception(copy, result->error);
    copy->stdout_text =
        g_string_new_len(result->stdout_text->str, (gssize)result->stdout_text->len);
    copy->stderr_text =
        g_string_new_len(result->stderr_text->str, (gssize)result->stderr_text->len);
    copy->prompts = g_array_copy(result->prompts);
    copy->violations = g_array_new(false, false, sizeof(struct pr_violation));
    for (size_t i = 0; i < result->violations->len; i++)
        append_violation(copy, g_array_index(result->violations, struct pr_violation, i));
    copy->denials = g_array_copy(result->denials);
    for (size_t i = 0; i < copy->denials->len; i++) {
        struct pr_denial *denial = &g_array_index(copy->denials, struct pr_denial, i);
        denial->reason = copy_c_string(copy, denial->reason);
    }
    copy->artifacts = result->artifacts ? pr_artifacts_ref(result->artifacts) : nullptr;
    copy->student_result = result->student_result ? pr_result_ref(result->student_result) : nullptr;
    return copy;
}

const char *pr_review_reason_get_text(enum pr_review_reason reason) {
    static const char *const texts[PR_REVIEW_REASON_COUNT] = {
        [PR_REVIEW_NOT_EVALUATED] = "The test could not evaluate this submission, for example "
                                    "because an operation was refused or the checker failed.",
        [PR_REVIEW_MISSING_LIBRARY] = "A library that the policy allows is not installed.",
        [PR_REVIEW_PASSES_ONLY_SEALED] =
            "The test passes when it is sealed, but fails when it runs "
            "in one process with the submission.",
        [PR_REVIEW_PASSES_ONLY_UNSEALED] = "The test fails when it is sealed, but passes when it "
                                           "runs in one process with the submission.",
        [PR_REVIEW_CREDIT_DIFFERS] = "The test gives a different score when it runs in one process "
                                     "with the submission, and the lower score applies.",
    };
    return texts[reason];
}
