#include "guest/sandbox/command.h"

#include "common/ipc/sandbox_protocol.h"
#include "common/ipc/zygote_protocol.h"

#include <fcntl.h>
#include <stdio.h>

/* These exit statuses match those of timeout(1) and the shells. */
constexpr int EXIT_CANNOT_EXECUTE = 126;
constexpr int EXIT_NOT_FOUND = 127;

static bool set_up_environment(char **variables, const char *working_directory,
                               struct pr_error *err) {
    bool ok = setenv("HOME", working_directory, 1) == 0 &&
              setenv("TMPDIR", working_directory, 1) == 0 &&
              fcntl(PR_FD_CHANNEL, F_SETFD, FD_CLOEXEC) == 0;
    for (char **variable = variables; ok && *variable; variable++)
        ok = putenv(*variable) == 0;
    return ok || pr_error_set_system(err, "cannot set up the command's environment");
}

void pr_command_run_task(const char *working_directory) {
    static struct pr_task task;
    struct pr_error err;
    if (!pr_channel_receive_task(&task, &err) ||
        !set_up_environment(task.env, working_directory, &err))
        pr_channel_exit_with_error(&err);
    pr_channel_send_begin();
    execvp(task.args[0], task.args);
    int exec_errno = errno;
    dprintf(STDERR_FILENO, "proctor: cannot run %s: %s\n", task.args[0], strerror(exec_errno));
    _exit(exec_errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE);
}
