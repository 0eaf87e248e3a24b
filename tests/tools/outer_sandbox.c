/* Runs a command under a seccomp filter that simulates a system with fewer isolation features.
 *
 *   outer-sandbox [no-namespaces] [no-mounts] [no-landlock] [no-rlimits] [landlock-abi=N] --
 * COMMAND...
 *
 * no-namespaces simulates Docker's default profile, and no-mounts Ubuntu's AppArmor profile.
 * landlock-abi holds the only seccomp listener, so proctor cannot install a listener either. */
#include <errno.h>
#include <linux/capability.h>
#include <linux/landlock.h>
#include <poll.h>
#include <sched.h>
#include <seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static void exit_on_failure(int failure, const char *operation) {
    if (failure) {
        fprintf(stderr, "outer-sandbox: %s failed\n", operation);
        exit(99);
    }
}

static void deny_syscall(scmp_filter_ctx filter, int error, int call) {
    exit_on_failure(seccomp_rule_add(filter, SCMP_ACT_ERRNO(error), call, 0), "adding a rule");
}

/* Adds the rules for `option` to `filter`. Returns the Landlock ABI version to simulate, or 0. */
static long add_option(scmp_filter_ctx filter, const char *option) {
    if (strcmp(option, "no-namespaces") == 0) {
        /* These calls fail for an unprivileged user, who has neither capability anyway. */
        prctl(PR_CAPBSET_DROP, CAP_SYS_ADMIN, 0, 0, 0);
        prctl(PR_CAPBSET_DROP, CAP_SYS_PTRACE, 0, 0, 0);
        deny_syscall(filter, EPERM, SCMP_SYS(unshare));
        deny_syscall(filter, EPERM, SCMP_SYS(setns));
        deny_syscall(filter, EPERM, SCMP_SYS(mount));
        deny_syscall(filter, ENOSYS, SCMP_SYS(clone3));
        exit_on_failure(seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(clone), 1,
                                         SCMP_A0(SCMP_CMP_MASKED_EQ, CLONE_NEWUSER, CLONE_NEWUSER)),
                        option);
    } else if (strcmp(option, "no-mounts") == 0) {
        deny_syscall(filter, EACCES, SCMP_SYS(mount));
    } else if (strcmp(option, "no-landlock") == 0) {
        deny_syscall(filter, ENOSYS, SCMP_SYS(landlock_create_ruleset));
    } else if (strcmp(option, "no-rlimits") == 0) {
        deny_syscall(filter, EINVAL, SCMP_SYS(setrlimit));
        exit_on_failure(seccomp_rule_add(filter, SCMP_ACT_ERRNO(EINVAL), SCMP_SYS(prlimit64), 1,
                                         SCMP_A2(SCMP_CMP_NE, 0, 0)),
                        option);
    } else {
        exit_on_failure(strncmp(option, "landlock-abi=", strlen("landlock-abi=")), option);
        exit_on_failure(seccomp_rule_add(filter, SCMP_ACT_NOTIFY, SCMP_SYS(landlock_create_ruleset),
                                         1,
                                         SCMP_A2(SCMP_CMP_EQ, LANDLOCK_CREATE_RULESET_VERSION, 0)),
                        option);
        return strtol(strchr(option, '=') + 1, nullptr, 10);
    }
    return 0;
}

/* Answers Landlock version queries on `listener` with `abi`. Runs in a grandchild, so that the
 * command keeps this PID and inherits no child process. */
static void start_abi_responder(int listener, long abi) {
    int alive[2];
    exit_on_failure(pipe(alive), "making a pipe");
    if (fork() > 0) {
        wait(nullptr);
        close(listener);
        close(alive[0]);
        return;
    }
    if (fork() > 0)
        _exit(0);
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        close(fd);
    close(alive[1]);
    struct pollfd watched[] = {{.fd = listener, .events = POLLIN},
                               {.fd = alive[0], .events = POLLIN}};
    while (poll(watched, 2, -1) > 0 && !watched[1].revents) {
        struct seccomp_notif notification = {};
        if (seccomp_notify_receive(listener, &notification) == 0)
            seccomp_notify_respond(listener,
                                   &(struct seccomp_notif_resp){.id = notification.id, .val = abi});
    }
    _exit(0);
}

int main(int argc, char **argv) {
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    long abi = 0;
    int index = 1;
    for (; index < argc && strcmp(argv[index], "--") != 0; index++)
        abi += add_option(filter, argv[index]);
    exit_on_failure(index + 1 >= argc, "finding a command");
    exit_on_failure(seccomp_load(filter), "loading the filter");
    if (abi)
        start_abi_responder(seccomp_notify_fd(filter), abi);
    execvp(argv[index + 1], argv + index + 1);
    exit_on_failure(1, argv[index + 1]);
}
