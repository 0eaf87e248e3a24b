/* host_channel.h: a session sandbox's end of the channel to the host.
 * Any Python thread may send a request, so each exchange holds the channel lock, and the main
 * thread holds it between executions. The process exits if the channel fails. */
#pragma once

#include "guest/python/python.h"

#include "common/ipc/session_protocol.h"

/* Acquires the channel lock, and releases the GIL if it has to wait. */
void pr_host_channel_lock();
void pr_host_channel_unlock();

/* The functions below require the channel lock. */

void pr_host_channel_send_frames(const struct pr_buffer *frames);
/* Blocks for the next frame, and exits unless it is of `type`. `frame` is valid until the next
 * call. `fds` receives any attached descriptors, and may be null. */
void pr_host_channel_await_frame(enum pr_session_message_type type, struct pr_frame *frame,
                                 struct pr_fds *fds);
/* Frees the receive buffer, including any unread frames. */
void pr_host_channel_discard_input();
