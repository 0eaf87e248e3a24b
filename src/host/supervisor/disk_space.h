/* disk_space.h: detects that a run failed because the host's file system is full. Without
 * namespaces, a working directory is on that file system and its quota is not reserved. */
#pragma once

#include "common/base/directory.h"
#include "host/supervisor/result.h"

/* Returns whether a failure counts as the host's. `available` is the free space, and `released` is
 * the part of it that the run occupied until it ended. The submission can forge `has_space_error`,
 * so that counts only if the file system cannot supply the quota in `limits`. */
bool pr_is_disk_space_exhausted(struct pr_directory_usage available,
                                struct pr_directory_usage released, const struct pr_limits *limits,
                                bool has_space_error);

/* Turns the failure in `result` into an internal error if the file system of `working_directory`
 * is exhausted. `working_directory` may have been removed already. */
void pr_check_disk_space(struct pr_result *result, const char *working_directory,
                         struct pr_directory_usage released, const struct pr_limits *limits);
