#include "guest/zygote/fork_server.h"

#include "guest/python/python.h"

#include "common/base/os.h"
#include "guest/isolation/isolation.h"
#include "guest/isolation/namespace_monitor.h"
#include "guest/isolation/workspace.h"
#include "guest/zygote/child.h"
#include "guest/zygote/cold_start.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

struct child {
    struct child *next;
    pid_t pid;
    struct pr_spawn_params params;
    struct pr_workspace *workspace;
    bool is_reaped; /* `pid` now identifies only the process group of a session */
};

static struct child *children;
static int sigchld_fd = -1;

bool pr_fork_server_init(struct pr_error *err) {
    sigset_t watched_signals;
    sigemptyset(&watched_signals);
    sigaddset(&watched_signals, SIGCHLD);
    sigset_t blocked_signals = watched_signals;
    sigaddset(&blocked_signals, PR_MONITOR_REQUEST_SIGNAL);
    if (sigprocmask(SIG_SETMASK, &blocked_signals, nullptr) != 0 ||
        prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) != 0)
        return pr_error_set_system(err, "cannot block SIGCHLD and make the zygote a subreaper");
    sigchld_fd = signalfd(-1, &watched_signals, SFD_CLOEXEC | SFD_NONBLOCK);
    return sigchld_fd >= 0 || pr_error_set_system(err, "cannot create a signalfd for SIGCHLD");
}

/* Returns the pid of the new child, or -1 on failure. */
static pid_t fork_child(const struct pr_child_setup *setup, struct pr_error *err) {
    if (pr_isolation_get_config()->options.cold_start)
        return pr_cold_start_assign_request(setup, err);
    bool has_interpreter = Py_IsInitialized();
    if (has_interpreter)
        PyOS_BeforeFork();
    pid_t pid = fork();
    if (pid == 0)
        pr_child_run_role(setup, PR_INTERPRETER_INHERITED);
    if (pid < 0)
        pr_error_set_system(err, "cannot fork a child of the zygote");
    if (has_interpreter)
        PyOS_AfterFork_Parent();
    return pid;
}

/* Returns the workspace of a live child with the same `workspace_key`, or else an empty one. */
static struct pr_workspace *acquire_workspace(const struct pr_spawn_params *params,
                                              struct pr_error *err) {
    for (const struct child *other = children; params->workspace_key && other; other = other->next)
        if (other->params.workspace_key == params->workspace_key)
            return other->workspace;
    return pr_workspace_acquire(&params->limits, err);
}

/* Releases the workspace of `child`, which is not in `children`, unless another child shares it. So
 * only the `event` of the last child reports the disk usage. */
static void release_workspace(const struct child *child, struct pr_exit_event *event) {
    for (const struct child *other = children; other; other = other->next)
        if (other->workspace == child->workspace)
            return;
    pr_workspace_release(child->workspace, &child->params, event);
}

/* Starts a child, or sends an exit event with the error. Returns false if it can do neither. */
static bool spawn_child(const struct pr_spawn_params *params, const struct pr_fds *fds) {
    struct pr_exit_event event = {.id = params->id};
    cleanup_free struct child *child = malloc(sizeof *child);
    if (!child)
        return false;
    *child = (struct child){
        .next = children, .params = *params, .workspace = acquire_workspace(params, &event.error)};
    if (child->workspace) {
        struct pr_child_setup setup = {
            .params = params,
            .fds = fds,
            .workspace = child->workspace,
            .zygote_address_space_size = pr_isolation_get_address_space_size(),
        };
        child->pid = fork_child(&setup, &event.error);
        if (child->pid > 0) {
            children = TAKE_PTR(child);
            return true;
        }
        release_workspace(child, &event);
    }
    return pr_send_struct(PR_FD_REQUESTS, PR_MSG_EXIT_EVENT, &event, nullptr);
}

/* A session without a namespace monitor is a process group: the sandbox and its checkpoints. */
static bool is_process_group(const struct child *child) {
    return child->params.role == PR_ROLE_SESSION && child->params.limits.processes == 1;
}

static void signal_process_group(const struct child *child, pid_t target_pid, int signal_number) {
    if (target_pid) {
        if (getpgid(target_pid) == child->pid)
            kill(target_pid, signal_number);
    } else if (kill(-child->pid, signal_number) != 0 && !child->is_reaped) {
        /* The child has not created its process group yet. */
        kill(child->pid, signal_number);
    }
}

