/* fork_server.h: the zygote's main loop. It forks a child for each spawn request, delivers signals
 * and reaps. Signals go through the zygote because only a parent can signal a pid without the risk
 * that the pid has been reused. */
#pragma once

#include "common/base/error.h"

/* Makes the process a subreaper and starts watching for SIGCHLD. Must precede the first fork. */
[[nodiscard]] bool pr_fork_server_init(struct pr_error *err);
/* Handles requests on PR_FD_REQUESTS until the host closes it or sends an invalid message. */
void pr_fork_server_handle_requests();
/* Kills every child and waits for it. */
void pr_fork_server_kill_children();
