#include "common/ipc/socket.h"
#include "unit.h"

#include <sys/socket.h>

static int sender_fd, receiver_fd;
static struct pr_receive_buffer buffer;

static void set_up_sockets() {
    int fds[2];
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, fds), 0);
    sender_fd = fds[0];
    receiver_fd = fds[1];
    buffer = (struct pr_receive_buffer){.max_frame_size = 16};
}

static void tear_down_sockets() {
    pr_close_fd(&sender_fd);
    pr_close_fd(&receiver_fd);
    pr_buffer_free(&buffer.bytes);
}

static void send_string_frame(const char *string, const struct pr_fds *fds) {
    cleanup_buffer struct pr_buffer out = {};
    size_t frame_offset = pr_frame_begin(&out, 1);
    pr_put_string(&out, string);
    pr_frame_end(&out, frame_offset);
    ck_assert(pr_send_frames(sender_fd, &out, fds));
}

/* Sends the write end of a new pipe, closes the local copy, and returns the read end. */
static int send_pipe() {
    int pipe_fds[2];
    ck_assert_int_eq(pipe(pipe_fds), 0);
    cleanup_fds struct pr_fds fds = {.count = 1, .fd = {pipe_fds[1]}};
    send_string_frame("", &fds);
    return pipe_fds[0];
}

START_TEST(test_descriptor_is_received_when_requested) {
    cleanup_fd int read_fd = send_pipe();
    cleanup_fds struct pr_fds fds = {};
    ck_assert(pr_await_frame(receiver_fd, &buffer, &(struct pr_frame){}, &fds));
    ck_assert_int_eq(fds.count, 1);
    ck_assert_int_eq(write(fds.fd[0], "x", 1), 1);
    ck_assert_int_eq(read(read_fd, &(char){}, 1), 1);
}
END_TEST

START_TEST(test_descriptor_is_closed_when_not_requested) {
    cleanup_fd int read_fd = send_pipe();
    ck_assert(pr_await_frame(receiver_fd, &buffer, &(struct pr_frame){}, nullptr));
    ck_assert_int_eq(read(read_fd, &(char){}, 1), 0);
}
END_TEST

START_TEST(test_await_frame_fails_with_epipe_after_last_frame) {
    send_string_frame("last", nullptr);
    pr_close_fd(&sender_fd);
    struct pr_frame frame;
    ck_assert(pr_await_frame(receiver_fd, &buffer, &frame, nullptr));
    ck_assert_str_eq(pr_get_string(&frame.fields), "last");
    bool received = pr_await_frame(receiver_fd, &buffer, &frame, nullptr);
    int await_errno = errno;
    ck_assert(!received);
    ck_assert_int_eq(await_errno, EPIPE);
}
END_TEST

START_TEST(test_await_frame_fails_with_emsgsize_for_oversized_frame) {
    send_string_frame("longer than the limit", nullptr);
    bool received = pr_await_frame(receiver_fd, &buffer, &(struct pr_frame){}, nullptr);
    int await_errno = errno;
    ck_assert(!received);
    ck_assert_int_eq(await_errno, EMSGSIZE);
}
END_TEST

START_TEST(test_send_frames_fails_with_enomem_for_failed_buffer) {
    bool sent = pr_send_frames(sender_fd, &(struct pr_buffer){.failed = true}, nullptr);
    int send_errno = errno;
    ck_assert(!sent);
    ck_assert_int_eq(send_errno, ENOMEM);
}
END_TEST

PR_TEST_SUITE("common/ipc/socket") {
    tcase_add_checked_fixture(test_case, set_up_sockets, tear_down_sockets);
    tcase_add_test(test_case, test_descriptor_is_received_when_requested);
    tcase_add_test(test_case, test_descriptor_is_closed_when_not_requested);
    tcase_add_test(test_case, test_await_frame_fails_with_epipe_after_last_frame);
    tcase_add_test(test_case, test_await_frame_fails_with_emsgsize_for_oversized_frame);
    tcase_add_test(test_case, test_send_frames_fails_with_enomem_for_failed_buffer);
}
