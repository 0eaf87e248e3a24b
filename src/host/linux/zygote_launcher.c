#include "host/linux/zygote_launcher.h"

#include "common/base/os.h"
#include "common/ipc/zygote_protocol.h"
#include "config.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

constexpr int INHERITED_FD_COUNT = PYTHON_PRELOAD ? PR_FD_LIBRARY + 1 : PR_FD_REQUESTS + 1;

static char *const FIXED_ENVIRONMENT[] = {
    "PATH=/usr/local/bin:/usr/bin:/bin",
    "LANG=C.UTF-8",
    "TZ=UTC0",
    "USER=proctor",
    "OPENBLAS_NUM_THREADS=1",
    "OMP_NUM_THREADS=1",
    "MKL_NUM_THREADS=1",
};

static bool host_uses_batch_scheduling;
static struct pr_zygote_process prelaunched_process;
static struct pr_error prelaunch_error;

void pr_enable_batch_scheduling() {
    host_uses_batch_scheduling |= sched_getscheduler(0) == SCHED_OTHER &&
                                  sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){}) == 0;
}

/* Makes `source_fds[i]` descriptor i of the new process. Each source is first duplicated above all
 * of them, so that none is overwritten before it is used. */
static bool add_file_actions(posix_spawn_file_actions_t *actions, const int source_fds[]) {
    int first_unused_fd = INHERITED_FD_COUNT, status = 0;
    for (int fd = 0; fd < INHERITED_FD_COUNT; fd++)
        first_unused_fd = (int)pr_max(first_unused_fd, source_fds[fd] + 1);
    for (int fd = 0; fd < INHERITED_FD_COUNT; fd++)
        status |= posix_spawn_file_actions_adddup2(actions, source_fds[fd], first_unused_fd + fd);
    for (int fd = 0; fd < INHERITED_FD_COUNT; fd++)
        status |= posix_spawn_file_actions_adddup2(actions, first_unused_fd + fd, fd);
    return status == 0 &&
           posix_spawn_file_actions_addclosefrom_np(actions, INHERITED_FD_COUNT) == 0 &&
           posix_spawn_file_actions_addchdir_np(actions, "/") == 0;
}

static void init_spawn_attributes(posix_spawnattr_t *attributes) {
    sigset_t all_signals, no_signals;
    sigfillset(&all_signals);
    sigemptyset(&no_signals);
    posix_spawnattr_init(attributes);
    posix_spawnattr_setsigdefault(attributes, &all_signals);
    posix_spawnattr_setsigmask(attributes, &no_signals);
    posix_spawnattr_setschedpolicy(attributes, SCHED_OTHER);
    posix_spawnattr_setflags(attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK |
                                 (host_uses_batch_scheduling ? POSIX_SPAWN_SETSCHEDULER : 0));
}

/* Returns 0 or an errno value, like posix_spawn. */
static int spawn_program(pid_t *pid, const char *program, const posix_spawn_file_actions_t *actions,
                         bool many_runs) {
    char *environment[PR_COUNT(FIXED_ENVIRONMENT) + 3] = {};
    char **next_variable = mempcpy(environment, FIXED_ENVIRONMENT, sizeof FIXED_ENVIRONMENT);
    /* With lazy binding, each child would look up the same symbols again. */
    if (many_runs)
        *next_variable++ = "LD_BIND_NOW=1";
    /* LD_PRELOAD cannot name a path that has a space or a colon, so it names a descriptor. */
    static_assert(PR_FD_LIBRARY == 5);
    if (PYTHON_PRELOAD)
        *next_variable = "LD_PRELOAD=/proc/self/fd/5";
    /* If the loader ignores the library, -IS keeps the real python3 from running any site code. */
    char *argv[] = {"proctor-zygote", PYTHON_PRELOAD ? "-IS" : nullptr, nullptr};

    posix_spawnattr_t attributes;
    init_spawn_attributes(&attributes);
    /* The address space layout is fixed at exec, so the zygote must inherit its stack limit. */
    struct rlimit host_limit;
    bool changed_limit =
        getrlimit(RLIMIT_STACK, &host_limit) == 0 &&
        setrlimit(RLIMIT_STACK,
                  &(struct rlimit){.rlim_cur = host_limit.rlim_max < PR_MAIN_STACK_SIZE
                                                   ? host_limit.rlim_max
                                                   : PR_MAIN_STACK_SIZE,
                                   .rlim_max = host_limit.rlim_max}) == 0;
    int status = posix_spawn(pid, program, actions, &attributes, argv, environment);
    if (changed_limit)
        setrlimit(RLIMIT_STACK, &host_limit);
    posix_spawnattr_destroy(&attributes);
    return status;
}

