/* cgroup.h: enforces a CPU share through a cgroup v2 directory that is delegated to proctor. */
#pragma once

#include "common/model/limits.h"

#include <sys/types.h>

/* Returns whether the host can create a cgroup with a CPU quota under `parent_path`. */
bool pr_cgroup_is_usable(const char *parent_path);
/* Creates a cgroup under `parent_path` with the CPU share of `limits`, and moves process `pid` and
 * its descendants into it. A `pid` of 0 moves no process. Returns the newly allocated path of the
 * cgroup, or null if any step fails. */
char *pr_cgroup_create_group(const char *parent_path, pid_t pid, const struct pr_limits *limits);
/* Removes the cgroup at `path`, whose processes must have exited, and frees `path`, which may be
 * null. */
void pr_cgroup_remove_group(char *path);
