#include "host/supervisor/pool.h"

#include "host/linux/cpu_affinity.h"
#include "host/linux/zygote_launcher.h"
#include "host/policy/datasets.h"
#include "host/supervisor/run.h"

#include <event2/event.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

struct pr_pool {
    struct event_base *loop;
    struct pr_zygote_pool *zygote_pool;
    unsigned slot_count;
    GQueue queued_jobs;      /* of struct pr_job */
    GHashTable *active_runs; /* a set of struct pr_run */
    struct pr_run *preforked_run;
    bool is_processing_events;
    void (*after_events)(void *context); /* set if the event loop is shared */
    void *after_events_context;
};

/* Each run uses about a dozen descriptors. */
static void raise_open_file_limit() {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

struct pr_pool *pr_pool_new(int slot_count, enum pr_isolation_mode mode, struct pr_error *err) {
    struct event_base *loop = event_base_new();
    if (!loop) {
        pr_error_set_system(err, "cannot create the event loop");
        return nullptr;
    }
    raise_open_file_limit();
    int cpu_count = pr_get_cpu_count();
    /* A run blocks at each message exchange, so one slot per CPU would leave CPUs idle. */
    if (slot_count <= 0)
        slot_count = MIN(2 * cpu_count, PR_MAX_SLOT_COUNT);
    struct pr_pool *pool = g_new(struct pr_pool, 1);
    *pool = (struct pr_pool){
        .loop = loop,
        .zygote_pool = pr_zygote_pool_new(loop, mode, MIN(cpu_count, slot_count)),
        .slot_count = (unsigned)slot_count,
        .active_runs =
            g_hash_table_new_full(nullptr, nullptr, (GDestroyNotify)pr_run_free, nullptr),
    };
    return pool;
}

void pr_pool_free(struct pr_pool *pool) {
    if (!pool)
        return;
    g_queue_clear_full(&pool->queued_jobs, g_free);
    g_hash_table_unref(pool->active_runs);
    g_clear_pointer(&pool->preforked_run, pr_run_free);
    pr_zygote_pool_free(pool->zygote_pool);
    event_base_free(pool->loop);
    g_free(pool);
}

static bool is_loop_shared(const struct pr_pool *pool) {
    return pool->after_events != nullptr;
}

void pr_pool_announce_job(struct pr_pool *pool, const struct pr_job *job) {
    pr_zygote_pool_announce_job(pool->zygote_pool, job);
}

bool pr_pool_prestart_zygote(struct pr_pool *pool, const struct pr_job *job, struct pr_error *err) {
    return pr_zygote_pool_prestart_zygote(pool->zygote_pool, job, err) != nullptr;
}

struct pr_zygote_waiter *pr_pool_start_zygote(struct pr_pool *pool, const struct pr_job *job,
                                              pr_zygote_callback *callback, void *context) {
    /* Batch scheduling trades latency for throughput, which suits a command but not a service. */
    if (!is_loop_shared(pool))
        pr_enable_batch_scheduling();
    return pr_zygote_pool_add_waiter(pool->zygote_pool, job, callback, context);
}

void pr_pool_evict_policy(struct pr_pool *pool, const struct pr_policy *policy) {
    pr_zygote_pool_evict_policy(pool->zygote_pool, policy);
}

void pr_pool_submit_job(struct pr_pool *pool, const struct pr_job *job) {
    g_queue_push_tail(&pool->queued_jobs, g_memdup2(job, sizeof *job));
}

static unsigned count_active_runs(const struct pr_pool *pool) {
    return g_hash_table_size(pool->active_runs);
}

bool pr_pool_has_free_slot(const struct pr_pool *pool) {
    return pool->queued_jobs.length + count_active_runs(pool) < pool->slot_count;
}

unsigned pr_pool_get_slot_count(const struct pr_pool *pool) {
    return pool->slot_count;
}

void pr_pool_check_cancellations(struct pr_pool *pool) {
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, pool->active_runs);
    for (void *run; g_hash_table_iter_next(&iterator, &run, nullptr);)
        pr_run_check_cancellation(run);
}

