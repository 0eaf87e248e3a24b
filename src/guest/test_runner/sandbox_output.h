/* sandbox_output.h: forwards the sandbox's stdout and stderr through the test runner. The host then
 * receives the output in order with the reports, and a test that replaces sys.stdout or sys.stderr
 * captures it. */
#pragma once

#include "guest/rpc/connection.h"

/* Returns the RPC hooks that forward output while the test runner waits for a message. */
struct pr_rpc_hooks pr_sandbox_output_get_hooks();
/* While `is_muted`, the host does not receive the output. A replaced stream still does. */
void pr_sandbox_output_set_muted(bool is_muted);
