/* zygote_pool.h: owns the host's zygotes. It starts them on demand, as zygote_selector.h directs,
 * and terminates idle ones when there are too many. After a zygote fails, the next job that needs
 * it starts a replacement. */
#pragma once

#include "host/supervisor/isolation_mode.h"
#include "host/supervisor/job.h"
#include "host/supervisor/zygote.h"

struct pr_zygote_pool;

/* `cpu_count` is the number of CPUs that the jobs can keep busy. */
struct pr_zygote_pool *pr_zygote_pool_new(struct event_base *loop, enum pr_isolation_mode mode,
                                          int cpu_count);
/* Terminates every zygote and waits for it. Frees pending waiters without calling them. */
void pr_zygote_pool_free(struct pr_zygote_pool *pool);

struct event_base *pr_zygote_pool_get_event_loop(const struct pr_zygote_pool *pool);
/* Returns a new nonzero value for the `workspace_key` of struct pr_spawn_params. */
uint64_t pr_zygote_pool_allocate_workspace_key(struct pr_zygote_pool *pool);

/* See pr_zygote_selector_announce_job. */
void pr_zygote_pool_announce_job(struct pr_zygote_pool *pool, const struct pr_job *job);
/* Returns the zygote that is to run `job`, which may still be starting, or null if it cannot be
 * launched. The pointer is valid until the event loop runs again. */
struct pr_zygote *pr_zygote_pool_select_zygote(struct pr_zygote_pool *pool,
                                               const struct pr_job *job, struct pr_error *err);
/* Like pr_zygote_pool_select_zygote, ahead of many jobs like `job`. Also launches a zygote for the
 * announced jobs. */
struct pr_zygote *pr_zygote_pool_prestart_zygote(struct pr_zygote_pool *pool,
                                                 const struct pr_job *job, struct pr_error *err);

/* Terminates the zygotes of `policy`, which must have no spawn requests. */
void pr_zygote_pool_evict_policy(struct pr_zygote_pool *pool, const struct pr_policy *policy);
/* Kills every zygote, and fails every spawn request and waiter with `message`. */
void pr_zygote_pool_abort_all(struct pr_zygote_pool *pool, const char *message);

struct pr_zygote_waiter;

/* Exactly one of `features` and `error` is non-null. It is valid only during the call. */
typedef void pr_zygote_callback(void *context, const struct pr_isolation_features *features,
                                const struct pr_error *error);

/* Prestarts the zygote for `job`. Later, the event loop frees the returned waiter and calls
 * `callback`, with an error if the zygote fails to start or cannot enforce the limits of `job`. */
struct pr_zygote_waiter *pr_zygote_pool_add_waiter(struct pr_zygote_pool *pool,
                                                   const struct pr_job *job,
                                                   pr_zygote_callback *callback, void *context);
bool pr_zygote_pool_has_waiters(const struct pr_zygote_pool *pool);
/* Frees `waiter`, whose callback must not have been called yet. The zygote keeps starting. */
void pr_zygote_waiter_cancel(struct pr_zygote_waiter *waiter);