static void on_run_finished(void *context, struct pr_run *run) {
    struct pr_pool *pool = context;
    g_hash_table_remove(pool->active_runs, run);
}

static void start_queued_jobs(struct pr_pool *pool) {
    while (pool->queued_jobs.length > 0 && count_active_runs(pool) < pool->slot_count) {
        g_autofree struct pr_job *job = g_queue_pop_head(&pool->queued_jobs);
        struct pr_run *run =
            pr_run_start_job(pool->zygote_pool, job, &pool->preforked_run, on_run_finished, pool);
        g_hash_table_add(pool->active_runs, run);
        /* A service with one job has an idle CPU, which can fork the next job's sandbox now. */
        if (is_loop_shared(pool) && count_active_runs(pool) == 1 && pool->queued_jobs.length == 0)
            pr_run_prefork_sandbox(run, &pool->preforked_run);
    }
}

bool pr_pool_process_events(struct pr_pool *pool) {
    g_assert(!pool->is_processing_events);
    start_queued_jobs(pool);
    if (count_active_runs(pool) == 0 && !pr_zygote_pool_has_waiters(pool->zygote_pool) &&
        !is_loop_shared(pool))
        return false;
    pool->is_processing_events = true;
    if (event_base_loop(pool->loop, EVLOOP_ONCE) < 0)
        pr_zygote_pool_abort_all(pool->zygote_pool, "the host's event loop failed");
    if (pool->after_events)
        pool->after_events(pool->after_events_context);
    pool->is_processing_events = false;
    return true;
}

struct event_base *pr_pool_share_event_loop(struct pr_pool *pool,
                                            void (*after_events)(void *context), void *context) {
    pool->after_events = after_events;
    pool->after_events_context = context;
    return pool->loop;
}

struct pr_zygote_pool *pr_pool_get_zygote_pool(struct pr_pool *pool) {
    return pool->zygote_pool;
}

struct blocking_start {
    struct pr_isolation_features *features;
    struct pr_error *err;
    bool finished, succeeded;
};

static void on_zygote_started(void *context, const struct pr_isolation_features *features,
                              const struct pr_error *error) {
    struct blocking_start *start = context;
    start->finished = true;
    start->succeeded = features != nullptr;
    if (features)
        *start->features = *features;
    else
        *start->err = *error;
}

bool pr_pool_wait_for_zygote(struct pr_pool *pool, const struct pr_job *job,
                             struct pr_isolation_features *features, struct pr_error *err) {
    struct blocking_start start = {.features = features, .err = err};
    *err = (struct pr_error){};
    pr_pool_start_zygote(pool, job, on_zygote_started, &start);
    while (!start.finished)
        pr_pool_process_events(pool);
    return start.succeeded;
}

static void store_result(void *context, size_t, struct pr_result *result) {
    *(struct pr_result **)context = result;
}

struct pr_result *pr_pool_run_job(struct pr_pool *pool, struct pr_job job) {
    struct pr_result *result = nullptr;
    job.on_result = store_result;
    job.context = &result;
    pr_pool_submit_job(pool, &job);
    while (!result)
        pr_pool_process_events(pool);
    return result;
}

/* A zygote whose socket is closed kills its children, removes their workspaces and exits. */
void pr_pool_handle_fatal_signal(int signal_number) {
    signal(signal_number, SIG_DFL);
    closefrom(STDERR_FILENO + 1);
    while (wait(nullptr) > 0)
        continue;
    pr_datasets_remove_copies();
    raise(signal_number);
}

void pr_pool_install_signal_handlers() {
    static const int fatal_signals[] = {SIGINT, SIGTERM, SIGHUP};
    struct sigaction action = {.sa_handler = pr_pool_handle_fatal_signal, .sa_flags = SA_NODEFER};
    PR_FOR_EACH(signal_number, fatal_signals) {
        struct sigaction inherited_action;
        if (sigaction(*signal_number, nullptr, &inherited_action) == 0 &&
            inherited_action.sa_handler != SIG_IGN)
            sigaction(*signal_number, &action, nullptr);
    }
    signal(SIGCHLD, SIG_DFL);
}
