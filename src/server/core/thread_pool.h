/* thread_pool.h: runs blocking tasks off the event loop, where a stall would delay the pipes and
 * limit checks of every run. A pool with one thread runs tasks in submission order. */
#pragma once

#include "common/base/error.h"

#include <event2/event.h>

struct pr_thread_pool;

/* Returns null and sets `err` on failure. The threads block all signals. */
struct pr_thread_pool *pr_thread_pool_new(struct event_base *loop, int thread_count,
                                          struct pr_error *err);
/* Calls `run(context)` on a pool thread, and then `on_complete(context)` on the event loop. */
void pr_thread_pool_submit_task(struct pr_thread_pool *pool, void (*run)(void *context),
                                void (*on_complete)(void *context), void *context);
/* Returns the number of tasks whose `on_complete` has not been called, or 0 if `pool` is null. */
size_t pr_thread_pool_count_pending(const struct pr_thread_pool *pool);
/* Frees `pool`, which may be null. The `on_complete` of a pending task is never called. */
void pr_thread_pool_free(struct pr_thread_pool *pool);
