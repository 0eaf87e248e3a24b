#include "server/store/worker.h"

#include "server/core/callback_sender.h"
#include "server/core/metrics.h"
#include "server/core/request_parser.h"
#include "server/core/run_handler.h"
#include "server/core/scheduler.h"
#include "server/store/job_record.h"
#include "server/store/stored_artifacts.h"

constexpr int64_t MAX_ATTEMPT_COUNT = 3;
constexpr int64_t MIN_POLL_INTERVAL_US = 2000;
constexpr int64_t MAX_POLL_INTERVAL_US = 50'000;
constexpr time_t HEARTBEAT_INTERVAL_SECONDS = 1;
constexpr unsigned MAX_CACHED_BUNDLE_COUNT = 8;

struct pr_worker {
    const struct pr_server_context *server;
    struct pr_store *store;
    const struct pr_queued_job_kind *job_kinds;
    bool claims_jobs;
    size_t queue_length;

    GHashTable *leased_jobs; /* maps an ID to a struct leased_job */
    size_t running_count;    /* the number of leased jobs that have no result yet */
    /* A job whose previous worker died. It may have caused that crash, so it runs alone to avoid
     * using up the attempts of other jobs. May be null. */
    struct leased_job *retried_job;
    bool has_retried_job_started;
    GQueue cached_bundles; /* of struct cached_bundle, from the newest to the oldest */

    struct event *poll_timer, *heartbeat_timer;
    int64_t poll_interval_us;
    bool is_claim_pending, is_heartbeat_pending;
    bool needs_another_claim; /* a claim was requested while one was pending */
};

struct leased_job {
    struct pr_worker *worker;
    struct pr_stored_job record;           /* owns only `kind` and `result` */
    const struct pr_queued_job_kind *kind; /* null if this version does not know the kind */
    struct pr_server_request *request;     /* null if unreadable, and after the job has run */
    json_t *body;
    json_t *unsaved_artifacts; /* saved before the result, which refers to them */
    bool is_submitted, is_saving;
};

struct cached_bundle {
    char *id;
    GBytes *bytes;
};

static void free_cached_bundle(void *pointer) {
    struct cached_bundle *bundle = pointer;
    g_free(bundle->id);
    g_bytes_unref(bundle->bytes);
    g_free(bundle);
}

static void cache_bundle(struct pr_worker *worker, const char *id, GBytes *bytes) {
    struct cached_bundle bundle = {g_strdup(id), g_bytes_ref(bytes)};
    g_queue_push_head(&worker->cached_bundles, g_memdup2(&bundle, sizeof bundle));
    if (worker->cached_bundles.length > MAX_CACHED_BUNDLE_COUNT)
        free_cached_bundle(g_queue_pop_tail(&worker->cached_bundles));
}

/* Returns a new reference to the bundle `id`, or null if it is not cached. */
static GBytes *find_cached_bundle(const struct pr_worker *worker, const char *id) {
    for (GList *link = worker->cached_bundles.head; link; link = link->next) {
        const struct cached_bundle *bundle = link->data;
        if (strcmp(bundle->id, id) == 0)
            return g_bytes_ref(bundle->bytes);
    }
    return nullptr;
}

static void free_leased_job(void *pointer) {
    struct leased_job *job = pointer;
    json_decref(job->body);
    json_decref(job->unsaved_artifacts);
    g_free(job->record.kind);
    g_free(job->record.result);
    g_free(job);
}

static void send_callback(const struct leased_job *job) {
    struct pr_callback_sender *sender = job->worker->server->callback_sender;
    const char *url = json_string_value(pr_json_get_field(job->body, "callback_url"));
    if (!url)
        return;
    if (job->kind->send_callback)
        job->kind->send_callback(sender, url, &job->record, job->body);
    else
        pr_callback_sender_send_json(sender, job->record.id, "POST", url,
                                     pr_job_record_format_json(&job->record));
}

