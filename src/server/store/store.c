#include "server/store/store.h"

#include "common/base/buffer.h"
#include "server/core/metrics.h"
#include "server/core/request_error.h"
#include "server/core/scheduler.h"
#include "server/core/thread_pool.h"
#include "server/store/redis_backend.h"
#include "server/store/sqlite_backend.h"

struct pr_store {
    const struct pr_server_context *server;
    const struct pr_store_backend *backend;
    void *connection; /* used only by `thread` once the store is open */
    struct pr_thread_pool *thread;
    bool is_failing;
};

struct pending_transaction {
    struct pr_store *store;
    struct pr_transaction *transaction;
    size_t reserved_size;
    pr_transaction_callback *on_complete;
    void *context;
    bool succeeded;
    struct pr_error error;
};

struct pr_store *pr_store_new(const struct pr_server_context *server, const char *location,
                              int64_t retention_ms, struct pr_error *err) {
    struct pr_store *store = g_new(struct pr_store, 1);
    *store = (struct pr_store){.server = server,
                               .backend = strstr(location, "://") ? &pr_redis_backend
                                                                  : &pr_sqlite_backend};
    struct pr_store_limits limits = {.queue_limit = pr_scheduler_get_queue_limit(server->scheduler),
                                     .retention_ms = retention_ms};
    store->connection = store->backend->open_connection(location, limits, err);
    if (store->connection)
        store->thread = pr_thread_pool_new(server->loop, 1, err);
    if (store->thread)
        return store;
    pr_store_free(store);
    return nullptr;
}

void pr_store_free(struct pr_store *store) {
    if (!store)
        return;
    pr_thread_pool_free(store->thread);
    if (store->connection)
        store->backend->close_connection(store->connection);
    g_free(store);
}

static void execute_transaction(void *context) {
    struct pending_transaction *pending = context;
    const struct pr_store *store = pending->store;
    pending->succeeded = store->backend->execute_transaction(store->connection,
                                                             pending->transaction, &pending->error);
}

/* Counts a failure and logs each change of health. `failure` is null if the store works. */
static void update_health(struct pr_store *store, const struct pr_error *failure) {
    struct pr_metrics *metrics = store->server->metrics;
    if (failure)
        pr_metrics_increment_counter(metrics, "proctor_store_errors_total");
    if (failure && !store->is_failing)
        pr_log_message(metrics, "the job store is failing: %s", failure->message);
    else if (!failure && store->is_failing)
        pr_log_message(metrics, "the job store has recovered");
    store->is_failing = failure != nullptr;
}

static void on_transaction_executed(void *context) {
    g_autofree struct pending_transaction *pending = context;
    struct pr_store *store = pending->store;
    pr_scheduler_release_bytes(store->server->scheduler, pending->reserved_size);
    bool is_store_failure = !pending->succeeded && pending->error.errnum != PR_REQUEST_UNAVAILABLE;
    update_health(store, is_store_failure ? &pending->error : nullptr);
    /* The details are only logged; a client is told to retry. */
    if (is_store_failure)
        pr_request_error_set(&pending->error, PR_REQUEST_UNAVAILABLE,
                             "the job store is temporarily unavailable");
    if (pending->on_complete)
        pending->on_complete(pending->context, pending->transaction,
                             pending->succeeded ? nullptr : &pending->error);
    pr_transaction_free(pending->transaction);
}

void pr_store_submit_transaction(struct pr_store *store, struct pr_transaction *transaction,
                                 pr_transaction_callback *on_complete, void *context) {
    struct pending_transaction *pending = g_new(struct pending_transaction, 1);
    *pending = (struct pending_transaction){
        .store = store, .transaction = transaction, .on_complete = on_complete, .context = context};
    for (size_t i = 0; i < transaction->jobs->len; i++) {
        const struct pr_stored_job *job = pr_transaction_get_job(transaction, i);
        pending->reserved_size +=
            pr_span_from_string(job->payload).size + pr_span_from_string(job->result).size;
    }
    pr_scheduler_reserve_bytes(store->server->scheduler, pending->reserved_size);
    pr_thread_pool_submit_task(store->thread, execute_transaction, on_transaction_executed,
                               pending);
}

void pr_store_submit_operation(struct pr_store *store, enum pr_store_operation operation,
                               const char *id, pr_transaction_callback *on_complete,
                               void *context) {
    struct pr_transaction *transaction = pr_transaction_new(operation);
    pr_transaction_add_job(transaction, id);
    pr_store_submit_transaction(store, transaction, on_complete, context);
}

bool pr_store_is_idle(const struct pr_store *store) {
    return pr_thread_pool_count_pending(store->thread) == 0;
}

bool pr_store_is_failing(const struct pr_store *store) {
    return store->is_failing;
}
