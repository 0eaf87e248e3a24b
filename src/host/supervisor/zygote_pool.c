#include "host/supervisor/zygote_pool.h"

#include "host/supervisor/zygote_selector.h"

#include <event2/event.h>

constexpr time_t EVICTION_RETRY_SECONDS = 1;

struct pr_zygote_pool {
    struct pr_zygote_owner owner;
    struct pr_zygote_selector *selector;
    GPtrArray *zygotes;
    GQueue waiters;
    struct event *eviction_event, *notification_event;
    uint64_t last_workspace_key;
};

struct pr_zygote_waiter {
    struct pr_zygote_pool *pool;
    const struct pr_zygote *zygote; /* null once `features` or `error` has been set */
    struct pr_limits limits;
    struct pr_isolation_features features;
    struct pr_error error;
    pr_zygote_callback *callback;
    void *context;
};

/* Returns the oldest waiter for `zygote`, or null. A null `zygote` matches resolved waiters. */
static struct pr_zygote_waiter *find_waiter(const struct pr_zygote_pool *pool,
                                            const struct pr_zygote *zygote) {
    for (const GList *link = pool->waiters.head; link; link = link->next) {
        struct pr_zygote_waiter *waiter = link->data;
        if (waiter->zygote == zygote)
            return waiter;
    }
    return nullptr;
}

/* Calls the callback of each resolved waiter. A callback may add and cancel waiters. */
static void notify_waiters(struct pr_zygote_pool *pool) {
    for (struct pr_zygote_waiter *waiter; (waiter = find_waiter(pool, nullptr));) {
        g_queue_remove(&pool->waiters, waiter);
        if (!waiter->error.kind &&
            pr_isolation_features_check_limits(&waiter->features, &waiter->limits, &waiter->error))
            waiter->callback(waiter->context, &waiter->features, nullptr);
        else
            waiter->callback(waiter->context, nullptr, &waiter->error);
        g_free(waiter);
    }
}

static void on_notification_event(evutil_socket_t, short, void *pool) {
    notify_waiters(pool);
}

/* Stores `error`, or the features of `zygote` if `error` is null, in the waiters for `zygote`. */
static void resolve_waiters(struct pr_zygote_pool *pool, const struct pr_zygote *zygote,
                            const struct pr_error *error) {
    for (struct pr_zygote_waiter *waiter; (waiter = find_waiter(pool, zygote));) {
        if (error)
            waiter->error = *error;
        else
            waiter->features = *pr_zygote_get_features(zygote);
        waiter->zygote = nullptr;
        event_active(pool->notification_event, EV_TIMEOUT, 0);
    }
}

static void unregister_zygote(struct pr_zygote_pool *pool, struct pr_zygote *zygote) {
    g_ptr_array_remove(pool->zygotes, zygote);
    pr_zygote_selector_remove_zygote(pool->selector, zygote);
}

static void on_zygote_ready(void *context, struct pr_zygote *zygote) {
    struct pr_zygote_pool *pool = context;
    pr_zygote_selector_set_resident_size(pool->selector, zygote,
                                         pr_zygote_get_features(zygote)->resident_kb);
    resolve_waiters(pool, zygote, nullptr);
    /* A separate event, because the zygote to evict may have a handler on the call stack. */
    event_active(pool->eviction_event, EV_TIMEOUT, 0);
}

static void on_zygote_failure(void *context, struct pr_zygote *zygote,
                              const struct pr_error *error) {
    unregister_zygote(context, zygote);
    resolve_waiters(context, zygote, error);
}

static void on_eviction_event(evutil_socket_t, short, void *context) {
    struct pr_zygote_pool *pool = context;
    while (pr_zygote_selector_is_over_capacity(pool->selector)) {
        struct pr_zygote *zygote =
            pr_zygote_selector_find_evictable(pool->selector, pr_zygote_is_idle);
        if (!zygote) {
            event_add(pool->eviction_event, &(struct timeval){.tv_sec = EVICTION_RETRY_SECONDS});
            return;
        }
        unregister_zygote(pool, zygote);
        pr_zygote_free(zygote);
    }
}

struct pr_zygote_pool *pr_zygote_pool_new(struct event_base *loop, enum pr_isolation_mode mode,
                                          int cpu_count) {
    struct pr_zygote_pool *pool = g_new(struct pr_zygote_pool, 1);
    *pool = (struct pr_zygote_pool){
        .owner = {.loop = loop,
                  .probe = pr_isolation_probe_new(mode),
                  .on_ready = on_zygote_ready,
                  .on_failure = on_zygote_failure,
                  .context = pool},
        .selector = pr_zygote_selector_new(cpu_count),
        .zygotes = g_ptr_array_new(),
        .eviction_event = evtimer_new(loop, on_eviction_event, pool),
        .notification_event = evtimer_new(loop, on_notification_event, pool),
    };
    return pool;
}