static void on_result_saved(void *context, const struct pr_transaction *transaction,
                            const struct pr_error *err) {
    struct leased_job *job = context;
    struct pr_worker *worker = job->worker;
    job->is_saving = false;
    if (err)
        return;
    const struct pr_stored_job *saved_record = pr_transaction_get_job(transaction, 0);
    job->record.state = PR_STORED_DONE;
    job->record.finished_ms = saved_record->finished_ms;
    if (saved_record->was_modified)
        send_callback(job);
    g_hash_table_remove(worker->leased_jobs, job->record.id);
    pr_worker_claim_jobs(worker);
}

static void save_result(struct leased_job *job);

static void on_artifacts_saved(void *context, const struct pr_transaction *,
                               const struct pr_error *err) {
    struct leased_job *job = context;
    job->is_saving = false;
    if (err)
        return;
    json_decref(TAKE_PTR(job->unsaved_artifacts));
    save_result(job);
}

/* Saves the artifacts of `job` and then its result. After a failure, each heartbeat retries. */
static void save_result(struct leased_job *job) {
    struct pr_store *store = job->worker->store;
    job->is_saving = true;
    if (json_object_size(job->unsaved_artifacts) > 0) {
        pr_store_submit_transaction(store,
                                    pr_stored_artifacts_create_transaction(job->unsaved_artifacts),
                                    on_artifacts_saved, job);
        return;
    }
    struct pr_transaction *transaction = pr_transaction_new(PR_STORE_FINISH);
    pr_transaction_add_job(transaction, job->record.id)->result = g_strdup(job->record.result);
    pr_store_submit_transaction(store, transaction, on_result_saved, job);
}

static void start_job(struct leased_job *job);

static void start_retried_job_if_alone(struct pr_worker *worker) {
    if (worker->retried_job && worker->running_count == 1 && !worker->has_retried_job_started) {
        worker->has_retried_job_started = true;
        start_job(worker->retried_job);
    }
}

/* Takes ownership of `result` and saves it. If `result` is null, abandons the lease instead. */
static void finish_job(struct leased_job *job, json_t *result) {
    struct pr_worker *worker = job->worker;
    worker->running_count--;
    if (worker->retried_job == job)
        worker->retried_job = nullptr;
    job->request = nullptr;
    if (result) {
        job->record.result = pr_job_record_serialize_result(result);
        save_result(job);
    } else {
        g_hash_table_remove(worker->leased_jobs, job->record.id);
    }
    start_retried_job_if_alone(worker);
    pr_worker_claim_jobs(worker);
}

static void on_request_complete(void *context, struct pr_server_request *request, json_t *result,
                                const struct pr_error *err) {
    struct leased_job *job = context;
    job->unsaved_artifacts = pr_stored_artifacts_encode_files(request->artifacts, result);
    finish_job(job, result || request->is_cancelled
                        ? result
                        : request->handler->render_internal_error(err->message));
}

/* Finishes `job`, whose request was never submitted, with an internal error. */
static void fail_job(struct leased_job *job, const char *message) {
    cleanup_request struct pr_server_request *request = job->request;
    const struct pr_request_handler *handler = request ? request->handler : &pr_run_handler;
    pr_metrics_record_job(job->worker->server->metrics, job->record.id,
                          request ? handler->name : "unknown",
                          pr_verdict_get_name(PR_INTERNAL_ERROR), 0, 0);
    finish_job(job, handler->render_internal_error(message));
}

static void submit_request(struct leased_job *job) {
    struct pr_error err;
    if (!pr_request_parse_body(job->request, &err)) {
        fail_job(job, err.message);
        return;
    }
    job->is_submitted = true;
    pr_request_submit_async(job->request, on_request_complete, job);
}

static void on_bundle_fetched(void *context, const struct pr_transaction *transaction,
                              const struct pr_error *err) {
    struct leased_job *job = context;
    /* The abandoned lease expires, and a worker then retries the job. */
    if (err) {
        pr_request_free(job->request);
        finish_job(job, nullptr);
        return;
    }
    if (transaction->bundle) {
        cache_bundle(job->worker, job->request->bundle_id, transaction->bundle);
        job->request->bundle = g_bytes_ref(transaction->bundle);
    }
    submit_request(job);
}

