#include "guest/session/host_channel.h"

#include <pthread.h>

static pthread_mutex_t channel_lock = PTHREAD_MUTEX_INITIALIZER;
static struct pr_receive_buffer receive_buffer = {.max_frame_size = PR_MAX_REQUEST_FRAME_SIZE};

void pr_host_channel_lock() {
    if (pthread_mutex_trylock(&channel_lock) == 0)
        return;
    PyThreadState *thread_state = PyEval_SaveThread();
    pthread_mutex_lock(&channel_lock);
    PyEval_RestoreThread(thread_state);
}

void pr_host_channel_unlock() {
    pthread_mutex_unlock(&channel_lock);
}

void pr_host_channel_send_frames(const struct pr_buffer *frames) {
    if (!pr_send_frames(PR_FD_CHANNEL, frames, nullptr))
        _exit(EXIT_FAILURE);
}

void pr_host_channel_await_frame(enum pr_session_message_type type, struct pr_frame *frame,
                                 struct pr_fds *fds) {
    if (!pr_await_frame(PR_FD_CHANNEL, &receive_buffer, frame, fds) || frame->type != type)
        _exit(EXIT_FAILURE);
}

void pr_host_channel_discard_input() {
    pr_buffer_free(&receive_buffer.bytes);
    receive_buffer.consumed_size = 0;
}
