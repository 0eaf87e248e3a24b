#include "host/grading/group_run.h"

#include "host/grading/cross_check.h"
#include "host/grading/feedback_run.h"

/* The maximum length of each value that the message of a wrong answer quotes. */
constexpr int MAX_QUOTED_VALUE_LENGTH = 160;

struct pr_group_run {
    const struct pr_grader *grader;
    struct pr_test_group *group;
    enum pr_grade_phase phase;
    struct pr_result **results; /* indexed by case */
    struct pr_feedback_run *feedback_run;
    struct pr_cross_check *cross_check;
};

struct pr_group_run *pr_group_run_new(const struct pr_grader *grader, struct pr_test_group *group) {
    struct pr_group_run *run = g_new(struct pr_group_run, 1);
    *run = (struct pr_group_run){.grader = grader,
                                 .group = group,
                                 .results = g_new0(struct pr_result *, group->cases->len + 1)};
    return run;
}

void pr_group_run_free(struct pr_group_run *run) {
    if (!run)
        return;
    /* The group may be gone by now. The results arrive in order, and a null follows the last. */
    for (struct pr_result **result = run->results; *result; result++)
        pr_result_unref(*result);
    pr_feedback_run_free(run->feedback_run);
    pr_cross_check_free(run->cross_check);
    g_free(run->results);
    g_free(run);
}

/* Returns the number of leading cases whose tests have an index of at most `last_test_index`. */
static size_t count_cases(const struct pr_test_group *group, size_t last_test_index) {
    size_t count = group->cases->len;
    while (count > 0 && g_array_index(group->test_indices, size_t, count - 1) > last_test_index)
        count--;
    return count;
}

bool pr_group_run_start_phase(struct pr_group_run *run, enum pr_grade_phase phase,
                              size_t last_test_index, struct pr_job *job) {
    const bool *is_prerequisite = (const bool *)run->group->is_prerequisite->data;
    size_t case_count = count_cases(run->group, last_test_index);
    run->phase = phase;
    *job = pr_grader_make_group_job(run->grader, run->group);
    if (phase == PR_PHASE_TESTS)
        return true;
    if (phase == PR_PHASE_FEEDBACK) {
        run->feedback_run =
            pr_feedback_run_new(job, run->results, case_count,
                                (const bool *)run->group->is_hidden->data, is_prerequisite);
        if (run->feedback_run)
            *job = pr_feedback_run_get_job(run->feedback_run);
        return run->feedback_run != nullptr;
    }
    struct pr_cross_check_options options = {.is_prerequisite = is_prerequisite,
                                             .includes_exact_cases =
                                                 run->grader->cross_checks_exact_tests,
                                             .is_trusted_submission = run->grader->is_calibrating};
    run->cross_check = pr_cross_check_new(job, run->results, case_count, options);
    if (run->cross_check)
        *job = pr_cross_check_get_job(run->cross_check);
    return run->cross_check != nullptr;
}

/* Describes a wrong answer that has no message by its values. */
static void complete_message(struct pr_result *result) {
    result->has_detailed_message = *result->message != '\0';
    if (result->verdict != PR_WRONG_ANSWER || result->has_detailed_message)
        return;
    if (!*result->expected)
        pr_result_set_verdict(result, PR_WRONG_ANSWER, "a check failed");
    else
        pr_result_set_verdict(
            result, PR_WRONG_ANSWER,
            result->has_unknown_sides ? "%.*s is not equal to %.*s" : "expected %.*s, but got %.*s",
            MAX_QUOTED_VALUE_LENGTH, result->expected, MAX_QUOTED_VALUE_LENGTH, result->actual);
}

bool pr_group_run_record_result(struct pr_group_run *run, size_t index, struct pr_result *result) {
    complete_message(result);
    if (run->phase == PR_PHASE_FEEDBACK)
        return pr_feedback_run_merge_result(run->feedback_run, index, result);
    if (run->phase == PR_PHASE_CROSS_CHECK)
        return pr_cross_check_merge_result(run->cross_check, index, result);
    run->results[index] = result;
    return index + 1 == run->group->cases->len;
}

struct pr_result *pr_group_run_get_result(const struct pr_group_run *run, size_t case_index) {
    return g_array_index(run->group->is_prerequisite, bool, case_index) ? nullptr
                                                                        : run->results[case_index];
}
