#include "host/supervisor/output_capture.h"
#include "unit.h"

#include <event2/event.h>

static const struct pr_limits limits = {.output = 10};
static struct pr_job_output options;
static struct event_base *loop;
static struct pr_limit_monitor *monitor;
static struct pr_output_capture *capture;
static struct pr_result *result;
static int read_event_count, callback_count;

static void count_read_event(void *) {
    read_event_count++;
}

static void create_capture() {
    options = (struct pr_job_output){.max_stdout_size = 100, .max_stderr_size = 100};
    read_event_count = callback_count = 0;
    loop = event_base_new();
    monitor = pr_limit_monitor_new(&limits);
    capture = pr_output_capture_new(loop, &options, monitor, count_read_event, nullptr);
    result = pr_result_new();
}

static void free_capture() {
    pr_result_unref(result);
    pr_output_capture_free(capture);
    pr_limit_monitor_free(monitor);
    event_base_free(loop);
}

static void append_string(int stream, const char *text) {
    pr_output_capture_append_bytes(capture, stream, pr_span_from_string(text));
}

/* Connects a pipe that contains `text` to stdout, and returns the write end. */
static int add_stdout_pipe(const char *text) {
    int pipe_fds[2];
    ck_assert_int_eq(pipe(pipe_fds), 0);
    ck_assert(
        pr_output_capture_add_pipe(capture, STDOUT_FILENO, pipe_fds[0], &(struct pr_error){}));
    ck_assert_int_eq(write(pipe_fds[1], text, strlen(text)), (ssize_t)strlen(text));
    return pipe_fds[1];
}

static bool reject_output(int, struct pr_span) {
    callback_count++;
    errno = EPIPE;
    return false;
}

START_TEST(test_streams_share_output_limit) {
    append_string(STDOUT_FILENO, "123456");
    append_string(STDERR_FILENO, "abcd");
    ck_assert_ptr_null(pr_limit_monitor_get_violation(monitor));
    append_string(STDERR_FILENO, "e");
    ck_assert_ptr_eq(pr_limit_monitor_get_violation(monitor), &pr_limit_table[PR_LIMIT_OUTPUT]);
    pr_output_capture_move_text(capture, result);
    ck_assert_str_eq(result->stdout_text->str, "123456");
    ck_assert_str_eq(result->stderr_text->str, "abcd");
}

START_TEST(test_retention_bound_truncates_without_violation) {
    options.max_stdout_size = 4;
    append_string(STDOUT_FILENO, "123");
    append_string(STDOUT_FILENO, "456");
    pr_output_capture_move_text(capture, result);
    ck_assert_str_eq(result->stdout_text->str, "1234");
    ck_assert_ptr_null(pr_limit_monitor_get_violation(monitor));
}

START_TEST(test_failed_callback_records_error_and_is_not_called_again) {
    options.on_output = reject_output;
    ck_assert_ptr_null(pr_output_capture_get_error(capture));
    append_string(STDOUT_FILENO, "a");
    append_string(STDOUT_FILENO, "b");
    ck_assert_int_eq(callback_count, 1);
    ck_assert_int_eq(pr_output_capture_get_error(capture)->errnum, EPIPE);
}

START_TEST(test_event_loop_reads_pipe_and_notifies_owner) {
    cleanup_fd int write_fd = add_stdout_pipe("hello");
    event_base_loop(loop, EVLOOP_ONCE);
    ck_assert_int_eq(read_event_count, 1);
    pr_output_capture_move_text(capture, result);
    ck_assert_str_eq(result->stdout_text->str, "hello");
}

START_TEST(test_drain_returns_while_writer_is_open) {
    cleanup_fd int write_fd = add_stdout_pipe("hello");
    pr_output_capture_drain_pipes(capture);
    pr_output_capture_move_text(capture, result);
    ck_assert_str_eq(result->stdout_text->str, "hello");
    ck_assert_int_eq(read_event_count, 0);
}

START_TEST(test_discarded_output_is_not_charged) {
    cleanup_fd int write_fd = add_stdout_pipe("more than ten bytes");
    pr_output_capture_discard_pipes(capture);
    pr_output_capture_drain_pipes(capture);
    pr_output_capture_move_text(capture, result);
    ck_assert_uint_eq(result->stdout_text->len, 0);
    ck_assert_ptr_null(pr_limit_monitor_get_violation(monitor));
}

START_TEST(test_trim_retains_end_of_each_stream) {
    append_string(STDOUT_FILENO, "123456");
    append_string(STDERR_FILENO, "a");
    pr_output_capture_trim_text(capture, 2);
    pr_output_capture_move_text(capture, result);
    ck_assert_str_eq(result->stdout_text->str, "56");
    ck_assert_str_eq(result->stderr_text->str, "a");
}

PR_TEST_SUITE("host/supervisor/output_capture") {
    tcase_add_checked_fixture(test_case, create_capture, free_capture);
    tcase_add_test(test_case, test_streams_share_output_limit);
    tcase_add_test(test_case, test_retention_bound_truncates_without_violation);
    tcase_add_test(test_case, test_failed_callback_records_error_and_is_not_called_again);
    tcase_add_test(test_case, test_event_loop_reads_pipe_and_notifies_owner);
    tcase_add_test(test_case, test_drain_returns_while_writer_is_open);
    tcase_add_test(test_case, test_discarded_output_is_not_charged);
    tcase_add_test(test_case, test_trim_retains_end_of_each_stream);
}
