#include "guest/isolation/confinement.h"

#include "common/base/credentials.h"
#include "common/base/os.h"
#include "common/ipc/sandbox_protocol.h"
#include "guest/isolation/isolation.h"
#include "guest/isolation/landlock.h"
#include "guest/isolation/namespace_monitor.h"
#include "guest/isolation/network.h"
#include "guest/isolation/seccomp_filter.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/sysinfo.h>

constexpr int64_t MAX_OPEN_FILE_COUNT = 256;
constexpr int64_t MAX_PENDING_SIGNAL_COUNT = 4'096;
constexpr int64_t DEFAULT_STACK_SIZE = 8 << 20;
/* Added to RLIMIT_NPROC for the namespace monitor, the init process and a session's checkpoint. */
constexpr int64_t AUXILIARY_PROCESS_COUNT = 3;
/* Added to RLIMIT_NPROC when it counts the tasks of every process with the same uid. */
constexpr int64_t SHARED_TASK_HEADROOM = 4'096;

static bool has_namespace_monitor;

struct child {
    const struct pr_child_setup *setup;
    const struct pr_spawn_params *params;
    const struct pr_isolation_features *features;
    bool allows_processes;
    pid_t outer_pid; /* the pid that the zygote reaps */
    int listener_fd;
};

static bool join_zygote_namespaces(struct child *child, struct pr_error *err) {
    const struct pr_fds *namespace_fds = &child->setup->namespace_fds;
    for (int i = 0; i < namespace_fds->count; i++)
        if (setns(namespace_fds->fd[i], 0) != 0)
            return pr_error_set_system(err, "cannot join the zygote's namespaces");
    return true;
}

static bool install_allowlist(struct child *, struct pr_error *err) {
    return pr_isolation_install_allowlist(err);
}

static bool enter_workspace(struct child *child, struct pr_error *err) {
    const struct pr_workspace *workspace = child->setup->workspace;
    if ((workspace->mount_namespace_fd >= 0 &&
         setns(workspace->mount_namespace_fd, CLONE_NEWNS) != 0) ||
        fchdir(workspace->directory_fd) != 0)
        return pr_error_set_system(err, "cannot enter the working directory %s", workspace->path);
    return true;
}

static bool create_pid_namespace(struct child *child, struct pr_error *err) {
    return pr_isolation_features_check_limits(child->features, &child->params->limits, err) &&
           (!child->allows_processes || pr_namespace_monitor_create_namespaces(err));
}

static bool create_network_namespace(struct child *child, struct pr_error *err) {
    return !child->allows_processes || child->features->network == PR_NETWORK_NONE ||
           pr_create_loopback_network(err);
}

static bool enforce_landlock_ruleset(struct child *child, struct pr_error *err) {
    int ruleset_fd = child->setup->workspace->ruleset_fd;
    return ruleset_fd < 0 || pr_landlock_enforce_ruleset(ruleset_fd, err);
}

/* Without namespaces, the zygote has already dropped them. */
static bool drop_capabilities(struct child *child, struct pr_error *err) {
    return !child->features->has_namespaces || pr_drop_capabilities(err);
}

static bool set_parent_death_signal(struct child *, struct pr_error *err) {
    if (prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) != 0)
        return pr_error_set_system(err, "cannot set the parent-death signal");
    pid_t zygote_pid = pr_isolation_get_zygote_pid();
    return getppid() == zygote_pid ||
           pr_error_set(err, PR_SYSTEM, "zygote process %d exited", (int)zygote_pid);
}

/* Closes the zygote's descriptors explicitly: there is no exec, so O_CLOEXEC has no effect. */
static bool assign_fds(struct child *child, struct pr_error *err) {
    const struct pr_fds *fds = child->setup->fds;
    int end_fd = PR_FD_CHANNEL;
    for (int i = 0; i < fds->count; i++) {
        int target_fd = child->params->target_fds[i];
        if (dup2(fds->fd[i], target_fd) < 0)
            return pr_error_set_system(err, "cannot assign descriptor %d", target_fd);
        end_fd = target_fd >= end_fd ? target_fd + 1 : end_fd;
    }
    if (close_range(STDERR_FILENO + 1, PR_FD_CHANNEL - 1, 0) != 0 ||
        close_range((unsigned)end_fd, ~0U, 0) != 0)
        return pr_error_set_system(
            err, "cannot close the zygote's descriptors (close_range requires Linux 5.9)");
    return true;
}

static bool start_namespace_monitor(struct child *child, struct pr_error *err) {
    return !child->allows_processes || pr_namespace_monitor_fork_program(child->params, err);
}

/* Ignores failure, because the host enforces each limit too. An rlimit is only a second defense. */
static void set_rlimit(int resource, int64_t value) {
    setrlimit(resource, &(struct rlimit){(rlim_t)value, (rlim_t)value});
}

static void set_task_rlimit(const struct child *child) {
    const struct pr_limits *limits = &child->params->limits;
    struct sysinfo system_info;
    if (child->allows_processes)
        set_rlimit(RLIMIT_NPROC, limits->processes + limits->threads + AUXILIARY_PROCESS_COUNT);
    else if (!child->features->has_listener && sysinfo(&system_info) == 0)
        set_rlimit(RLIMIT_NPROC, system_info.procs + limits->threads + SHARED_TASK_HEADROOM);
}

/* Returns a loose RLIMIT_AS for Python. Threads reserve address space that they never touch, and
 * contest programs request stacks of a gigabyte. */
