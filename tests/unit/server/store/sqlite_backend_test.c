#include "host/file_fixtures.h"
#include "server/store/sqlite_backend.h"
#include "unit.h"

static const char FIRST_ID[] = "00000000-0000-4000-8000-000000000001";
static const char SECOND_ID[] = "00000000-0000-4000-8000-000000000002";

static void *connection;
static struct pr_transaction *transaction;
static struct pr_error error;

static void open_store() {
    connection = pr_sqlite_backend.open_connection(
        "jobs.sqlite", (struct pr_store_limits){.queue_limit = 1, .retention_ms = 3'600'000},
        &error);
    ck_assert_msg(connection, "%s", error.message);
}

static void close_store() {
    g_clear_pointer(&transaction, pr_transaction_free);
    pr_sqlite_backend.close_connection(connection);
}

/* Replaces `transaction`, and returns its only job, or null if `id` is null. */
static struct pr_stored_job *begin_transaction(enum pr_store_operation operation, const char *id) {
    g_clear_pointer(&transaction, pr_transaction_free);
    transaction = pr_transaction_new(operation);
    return id ? pr_transaction_add_job(transaction, id) : nullptr;
}

static bool execute_transaction() {
    return pr_sqlite_backend.execute_transaction(connection, transaction, &error);
}

static bool add_job(const char *id, bool retains_payload) {
    struct pr_stored_job *job = begin_transaction(PR_STORE_ADD, id);
    job->payload = g_strdup("payload");
    job->retains_payload = retains_payload;
    return execute_transaction();
}

/* Returns whether `result` was stored. */
static bool finish_job(const char *id, const char *result) {
    struct pr_stored_job *job = begin_transaction(PR_STORE_FINISH, id);
    job->result = g_strdup(result);
    ck_assert(execute_transaction());
    return job->was_modified;
}

static const struct pr_stored_job *get_job(const char *id) {
    const struct pr_stored_job *job = begin_transaction(PR_STORE_GET, id);
    ck_assert(execute_transaction());
    return job;
}

START_TEST(test_claim_returns_payload_and_marks_job_running) {
    ck_assert(add_job(FIRST_ID, false));
    ck_assert_int_eq(get_job(FIRST_ID)->state, PR_STORED_QUEUED);
    begin_transaction(PR_STORE_CLAIM, nullptr);
    transaction->count = 2;
    ck_assert(execute_transaction());
    ck_assert_uint_eq(transaction->jobs->len, 1);
    ck_assert_str_eq(pr_transaction_get_job(transaction, 0)->payload, "payload");
    ck_assert_int_eq(pr_transaction_get_job(transaction, 0)->attempt_count, 1);
    ck_assert_int_eq(get_job(FIRST_ID)->state, PR_STORED_RUNNING);
}
END_TEST

START_TEST(test_only_first_result_is_stored) {
    ck_assert(add_job(FIRST_ID, false));
    ck_assert(finish_job(FIRST_ID, "first"));
    ck_assert(!finish_job(FIRST_ID, "second"));
    ck_assert_str_eq(get_job(FIRST_ID)->result, "first");
}
END_TEST

START_TEST(test_finished_job_has_payload_only_if_retained) {
    ck_assert(add_job(FIRST_ID, false) && finish_job(FIRST_ID, "result"));
    ck_assert(add_job(SECOND_ID, true) && finish_job(SECOND_ID, "result"));
    ck_assert_ptr_null(get_job(FIRST_ID)->payload);
    ck_assert_str_eq(get_job(SECOND_ID)->payload, "payload");
}
END_TEST

START_TEST(test_full_queue_rolls_back_addition) {
    ck_assert(add_job(FIRST_ID, false));
    ck_assert(!add_job(SECOND_ID, false));
    assert_input_error(&error, "queue is full");
    ck_assert_int_eq(get_job(SECOND_ID)->state, PR_STORED_ABSENT);
}
END_TEST

PR_TEST_SUITE("server/store/sqlite_backend") {
    use_temporary_directory(test_case);
    tcase_add_checked_fixture(test_case, open_store, close_store);
    tcase_add_test(test_case, test_claim_returns_payload_and_marks_job_running);
    tcase_add_test(test_case, test_only_first_result_is_stored);
    tcase_add_test(test_case, test_finished_job_has_payload_only_if_retained);
    tcase_add_test(test_case, test_full_queue_rolls_back_addition);
}
