/* socket.h: sends and receives frames and file descriptors over Unix sockets. A function that fails
 * sets errno. */
#pragma once

#include "common/ipc/frame.h"

#include <sys/types.h>

constexpr int PR_MAX_FD_COUNT = 8;

struct pr_fds {
    int count;
    int fd[PR_MAX_FD_COUNT];
};

/* Closes every descriptor in `fds` and leaves it empty. */
void pr_fds_close(struct pr_fds *fds);

#define cleanup_fds [[gnu::cleanup(pr_fds_close)]]

/* Sends all of `frames` on the blocking `socket`, and `fds`, which may be null, with the first
 * byte. Fails with ENOMEM if `frames` could not be allocated. */
[[nodiscard]] bool pr_send_frames(int socket, const struct pr_buffer *frames,
                                  const struct pr_fds *fds);

/* Reads once from `socket` into `buffer`, with the `flags` and the return value of recv(2).
 * Received descriptors replace those in `fds`; if `fds` is null, the kernel discards them. */
ssize_t pr_receive_bytes(int socket, struct pr_receive_buffer *buffer, struct pr_fds *fds,
                         int flags);

/* Blocks until `buffer` holds a frame, and stores it in `frame`. Fails with EPIPE at the end of the
 * stream, and with EMSGSIZE if the frame exceeds `buffer->max_frame_size`. */
[[nodiscard]] bool pr_await_frame(int socket, struct pr_receive_buffer *buffer,
                                  struct pr_frame *frame, struct pr_fds *fds);
