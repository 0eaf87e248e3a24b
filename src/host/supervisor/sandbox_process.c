#include "host/supervisor/sandbox_process.h"

#include "common/base/os.h"
#include "host/supervisor/fd_watcher.h"
#include "host/supervisor/zygote_pool.h"

#include <fcntl.h>
#include <glib.h>
#include <signal.h>
#include <sys/socket.h>

/* The bound prevents a process that sends continuously from delaying the limit checks. */
constexpr int MAX_READS_PER_DRAIN = 64;

struct pr_sandbox_process {
    struct pr_spawn_request request; /* must be first: its callbacks cast it to this struct */
    struct event_base *loop;
    const struct pr_process_handlers *handlers;
    void *context;

    struct pr_process_state state;
    DIR *working_directory;
    pid_t checkpoint_pid;

    struct pr_fd_watcher channel, send_watcher, listener;
    struct pr_receive_buffer receive_buffer;
    struct pr_buffer send_buffer;
    size_t sent_size;
};

static_assert(offsetof(struct pr_sandbox_process, request) == 0);

static void record_error(struct pr_sandbox_process *process, const struct pr_error *err) {
    if (!process->state.error.kind)
        process->state.error = *err;
}

static void close_channel(struct pr_sandbox_process *process) {
    pr_fd_watcher_close(&process->send_watcher);
    pr_fd_watcher_close(&process->channel);
}

static void on_listener_readable(void *context) {
    struct pr_sandbox_process *process = context;
    /* The system call may follow a BEGIN or a report that the host has not read yet. */
    pr_sandbox_process_drain_messages(process);
    struct pr_seccomp_notification notification;
    enum pr_listener_status status =
        pr_seccomp_receive_notification(process->listener.fd, &notification);
    if (status == PR_LISTENER_NOTIFIED &&
        process->handlers->on_syscall(process->context, process, &notification))
        pr_seccomp_send_response(process->listener.fd, &notification);
    if (status == PR_LISTENER_CLOSED)
        pr_fd_watcher_close(&process->listener);
    process->handlers->on_state_change(process->context);
}

/* Removes the last descriptor from `fds` and returns it, or -1 if `fds` is empty. */
static int pop_fd(struct pr_fds *fds) {
    return fds->count > 0 ? fds->fd[--fds->count] : -1;
}

static bool handle_ready_message(struct pr_sandbox_process *process, struct pr_reader *fields,
                                 struct pr_fds *fds) {
    struct pr_ready_message *ready = &process->state.ready;
    pr_get_struct(fields, ready);
    ready->working_directory[sizeof ready->working_directory - 1] = '\0';
    if (!pr_reader_is_complete(fields) || ready->pid <= 0)
        return false;
    if (process->request.params.sends_directory) {
        int directory_fd = pop_fd(fds);
        process->working_directory = directory_fd < 0 ? nullptr : fdopendir(directory_fd);
        if (!process->working_directory) {
            pr_close_fd(&directory_fd);
            return false;
        }
    }
    int listener_fd = pop_fd(fds);
    struct pr_error err;
    if (listener_fd >= 0 && !pr_fd_watcher_open(&process->listener, process->loop, listener_fd,
                                                EV_READ, on_listener_readable, process, &err))
        record_error(process, &err);
    const struct pr_isolation_features *features = pr_spawn_request_get_features(&process->request);
    process->state.needs_disk_polling = features && !features->has_namespaces;
    process->state.phase = PR_CHANNEL_CONFINED;
    process->handlers->on_ready(process->context, process);
    return true;
}

static bool handle_begin_message(struct pr_sandbox_process *process, struct pr_reader *fields) {
    pr_get_struct(fields, &process->state.begin);
    if (!pr_reader_is_complete(fields))
        return false;
    process->state.phase = PR_CHANNEL_RUNNING;
    process->handlers->on_begin(process->context, process);
    return true;
}

static bool handle_setup_error(struct pr_sandbox_process *process, struct pr_reader *fields) {
    struct pr_error err;
    pr_get_struct(fields, &err);
    err.message[sizeof err.message - 1] = '\0';
    if (!pr_reader_is_complete(fields))
        return false;
    record_error(process, &err);
    return true;
}

