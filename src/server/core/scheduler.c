#include "server/core/scheduler.h"

#include "server/core/request_error.h"

#include <glib.h>

constexpr size_t MAX_RESERVED_SIZE = 256 << 20;

struct pr_scheduler {
    size_t slot_count, queue_limit;
    GQueue waiting_tasks;
    size_t running_count, reserved_size;
    bool is_draining;
};

struct pr_scheduler *pr_scheduler_new(size_t slot_count, size_t queue_limit) {
    struct pr_scheduler *scheduler = g_new(struct pr_scheduler, 1);
    *scheduler = (struct pr_scheduler){.slot_count = slot_count, .queue_limit = queue_limit};
    return scheduler;
}

void pr_scheduler_free(struct pr_scheduler *scheduler) {
    g_queue_clear(&scheduler->waiting_tasks);
    g_free(scheduler);
}

/* Judge0 clients expect this exact message. */
bool pr_error_set_queue_full(struct pr_error *err) {
    return pr_request_error_set(err, PR_REQUEST_UNAVAILABLE, "queue is full");
}

bool pr_scheduler_check_capacity(const struct pr_scheduler *scheduler, struct pr_error *err) {
    if (scheduler->is_draining)
        return pr_request_error_set(err, PR_REQUEST_UNAVAILABLE, "the server is shutting down");
    size_t task_count = scheduler->waiting_tasks.length + scheduler->running_count;
    return (task_count < scheduler->queue_limit + scheduler->slot_count &&
            scheduler->reserved_size < MAX_RESERVED_SIZE) ||
           pr_error_set_queue_full(err);
}

void pr_scheduler_reserve_bytes(struct pr_scheduler *scheduler, size_t size) {
    scheduler->reserved_size += size;
}

void pr_scheduler_release_bytes(struct pr_scheduler *scheduler, size_t size) {
    scheduler->reserved_size -= size;
}

void pr_scheduler_enqueue_task(struct pr_scheduler *scheduler, struct pr_scheduler_task *task) {
    g_queue_push_tail(&scheduler->waiting_tasks, task);
}

bool pr_scheduler_dequeue_task(struct pr_scheduler *scheduler, struct pr_scheduler_task *task) {
    return g_queue_remove(&scheduler->waiting_tasks, task);
}

/* Removes and returns the first waiting task whose lock is free, or returns null. */
static struct pr_scheduler_task *pop_runnable_task(struct pr_scheduler *scheduler) {
    for (GList *link = scheduler->waiting_tasks.head; link; link = link->next) {
        struct pr_scheduler_task *task = link->data;
        if (!task->lock || !*task->lock) {
            g_queue_delete_link(&scheduler->waiting_tasks, link);
            return task;
        }
    }
    return nullptr;
}

void pr_scheduler_start_tasks(struct pr_scheduler *scheduler) {
    for (struct pr_scheduler_task *task; scheduler->running_count < scheduler->slot_count &&
                                         (task = pop_runnable_task(scheduler));) {
        scheduler->running_count++;
        if (task->lock)
            *task->lock = true;
        task->start(task->context);
    }
}

void pr_scheduler_finish_task(struct pr_scheduler *scheduler, struct pr_scheduler_task *task) {
    scheduler->running_count--;
    if (task->lock)
        *task->lock = false;
}

void pr_scheduler_begin_drain(struct pr_scheduler *scheduler) {
    scheduler->is_draining = true;
}

bool pr_scheduler_is_draining(const struct pr_scheduler *scheduler) {
    return scheduler->is_draining;
}

bool pr_scheduler_is_idle(const struct pr_scheduler *scheduler) {
    return scheduler->running_count == 0 && scheduler->waiting_tasks.length == 0;
}

size_t pr_scheduler_get_slot_count(const struct pr_scheduler *scheduler) {
    return scheduler->slot_count;
}

size_t pr_scheduler_get_queue_limit(const struct pr_scheduler *scheduler) {
    return scheduler->queue_limit;
}

size_t pr_scheduler_get_running_count(const struct pr_scheduler *scheduler) {
    return scheduler->running_count;
}

size_t pr_scheduler_get_waiting_count(const struct pr_scheduler *scheduler) {
    return scheduler->waiting_tasks.length;
}
