/* No zygote is installed beside the test program, so each waiter here receives a launch error. */
#include "host/supervisor/pool.h"
#include "preload_fixture.h"
#include "unit.h"

#include <signal.h>

struct waiter_record {
    int call_count;
    struct pr_zygote_waiter *waiter_to_cancel; /* may be null */
};

static struct pr_pool *pool;

static void create_pool() {
    pool = pr_pool_new(1, PR_ISOLATION_BOTH, &(struct pr_error){});
    ck_assert_ptr_nonnull(pool);
}

static void free_pool() {
    pr_pool_free(TAKE_PTR(pool));
}

static void on_zygote_started(void *context, const struct pr_isolation_features *features,
                              const struct pr_error *error) {
    struct waiter_record *record = context;
    ck_assert((features == nullptr) != (error == nullptr));
    record->call_count++;
    if (record->waiter_to_cancel)
        pr_zygote_waiter_cancel(record->waiter_to_cancel);
}

static struct pr_zygote_waiter *add_waiter(pr_zygote_callback *callback, void *context) {
    struct pr_job job = pr_make_preload_job("");
    return pr_pool_start_zygote(pool, &job, callback, context);
}

static void process_all_events() {
    while (pr_pool_process_events(pool))
        continue;
}

START_TEST(test_each_waiter_is_called_once_from_the_event_loop) {
    struct waiter_record first = {}, second = {};
    add_waiter(on_zygote_started, &first);
    add_waiter(on_zygote_started, &second);
    ck_assert_int_eq(first.call_count + second.call_count, 0);
    process_all_events();
    ck_assert(first.call_count == 1 && second.call_count == 1);
}
END_TEST

START_TEST(test_cancelled_waiter_leaves_pool_idle) {
    struct waiter_record record = {};
    pr_zygote_waiter_cancel(add_waiter(on_zygote_started, &record));
    ck_assert(!pr_pool_process_events(pool));
    ck_assert_int_eq(record.call_count, 0);
}
END_TEST

START_TEST(test_callback_can_cancel_another_waiter) {
    struct waiter_record first = {}, second = {};
    add_waiter(on_zygote_started, &first);
    first.waiter_to_cancel = add_waiter(on_zygote_started, &second);
    process_all_events();
    ck_assert(first.call_count == 1 && second.call_count == 0);
}
END_TEST

START_TEST(test_pool_free_drops_pending_waiters) {
    struct waiter_record record = {};
    add_waiter(on_zygote_started, &record);
    free_pool();
    ck_assert_int_eq(record.call_count, 0);
}
END_TEST

static void reenter_event_loop(void *, const struct pr_isolation_features *,
                               const struct pr_error *) {
    pr_pool_process_events(pool);
}

START_TEST(test_reentering_event_loop_aborts) {
    /* The assertion's message is expected, so it is not printed. */
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
    add_waiter(reenter_event_loop, nullptr);
    process_all_events();
}
END_TEST

PR_TEST_SUITE("host/supervisor/pool") {
    tcase_add_checked_fixture(test_case, create_pool, free_pool);
    tcase_add_test(test_case, test_each_waiter_is_called_once_from_the_event_loop);
    tcase_add_test(test_case, test_cancelled_waiter_leaves_pool_idle);
    tcase_add_test(test_case, test_callback_can_cancel_another_waiter);
    tcase_add_test(test_case, test_pool_free_drops_pending_waiters);
    tcase_add_test_raise_signal(test_case, test_reentering_event_loop_aborts, SIGABRT);
}
