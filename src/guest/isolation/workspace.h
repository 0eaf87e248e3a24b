/* workspace.h: a child's working directory, with the mount namespace and Landlock ruleset that
 * restrict the child to it. Creating one costs a large part of a short run, so a released workspace
 * is emptied and reused. Runs in the zygote. */
#pragma once

#include "common/ipc/sandbox_protocol.h"
#include "common/ipc/zygote_protocol.h"

struct pr_workspace {
    int directory_fd;
    int mount_namespace_fd;                                           /* -1 without namespaces */
    int ruleset_fd;                                                   /* -1 without Landlock */
    char path[sizeof((struct pr_ready_message){}).working_directory]; /* as the child sees it */
};

/* Returns a workspace with the disk and file quotas of `limits`, or null on failure. It contains
 * only the dataset links, and no live child has access to it. */
struct pr_workspace *pr_workspace_acquire(const struct pr_limits *limits, struct pr_error *err);
/* Releases `workspace` after its last child, spawned with `params`, has exited. Empties it or
 * transfers it to the host, and records that and its disk usage in `event`. A workspace that cannot
 * be emptied is not reused. */
void pr_workspace_release(struct pr_workspace *workspace, const struct pr_spawn_params *params,
                          struct pr_exit_event *event);