/* Returns false if `frame` is malformed or not permitted for the role and phase of `process`. */
static bool dispatch_frame(struct pr_sandbox_process *process, struct pr_frame *frame,
                           struct pr_fds *fds) {
    if (!pr_message_is_permitted(frame->type, process->request.params.role, process->state.phase))
        return false;
    switch (frame->type) {
    case PR_MSG_READY:
        return handle_ready_message(process, &frame->fields, fds);
    case PR_MSG_BEGIN:
        return handle_begin_message(process, &frame->fields);
    case PR_MSG_SETUP_ERROR:
        return handle_setup_error(process, &frame->fields);
    default:
        return process->handlers->on_message(process->context, process, frame);
    }
}

/* Reads the channel once and dispatches the complete frames. Returns whether more data may follow
 * immediately. */
static bool read_channel(struct pr_sandbox_process *process) {
    struct pr_process_state *state = &process->state;
    cleanup_fds struct pr_fds fds = {};
    ssize_t size =
        pr_receive_bytes(process->channel.fd, &process->receive_buffer,
                         state->phase == PR_CHANNEL_STARTING ? &fds : nullptr, MSG_DONTWAIT);
    if (size < 0 && errno == EAGAIN)
        return false;
    if (size < 0 && errno != ECONNRESET) {
        struct pr_error err;
        pr_error_set_system(&err, "cannot read from the channel of a sandboxed process");
        record_error(process, &err);
    }
    struct pr_frame frame;
    enum pr_frame_status status = PR_FRAME_INCOMPLETE;
    while (size > 0 && !state->has_protocol_error &&
           (status = pr_receive_buffer_pop_frame(&process->receive_buffer, &frame)) ==
               PR_FRAME_READY)
        state->has_protocol_error = !dispatch_frame(process, &frame, &fds);
    state->has_protocol_error |= status == PR_FRAME_TOO_LARGE;
    if (size <= 0 || state->has_protocol_error)
        close_channel(process);
    return pr_fd_watcher_is_open(&process->channel);
}

void pr_sandbox_process_drain_messages(struct pr_sandbox_process *process) {
    for (int read_count = 0; process->state.has_exited || read_count < MAX_READS_PER_DRAIN;
         read_count++)
        if (!pr_fd_watcher_is_open(&process->channel) || !read_channel(process))
            return;
}

static void on_channel_readable(void *context) {
    struct pr_sandbox_process *process = context;
    read_channel(process);
    process->handlers->on_state_change(process->context);
}

static void on_channel_writable(void *context);

static void flush_send_buffer(struct pr_sandbox_process *process) {
    struct pr_buffer *buffer = &process->send_buffer;
    if (!pr_fd_watcher_is_open(&process->channel))
        return;
    errno = ENOMEM;
    ssize_t size = buffer->failed
                       ? -1
                       : send(process->channel.fd, buffer->data + process->sent_size,
                              buffer->size - process->sent_size, MSG_DONTWAIT | MSG_NOSIGNAL);
    bool has_failed = size < 0 && errno != EAGAIN;
    struct pr_error err;
    /* EPIPE means that the process has exited, and its exit event gives the reason. */
    if (has_failed && errno != EPIPE) {
        pr_error_set_system(&err, "cannot write to the channel of a sandboxed process");
        record_error(process, &err);
    }
    process->sent_size += size > 0 ? (size_t)size : 0;
    if (process->sent_size == buffer->size || has_failed) {
        pr_fd_watcher_close(&process->send_watcher);
        pr_buffer_free(buffer);
        process->sent_size = 0;
    } else if (!pr_fd_watcher_is_open(&process->send_watcher) &&
               !pr_fd_watcher_open(&process->send_watcher, process->loop,
                                   fcntl(process->channel.fd, F_DUPFD_CLOEXEC, 0), EV_WRITE,
                                   on_channel_writable, process, &err)) {
        record_error(process, &err);
    }
}

static void on_channel_writable(void *context) {
    struct pr_sandbox_process *process = context;
    flush_send_buffer(process);
    process->handlers->on_state_change(process->context);
}

