#include "server/store/transaction.h"

static void free_job(void *pointer) {
    struct pr_stored_job *job = pointer;
    g_free(job->kind);
    g_free(job->fingerprint);
    g_free(job->payload);
    g_free(job->bundle_id);
    g_free(job->result);
    g_free(job);
}

struct pr_transaction *pr_transaction_new(enum pr_store_operation operation) {
    struct pr_transaction *transaction = g_new(struct pr_transaction, 1);
    *transaction = (struct pr_transaction){.operation = operation,
                                           .jobs = g_ptr_array_new_with_free_func(free_job)};
    return transaction;
}

void pr_transaction_free(struct pr_transaction *transaction) {
    g_ptr_array_unref(transaction->jobs);
    g_bytes_unref(transaction->bundle);
    g_free(transaction);
}

struct pr_stored_job *pr_transaction_add_job(struct pr_transaction *transaction, const char *id) {
    struct pr_stored_job *job = g_new0(struct pr_stored_job, 1);
    g_strlcpy(job->id, g_uuid_string_is_valid(id) ? id : "", sizeof job->id);
    g_ptr_array_add(transaction->jobs, job);
    return job;
}

static int64_t parse_integer_column(const char *column) {
    return column ? g_ascii_strtoll(column, nullptr, 10) : 0;
}

static void copy_string_column(char **destination, const char *column) {
    g_free(*destination);
    *destination = column && *column ? g_strdup(column) : nullptr;
}

void pr_stored_job_parse_row(struct pr_stored_job *job, const char *const row[PR_COLUMN_COUNT]) {
    g_strlcpy(job->id, row[PR_COLUMN_ID] ? row[PR_COLUMN_ID] : "", sizeof job->id);
    int64_t state = parse_integer_column(row[PR_COLUMN_STATE]);
    job->state = (enum pr_stored_job_state)CLAMP(state, PR_STORED_ABSENT, PR_STORED_DONE);
    copy_string_column(&job->kind, row[PR_COLUMN_KIND]);
    copy_string_column(&job->fingerprint, row[PR_COLUMN_FINGERPRINT]);
    copy_string_column(&job->payload, row[PR_COLUMN_PAYLOAD]);
    copy_string_column(&job->bundle_id, row[PR_COLUMN_BUNDLE_ID]);
    copy_string_column(&job->result, row[PR_COLUMN_RESULT]);
    job->attempt_count = parse_integer_column(row[PR_COLUMN_ATTEMPTS]);
    job->created_ms = parse_integer_column(row[PR_COLUMN_CREATED]);
    job->finished_ms = parse_integer_column(row[PR_COLUMN_FINISHED]);
}