static void start_job(struct leased_job *job) {
    struct pr_server_request *request = job->request;
    if (request->bundle_id)
        request->bundle = find_cached_bundle(job->worker, request->bundle_id);
    if (!request->bundle_id || request->bundle) {
        submit_request(job);
        return;
    }
    struct pr_transaction *transaction = pr_transaction_new(PR_STORE_FETCH_BUNDLE);
    pr_transaction_add_job(transaction, request->id)->bundle_id = g_strdup(request->bundle_id);
    pr_store_submit_transaction(job->worker->store, transaction, on_bundle_fetched, job);
}

static const struct pr_queued_job_kind *find_job_kind(const struct pr_worker *worker,
                                                      const char *name) {
    for (const struct pr_queued_job_kind *kind = worker->job_kinds; kind->handler; kind++)
        if (g_strcmp0(name, kind->handler->name) == 0)
            return kind;
    return nullptr;
}

static void accept_lease(struct pr_worker *worker, const struct pr_stored_job *record) {
    const struct pr_queued_job_kind *kind = find_job_kind(worker, record->kind);
    struct pr_server_request *request =
        kind ? pr_job_record_restore_request(record, worker->server, kind->handler) : nullptr;
    struct leased_job *job = g_new(struct leased_job, 1);
    *job = (struct leased_job){
        .worker = worker,
        .record = {.kind = g_strdup(record->kind), .created_ms = record->created_ms},
        .kind = kind,
        .request = request,
        .body = request ? json_incref(request->body) : nullptr,
    };
    g_strlcpy(job->record.id, record->id, sizeof job->record.id);
    g_hash_table_insert(worker->leased_jobs, job->record.id, job);
    worker->running_count++;
    if (!request) {
        fail_job(job, "this worker cannot read the job's kind or payload; the worker may be older "
                      "than the server");
    } else if (record->attempt_count > MAX_ATTEMPT_COUNT) {
        static_assert(MAX_ATTEMPT_COUNT == 3, "the next message states the count");
        fail_job(job, "each of the 3 workers that claimed this job died before finishing it");
    } else if (record->attempt_count > 1) {
        worker->retried_job = job;
        worker->has_retried_job_started = false;
        start_retried_job_if_alone(worker);
    } else {
        start_job(job);
    }
}

static void on_jobs_claimed(void *context, const struct pr_transaction *transaction,
                            const struct pr_error *err) {
    struct pr_worker *worker = context;
    size_t claimed_count = err ? 0 : transaction->jobs->len;
    for (size_t i = 0; i < claimed_count; i++) {
        const struct pr_stored_job *record = pr_transaction_get_job(transaction, i);
        if (!pr_worker_has_job(worker, record->id))
            accept_lease(worker, record);
    }
    worker->is_claim_pending = false;
    worker->poll_interval_us =
        claimed_count > 0 || worker->needs_another_claim
            ? 0
            : CLAMP(2 * worker->poll_interval_us, MIN_POLL_INTERVAL_US, MAX_POLL_INTERVAL_US);
    event_add(worker->poll_timer, &(struct timeval){.tv_usec = worker->poll_interval_us});
}

void pr_worker_claim_jobs(struct pr_worker *worker) {
    const struct pr_scheduler *scheduler = worker->server->scheduler;
    size_t slot_count = pr_scheduler_get_slot_count(scheduler);
    worker->needs_another_claim = worker->is_claim_pending;
    /* Unsaved results also count, so that they do not accumulate during a store outage. */
    bool has_capacity = worker->running_count < slot_count &&
                        g_hash_table_size(worker->leased_jobs) < 2 * slot_count;
    if (!worker->claims_jobs || pr_scheduler_is_draining(scheduler) || worker->is_claim_pending ||
        worker->retried_job || !has_capacity)
        return;
    struct pr_transaction *transaction = pr_transaction_new(PR_STORE_CLAIM);
    transaction->count = slot_count - worker->running_count;
    worker->is_claim_pending = true;
    pr_store_submit_transaction(worker->store, transaction, on_jobs_claimed, worker);
}

