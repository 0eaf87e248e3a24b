#include "host/assignment/score_tree.h"
#include "unit.h"

constexpr size_t TEST_COUNT = 3;
static const int64_t points[TEST_COUNT] = {10, 20, 60};
constexpr double REJECTED = PR_CREDIT_REJECTED;

static int64_t compute_total(struct pr_score_node *root, const double *credits) {
    int64_t scores[TEST_COUNT];
    pr_score_tree_set_max_points(root, points);
    pr_score_tree_compute_scores(root, credits, scores);
    return scores[0] + scores[1] + scores[2];
}

static const struct {
    struct pr_scoring_options options;
    double credits[TEST_COUNT];
    int64_t expected_total;
} group_cases[] = {
    {.credits = {1, REJECTED, 0.5}, .expected_total = 40},
    {.options.aggregation = PR_AGGREGATE_AVERAGE, .credits = {1, 1, 1}, .expected_total = 30},
    {.options.aggregation = PR_AGGREGATE_MIN, .credits = {1, 1, 1}, .expected_total = 10},
    {.options.aggregation = PR_AGGREGATE_MAX, .credits = {1, 1, REJECTED}, .expected_total = 20},
    {.options.stop_on_reject = true, .credits = {1, REJECTED, 1}, .expected_total = 10},
    {.options.all_or_nothing = true, .credits = {1, 1, 1}, .expected_total = 90},
    {.options.all_or_nothing = true, .credits = {1, 1, REJECTED}, .expected_total = 0},
};

START_TEST(test_test_scores_sum_to_aggregated_group_score) {
    struct pr_score_node *root = pr_score_tree_add_group(nullptr, "");
    root->options = group_cases[_i].options;
    for (size_t i = 0; i < TEST_COUNT; i++)
        pr_score_tree_add_test(root, i);
    ck_assert_int_eq(compute_total(root, group_cases[_i].credits), group_cases[_i].expected_total);
    pr_score_tree_free(root);
}
END_TEST

START_TEST(test_failed_prerequisite_zeroes_dependent_groups_transitively) {
    struct pr_score_node *root = pr_score_tree_add_group(nullptr, ""), *previous = nullptr;
    for (size_t i = 0; i < TEST_COUNT; i++) {
        struct pr_score_node *group = pr_score_tree_add_group(root, "group");
        pr_score_tree_add_test(group, i);
        if (previous)
            g_ptr_array_add(group->prerequisites, previous);
        previous = group;
    }
    ck_assert_int_eq(compute_total(root, nullptr), 90);
    ck_assert_int_eq(compute_total(root, (double[]){REJECTED, 1, 1}), 0);
    pr_score_tree_free(root);
}
END_TEST

PR_TEST_SUITE("host/assignment/score_tree") {
    PR_ADD_LOOP_TEST(test_case, test_test_scores_sum_to_aggregated_group_score, group_cases);
    tcase_add_test(test_case, test_failed_prerequisite_zeroes_dependent_groups_transitively);
}
