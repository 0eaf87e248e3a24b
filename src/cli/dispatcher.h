/* dispatcher.h: the table of commands, and the main function that all four executables share.
 * Loading every command's libraries would slow `proctor run`, so `proctor` links only some handlers
 * and executes a helper program for the others. */
#pragma once

#include "cli/options.h"

/* --help lists the commands in this order. */
enum pr_command_id {
    PR_COMMAND_RUN,
    PR_COMMAND_SCREEN,
    PR_COMMAND_GRADE,
    PR_COMMAND_BATCH,
    PR_COMMAND_INIT,
    PR_COMMAND_VERIFY,
    PR_COMMAND_EVAL,
    PR_COMMAND_REPL,
    PR_COMMAND_SESSIONS,
    PR_COMMAND_EXEC,
    PR_COMMAND_SERVE,
    PR_COMMAND_WORKER,
    PR_COMMAND_MCP,
    PR_COMMAND_POLICY,
    PR_COMMAND_DOCTOR,
    PR_COMMAND_COUNT
};

/* Returns the exit status, or -1 with `err` set. */
typedef int pr_command_handler(const struct pr_cli_options *options, struct pr_error *err);

/* Runs the command that `argv` names, and returns the exit status. An element of `handlers` is null
 * if this executable does not link that command. */
int pr_dispatch_command(int argc, char **argv,
                        pr_command_handler *const handlers[PR_COMMAND_COUNT]);