void pr_worker_cancel_job(struct pr_worker *worker, const char *id) {
    const struct leased_job *job = g_hash_table_lookup(worker->leased_jobs, id);
    if (job && job->request && job->is_submitted && !job->request->is_cancelled)
        pr_request_cancel_operation(job->request);
}

static void on_leases_renewed(void *worker, const struct pr_transaction *transaction,
                              const struct pr_error *err) {
    for (size_t i = 0; !err && i < transaction->jobs->len; i++) {
        const struct pr_stored_job *record = pr_transaction_get_job(transaction, i);
        if (record->state != PR_STORED_RUNNING)
            pr_worker_cancel_job(worker, record->id);
    }
}

static void on_store_purged(void *context, const struct pr_transaction *transaction,
                            const struct pr_error *err) {
    struct pr_worker *worker = context;
    if (!err)
        worker->queue_length = transaction->count;
    worker->is_heartbeat_pending = false;
}

/* Retries unsaved results, renews all leases and purges the store. */
static void send_heartbeat(struct pr_worker *worker) {
    if (worker->is_heartbeat_pending)
        return;
    worker->is_heartbeat_pending = true;
    struct pr_transaction *renewal = pr_transaction_new(PR_STORE_RENEW);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, worker->leased_jobs);
    for (void *value; g_hash_table_iter_next(&iterator, nullptr, &value);) {
        struct leased_job *job = value;
        pr_transaction_add_job(renewal, job->record.id);
        if (job->record.result && !job->is_saving)
            save_result(job);
    }
    pr_store_submit_transaction(worker->store, renewal, on_leases_renewed, worker);
    pr_store_submit_transaction(worker->store, pr_transaction_new(PR_STORE_PURGE), on_store_purged,
                                worker);
    pr_worker_claim_jobs(worker);
}

static void on_poll_timer(evutil_socket_t, short, void *worker) {
    pr_worker_claim_jobs(worker);
}

static void on_heartbeat_timer(evutil_socket_t, short, void *worker) {
    send_heartbeat(worker);
}

struct pr_worker *pr_worker_new(const struct pr_server_context *server, struct pr_store *store,
                                const struct pr_queued_job_kind *job_kinds, bool claims_jobs) {
    struct pr_worker *worker = g_new(struct pr_worker, 1);
    *worker = (struct pr_worker){
        .server = server,
        .store = store,
        .job_kinds = job_kinds,
        .claims_jobs = claims_jobs,
        .leased_jobs = g_hash_table_new_full(g_str_hash, g_str_equal, nullptr, free_leased_job),
        .poll_timer = evtimer_new(server->loop, on_poll_timer, worker),
        .heartbeat_timer = event_new(server->loop, -1, EV_PERSIST, on_heartbeat_timer, worker),
    };
    event_add(worker->heartbeat_timer, &(struct timeval){.tv_sec = HEARTBEAT_INTERVAL_SECONDS});
    send_heartbeat(worker);
    return worker;
}

void pr_worker_free(struct pr_worker *worker) {
    if (!worker)
        return;
    g_hash_table_unref(worker->leased_jobs);
    g_queue_clear_full(&worker->cached_bundles, free_cached_bundle);
    event_free(worker->poll_timer);
    event_free(worker->heartbeat_timer);
    g_free(worker);
}

bool pr_worker_has_job(const struct pr_worker *worker, const char *id) {
    return g_hash_table_contains(worker->leased_jobs, id);
}

bool pr_worker_is_idle(const struct pr_worker *worker) {
    return g_hash_table_size(worker->leased_jobs) == 0 && pr_store_is_idle(worker->store);
}

size_t pr_worker_get_queue_length(const struct pr_worker *worker) {
    return worker->queue_length;
}
