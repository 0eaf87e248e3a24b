/* zygote_selector.h: decides which zygote runs a job, which modules a new zygote preloads, and
 * which zygote to evict. Does no I/O, and treats `struct pr_zygote *` as an opaque handle.
 *
 * Every loaded module makes each fork slower, and every zygote costs a startup. So a module is
 * preloaded only after several jobs have imported it, and a job gets the zygote with the fewest
 * modules that has all of the job's. */
#pragma once

#include "host/supervisor/job.h"
#include "host/supervisor/zygote_profile.h"

struct pr_zygote;
struct pr_zygote_selector;

struct pr_zygote_selection {
    /* The registered zygote to use. If null, the caller starts one for `profile` and adds it. */
    struct pr_zygote *zygote;
    struct pr_zygote_profile profile;
};

/* `cpu_count`, at least 1, is the number of CPUs that the jobs can keep busy. */
struct pr_zygote_selector *pr_zygote_selector_new(int cpu_count);
void pr_zygote_selector_free(struct pr_zygote_selector *selector);

/* Registers `zygote`, which was started for `profile`. */
void pr_zygote_selector_add_zygote(struct pr_zygote_selector *selector, struct pr_zygote *zygote,
                                   const struct pr_zygote_profile *profile);
void pr_zygote_selector_remove_zygote(struct pr_zygote_selector *selector,
                                      const struct pr_zygote *zygote);
/* Records that `zygote` counts `resident_kb` towards the memory capacity. */
void pr_zygote_selector_set_resident_size(struct pr_zygote_selector *selector,
                                          const struct pr_zygote *zygote, int64_t resident_kb);

/* Selects the zygote that runs `job` now, and advances to the next shard. */
struct pr_zygote_selection pr_zygote_selector_assign_job(struct pr_zygote_selector *selector,
                                                         const struct pr_job *job);
/* Selects a zygote ahead of many jobs like `job`. From now on, new profiles have `many_runs`. */
struct pr_zygote_selection pr_zygote_selector_plan_job(struct pr_zygote_selector *selector,
                                                       const struct pr_job *job);

/* Records the imports of a job that will be assigned later. */
void pr_zygote_selector_announce_job(struct pr_zygote_selector *selector, const struct pr_job *job);
/* Returns true if enough announced jobs import modules to justify one zygote with all of them. */
bool pr_zygote_selector_has_announced_batch(const struct pr_zygote_selector *selector);
/* Like pr_zygote_selector_plan_job, with the imports of all announced jobs in place of those of
 * `job`. */
struct pr_zygote_selection
pr_zygote_selector_plan_announced_batch(struct pr_zygote_selector *selector,
                                        const struct pr_job *job);

/* Returns true if the number of zygotes or their total resident size exceeds the capacity. */
bool pr_zygote_selector_is_over_capacity(const struct pr_zygote_selector *selector);
/* Returns the least recently selected zygote for which `is_idle` holds, or null. Never returns a
 * zygote that was selected for the latest job or after it. */
struct pr_zygote *pr_zygote_selector_find_evictable(const struct pr_zygote_selector *selector,
                                                    bool (*is_idle)(const struct pr_zygote *));