static int64_t compute_address_space_limit(const struct child *child) {
    const struct pr_limits *limits = &child->params->limits;
    int64_t size = child->setup->zygote_address_space_size + 2 * limits->memory +
                   limits->threads * 2 * DEFAULT_STACK_SIZE + 2 * PR_MAIN_STACK_SIZE;
    /* After an exec, each thread reserves a stack as large as the main one. */
    return child->allows_processes ? size + limits->threads * PR_MAIN_STACK_SIZE : size;
}

static bool set_rlimits(struct child *child, struct pr_error *) {
    const struct pr_limits *limits = &child->params->limits;
    bool is_command = child->params->role == PR_ROLE_COMMAND;
    if (is_command)
        set_rlimit(RLIMIT_STACK, DEFAULT_STACK_SIZE);
    set_rlimit(RLIMIT_AS, is_command ? limits->memory : compute_address_space_limit(child));
    set_rlimit(RLIMIT_CPU, child->params->hard_cpu_limit_ms / 1000 + 2);
    set_rlimit(RLIMIT_FSIZE, limits->disk);
    set_rlimit(RLIMIT_NOFILE, MAX_OPEN_FILE_COUNT);
    set_rlimit(RLIMIT_SIGPENDING, MAX_PENDING_SIGNAL_COUNT);
    set_rlimit(RLIMIT_CORE, 1); /* unlike 0, this value also disables a piped core handler */
    set_task_rlimit(child);
    return true;
}

/* /proc shows the host the unlinked files and shared memory only of a dumpable process. */
static bool allow_measurement(struct child *child, struct pr_error *err) {
    bool is_required = child->allows_processes || !child->features->has_namespaces;
    if (!is_required || child->params->role == PR_ROLE_TEST_RUNNER)
        return true;
    return prctl(PR_SET_DUMPABLE, 1, 0, 0, 0) == 0 ||
           pr_error_set_system(err, "cannot set PR_SET_DUMPABLE");
}

/* In a new process group, kill(0, ...) cannot signal the zygote or another run. */
static bool create_process_group(struct child *, struct pr_error *err) {
    return setpgid(0, 0) == 0 || pr_error_set_system(err, "cannot create a process group");
}

static bool unblock_signals(struct child *, struct pr_error *err) {
    sigset_t empty_set;
    sigemptyset(&empty_set);
    return sigprocmask(SIG_SETMASK, &empty_set, nullptr) == 0 ||
           pr_error_set_system(err, "cannot reset the signal mask");
}

static bool install_child_filter(struct child *child, struct pr_error *err) {
    enum pr_process_role role = child->params->role;
    bool allows_exec = child->allows_processes || role == PR_ROLE_COMMAND;
    /* A session's pid changes at a rollback, so the listener checks the calls that take a pid. */
    pid_t allowed_pid = role == PR_ROLE_SESSION && child->features->has_listener ? 0 : getpid();
    return pr_child_filter_install(
        pr_isolation_get_child_filter(child->allows_processes, allows_exec), allowed_pid,
        &child->listener_fd, err);
}

static bool send_ready_message(struct child *child, struct pr_error *err) {
    struct pr_ready_message ready = {.pid = child->outer_pid,
                                     .cpu_us = pr_read_clock_us(CLOCK_PROCESS_CPUTIME_ID)};
    memcpy(ready.working_directory, child->setup->workspace->path, sizeof ready.working_directory);
    struct pr_fds fds = {.count = child->listener_fd >= 0, .fd = {child->listener_fd}};
    if (child->params->sends_directory)
        fds.fd[fds.count++] = open(".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (!pr_send_struct(PR_FD_CHANNEL, PR_MSG_READY, &ready, &fds))
        return pr_error_set_system(err, "cannot send the ready message to the host");
    pr_fds_close(&fds);
    return true;
}

/* The order is significant. A step that does not apply to a child does nothing. */
static bool (*const confinement_steps[])(struct child *, struct pr_error *) = {
    /* A cold-start sandbox acquires what every other child has inherited. */
    join_zygote_namespaces,
    install_allowlist,
    /* These steps need the capabilities of the zygote's user namespace, or give them up. */
    enter_workspace,
    create_pid_namespace,
    create_network_namespace,
    enforce_landlock_ruleset,
    drop_capabilities,
    set_parent_death_signal,
    assign_fds,
    start_namespace_monitor,
    /* With a namespace monitor, the remaining steps run only in the program's process. */
    set_rlimits,
    allow_measurement,
    create_process_group,
    unblock_signals,
    install_child_filter,
    send_ready_message,
};

void pr_confinement_exit_with_error(const struct pr_child_setup *setup,
                                    const struct pr_error *err) {
    /* Before assign_fds, the channel still has the number at which it was received. */
    if (!pr_send_struct(PR_FD_CHANNEL, PR_MSG_SETUP_ERROR, err, nullptr))
        for (int i = 0; i < setup->fds->count; i++)
            if (setup->params->target_fds[i] == PR_FD_CHANNEL)
                (void)!pr_send_struct(setup->fds->fd[i], PR_MSG_SETUP_ERROR, err, nullptr);
    _exit(EXIT_FAILURE);
}

void pr_confinement_apply_steps(const struct pr_child_setup *setup) {
    struct child child = {
        .setup = setup,
        .params = setup->params,
        .features = pr_isolation_get_features(),
        .allows_processes = setup->params->limits.processes > 1,
        .outer_pid = getpid(),
        .listener_fd = -1,
    };
    struct pr_error err = {};
    has_namespace_monitor = child.allows_processes;
    PR_FOR_EACH(step, confinement_steps) {
        if (!(*step)(&child, &err))
            pr_confinement_exit_with_error(setup, &err);
    }
}

void pr_confinement_rebind_to_zygote() {
    if (!has_namespace_monitor && !set_parent_death_signal(nullptr, &(struct pr_error){}))
        _exit(EXIT_FAILURE);
}