/* Sends `signal_number` to the process `target_pid` of `child`, or to all of them if it is 0. */
static void deliver_signal(const struct child *child, pid_t target_pid, int signal_number) {
    if (child->params.limits.processes > 1)
        pr_namespace_monitor_forward_signal(child->pid, target_pid, signal_number);
    else if (is_process_group(child))
        signal_process_group(child, target_pid, signal_number);
    else
        kill(child->pid, signal_number);
}

static bool handle_signal_request(struct pr_reader *fields) {
    struct pr_signal_request request;
    pr_get_struct(fields, &request);
    if (!pr_reader_is_complete(fields))
        return false;
    for (const struct child *child = children; child; child = child->next)
        if (child->params.id == request.id)
            deliver_signal(child, request.pid, request.signal);
    return true;
}

/* Returns false if the zygote should exit. */
static bool handle_next_request() {
    static struct pr_receive_buffer receive_buffer = {.max_frame_size =
                                                          sizeof(struct pr_spawn_params)};
    [[gnu::cleanup(pr_fds_close)]] struct pr_fds fds = {};
    struct pr_frame frame;
    if (!pr_await_frame(PR_FD_REQUESTS, &receive_buffer, &frame, &fds))
        return false;
    if (frame.type != PR_MSG_SPAWN)
        return frame.type == PR_MSG_SIGNAL && handle_signal_request(&frame.fields);
    struct pr_spawn_params params;
    pr_get_struct(&frame.fields, &params);
    return pr_reader_is_complete(&frame.fields) && spawn_child(&params, &fds);
}

static bool owns_process(const struct child *child, pid_t pid, pid_t group_id) {
    return child->pid == pid || (is_process_group(child) && child->pid == group_id);
}

static void report_exit(pid_t pid, pid_t group_id, int status, const struct rusage *usage) {
    struct child **link = &children;
    while (*link && !owns_process(*link, pid, group_id))
        link = &(*link)->next;
    struct child *child = *link;
    if (!child)
        return;
    child->is_reaped = true;
    struct pr_exit_event event = {
        .id = child->params.id,
        .status = status,
        .pid = pid,
        .has_remaining_processes = is_process_group(child) && kill(-child->pid, 0) == 0,
        .cpu_us = pr_get_rusage_cpu_us(usage),
        .peak_kb = usage->ru_maxrss,
    };
    if (!event.has_remaining_processes) {
        *link = child->next;
        release_workspace(child, &event);
        free(child);
    }
    /* The host would wait forever for a lost event, so closing the socket fails the whole zygote.
     */
    if (!pr_send_struct(PR_FD_REQUESTS, PR_MSG_EXIT_EVENT, &event, nullptr))
        close(PR_FD_REQUESTS);
}

/* `wait_options` is WNOHANG or 0. WNOWAIT keeps each process a zombie until getpgid has run. */
static void reap_children(int wait_options) {
    for (siginfo_t info = {};
         waitid(P_ALL, 0, &info, WEXITED | WNOWAIT | wait_options) == 0 && info.si_pid;
         info.si_pid = 0) {
        int status;
        struct rusage usage;
        pid_t group_id = getpgid(info.si_pid);
        if (wait4(info.si_pid, &status, 0, &usage) > 0)
            report_exit(info.si_pid, group_id, status, &usage);
    }
}

void pr_fork_server_handle_requests() {
    struct pollfd poll_fds[] = {{.fd = sigchld_fd, .events = POLLIN},
                                {.fd = PR_FD_REQUESTS, .events = POLLIN}};
    while (TEMP_FAILURE_RETRY(poll(poll_fds, PR_COUNT(poll_fds), -1)) > 0) {
        if (poll_fds[0].revents) {
            struct signalfd_siginfo discarded[4];
            (void)!read(sigchld_fd, discarded, sizeof discarded);
            reap_children(WNOHANG);
        }
        if (poll_fds[1].revents && !handle_next_request())
            break;
    }
}

void pr_fork_server_kill_children() {
    /* The socket is closed first, so that the host cannot attribute these exits to the runs. */
    close(PR_FD_REQUESTS);
    for (const struct child *child = children; child; child = child->next)
        deliver_signal(child, 0, SIGKILL);
    pr_cold_start_cancel_child();
    reap_children(0);
}