void pr_sandbox_process_send_frames(struct pr_sandbox_process *process, struct pr_buffer *frames) {
    if (process->send_buffer.data || process->send_buffer.failed) {
        pr_buffer_append(&process->send_buffer, frames->data, frames->size);
        process->send_buffer.failed |= frames->failed;
        pr_buffer_free(frames);
    } else {
        process->send_buffer = *frames;
        *frames = (struct pr_buffer){};
    }
    flush_send_buffer(process);
}

void pr_sandbox_process_send_fds(struct pr_sandbox_process *process, uint8_t type,
                                 const struct pr_fds *fds) {
    process->state.has_protocol_error |=
        !pr_fd_watcher_is_open(&process->channel) || process->send_buffer.size > 0 ||
        fcntl(process->channel.fd, F_SETFL, O_NONBLOCK) != 0 ||
        !pr_send_fixed_frame(process->channel.fd, type, nullptr, 0, fds);
}

bool pr_sandbox_process_has_unsent_frames(const struct pr_sandbox_process *process) {
    return process->send_buffer.size > 0;
}

void pr_sandbox_process_shut_down_channel(struct pr_sandbox_process *process) {
    if (pr_fd_watcher_is_open(&process->channel))
        shutdown(process->channel.fd, SHUT_WR);
}

void pr_sandbox_process_set_max_frame_size(struct pr_sandbox_process *process, size_t max_size) {
    process->receive_buffer.max_frame_size = max_size;
}

bool pr_sandbox_process_replace_channel(struct pr_sandbox_process *process, pid_t pid,
                                        int channel_fd) {
    close_channel(process);
    pr_buffer_free(&process->receive_buffer.bytes);
    pr_buffer_free(&process->send_buffer);
    process->receive_buffer.consumed_size = process->sent_size = 0;
    process->state.has_protocol_error = false;
    process->state.ready.pid = pid;
    return pr_fd_watcher_open(&process->channel, process->loop, channel_fd, EV_READ,
                              on_channel_readable, process, &(struct pr_error){});
}

static void handle_exit_event(struct pr_spawn_request *request, const struct pr_exit_event *event) {
    struct pr_sandbox_process *process = (struct pr_sandbox_process *)request;
    process->state.has_exited = true;
    process->state.exit = *event;
    /* After a zygote failure the process may still be running, so its messages are discarded. */
    if (event->error.kind)
        record_error(process, &event->error);
    else
        pr_sandbox_process_drain_messages(process);
    close_channel(process);
    pr_fd_watcher_close(&process->listener);
    process->handlers->on_state_change(process->context);
}

static void handle_member_exit(struct pr_spawn_request *request,
                               const struct pr_exit_event *event) {
    struct pr_sandbox_process *process = (struct pr_sandbox_process *)request;
    if (process->handlers->on_member_exit)
        process->handlers->on_member_exit(process->context, event->pid, event->status);
}

void pr_sandbox_process_pass_fd(struct pr_sandbox_process *process, int target_fd, int fd) {
    struct pr_fds *fds = &process->request.fds;
    process->request.params.target_fds[fds->count] = target_fd;
    fds->fd[fds->count++] = fd;
}

/* Copies member by member, because `destination` is sent to the zygote as raw bytes and the padding
 * of `source` may hold host data. */
static void copy_spawn_params(struct pr_spawn_params *destination,
                              const struct pr_spawn_params *source) {
    destination->role = source->role;
    destination->limits = source->limits;
    destination->workspace_key = source->workspace_key;
    destination->hard_cpu_limit_ms = source->hard_cpu_limit_ms;
    destination->has_monitor_socket = source->has_monitor_socket;
    destination->sends_directory = source->sends_directory;
}

bool pr_sandbox_process_start(struct pr_sandbox_process *process, struct pr_zygote *zygote,
                              const struct pr_spawn_params *params, struct pr_error *err) {
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
        return pr_error_set_system(err, "cannot create the channel for a sandboxed process");
    pr_sandbox_process_pass_fd(process, PR_FD_CHANNEL, sockets[1]);
    if (!pr_fd_watcher_open(&process->channel, process->loop, sockets[0], EV_READ,
                            on_channel_readable, process, err))
        return false;
    process->receive_buffer.max_frame_size = PR_MAX_REPORT_SIZE;
    copy_spawn_params(&process->request.params, params);
    process->request.on_exit = handle_exit_event;
    process->request.on_process_exit = handle_member_exit;
    process->state.is_started = true;
    pr_zygote_submit_request(zygote, &process->request);
    return true;
}