static bool spawn_zygote(pid_t *pid, const char *path, const int source_fds[], bool many_runs,
                         struct pr_error *err) {
    const char *program = PYTHON_PRELOAD ? PYTHON_EXECUTABLE : path;
    [[gnu::cleanup(posix_spawn_file_actions_destroy)]] posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    errno = add_file_actions(&actions, source_fds)
                ? spawn_program(pid, program, &actions, many_runs)
                : EMFILE;
    return errno == 0 || pr_error_set_system(err, "cannot execute %s", program);
}

static void close_fd_pair(int (*fds)[2]) {
    pr_close_fd(&(*fds)[0]);
    pr_close_fd(&(*fds)[1]);
}

static bool launch_new_process(const char *path, bool many_runs, struct pr_zygote_process *process,
                               struct pr_error *err) {
    cleanup_fd int library_fd = PYTHON_PRELOAD ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (PYTHON_PRELOAD && library_fd < 0)
        return pr_error_set_system(err, "cannot open %s", path);
    cleanup_fd int null_fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
    [[gnu::cleanup(close_fd_pair)]] int log_pipe[2] = {-1, -1}, startup_sockets[2] = {-1, -1},
                                        request_sockets[2] = {-1, -1};
    if (null_fd < 0 || pipe2(log_pipe, O_CLOEXEC | O_NONBLOCK) != 0 ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, startup_sockets) != 0 ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, request_sockets) != 0)
        return pr_error_set_system(err, "cannot create the descriptors for a zygote");
    int source_fds[] = {
        [STDIN_FILENO] = null_fd,
        [STDOUT_FILENO] = log_pipe[1],
        [STDERR_FILENO] = log_pipe[1],
        [PR_FD_STARTUP] = startup_sockets[1],
        [PR_FD_REQUESTS] = request_sockets[1],
        [PR_FD_LIBRARY] = library_fd,
    };
    pid_t pid;
    if (!spawn_zygote(&pid, path, source_fds, many_runs, err))
        return false;
    *process = (struct pr_zygote_process){.pid = pid,
                                          .startup_fd = pr_take_fd(&startup_sockets[0]),
                                          .request_fd = pr_take_fd(&request_sockets[0]),
                                          .log_fd = pr_take_fd(&log_pipe[0])};
    return true;
}

bool pr_launch_zygote(const char *path, bool many_runs, struct pr_zygote_process *process,
                      struct pr_error *err) {
    if (prelaunch_error.kind) {
        *err = prelaunch_error;
        prelaunch_error = (struct pr_error){};
        return false;
    }
    if (many_runs || !prelaunched_process.pid)
        return launch_new_process(path, many_runs, process, err);
    *process = prelaunched_process;
    prelaunched_process.pid = 0;
    return true;
}

static void terminate_prelaunched_process() {
    if (!prelaunched_process.pid)
        return;
    pr_close_fd(&prelaunched_process.startup_fd);
    pr_close_fd(&prelaunched_process.request_fd);
    pr_close_fd(&prelaunched_process.log_fd);
    TEMP_FAILURE_RETRY(waitpid(prelaunched_process.pid, nullptr, 0));
    prelaunched_process.pid = 0;
}

void pr_prelaunch_zygote(const char *path) {
    if (atexit(terminate_prelaunched_process) == 0)
        (void)launch_new_process(path, false, &prelaunched_process, &prelaunch_error);
}
