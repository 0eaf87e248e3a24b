/* scheduler.h: admission control. Starts queued tasks in order while slots are free, and decides
 * whether the service can accept another request. Does no I/O and reads no clock. */
#pragma once

#include "common/base/error.h"

struct pr_scheduler;

/* The caller owns a task, and keeps it alive until it is dequeued or finished. */
struct pr_scheduler_task {
    void (*start)(void *context);
    void *context;
    /* Tasks that share `lock` run one at a time; `*lock` is true while one runs. May be null. */
    bool *lock;
};

/* At most `slot_count` tasks run at once. `queue_limit` is the capacity for waiting tasks. */
struct pr_scheduler *pr_scheduler_new(size_t slot_count, size_t queue_limit);
void pr_scheduler_free(struct pr_scheduler *scheduler);

/* Fails with PR_REQUEST_UNAVAILABLE if `scheduler` is draining, its queue is full, or too many
 * bytes are reserved. */
[[nodiscard]] bool pr_scheduler_check_capacity(const struct pr_scheduler *scheduler,
                                               struct pr_error *err);
/* Sets `err` to the error for a full queue, and returns false. */
bool pr_error_set_queue_full(struct pr_error *err);
/* Counts `size` bytes of buffered requests or responses against the capacity. */
void pr_scheduler_reserve_bytes(struct pr_scheduler *scheduler, size_t size);
void pr_scheduler_release_bytes(struct pr_scheduler *scheduler, size_t size);

/* Appends `task` to the queue without starting it and without checking the capacity. */
void pr_scheduler_enqueue_task(struct pr_scheduler *scheduler, struct pr_scheduler_task *task);
/* Removes `task` from the queue. Returns false if `task` has already started. */
bool pr_scheduler_dequeue_task(struct pr_scheduler *scheduler, struct pr_scheduler_task *task);
/* Starts queued tasks until no slot is free. A task may finish inside its `start` function. */
void pr_scheduler_start_tasks(struct pr_scheduler *scheduler);
/* Releases the slot and the lock of the running `task`. */
void pr_scheduler_finish_task(struct pr_scheduler *scheduler, struct pr_scheduler_task *task);

/* Makes every later capacity check fail. Queued tasks still run. */
void pr_scheduler_begin_drain(struct pr_scheduler *scheduler);
bool pr_scheduler_is_draining(const struct pr_scheduler *scheduler);
/* Returns whether no task is running or waiting. */
bool pr_scheduler_is_idle(const struct pr_scheduler *scheduler);
size_t pr_scheduler_get_slot_count(const struct pr_scheduler *scheduler);
size_t pr_scheduler_get_queue_limit(const struct pr_scheduler *scheduler);
size_t pr_scheduler_get_running_count(const struct pr_scheduler *scheduler);
size_t pr_scheduler_get_waiting_count(const struct pr_scheduler *scheduler);
