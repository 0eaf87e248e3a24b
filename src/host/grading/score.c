#include "host/grading/score.h"

#include "common/base/os.h"

static const struct pr_test_settings *get_test_settings(const struct pr_assignment *assignment,
                                                        size_t test_index) {
    return &((const struct pr_test *)assignment->tests->pdata[test_index])->settings;
}

static void compute_test_scores(const struct pr_assignment *assignment,
                                struct pr_result *const *results, int64_t *test_scores) {
    size_t test_count = assignment->tests->len;
    if (!assignment->score_tree) {
        for (size_t i = 0; i < test_count; i++)
            test_scores[i] = pr_round_points((double)get_test_settings(assignment, i)->points *
                                             pr_result_get_credit(results[i]));
        return;
    }
    g_autofree double *credits = g_new(double, test_count);
    for (size_t i = 0; i < test_count; i++)
        credits[i] =
            results[i]->verdict == PR_PASS ? pr_result_get_credit(results[i]) : PR_CREDIT_REJECTED;
    pr_score_tree_compute_scores(assignment->score_tree, credits, test_scores);
}

/* Zeroes the scores of each `all_or_nothing` set that contains a failing test. */
static void apply_all_or_nothing(const struct pr_assignment *assignment,
                                 struct pr_result *const *results, int64_t *test_scores) {
    g_autofree bool *has_failure = g_new0(bool, assignment->test_overrides->len + 1);
    for (size_t i = 0; i < assignment->tests->len; i++) {
        size_t id = get_test_settings(assignment, i)->all_or_nothing_id;
        has_failure[id] |= id && results[i]->verdict != PR_PASS;
    }
    for (size_t i = 0; i < assignment->tests->len; i++)
        if (has_failure[get_test_settings(assignment, i)->all_or_nothing_id])
            test_scores[i] = 0;
}

static int64_t compute_late_penalty(const struct pr_late_penalty *penalty, int64_t score) {
    return penalty->is_percentage ? (int64_t)((__int128)score * penalty->amount / (100 * PR_POINT))
                                  : pr_min(penalty->amount, score);
}

struct pr_score pr_compute_score(const struct pr_assignment *assignment,
                                 struct pr_result *const *results, bool violates_constraints,
                                 const struct pr_late_penalty *late_penalty, int64_t *test_scores) {
    compute_test_scores(assignment, results, test_scores);
    apply_all_or_nothing(assignment, results, test_scores);
    struct pr_score score = {.verdict = PR_PASS};
    for (size_t i = 0; i < assignment->tests->len; i++) {
        score.total += test_scores[i];
        if (score.verdict == PR_PASS || results[i]->verdict == PR_INTERNAL_ERROR)
            score.verdict = results[i]->verdict;
    }
    if (violates_constraints)
        score.constraint_penalty = pr_min(assignment->code_constraints.penalty, score.total);
    score.total -= score.constraint_penalty;
    if (score.constraint_penalty > 0 && score.verdict == PR_PASS)
        score.verdict = PR_POLICY_VIOLATION;
    if (late_penalty)
        score.late_penalty = compute_late_penalty(late_penalty, score.total);
    score.total -= score.late_penalty;
    return score;
}
