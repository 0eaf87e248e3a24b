#include "host/grading/cross_check.h"

#include "host/grading/repeat_limits.h"

/* Sums of the same partial scores can differ by rounding. */
constexpr double CREDIT_TOLERANCE = 1e-9;

struct pr_cross_check {
    struct pr_cross_check_options options;
    struct pr_job job;
    struct pr_result **results;
    size_t first_case; /* the index in the sealed job of the first case of `job` */
    size_t end_case;   /* the index in the sealed job after the last case to merge */
    /* The index in the sealed job of the first inexact case. Later cases may depend on its effects,
     * or on their loss in a new sandbox, so they count as inexact too. */
    size_t first_inexact_case;
    struct pr_limits *case_limits;
    /* The last merge in which both runs failed. Cases that share a load failure keep sharing one
     * result, which reports then describe only once. */
    struct pr_result *last_failure, *last_merged_failure;
};

static bool is_selected(const struct pr_cross_check *check, size_t case_index) {
    const struct pr_result *result = check->results[case_index];
    const bool *is_prerequisite = check->options.is_prerequisite;
    /* Unless a test imports it, the submission is loaded in the same way in both runs. */
    bool is_same_load_failure =
        result->is_load_failure && check->job.tests.request.kind != PR_TEST_REQUEST_FILE;
    return !(is_prerequisite && is_prerequisite[case_index]) && !is_same_load_failure &&
           case_index >= check->first_inexact_case && result->verdict != PR_SYNTAX_ERROR &&
           result->verdict != PR_POLICY_VIOLATION && result->verdict != PR_INTERNAL_ERROR &&
           result->verdict != PR_NO_SUBMISSION;
}

/* Turns the copy of the sealed job into one that runs the cases from `first_case` to `end_case`. */
static void configure_job(struct pr_cross_check *check, size_t end_case) {
    struct pr_job *job = &check->job;
    size_t case_count = end_case - check->first_case;
    check->case_limits = g_new(struct pr_limits, case_count);
    for (size_t i = 0; i < case_count; i++)
        check->case_limits[i] =
            pr_limits_combine_for_one_process(pr_job_get_case_limits(job, check->first_case + i),
                                              check->results[check->first_case + i]);
    /* The job's limits apply to the load, which may need the raised limits unless it failed. */
    cleanup_result struct pr_result *pass = pr_result_new();
    const struct pr_result *first_result = check->results[check->first_case];
    job->limits = pr_limits_combine_for_one_process(
        job->limits, first_result->is_load_failure ? first_result : pass);
    job->lists_artifacts = false;
    job->output = (struct pr_job_output){.discard = job->output.discard};
    job->tests.request.unsealed = true;
    job->tests.request.cases += check->first_case;
    job->tests.request.case_count = case_count;
    job->tests.case_limits = check->case_limits;
    job->tests.code_cache = nullptr;
}

struct pr_cross_check *pr_cross_check_new(const struct pr_job *sealed_job,
                                          struct pr_result **results, size_t case_count,
                                          struct pr_cross_check_options options) {
    if (sealed_job->tests.request.unsealed)
        return nullptr;
    struct pr_cross_check check = {.options = options, .job = *sealed_job, .results = results};
    size_t end_case = 0;
    while (check.first_inexact_case < case_count && !options.includes_exact_cases &&
           results[check.first_inexact_case]->is_exact)
        check.first_inexact_case++;
    for (size_t i = 0; i < case_count; i++) {
        if (is_selected(&check, i))
            end_case = i + 1;
        else if (end_case == 0 && results[i]->is_last_in_sandbox)
            check.first_case = i + 1; /* no later case depends on the state of that sandbox */
    }
    if (end_case == 0)
        return nullptr;
    check.end_case = end_case;
    /* A fixture's teardown is part of the last case that runs, so it must not move to a repeated
     * one. */
    bool needs_next_case = sealed_job->tests.request.kind == PR_TEST_REQUEST_FILE &&
                           !results[end_case - 1]->is_last_in_sandbox &&
                           end_case < sealed_job->tests.request.case_count;
    configure_job(&check, end_case + needs_next_case);
    return g_memdup2(&check, sizeof check);
}

