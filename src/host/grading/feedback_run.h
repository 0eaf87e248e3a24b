/* feedback_run.h: gives a `student_result` to each visible case that ran after a hidden case in the
 * same sandbox, where the submission could have copied hidden data into any text or file.
 *
 * The verdict and the credit always come from the original run. If the case failed or printed, its
 * details come from a second sealed job without the hidden cases. Submits no job. */
#pragma once

#include "host/supervisor/job.h"

struct pr_feedback_run;

/* Processes the first `case_count` cases of the finished `job`. Returns null if no second job is
 * needed. Every array is indexed by case; `results` is borrowed until the run is freed. A case that
 * `is_prerequisite` marks needs no feedback. */
struct pr_feedback_run *pr_feedback_run_new(const struct pr_job *job, struct pr_result **results,
                                            size_t case_count, const bool *is_hidden,
                                            const bool *is_prerequisite);
/* Ignores null. */
void pr_feedback_run_free(struct pr_feedback_run *run);

/* Returns the job to run, which has the program and the callback of the original job. */
struct pr_job pr_feedback_run_get_job(const struct pr_feedback_run *run);
/* Takes ownership of `result`, which is for case `index` of that job. Returns true after the job's
 * last case. */
bool pr_feedback_run_merge_result(struct pr_feedback_run *run, size_t index,
                                  struct pr_result *result);
