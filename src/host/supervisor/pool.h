/* pool.h: runs jobs in fresh sandboxes, one job in each slot, and drives the host's event loop.
 * Call pr_pool_submit_job, then pr_pool_process_events until it returns false. Not thread-safe.
 *
 * Only pr_pool_process_events runs the event loop, and it is not reentrant. Callbacks, including
 * `after_events`, may submit jobs and start zygotes, but must not call it or the two blocking
 * functions that wrap it. */
#pragma once

#include "host/supervisor/isolation_mode.h"
#include "host/supervisor/job.h"
#include "host/supervisor/zygote_pool.h"

constexpr int PR_MAX_SLOT_COUNT = 128;

struct pr_pool;

/* Returns a new pool, or null on failure. A `slot_count` of 0 selects enough slots to keep every
 * CPU busy. */
struct pr_pool *pr_pool_new(int slot_count, enum pr_isolation_mode mode, struct pr_error *err);
/* Terminates every run and zygote and waits for them. Calls no further callback, and frees the
 * pending zygote waiters. Ignores a null `pool`. */
void pr_pool_free(struct pr_pool *pool);

static inline void pr_pool_freep(struct pr_pool **pool) {
    pr_pool_free(*pool);
}

#define cleanup_pool [[gnu::cleanup(pr_pool_freep)]]

/* Declares that a job like `job` will be submitted, so that the first zygote can preload the
 * modules that many jobs import. */
void pr_pool_announce_job(struct pr_pool *pool, const struct pr_job *job);
/* Launches the zygote for many jobs like `job` without waiting for it, so that the caller can read
 * its input meanwhile. */
[[nodiscard]] bool pr_pool_prestart_zygote(struct pr_pool *pool, const struct pr_job *job,
                                           struct pr_error *err);
/* Like pr_pool_prestart_zygote, and calls `callback` once from pr_pool_process_events with the
 * zygote's isolation features, or with the reason why `job` cannot run. Only `job->policy` must
 * outlive this call. Returns a waiter that pr_zygote_waiter_cancel accepts until the callback. */
struct pr_zygote_waiter *pr_pool_start_zygote(struct pr_pool *pool, const struct pr_job *job,
                                              pr_zygote_callback *callback, void *context);
/* Terminates the zygotes of `policy`, which must have no unfinished job. Call it before freeing
 * `policy`, and not from a callback. */
void pr_pool_evict_policy(struct pr_pool *pool, const struct pr_policy *policy);

/* Queues a copy of `job`. Its results are delivered only from pr_pool_process_events. */
void pr_pool_submit_job(struct pr_pool *pool, const struct pr_job *job);
/* Returns true if another job would start at once. Submitting only then keeps a large batch out of
 * memory. */
bool pr_pool_has_free_slot(const struct pr_pool *pool);
unsigned pr_pool_get_slot_count(const struct pr_pool *pool);
/* Makes every running job check its `cancelled` flag. */
void pr_pool_check_cancellations(struct pr_pool *pool);

/* Starts queued jobs, then waits for at least one event and handles it. Returns false without
 * waiting if there is no job and no zygote waiter, unless the event loop is shared. */
bool pr_pool_process_events(struct pr_pool *pool);
/* Returns the event loop, to which a service may add events. From now on pr_pool_process_events
 * always waits, and calls `after_events` with `context` before it returns. */
struct event_base *pr_pool_share_event_loop(struct pr_pool *pool,
                                            void (*after_events)(void *context), void *context);
/* Returns the zygote pool, which sessions use directly because they occupy no slot. */
struct pr_zygote_pool *pr_pool_get_zygote_pool(struct pr_pool *pool);

/* The blocking form of pr_pool_start_zygote, for commands. */
[[nodiscard]] bool pr_pool_wait_for_zygote(struct pr_pool *pool, const struct pr_job *job,
                                           struct pr_isolation_features *features,
                                           struct pr_error *err);
/* The blocking form of pr_pool_submit_job, for commands. `job` must produce exactly one result.
 * The caller owns the returned reference. */
struct pr_result *pr_pool_run_job(struct pr_pool *pool, struct pr_job job);

/* Waits for every zygote to clean up, then terminates the host with `signal_number`. Safe to call
 * from a signal handler. */
void pr_pool_handle_fatal_signal(int signal_number);
/* Installs pr_pool_handle_fatal_signal for SIGINT, SIGTERM and SIGHUP, unless they are ignored, and
 * resets SIGCHLD to its default action. */
void pr_pool_install_signal_handlers();
