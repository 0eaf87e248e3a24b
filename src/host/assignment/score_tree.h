/* score_tree.h: the test groups of a problem package, and how their scores combine. A group's score
 * is distributed among its tests, so that the tests' scores always add up to the total. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* The credit of a test that did not pass. */
constexpr double PR_CREDIT_REJECTED = -1;

/* These values are part of the assignment hash. */
enum pr_aggregation { PR_AGGREGATE_SUM, PR_AGGREGATE_AVERAGE, PR_AGGREGATE_MIN, PR_AGGREGATE_MAX };

struct pr_scoring_options {
    enum pr_aggregation aggregation;
    bool stop_on_reject; /* the children after the first rejected child do not count */
    bool all_or_nothing; /* the group scores 0 unless all of its tests pass */
    bool always_accept, accept_if_any;
    bool has_fixed_score; /* the group scores `fixed_score` in place of its children's scores */
    int64_t fixed_score;
    bool ignored;          /* the parent group does not count this node */
    int64_t reject_points; /* the score of a test that does not pass */
};

/* A group, or a leaf that stands for one test. */
struct pr_score_node {
    struct pr_scoring_options options;

    char *name;               /* null for a test, as are the two arrays */
    GPtrArray *children;      /* owned */
    GPtrArray *prerequisites; /* borrowed earlier groups, all of whose tests must pass */

    size_t test_index;
    int64_t max_points; /* of a test, before aggregation; of a group, only while it is loaded */

    /* Scratch values of pr_score_tree_compute_scores. */
    bool accepted, all_passed;
    int64_t score;
};

/* Returns a new group, which `parent` owns. With a null `parent`, the caller owns the new root. */
struct pr_score_node *pr_score_tree_add_group(struct pr_score_node *parent, const char *name);
struct pr_score_node *pr_score_tree_add_test(struct pr_score_node *parent, size_t test_index);
/* Frees `node` and its descendants. Ignores null. */
void pr_score_tree_free(struct pr_score_node *node);
/* Sets each test's `max_points` from `points`, which is indexed by test. */
void pr_score_tree_set_max_points(struct pr_score_node *node, const int64_t *points);
/* Stores each test's part of the total score in `scores`. For each test, `credits` has the earned
 * fraction of its points, or PR_CREDIT_REJECTED. A null `credits` means full credit for all. */
void pr_score_tree_compute_scores(struct pr_score_node *root, const double *credits,
                                  int64_t *scores);
/* Appends the canonical text of the tree to `output`, for the assignment hash. */
void pr_score_tree_encode(const struct pr_score_node *node, GString *output);
