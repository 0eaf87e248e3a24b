/* score.h: computes a submission's verdict and score from its test results. Does no I/O. */
#pragma once

#include "host/assignment/assignment.h"

struct pr_late_penalty {
    int64_t amount; /* in millionths of a point, or in millionths of a percent of the score */
    bool is_percentage;
};

/* The amounts are in millionths of a point, and `total` is the score after both penalties. */
struct pr_score {
    enum pr_verdict verdict;
    int64_t total, constraint_penalty, late_penalty;
};

/* Scores `results`, which has one element for each test of `assignment`, and stores each test's
 * score in `test_scores`. `late_penalty` is null for a submission that is on time. */
struct pr_score pr_compute_score(const struct pr_assignment *assignment,
                                 struct pr_result *const *results, bool violates_constraints,
                                 const struct pr_late_penalty *late_penalty, int64_t *test_scores);
