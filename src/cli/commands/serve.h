/* serve.h: `proctor serve`, `worker` and `mcp`, which run the service with different frontends. */
#pragma once

#include "cli/dispatcher.h"

pr_command_handler pr_handle_serve_command;
pr_command_handler pr_handle_worker_command;
pr_command_handler pr_handle_mcp_command;
