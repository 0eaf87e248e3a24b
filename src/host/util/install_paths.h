/* install_paths.h: locates proctor's own files, in a build directory or an installation. Each
 * function returns a newly allocated path. */
#pragma once

#include "common/base/error.h"

/* Returns the directory of the built-in policy files. */
char *pr_get_policy_directory();
/* Returns the path of the helper program or library `name`. */
char *pr_get_installed_program_path(const char *name);
/* Returns the user's proctor state directory, or its `subdirectory` if that is not null, and
 * creates the directory if it is missing. Returns null on failure. */
char *pr_create_state_directory(const char *subdirectory, struct pr_error *err);
