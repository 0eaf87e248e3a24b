#include "guest/session/checkpoint_fork.h"

#include "guest/isolation/confinement.h"
#include "guest/session/host_channel.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>

constexpr int MAX_FORK_ATTEMPTS = 8;

static pid_t checkpoint_pid;
/* Reserves a descriptor for the next checkpoint's socket, in case executions use up all others. */
static int reserved_fd = -1;

/* Runs Python's after-fork hooks, but preserves the state of `random`, which they would reseed. */
static void resume_as_session() {
    PyObject *random = pr_get_loaded_module(PY_NAME("random"));
    cleanup_pyobject PyObject *state =
        random ? PyObject_CallMethod(random, "getstate", nullptr) : nullptr;
    PyErr_Clear();
    pr_confinement_rebind_to_zygote();
    PyOS_AfterFork_Child();
    if (state)
        Py_XDECREF(PyObject_CallMethod(random, "setstate", "(O)", state));
    PyErr_Clear();
}

/* Blocks until the host sends a message on `channel_fd`, and exits if the host closes it.
 * No Python object is touched while waiting, so that the copy-on-write pages stay shared. */
static void wait_for_rollback(int channel_fd) {
    struct pollfd channel_poll = {.fd = PR_FD_CHANNEL, .events = POLLIN};
    if (dup3(channel_fd, PR_FD_CHANNEL, O_CLOEXEC) < 0 ||
        !pr_send_fixed_frame(PR_FD_CHANNEL, PR_MSG_CHECKPOINT_READY, nullptr, 0, nullptr) ||
        TEMP_FAILURE_RETRY(poll(&channel_poll, 1, -1)) < 0 || channel_poll.revents & POLLHUP)
        _exit(EXIT_FAILURE);
    pr_host_channel_discard_input();
    resume_as_session();
}

/* Retries a failed fork until the host denies it with EPERM. The repeated attempts tell the host
 * that no checkpoint exists. */
static pid_t fork_with_retries() {
    pid_t pid;
    for (int attempt = 1; (pid = fork()) < 0 && errno != EPERM && attempt < MAX_FORK_ATTEMPTS;
         attempt++)
        continue;
    return pid;
}

/* Returns false in the parent, and true in the checkpoint process after a rollback. */
static bool fork_and_wait(int channel_fd) {
    sigset_t all_signals, saved_mask;
    sigfillset(&all_signals);
    PyOS_BeforeFork();
    pthread_sigmask(SIG_SETMASK, &all_signals, &saved_mask);
    checkpoint_pid = fork_with_retries();
    if (checkpoint_pid == 0)
        wait_for_rollback(channel_fd);
    else
        PyOS_AfterFork_Parent();
    pthread_sigmask(SIG_SETMASK, &saved_mask, nullptr);
    return checkpoint_pid == 0;
}

void pr_fork_checkpoint() {
    for (bool is_rolled_back = true; is_rolled_back;) {
        struct pr_fds fds = {};
        struct pr_frame frame;
        pr_close_fd(&reserved_fd);
        /* Release the GIL so that other threads can run between executions, if the host allows it.
         */
        PyThreadState *state = PyEval_SaveThread();
        TEMP_FAILURE_RETRY(poll(&(struct pollfd){.fd = PR_FD_CHANNEL, .events = POLLIN}, 1, -1));
        PyEval_RestoreThread(state);
        pr_host_channel_await_frame(PR_MSG_FORK_CHECKPOINT, &frame, &fds);
        if (checkpoint_pid > 0)
            TEMP_FAILURE_RETRY(waitpid(checkpoint_pid, nullptr, 0));
        is_rolled_back = fork_and_wait(fds.fd[0]);
        pr_fds_close(&fds);
        reserved_fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, PR_FD_END);
    }
}
