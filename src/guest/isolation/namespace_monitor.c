#include "guest/isolation/namespace_monitor.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

/* A request's value has the signal number in its low bits and the target pid above them. */
constexpr int SIGNAL_BIT_COUNT = 8;

bool pr_namespace_monitor_create_namespaces(struct pr_error *err) {
    return unshare(CLONE_NEWUSER | CLONE_NEWPID) == 0 ||
           pr_error_set_system(err, "cannot create a PID namespace");
}

void pr_namespace_monitor_forward_signal(pid_t monitor_pid, pid_t target_pid, int signal_number) {
    union sigval request = {.sival_int = target_pid << SIGNAL_BIT_COUNT | signal_number};
    /* A run can exhaust the quota of queued signals. Killing the monitor then kills the run too. */
    if (sigqueue(monitor_pid, PR_MONITOR_REQUEST_SIGNAL, request) != 0 && signal_number == SIGKILL)
        kill(monitor_pid, SIGKILL);
}

/* Blocks for a request or a SIGCHLD. The result's `signal` is 0 unless a request arrived. */
static struct pr_signal_request wait_for_request() {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, PR_MONITOR_REQUEST_SIGNAL);
    siginfo_t info;
    unsigned value = sigwaitinfo(&signals, &info) == PR_MONITOR_REQUEST_SIGNAL
                         ? (unsigned)info.si_value.sival_int
                         : 0;
    return (struct pr_signal_request){.signal = (int)(value % (1 << SIGNAL_BIT_COUNT)),
                                      .pid = (pid_t)(value >> SIGNAL_BIT_COUNT)};
}

static void send_report(pid_t pid, int status, const struct pr_fds *fds) {
    struct pr_monitor_report report = {.pid = pid, .status = status};
    (void)!pr_send_struct(PR_FD_MONITOR, PR_MSG_MONITOR_REPORT, &report, fds);
}

/* Sets up the init process. `liveness_fd` is a non-blocking pipe that is at EOF if the monitor has
 * exited. Only a session's init process keeps PR_FD_MONITOR open. */
static bool set_up_init(int liveness_fd, bool is_session) {
    char byte;
    return prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) == 0 && read(liveness_fd, &byte, 1) < 0 &&
           errno == EAGAIN && getpid() == 1 &&
           close_range(0, is_session ? PR_FD_MONITOR - 1 : PR_FD_MONITOR, 0) == 0 &&
           close_range(PR_FD_MONITOR + 1, ~0U, 0) == 0;
}

/* Reaps every orphan explicitly, even at exit, so that the run is charged for its CPU time. */
[[noreturn]] static void run_init(int liveness_fd, bool is_session) {
    if (!set_up_init(liveness_fd, is_session))
        _exit(EXIT_FAILURE);
    for (bool is_exiting = false; !is_exiting;) {
        struct pr_signal_request request = wait_for_request();
        is_exiting = request.signal == SIGKILL && !request.pid;
        if (request.signal)
            kill(request.pid ? request.pid : -1, request.signal);
        int status;
        for (pid_t pid; (pid = waitpid(-1, &status, __WALL | (is_exiting ? 0 : WNOHANG))) > 0;)
            if (is_session && !is_exiting)
                send_report(pid, status, nullptr);
    }
    _exit(EXIT_SUCCESS);
}

static void handle_request(pid_t init_pid, struct pr_signal_request request) {
    if (request.signal == PR_MONITOR_CREATE_SOCKET) {
        cleanup_fd int socket_fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
        send_report(0, 0, &(struct pr_fds){.count = socket_fd >= 0, .fd = {socket_fd}});
    } else if (request.signal) {
        pr_namespace_monitor_forward_signal(init_pid, request.pid, request.signal);
    }
}

/* Terminates the calling process with the exit code or the signal of the wait status `status`. */
[[noreturn]] static void exit_with_wait_status(int status) {
    if (WIFSIGNALED(status)) {
        sigset_t empty_set;
        sigemptyset(&empty_set);
        signal(WTERMSIG(status), SIG_DFL);
        kill(getpid(), WTERMSIG(status));
        sigprocmask(SIG_SETMASK, &empty_set, nullptr);
    }
    _exit(WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILURE);
}

[[noreturn]] static void run_monitor(pid_t init_pid, pid_t program_pid, bool is_session) {
    int status = 0;
    while (waitpid(program_pid, &status, WNOHANG) == 0)
        handle_request(init_pid, wait_for_request());
    if (is_session)
        send_report(PR_NAMESPACE_MAIN_PID, status, nullptr);
    else
        pr_namespace_monitor_forward_signal(init_pid, 0, SIGKILL);
    while (waitpid(init_pid, nullptr, WNOHANG) == 0)
        handle_request(init_pid, wait_for_request());
    exit_with_wait_status(status);
}

bool pr_namespace_monitor_fork_program(const struct pr_spawn_params *params, struct pr_error *err) {
    /* getppid() returns 0 in an init process, so a pipe tells it whether the monitor is alive. */
    int liveness_pipe[2];
    if (pipe2(liveness_pipe, O_CLOEXEC | O_NONBLOCK) != 0)
        return pr_error_set_system(err, "cannot create a pipe for the namespace monitor");
    bool is_session = params->role == PR_ROLE_SESSION;
    pid_t init_pid = fork();
    if (init_pid == 0) {
        close(liveness_pipe[1]);
        run_init(liveness_pipe[0], is_session);
    }
    pid_t program_pid = init_pid < 0 ? -1 : fork();
    if (program_pid < 0)
        return pr_error_set_system(err, "cannot fork a process in the run's PID namespace");
    if (program_pid > 0)
        run_monitor(init_pid, program_pid, is_session);
    if (params->has_monitor_socket)
        close(PR_FD_MONITOR);
    close(liveness_pipe[0]);
    close(liveness_pipe[1]);
    return true;
}
