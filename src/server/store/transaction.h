/* transaction.h: the records that the job store reads and writes, and one atomic operation on them.
 */
#pragma once

#include "common/base/error.h"
#include "server/core/uuid.h"

#include <glib.h>

/* Values of `kind` that need special treatment. Other kinds are the names of request handlers. */
#define PR_JOB_KIND_JUDGE0 "judge0"
#define PR_JOB_KIND_ARTIFACT "artifact"

/* The stores persist these numbers. */
enum pr_stored_job_state { PR_STORED_ABSENT, PR_STORED_QUEUED, PR_STORED_RUNNING, PR_STORED_DONE };

/* The record owns its strings, and each may be null. */
struct pr_stored_job {
    char id[PR_UUID_SIZE];
    enum pr_stored_job_state state;
    char *kind;
    char *fingerprint; /* the digest of the request, if `id` derives from an idempotency key */
    char *payload;     /* see job_payload.h; stored under the name `brief` */
    char *bundle_id;
    char *result;
    /* The payload outlives the job's completion, and PR_STORE_GET returns it. Stored under the name
     * `keeps_brief`. */
    bool retains_payload;
    int64_t attempt_count, created_ms, finished_ms;
    bool was_modified; /* this transaction added, finished or removed the job */
};

enum pr_store_operation {
    /* Adds all jobs or none. A job with a result is stored as done. A job that already exists is
     * read instead. */
    PR_STORE_ADD,
    PR_STORE_GET,
    /* Leases one job whose lease has expired or, if there is none, up to `count` queued jobs. */
    PR_STORE_CLAIM,
    /* Renews the jobs' leases, and reads their states. */
    PR_STORE_RENEW,
    PR_STORE_FINISH,
    PR_STORE_REMOVE,
    /* Reads the first job's bundle into `bundle`. */
    PR_STORE_FETCH_BUNDLE,
    /* Deletes expired records, and stores the number of unfinished jobs in `count`. */
    PR_STORE_PURGE,
    PR_STORE_OPERATION_COUNT
};

struct pr_transaction {
    enum pr_store_operation operation;
    GPtrArray *jobs; /* of struct pr_stored_job */
    size_t count;
    GBytes *bundle; /* owned; may be null */
};

/* The order in which both backends return the columns of a job. */
enum pr_job_column {
    PR_COLUMN_ID,
    PR_COLUMN_STATE,
    PR_COLUMN_KIND,
    PR_COLUMN_FINGERPRINT,
    PR_COLUMN_PAYLOAD,
    PR_COLUMN_BUNDLE_ID,
    PR_COLUMN_RESULT,
    PR_COLUMN_ATTEMPTS,
    PR_COLUMN_CREATED,
    PR_COLUMN_FINISHED,
    PR_COLUMN_COUNT
};

struct pr_transaction *pr_transaction_new(enum pr_store_operation operation);
void pr_transaction_free(struct pr_transaction *transaction);
/* Appends an empty record and returns it. An `id` that is not a UUID becomes "", which matches no
 * stored job. */
struct pr_stored_job *pr_transaction_add_job(struct pr_transaction *transaction, const char *id);

static inline struct pr_stored_job *pr_transaction_get_job(const struct pr_transaction *transaction,
                                                           size_t index) {
    return transaction->jobs->pdata[index];
}

/* Overwrites `job` with copies of the columns in `row`. An empty or null column counts as absent.
 */
void pr_stored_job_parse_row(struct pr_stored_job *job, const char *const row[PR_COLUMN_COUNT]);
