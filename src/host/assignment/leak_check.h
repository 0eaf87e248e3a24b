/* leak_check.h: checks that `provide:` exposes nothing that tests a submission or solves the task.
 * Files are compared by device and inode, so the spelling of a path and links make no difference.
 */
#pragma once

#include "host/assignment/assignment.h"

/* Fails if a provided file is a test file, a checker, a solution or under one of the
 * `confidential_paths`. Call it after the format has loaded all of `assignment`. */
[[nodiscard]] bool pr_check_provided_files(const struct pr_assignment *assignment,
                                           struct pr_error *err);
