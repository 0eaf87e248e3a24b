#include "host/grading/feedback_run.h"

#include "host/grading/repeat_limits.h"

struct pr_feedback_run {
    struct pr_job job;
    struct pr_result **results;
    /* These are indexed by the cases of `job`. */
    struct pr_test_case *cases;
    struct pr_limits *case_limits;
    size_t *original_indices;
};

static bool needs_details(const struct pr_result *result) {
    bool has_output = result->stdout_text->len > 0 || result->stderr_text->len > 0;
    /* The host writes the whole message of a timeout. */
    return result->verdict != PR_INTERNAL_ERROR &&
           (has_output || (result->verdict != PR_PASS && result->verdict != PR_TIME_LIMIT));
}

/* Replaces `*result` with a copy that owns `student_result`, which gets the outcome of `*result`.
 */
static void set_student_result(struct pr_result **result, struct pr_result *student_result) {
    cleanup_result struct pr_result *original = *result;
    student_result->verdict = original->verdict;
    student_result->limit = original->limit;
    student_result->needs_review = original->needs_review;
    student_result->review_reason = original->review_reason;
    student_result->has_partial_credit = original->has_partial_credit;
    student_result->credit = original->credit;
    if (original->limit)
        pr_result_set_verdict(student_result, original->verdict, "%s", original->message);
    *result = pr_result_copy(original);
    pr_result_unref((*result)->student_result);
    (*result)->student_result = student_result;
}

static void withhold_details(struct pr_result **result) {
    struct pr_result *student_result = pr_result_new();
    student_result->has_detailed_message = true;
    if ((*result)->verdict == PR_INTERNAL_ERROR)
        student_result->message = "the test could not be run";
    else if ((*result)->verdict != PR_PASS)
        student_result->message = "this test fails after a hidden test has run, so its details are "
                                  "not shown. Check the state that your code keeps between calls";
    set_student_result(result, student_result);
}

/* Returns a run with the visible cases from `first_case` to `end_case`. */
static struct pr_feedback_run *create_run(const struct pr_job *job, struct pr_result **results,
                                          const bool *is_hidden, size_t first_case,
                                          size_t end_case) {
    struct pr_feedback_run *run = g_new(struct pr_feedback_run, 1);
    *run = (struct pr_feedback_run){.job = *job,
                                    .results = results,
                                    .cases = g_new(struct pr_test_case, end_case),
                                    .case_limits = g_new(struct pr_limits, end_case),
                                    .original_indices = g_new(size_t, end_case)};
    size_t case_count = 0;
    for (size_t i = first_case; i < end_case; i++) {
        if (is_hidden[i])
            continue;
        struct pr_limits limits = pr_job_get_case_limits(job, i);
        run->cases[case_count] = job->tests.request.cases[i];
        run->case_limits[case_count] = results[i]->verdict == PR_TIME_LIMIT
                                           ? pr_limits_shorten_after_timeout(limits, results[i])
                                           : limits;
        run->original_indices[case_count++] = i;
    }
    run->job.lists_artifacts = false;
    run->job.tests.request.cases = run->cases;
    run->job.tests.request.case_count = case_count;
    run->job.tests.case_limits = run->case_limits;
    return run;
}

struct pr_feedback_run *pr_feedback_run_new(const struct pr_job *job, struct pr_result **results,
                                            size_t case_count, const bool *is_hidden,
                                            const bool *is_prerequisite) {
    size_t first_case = 0, end_case = 0;
    bool follows_hidden_case = false;
    for (size_t i = 0; i < case_count; i++) {
        if (follows_hidden_case && !is_hidden[i] && !is_prerequisite[i]) {
            withhold_details(&results[i]);
            end_case = needs_details(results[i]) ? i + 1 : end_case;
        }
        follows_hidden_case =
            (follows_hidden_case || is_hidden[i]) && !results[i]->is_last_in_sandbox;
        if (end_case == 0 && results[i]->is_last_in_sandbox)
            first_case = i + 1;
    }
    return end_case > 0 ? create_run(job, results, is_hidden, first_case, end_case) : nullptr;
}

void pr_feedback_run_free(struct pr_feedback_run *run) {
    if (!run)
        return;
    g_free(run->cases);
    g_free(run->case_limits);
    g_free(run->original_indices);
    g_free(run);
}

struct pr_job pr_feedback_run_get_job(const struct pr_feedback_run *run) {
    return run->job;
}

bool pr_feedback_run_merge_result(struct pr_feedback_run *run, size_t index,
                                  struct pr_result *result) {
    cleanup_result struct pr_result *repeated = result;
    struct pr_result **original = &run->results[run->original_indices[index]];
    /* The details of another verdict would describe a failure that was not graded. */
    if ((*original)->student_result && repeated->verdict == (*original)->verdict) {
        struct pr_result *student_result = pr_result_copy(repeated);
        if (!repeated->limit && strcmp(repeated->message, (*original)->message) != 0)
            g_string_append(student_result->stderr_text,
                            "\n" PR_NOTE_PREFIX "a test that runs after a hidden test is described "
                            "as it fails without the hidden tests\n");
        set_student_result(original, student_result);
    }
    return index + 1 == run->job.tests.request.case_count;
}