void pr_zygote_pool_free(struct pr_zygote_pool *pool) {
    /* Two passes let the processes exit in parallel. */
    for (unsigned i = 0; i < pool->zygotes->len; i++)
        pr_zygote_begin_shutdown(pool->zygotes->pdata[i]);
    for (unsigned i = 0; i < pool->zygotes->len; i++)
        pr_zygote_free(pool->zygotes->pdata[i]);
    g_ptr_array_unref(pool->zygotes);
    g_queue_clear_full(&pool->waiters, g_free);
    event_free(pool->eviction_event);
    event_free(pool->notification_event);
    pr_zygote_selector_free(pool->selector);
    pr_isolation_probe_free(pool->owner.probe);
    g_free(pool);
}

struct event_base *pr_zygote_pool_get_event_loop(const struct pr_zygote_pool *pool) {
    return pool->owner.loop;
}

uint64_t pr_zygote_pool_allocate_workspace_key(struct pr_zygote_pool *pool) {
    return ++pool->last_workspace_key;
}

void pr_zygote_pool_announce_job(struct pr_zygote_pool *pool, const struct pr_job *job) {
    pr_zygote_selector_announce_job(pool->selector, job);
}

/* Returns the zygote of `selection`, launching it if necessary, or null on failure. */
static struct pr_zygote *acquire_zygote(struct pr_zygote_pool *pool,
                                        struct pr_zygote_selection selection,
                                        struct pr_error *err) {
    if (selection.zygote)
        return selection.zygote;
    struct pr_zygote *zygote = pr_zygote_start(&pool->owner, &selection.profile, err);
    if (zygote) {
        g_ptr_array_add(pool->zygotes, zygote);
        pr_zygote_selector_add_zygote(pool->selector, zygote, &selection.profile);
    }
    return zygote;
}

struct pr_zygote *pr_zygote_pool_select_zygote(struct pr_zygote_pool *pool,
                                               const struct pr_job *job, struct pr_error *err) {
    return acquire_zygote(pool, pr_zygote_selector_assign_job(pool->selector, job), err);
}

struct pr_zygote *pr_zygote_pool_prestart_zygote(struct pr_zygote_pool *pool,
                                                 const struct pr_job *job, struct pr_error *err) {
    if (pr_zygote_selector_has_announced_batch(pool->selector) &&
        !acquire_zygote(pool, pr_zygote_selector_plan_announced_batch(pool->selector, job), err))
        return nullptr;
    return acquire_zygote(pool, pr_zygote_selector_plan_job(pool->selector, job), err);
}

void pr_zygote_pool_evict_policy(struct pr_zygote_pool *pool, const struct pr_policy *policy) {
    struct pr_error error;
    pr_error_set(&error, PR_SYSTEM, "the zygote for policy %s was evicted during its startup",
                 policy->name);
    for (unsigned i = pool->zygotes->len; i-- > 0;) {
        struct pr_zygote *zygote = pool->zygotes->pdata[i];
        if (pr_zygote_get_profile(zygote)->policy == policy) {
            on_zygote_failure(pool, zygote, &error);
            pr_zygote_free(zygote);
        }
    }
}

void pr_zygote_pool_abort_all(struct pr_zygote_pool *pool, const char *message) {
    struct pr_error error;
    pr_error_set(&error, PR_SYSTEM, "%s", message);
    /* The count is fixed first, because the callback of a failed request may start a zygote. */
    for (unsigned count = pool->zygotes->len; count > 0 && pool->zygotes->len > 0; count--)
        pr_zygote_abort(pool->zygotes->pdata[0], &error);
    /* The event loop may be unable to dispatch the notification event. */
    notify_waiters(pool);
}

struct pr_zygote_waiter *pr_zygote_pool_add_waiter(struct pr_zygote_pool *pool,
                                                   const struct pr_job *job,
                                                   pr_zygote_callback *callback, void *context) {
    struct pr_zygote_waiter *waiter = g_new(struct pr_zygote_waiter, 1);
    *waiter = (struct pr_zygote_waiter){
        .pool = pool, .limits = job->limits, .callback = callback, .context = context};
    waiter->zygote = pr_zygote_pool_prestart_zygote(pool, job, &waiter->error);
    g_queue_push_tail(&pool->waiters, waiter);
    if (!waiter->zygote)
        event_active(pool->notification_event, EV_TIMEOUT, 0);
    else if (pr_zygote_get_features(waiter->zygote))
        resolve_waiters(pool, waiter->zygote, nullptr);
    return waiter;
}

bool pr_zygote_pool_has_waiters(const struct pr_zygote_pool *pool) {
    return pool->waiters.length > 0;
}

void pr_zygote_waiter_cancel(struct pr_zygote_waiter *waiter) {
    g_queue_remove(&waiter->pool->waiters, waiter);
    g_free(waiter);
}
