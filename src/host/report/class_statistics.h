/* class_statistics.h: accumulates the scores and pass counts of a class, one grade at a time. */
#pragma once

#include "host/report/grade_view.h"
#include "host/submission/roster.h"

struct pr_student_score {
    enum pr_verdict verdict;
    int64_t score; /* in millionths of a point; meaningless after an internal error */
};

/* Reports read these members, and only pr_class_statistics_add_grade modifies them. */
struct pr_class_statistics {
    const struct pr_assignment *assignment;
    const struct pr_roster *roster;
    struct pr_student_score *scores; /* indexed by student */
    size_t *pass_counts;             /* indexed by test */
    size_t verdict_counts[PR_VERDICT_COUNT];
    size_t late_count, review_count;
};

/* `mean` and `median` are in points, over the `scored_count` students with no internal error. */
struct pr_score_averages {
    size_t scored_count;
    double mean, median;
};

/* Returns empty statistics, which borrow `assignment` and `roster`. */
struct pr_class_statistics pr_class_statistics_new(const struct pr_assignment *assignment,
                                                   const struct pr_roster *roster);
void pr_class_statistics_clear(struct pr_class_statistics *statistics);
void pr_class_statistics_add_grade(struct pr_class_statistics *statistics, size_t student_index,
                                   const struct pr_grade *grade);

static inline size_t
pr_class_statistics_count_students(const struct pr_class_statistics *statistics) {
    return statistics->roster->students->len;
}

static inline const struct pr_author *
pr_class_statistics_get_author(const struct pr_class_statistics *statistics, size_t student_index) {
    return &pr_roster_get_student(statistics->roster, student_index)->author;
}

struct pr_score_averages
pr_class_statistics_compute_averages(const struct pr_class_statistics *statistics);
/* Appends the submission count, `elapsed_us`, the mean score and the verdict counts as text. */
void pr_format_class_summary(GString *out, const struct pr_class_statistics *statistics,
                             int64_t elapsed_us);
