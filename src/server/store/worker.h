/* worker.h: claims jobs from the store, renews their leases, runs them and stores their results. */
#pragma once

#include "server/core/request.h"
#include "server/store/store.h"

struct pr_worker;

/* Sends the callback of the finished `job` to `url`. `body` is the job's request. */
typedef void pr_job_callback_function(struct pr_callback_sender *sender, const char *url,
                                      const struct pr_stored_job *job, json_t *body);

/* A kind of job that a worker can run. */
struct pr_queued_job_kind {
    const struct pr_request_handler *handler; /* must have `render_internal_error` */
    pr_job_callback_function *send_callback;  /* if null, the job is POSTed in proctor's format */
};

/* Starts a worker for the kinds in `job_kinds`, which is borrowed and ends with a zeroed element.
 * If `claims_jobs` is false, the worker only purges `store` and tracks the queue length. */
struct pr_worker *pr_worker_new(const struct pr_server_context *server, struct pr_store *store,
                                const struct pr_queued_job_kind *job_kinds, bool claims_jobs);
/* Frees `worker`, which may be null. */
void pr_worker_free(struct pr_worker *worker);

/* Claims jobs now if `worker` has a free slot, without waiting for the next poll. */
void pr_worker_claim_jobs(struct pr_worker *worker);
/* Cancels the job `id`, which was removed from the store, if `worker` is running it. */
void pr_worker_cancel_job(struct pr_worker *worker, const char *id);
bool pr_worker_has_job(const struct pr_worker *worker, const char *id);
/* Returns whether `worker` has no leased job and its store has no pending transaction. */
bool pr_worker_is_idle(const struct pr_worker *worker);
/* Returns the number of unfinished jobs in the whole store, as of the last heartbeat. */
size_t pr_worker_get_queue_length(const struct pr_worker *worker);
