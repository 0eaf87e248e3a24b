/* preload_set.h: sets of modules that a zygote can import before it forks, and detection of the
 * modules that a job imports. Preloading is an optimization, and also keeps a library's memory from
 * counting against the job's limit. A wrong guess never changes what a job may import. */
#pragma once

#include "host/supervisor/job.h"

/* The low PR_POLICY_PRELOAD_BIT_COUNT bits index a policy's `preload_modules`; all modules from the
 * last of those bits onward share it. The high bits index the test frameworks. */
__extension__ typedef unsigned __int128 pr_preload_set;

constexpr size_t PR_POLICY_PRELOAD_BIT_COUNT = 120;
constexpr size_t PR_PRELOAD_BIT_COUNT = 128;
constexpr pr_preload_set PR_ALL_POLICY_MODULES =
    ((pr_preload_set)1 << PR_POLICY_PRELOAD_BIT_COUNT) - 1;

/* Returns the modules that `job` appears to import, from a textual scan of its source. */
pr_preload_set pr_detect_job_preloads(const struct pr_job *job);
/* Returns all modules of each library of `policy` that has a module in `modules`. */
pr_preload_set pr_preload_set_find_libraries(const struct pr_policy *policy,
                                             pr_preload_set modules);
int pr_preload_set_count_modules(pr_preload_set modules);
/* Returns a new null-terminated array of borrowed module names, in import order. */
GPtrArray *pr_preload_set_list_modules(const struct pr_policy *policy, pr_preload_set modules);
