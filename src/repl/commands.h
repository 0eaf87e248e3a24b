/* commands.h: the REPL's built-in commands, such as `help` and `reset`. */
#pragma once

#include "repl/executor.h"
#include "repl/persistence.h"

struct pr_repl_command_context {
    struct pr_executor *executor;
    struct pr_persistence *persistence; /* Null for an unnamed session. */
    bool copies_artifacts;              /* --artifacts was passed. */
    int output_fd;
};

enum pr_repl_command_status { PR_REPL_NOT_A_COMMAND, PR_REPL_COMMAND_DONE, PR_REPL_EXIT_REQUESTED };

/* Runs `entry` if it is a command's name, with or without "()", and no variable has that name. */
enum pr_repl_command_status pr_repl_run_command(const struct pr_repl_command_context *context,
                                                const char *entry);
