/* cross_check.h: repeats the inexact cases of a sealed job with the tests and the submission in one
 * sandbox, and merges the two outcomes of each case. Submits no job.
 *
 * The submission can read and cheat the tests in that sandbox. The merge therefore reads only the
 * verdict and the credit of a repeated case, and can only lower a score. */
#pragma once

#include "host/supervisor/job.h"

struct pr_cross_check;

struct pr_cross_check_options {
    /* Marks the cases that run only for their side effects. Indexed by case; may be null. */
    const bool *is_prerequisite;
    bool includes_exact_cases;
    /* The submission is the assignment's own solution, so a message from its sandbox may be shown.
     */
    bool is_trusted_submission;
};

/* Returns the cross-check for the first `case_count` cases of the finished `sealed_job`, or null if
 * none of them needs one. `results` has an element for every case of the job, and is borrowed until
 * the cross-check is freed. */
struct pr_cross_check *pr_cross_check_new(const struct pr_job *sealed_job,
                                          struct pr_result **results, size_t case_count,
                                          struct pr_cross_check_options options);
/* Ignores null. */
void pr_cross_check_free(struct pr_cross_check *check);

/* Returns the job to run, which has the program and the callback of the sealed job. */
struct pr_job pr_cross_check_get_job(const struct pr_cross_check *check);
/* Takes ownership of `result`, which is for case `index` of that job, and replaces the sealed
 * result of the case with the merged one. Returns true after the job's last case. */
bool pr_cross_check_merge_result(struct pr_cross_check *check, size_t index,
                                 struct pr_result *result);
