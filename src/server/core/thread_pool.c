#include "server/core/thread_pool.h"

#include "host/supervisor/fd_watcher.h"

#include <glib.h>
#include <signal.h>
#include <sys/eventfd.h>

struct pr_thread_pool {
    GThreadPool *threads;
    GAsyncQueue *completed_tasks;
    int wakeup_fd; /* an eventfd that `wakeup_watcher` owns */
    struct pr_fd_watcher wakeup_watcher;
    size_t pending_count;
};

struct task {
    void (*run)(void *context);
    void (*on_complete)(void *context);
    void *context;
};

static void run_task(void *data, void *context) {
    struct task *task = data;
    struct pr_thread_pool *pool = context;
    task->run(task->context);
    g_async_queue_push(pool->completed_tasks, task);
    eventfd_write(pool->wakeup_fd, 1);
}

static void on_wakeup(void *context) {
    struct pr_thread_pool *pool = context;
    eventfd_read(pool->wakeup_fd, &(eventfd_t){});
    for (struct task *task; (task = g_async_queue_try_pop(pool->completed_tasks)); g_free(task)) {
        pool->pending_count--;
        task->on_complete(task->context);
    }
}

static bool open_wakeup_fd(struct pr_thread_pool *pool, struct event_base *loop,
                           struct pr_error *err) {
    pool->wakeup_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (pool->wakeup_fd < 0)
        return pr_error_set_system(err, "cannot create an eventfd for a thread pool");
    return pr_fd_watcher_open(&pool->wakeup_watcher, loop, pool->wakeup_fd, EV_READ, on_wakeup,
                              pool, err);
}

struct pr_thread_pool *pr_thread_pool_new(struct event_base *loop, int thread_count,
                                          struct pr_error *err) {
    struct pr_thread_pool *pool = g_new0(struct pr_thread_pool, 1);
    pool->completed_tasks = g_async_queue_new();
    sigset_t all_signals, previous_mask;
    sigfillset(&all_signals);
    pthread_sigmask(SIG_SETMASK, &all_signals, &previous_mask);
    pool->threads = g_thread_pool_new(run_task, pool, thread_count, true, nullptr);
    pthread_sigmask(SIG_SETMASK, &previous_mask, nullptr);
    if (g_thread_pool_get_num_threads(pool->threads) == 0)
        pr_error_set_system(err, "cannot start a thread");
    else if (open_wakeup_fd(pool, loop, err))
        return pool;
    pr_thread_pool_free(pool);
    return nullptr;
}

void pr_thread_pool_submit_task(struct pr_thread_pool *pool, void (*run)(void *context),
                                void (*on_complete)(void *context), void *context) {
    struct task *task = g_new(struct task, 1);
    *task = (struct task){.run = run, .on_complete = on_complete, .context = context};
    pool->pending_count++;
    g_thread_pool_push(pool->threads, task, nullptr);
}

size_t pr_thread_pool_count_pending(const struct pr_thread_pool *pool) {
    return pool ? pool->pending_count : 0;
}

void pr_thread_pool_free(struct pr_thread_pool *pool) {
    if (!pool)
        return;
    g_thread_pool_free(pool->threads, false, true);
    g_async_queue_unref(pool->completed_tasks);
    pr_fd_watcher_close(&pool->wakeup_watcher);
    g_free(pool);
}
