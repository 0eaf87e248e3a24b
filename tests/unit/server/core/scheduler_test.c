#include "server/core/request_error.h"
#include "server/core/scheduler.h"
#include "unit.h"

static struct pr_scheduler *scheduler;
static struct pr_scheduler_task tasks[4];
static int start_counts[PR_COUNT(tasks)];

static void count_start(void *start_count) {
    ++*(int *)start_count;
}

static void create_scheduler() {
    scheduler = pr_scheduler_new(2, 1);
    for (size_t i = 0; i < PR_COUNT(tasks); i++) {
        start_counts[i] = 0;
        tasks[i] = (struct pr_scheduler_task){.start = count_start, .context = &start_counts[i]};
    }
}

static void free_scheduler() {
    pr_scheduler_free(scheduler);
}

static void enqueue_tasks(size_t task_count) {
    for (size_t i = 0; i < task_count; i++)
        pr_scheduler_enqueue_task(scheduler, &tasks[i]);
}

START_TEST(test_tasks_start_in_order_up_to_slot_count) {
    enqueue_tasks(4);
    ck_assert_int_eq(start_counts[0], 0);
    pr_scheduler_start_tasks(scheduler);
    ck_assert_mem_eq(start_counts, ((int[]){1, 1, 0, 0}), sizeof start_counts);
    pr_scheduler_finish_task(scheduler, &tasks[1]);
    pr_scheduler_start_tasks(scheduler);
    ck_assert_mem_eq(start_counts, ((int[]){1, 1, 1, 0}), sizeof start_counts);
}
END_TEST

START_TEST(test_locked_task_does_not_block_later_tasks) {
    bool lock = false;
    tasks[0].lock = tasks[1].lock = &lock;
    enqueue_tasks(3);
    pr_scheduler_start_tasks(scheduler);
    ck_assert_mem_eq(start_counts, ((int[]){1, 0, 1, 0}), sizeof start_counts);
    pr_scheduler_finish_task(scheduler, &tasks[0]);
    pr_scheduler_start_tasks(scheduler);
    ck_assert_int_eq(start_counts[1], 1);
}
END_TEST

START_TEST(test_dequeue_removes_only_waiting_task) {
    enqueue_tasks(3);
    pr_scheduler_start_tasks(scheduler);
    ck_assert(!pr_scheduler_dequeue_task(scheduler, &tasks[0]));
    ck_assert(pr_scheduler_dequeue_task(scheduler, &tasks[2]));
    ck_assert_uint_eq(pr_scheduler_get_waiting_count(scheduler), 0);
}
END_TEST

START_TEST(test_capacity_is_slot_count_plus_queue_limit) {
    struct pr_error err;
    enqueue_tasks(2);
    ck_assert(pr_scheduler_check_capacity(scheduler, &err));
    pr_scheduler_enqueue_task(scheduler, &tasks[2]);
    ck_assert(!pr_scheduler_check_capacity(scheduler, &err));
    ck_assert_int_eq(pr_get_http_status(&err), 503);
    ck_assert_str_eq(err.message, "queue is full");
}
END_TEST

START_TEST(test_reserved_bytes_limit_capacity) {
    pr_scheduler_reserve_bytes(scheduler, 256 << 20);
    ck_assert(!pr_scheduler_check_capacity(scheduler, &(struct pr_error){}));
    pr_scheduler_release_bytes(scheduler, 1);
    ck_assert(pr_scheduler_check_capacity(scheduler, &(struct pr_error){}));
}
END_TEST

START_TEST(test_drain_rejects_requests_but_runs_queued_tasks) {
    enqueue_tasks(1);
    pr_scheduler_begin_drain(scheduler);
    ck_assert(!pr_scheduler_check_capacity(scheduler, &(struct pr_error){}));
    pr_scheduler_start_tasks(scheduler);
    ck_assert(!pr_scheduler_is_idle(scheduler));
    pr_scheduler_finish_task(scheduler, &tasks[0]);
    ck_assert(pr_scheduler_is_idle(scheduler));
}
END_TEST

PR_TEST_SUITE("server/core/scheduler") {
    tcase_add_checked_fixture(test_case, create_scheduler, free_scheduler);
    tcase_add_test(test_case, test_tasks_start_in_order_up_to_slot_count);
    tcase_add_test(test_case, test_locked_task_does_not_block_later_tasks);
    tcase_add_test(test_case, test_dequeue_removes_only_waiting_task);
    tcase_add_test(test_case, test_capacity_is_slot_count_plus_queue_limit);
    tcase_add_test(test_case, test_reserved_bytes_limit_capacity);
    tcase_add_test(test_case, test_drain_rejects_requests_but_runs_queued_tasks);
}
