#include "common/ipc/socket.h"

#include <sys/socket.h>

union control_buffer {
    struct cmsghdr header;
    char space[CMSG_SPACE(PR_MAX_FD_COUNT * sizeof(int))];
};

void pr_fds_close(struct pr_fds *fds) {
    while (fds->count > 0)
        pr_close_fd(&fds->fd[--fds->count]);
}

static ssize_t send_chunk(int socket, struct pr_span bytes, const struct pr_fds *fds) {
    struct iovec iov = {(void *)bytes.data, bytes.size};
    struct msghdr message = {.msg_iov = &iov, .msg_iovlen = 1};
    union control_buffer control = {.space = {}};
    if (fds && fds->count > 0) {
        size_t size = (size_t)fds->count * sizeof(int);
        message.msg_control = &control;
        message.msg_controllen = CMSG_SPACE(size);
        control.header.cmsg_len = CMSG_LEN(size);
        control.header.cmsg_level = SOL_SOCKET;
        control.header.cmsg_type = SCM_RIGHTS;
        memcpy(control.space + CMSG_LEN(0), fds->fd, size);
    }
    return TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL));
}

bool pr_send_frames(int socket, const struct pr_buffer *frames, const struct pr_fds *fds) {
    if (frames->failed) {
        errno = ENOMEM;
        return false;
    }
    for (struct pr_span remaining = pr_buffer_get_span(frames); remaining.size > 0; fds = nullptr) {
        ssize_t sent_size = send_chunk(socket, remaining, fds);
        if (sent_size < 0)
            return false;
        remaining =
            (struct pr_span){remaining.data + sent_size, remaining.size - (size_t)sent_size};
    }
    return true;
}

/* Moves the descriptors of `message` to `fds`. Returns false if the kernel truncated them. */
static bool extract_fds(struct msghdr *message, struct pr_fds *fds) {
    const struct cmsghdr *header = CMSG_FIRSTHDR(message);
    if (header && header->cmsg_level == SOL_SOCKET && header->cmsg_type == SCM_RIGHTS) {
        pr_fds_close(fds);
        fds->count = (int)((header->cmsg_len - CMSG_LEN(0)) / sizeof(int));
        memcpy(fds->fd, CMSG_DATA(header), (size_t)fds->count * sizeof(int));
    }
    return !(message->msg_flags & MSG_CTRUNC);
}

ssize_t pr_receive_bytes(int socket, struct pr_receive_buffer *buffer, struct pr_fds *fds,
                         int flags) {
    struct iovec iov;
    iov.iov_base = pr_receive_buffer_reserve_space(buffer, &iov.iov_len);
    if (!iov.iov_base) {
        errno = ENOMEM;
        return -1;
    }
    union control_buffer control;
    struct msghdr message = {.msg_iov = &iov, .msg_iovlen = 1};
    if (fds) {
        message.msg_control = &control;
        message.msg_controllen = sizeof control;
    }
    ssize_t size = TEMP_FAILURE_RETRY(recvmsg(socket, &message, flags | MSG_CMSG_CLOEXEC));
    if (size <= 0)
        return size;
    if (fds && !extract_fds(&message, fds)) {
        errno = EMFILE;
        return -1;
    }
    buffer->bytes.size += (size_t)size;
    return size;
}

bool pr_await_frame(int socket, struct pr_receive_buffer *buffer, struct pr_frame *frame,
                    struct pr_fds *fds) {
    enum pr_frame_status status;
    while ((status = pr_receive_buffer_pop_frame(buffer, frame)) == PR_FRAME_INCOMPLETE) {
        ssize_t size = pr_receive_bytes(socket, buffer, fds, 0);
        if (size == 0)
            errno = EPIPE;
        if (size <= 0)
            return false;
    }
    if (status == PR_FRAME_TOO_LARGE)
        errno = EMSGSIZE;
    return status == PR_FRAME_READY;
}
