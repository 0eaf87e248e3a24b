#include "host/supervisor/checkpoint.h"

#include "common/base/os.h"
#include "common/ipc/session_protocol.h"
#include "host/linux/process_tree.h"
#include "host/linux/socket_credentials.h"
#include "host/supervisor/fd_watcher.h"

#include <fcntl.h>
#include <glib.h>
#include <signal.h>
#include <sys/socket.h>

/* A signal makes the kernel restart a fork, which then causes another seccomp notification. */
constexpr int MAX_FORK_ATTEMPT_COUNT = 4;
constexpr int64_t MAX_IDLE_CPU_US = 100'000;

struct pr_checkpoint {
    struct event_base *loop;
    struct pr_sandbox_process *sandbox;
    void (*on_state_change)(void *context);
    void *context;

    struct pr_checkpoint_state state;
    int fork_attempt_count; /* for the current execution */
    /* The checkpoint's PID in the host's namespace. It stays set after a discard, until the process
     * is known to have exited. */
    pid_t host_pid;
    struct pr_fd_watcher channel;
};

/* Returns the host PID of the executor, or of the namespace monitor if there is one. */
static pid_t get_sandbox_pid(const struct pr_checkpoint *checkpoint) {
    return pr_sandbox_process_get_state(checkpoint->sandbox)->ready.pid;
}

static void record_process(struct pr_checkpoint *checkpoint, pid_t host_pid) {
    struct pr_checkpoint_state *state = &checkpoint->state;
    checkpoint->host_pid = host_pid;
    state->checkpoint_pid =
        state->has_namespace_monitor ? pr_get_namespace_pid(host_pid) : host_pid;
    pr_sandbox_process_set_checkpoint_pid(checkpoint->sandbox,
                                          state->has_namespace_monitor ? host_pid : 0);
    state->phase = PR_CHECKPOINT_READY;
    state->is_fork_pending = false;
}

static void on_channel_readable(void *context) {
    struct pr_checkpoint *checkpoint = context;
    struct pr_checkpoint_state *state = &checkpoint->state;
    pid_t host_pid = pr_socket_peek_sender_pid(checkpoint->channel.fd);
    if (host_pid < 0 && errno == EAGAIN)
        return;
    pid_t sender_pid =
        state->has_namespace_monitor && host_pid > 0 ? pr_get_namespace_pid(host_pid) : host_pid;
    bool has_forked = state->has_namespace_monitor || state->is_fork_pending ||
                      state->phase == PR_CHECKPOINT_READY;
    if (sender_pid > 1 && sender_pid != state->executor_pid && has_forked) {
        event_del(checkpoint->channel.event);
        record_process(checkpoint, host_pid);
    } else {
        pr_fd_watcher_close(&checkpoint->channel);
        if (state->phase == PR_CHECKPOINT_REQUESTED && !state->is_fork_pending)
            state->phase = PR_CHECKPOINT_ABSENT;
    }
    checkpoint->on_state_change(checkpoint->context);
}

void pr_checkpoint_identify_executor(struct pr_checkpoint *checkpoint) {
    struct pr_checkpoint_state *state = &checkpoint->state;
    pid_t sandbox_pid = get_sandbox_pid(checkpoint);
    state->has_namespace_monitor =
        pr_sandbox_process_get_limits(checkpoint->sandbox)->processes > 1;
    state->process_group = state->has_namespace_monitor ? 0 : sandbox_pid;
    state->executor_pid = state->has_namespace_monitor ? PR_NAMESPACE_MAIN_PID : sandbox_pid;
}

bool pr_checkpoint_request_fork(struct pr_checkpoint *checkpoint, struct pr_error *err) {
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
        return pr_error_set_system(err, "cannot create the channel for a session checkpoint");
    cleanup_fds struct pr_fds child_fds = {.count = 1, .fd = {sockets[1]}};
    if (!pr_fd_watcher_open(&checkpoint->channel, checkpoint->loop, sockets[0], EV_READ,
                            on_channel_readable, checkpoint, err))
        return false;
    if (!pr_socket_set_passcred(sockets[0], true))
        return pr_error_set_system(err, "cannot set SO_PASSCRED on a session checkpoint's channel");
    checkpoint->state.phase = PR_CHECKPOINT_REQUESTED;
    checkpoint->fork_attempt_count = 0;
    pr_sandbox_process_send_fds(checkpoint->sandbox, PR_MSG_FORK_CHECKPOINT, &child_fds);
    return true;
}

