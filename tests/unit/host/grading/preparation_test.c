#include "host/assignment/fixture.h"
#include "host/grading/preparation.h"
#include "unit.h"

struct callback_log {
    int call_count;
    struct pr_error error;
};

static void on_prepared(void *context, const struct pr_error *error) {
    struct callback_log *log = context;
    log->call_count++;
    if (error)
        log->error = *error;
}

START_TEST(test_cancelled_preparation_calls_back_once_from_event_loop) {
    cleanup_assignment struct pr_assignment *assignment = fixture_load_yaml("cases: [{stdout: a}]");
    cleanup_pool struct pr_pool *pool = pr_pool_new(1, PR_ISOLATION_AUTO, &(struct pr_error){});
    struct pr_grader grader;
    struct callback_log log = {};
    pr_preparation_cancel(pr_preparation_start(&grader, pool, assignment, on_prepared, &log));
    ck_assert_int_eq(log.call_count, 0);
    while (pr_pool_process_events(pool))
        continue;
    ck_assert_int_eq(log.call_count, 1);
    assert_error_contains(log.error, "cancelled");
}
END_TEST

START_TEST(test_preparation_freed_at_shutdown_never_calls_back) {
    cleanup_assignment struct pr_assignment *assignment = fixture_load_yaml("cases: [{stdout: a}]");
    struct pr_pool *pool = pr_pool_new(1, PR_ISOLATION_AUTO, &(struct pr_error){});
    struct pr_grader grader;
    struct callback_log log = {};
    struct pr_preparation *preparation =
        pr_preparation_start(&grader, pool, assignment, on_prepared, &log);
    pr_pool_free(pool);
    pr_preparation_free(preparation);
    ck_assert_int_eq(log.call_count, 0);
}
END_TEST

PR_TEST_SUITE("host/grading/preparation") {
    tcase_add_test(test_case, test_cancelled_preparation_calls_back_once_from_event_loop);
    tcase_add_test(test_case, test_preparation_freed_at_shutdown_never_calls_back);
}
