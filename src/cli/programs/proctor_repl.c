/* The helper program for the REPL, which needs libedit. */
#include "cli/commands/repl.h"
#include "cli/commands/sessions.h"
#include "cli/dispatcher.h"

static pr_command_handler *const handlers[PR_COMMAND_COUNT] = {
    [PR_COMMAND_REPL] = pr_handle_repl_command,
    [PR_COMMAND_SESSIONS] = pr_handle_sessions_command,
};

int main(int argc, char **argv) {
    return pr_dispatch_command(argc, argv, handlers);
}
