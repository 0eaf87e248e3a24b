/* disk_quota.h: adjusts a job's disk limits for the files that proctor puts in its working
 * directory. */
#pragma once

#include "host/supervisor/job.h"

/* Raises `job->limits.disk` and `job->limits.files` by the size of the assignment's files, the test
 * runner's copies of them, data files and dataset links. The submission's files count against the
 * limits, which are raised only as far as needed to write those files without an internal error. */
void pr_job_reserve_input_file_quota(struct pr_job *job);
