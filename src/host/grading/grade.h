/* grade.h: grades one submission against a prepared assignment, by submitting its jobs to the pool
 * and collecting their results. */
#pragma once

#include "host/grading/grader.h"

struct pr_grade {
    const struct pr_grader *grader; /* must outlive the grade */
    struct pr_submission *submission;
    size_t test_count;
    struct pr_result **results; /* indexed like the assignment's tests */
    int64_t *scores;            /* indexed like `results` */
    /* The failed check of the assignment's code constraints, or null. */
    struct pr_result *constraint_violation;
    /* PR_INTERNAL_ERROR if any test has that verdict, or else that of the first failing test. */
    enum pr_verdict verdict;
    /* In millionths of a point. They have no meaning if `verdict` is PR_INTERNAL_ERROR. */
    int64_t penalty, late_penalty, score;
};

/* Receives a complete `grade`, which is freed when the callback returns. */
typedef void pr_grade_callback(void *context, const struct pr_grade *grade);

/* Starts grading `submission`, and calls `on_done` once with the grade. Returns the unfinished
 * grade, or null if no job was needed and `on_done` has been called already. */
struct pr_grade *pr_grade_start(const struct pr_grader *grader, struct pr_submission *submission,
                                pr_grade_callback *on_done, void *context);
/* Cancels the jobs of an unfinished `grade`. Its callback is still called, from within
 * pr_pool_process_events, with the verdict PR_INTERNAL_ERROR. */
void pr_grade_cancel(struct pr_grade *grade);

/* Blocking form of pr_grade_start, which processes the pool's events until the grade is complete.
 * The caller frees the grade. */
struct pr_grade *pr_grade_submission(const struct pr_grader *grader,
                                     struct pr_submission *submission);
/* Like pr_grade_submission, but returns null if pr_grade_check_internal_errors fails. */
struct pr_grade *pr_grade_submission_checked(const struct pr_grader *grader,
                                             struct pr_submission *submission,
                                             struct pr_error *err);
/* Returns whether any test of the complete `grade` needs review. */
bool pr_grade_needs_review(const struct pr_grade *grade);
/* Returns false and sets `err` if any test of `grade` ended in an internal error. */
[[nodiscard]] bool pr_grade_check_internal_errors(const struct pr_grade *grade,
                                                  struct pr_error *err);

/* Returns a grade whose results are all null. The caller stores the results and then calls
 * pr_grade_compute_score. */
struct pr_grade *pr_grade_new(const struct pr_grader *grader, struct pr_submission *submission);
/* Applies any constraint violation to the results of `grade`, and sets its verdict and scores. */
void pr_grade_compute_score(struct pr_grade *grade);
/* Ignores null. An unfinished grade may be freed only if the pool processes no further events. */
void pr_grade_free(struct pr_grade *grade);

static inline void pr_grade_freep(struct pr_grade **grade) {
    pr_grade_free(*grade);
}

#define cleanup_grade [[gnu::cleanup(pr_grade_freep)]]