const struct pr_process_state *
pr_sandbox_process_get_state(const struct pr_sandbox_process *process) {
    return &process->state;
}

const struct pr_limits *pr_sandbox_process_get_limits(const struct pr_sandbox_process *process) {
    return &process->request.params.limits;
}

int pr_sandbox_process_get_directory_fd(const struct pr_sandbox_process *process) {
    return process->working_directory ? dirfd(process->working_directory) : -1;
}

struct pr_zygote *pr_sandbox_process_get_zygote(const struct pr_sandbox_process *process) {
    return process->request.zygote;
}

bool pr_sandbox_process_is_zygote_ready(const struct pr_sandbox_process *process) {
    return pr_spawn_request_get_features(&process->request) != nullptr;
}

bool pr_sandbox_process_has_job_preloads(const struct pr_sandbox_process *process,
                                         const struct pr_job *job) {
    return pr_spawn_request_has_job_preloads(&process->request, job);
}

void pr_sandbox_process_kill(struct pr_sandbox_process *process) {
    if (!pr_process_is_alive(&process->state) || process->state.is_killed)
        return;
    process->state.is_killed = true;
    pr_spawn_request_send_signal(&process->request, SIGKILL);
}

void pr_sandbox_process_send_signal(struct pr_sandbox_process *process, int signal) {
    pr_spawn_request_send_signal(&process->request, signal);
}

void pr_sandbox_process_signal_member(struct pr_sandbox_process *process, pid_t pid, int signal) {
    pr_spawn_request_signal_process(&process->request, pid, signal);
}

void pr_sandbox_process_kill_zygote(struct pr_sandbox_process *process) {
    pr_spawn_request_kill_zygote(&process->request);
}

void pr_sandbox_process_set_checkpoint_pid(struct pr_sandbox_process *process, pid_t pid) {
    process->checkpoint_pid = pid;
}

static bool is_measurable(const struct pr_process_state *state) {
    return state->phase != PR_CHANNEL_STARTING && !state->has_exited;
}

bool pr_sandbox_process_measure_usage(struct pr_sandbox_process *process, struct pr_usage *usage) {
    if (!is_measurable(&process->state))
        return false;
    pid_t pid = process->state.ready.pid;
    if (pr_usage_measure_process(pid, process->checkpoint_pid, &process->request.params.limits,
                                 usage))
        return true;
    bool has_exited = (errno == ENOENT || errno == ESRCH) && kill(pid, 0) != 0 && errno == ESRCH;
    if (!has_exited) {
        struct pr_error err;
        pr_error_set(&err, PR_SYSTEM, "cannot measure sandboxed process %d through /proc",
                     (int)pid);
        record_error(process, &err);
    }
    return false;
}

int64_t pr_sandbox_process_measure_cpu_us(struct pr_sandbox_process *process) {
    struct pr_usage usage;
    if (process->request.params.limits.processes > 1)
        return pr_sandbox_process_measure_usage(process, &usage) ? usage.cpu_us : 0;
    return is_measurable(&process->state) ? pr_get_process_cpu_us(process->state.ready.pid) : 0;
}

struct pr_sandbox_process *pr_sandbox_process_new(struct event_base *loop,
                                                  const struct pr_process_handlers *handlers,
                                                  void *context) {
    struct pr_sandbox_process *process = g_new0(struct pr_sandbox_process, 1);
    process->loop = loop;
    process->handlers = handlers;
    process->context = context;
    return process;
}

void pr_sandbox_process_reset(struct pr_sandbox_process *process) {
    pr_sandbox_process_kill(process);
    pr_spawn_request_cancel(&process->request);
    close_channel(process);
    pr_fd_watcher_close(&process->listener);
    pr_buffer_free(&process->receive_buffer.bytes);
    pr_buffer_free(&process->send_buffer);
    pr_closedirp(&process->working_directory);
    *process = (struct pr_sandbox_process){
        .loop = process->loop, .handlers = process->handlers, .context = process->context};
}

void pr_sandbox_process_free(struct pr_sandbox_process *process) {
    pr_sandbox_process_reset(process);
    g_free(process);
}