/* Searches the session's process group for the child of a pending fork. */
static void resolve_pending_fork(struct pr_checkpoint *checkpoint) {
    if (!checkpoint->state.is_fork_pending)
        return;
    pid_t pid =
        pr_find_process_in_group(checkpoint->state.process_group, get_sandbox_pid(checkpoint));
    if (pid)
        record_process(checkpoint, pid);
}

bool pr_checkpoint_permit_fork(struct pr_checkpoint *checkpoint, pid_t thread_id) {
    struct pr_checkpoint_state *state = &checkpoint->state;
    /* Only the main thread may fork, so any earlier fork has returned before the next request. */
    if (state->phase != PR_CHECKPOINT_REQUESTED || thread_id != get_sandbox_pid(checkpoint))
        return false;
    if (checkpoint->host_pid && getpgid(checkpoint->host_pid) == state->process_group)
        return false;
    checkpoint->host_pid = 0;
    resolve_pending_fork(checkpoint);
    state->is_fork_pending =
        !checkpoint->host_pid && ++checkpoint->fork_attempt_count <= MAX_FORK_ATTEMPT_COUNT;
    return state->is_fork_pending;
}

bool pr_checkpoint_verify_idle(struct pr_checkpoint *checkpoint) {
    resolve_pending_fork(checkpoint);
    return checkpoint->state.phase != PR_CHECKPOINT_READY ||
           pr_get_process_cpu_us(checkpoint->host_pid) < MAX_IDLE_CPU_US;
}

static void release_process(struct pr_checkpoint *checkpoint) {
    pr_sandbox_process_set_checkpoint_pid(checkpoint->sandbox, 0);
    checkpoint->state.phase = PR_CHECKPOINT_ABSENT;
    pr_fd_watcher_close(&checkpoint->channel);
}

void pr_checkpoint_discard_process(struct pr_checkpoint *checkpoint) {
    if (checkpoint->state.phase == PR_CHECKPOINT_READY)
        pr_sandbox_process_signal_member(checkpoint->sandbox, checkpoint->state.checkpoint_pid,
                                         SIGKILL);
    release_process(checkpoint);
}

bool pr_checkpoint_promote_process(struct pr_checkpoint *checkpoint) {
    struct pr_checkpoint_state *state = &checkpoint->state;
    pid_t sandbox_pid =
        state->has_namespace_monitor ? get_sandbox_pid(checkpoint) : checkpoint->host_pid;
    if (state->phase != PR_CHECKPOINT_READY || !pr_fd_watcher_is_open(&checkpoint->channel) ||
        !pr_socket_set_passcred(checkpoint->channel.fd, false) ||
        !pr_sandbox_process_replace_channel(checkpoint->sandbox, sandbox_pid,
                                            fcntl(checkpoint->channel.fd, F_DUPFD_CLOEXEC, 0)))
        return false;
    state->executor_pid = state->checkpoint_pid;
    checkpoint->host_pid = 0;
    release_process(checkpoint);
    return true;
}

const struct pr_checkpoint_state *pr_checkpoint_get_state(const struct pr_checkpoint *checkpoint) {
    return &checkpoint->state;
}

struct pr_checkpoint *pr_checkpoint_new(struct event_base *loop, struct pr_sandbox_process *sandbox,
                                        void (*on_state_change)(void *context), void *context) {
    struct pr_checkpoint *checkpoint = g_new(struct pr_checkpoint, 1);
    *checkpoint = (struct pr_checkpoint){
        .loop = loop, .sandbox = sandbox, .on_state_change = on_state_change, .context = context};
    return checkpoint;
}

void pr_checkpoint_reset(struct pr_checkpoint *checkpoint) {
    pr_fd_watcher_close(&checkpoint->channel);
    checkpoint->state = (struct pr_checkpoint_state){};
    checkpoint->fork_attempt_count = 0;
    checkpoint->host_pid = 0;
}

void pr_checkpoint_free(struct pr_checkpoint *checkpoint) {
    pr_fd_watcher_close(&checkpoint->channel);
    g_free(checkpoint);
}
