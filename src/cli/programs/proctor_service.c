/* The helper program for the commands that run a service. */
#include "cli/commands/serve.h"
#include "cli/dispatcher.h"

static pr_command_handler *const handlers[PR_COMMAND_COUNT] = {
    [PR_COMMAND_SERVE] = pr_handle_serve_command,
    [PR_COMMAND_WORKER] = pr_handle_worker_command,
    [PR_COMMAND_MCP] = pr_handle_mcp_command,
};

int main(int argc, char **argv) {
    return pr_dispatch_command(argc, argv, handlers);
}