void pr_cross_check_free(struct pr_cross_check *check) {
    if (!check)
        return;
    pr_result_unref(check->last_failure);
    pr_result_unref(check->last_merged_failure);
    g_free(check->case_limits);
    g_free(check);
}

struct pr_job pr_cross_check_get_job(const struct pr_cross_check *check) {
    return check->job;
}

static bool have_same_outcome(const struct pr_result *sealed, const struct pr_result *repeated) {
    return (sealed->verdict == PR_PASS) == (repeated->verdict == PR_PASS) &&
           ABS(pr_result_get_credit(sealed) - pr_result_get_credit(repeated)) <= CREDIT_TOLERANCE;
}

/* Turns `merged`, which is a copy of a sealed result, into a failure that needs review. */
static void apply_difference(const struct pr_cross_check *check, struct pr_result *merged,
                             const struct pr_result *repeated) {
    bool passes_sealed = merged->verdict == PR_PASS, passes_repeated = repeated->verdict == PR_PASS;
    merged->credit = MIN(pr_result_get_credit(merged), pr_result_get_credit(repeated));
    merged->has_partial_credit = merged->credit > 0;
    merged->cross_check = PR_CROSS_CHECK_DIFFERS;
    merged->needs_review = true;
    merged->review_reason = passes_sealed == passes_repeated ? PR_REVIEW_CREDIT_DIFFERS
                            : passes_sealed                  ? PR_REVIEW_PASSES_ONLY_SEALED
                                                             : PR_REVIEW_PASSES_ONLY_UNSEALED;
    if (!passes_sealed)
        return;
    pr_result_set_verdict(
        merged, PR_WRONG_ANSWER, "%s",
        check->options.is_trusted_submission && *repeated->message
            ? repeated->message
            : "the test does not pass when it runs in one process with your code");
    merged->has_detailed_message = true;
    merged->call = merged->expected = merged->actual = "";
}

static struct pr_result *merge_outcome(const struct pr_cross_check *check,
                                       const struct pr_result *sealed,
                                       const struct pr_result *repeated) {
    struct pr_result *merged = pr_result_copy(sealed);
    if (repeated->verdict == PR_INTERNAL_ERROR) {
        struct pr_error err;
        pr_error_set(&err, PR_SYSTEM, "cannot repeat the test in one process for its cross-check");
        pr_result_set_internal_error(merged, &err);
    } else if (have_same_outcome(sealed, repeated)) {
        merged->cross_check = PR_CROSS_CHECK_AGREES;
    } else {
        apply_difference(check, merged, repeated);
    }
    return merged;
}

/* Returns the merged result, whose `student_result` has the same outcome. */
static struct pr_result *merge_results(const struct pr_cross_check *check,
                                       const struct pr_result *sealed,
                                       const struct pr_result *repeated) {
    struct pr_result *merged = merge_outcome(check, sealed, repeated);
    if (sealed->student_result) {
        pr_result_unref(merged->student_result);
        merged->student_result = merge_outcome(check, sealed->student_result, repeated);
    }
    return merged;
}

bool pr_cross_check_merge_result(struct pr_cross_check *check, size_t index,
                                 struct pr_result *result) {
    cleanup_result struct pr_result *repeated = result;
    size_t case_index = check->first_case + index;
    bool is_last_case = index + 1 == check->job.tests.request.case_count;
    if (case_index >= check->end_case || !is_selected(check, case_index))
        return is_last_case;
    cleanup_result struct pr_result *sealed = check->results[case_index];
    bool do_both_fail = sealed->verdict != PR_PASS && repeated->verdict != PR_INTERNAL_ERROR &&
                        have_same_outcome(sealed, repeated);
    if (do_both_fail && sealed != check->last_failure) {
        pr_result_unref(check->last_failure);
        pr_result_unref(check->last_merged_failure);
        check->last_failure = pr_result_ref(sealed);
        check->last_merged_failure = merge_results(check, sealed, repeated);
    }
    check->results[case_index] = do_both_fail ? pr_result_ref(check->last_merged_failure)
                                              : merge_results(check, sealed, repeated);
    return is_last_case;
}
