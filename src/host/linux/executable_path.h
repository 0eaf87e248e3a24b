/* executable_path.h: locates the executable of the current process. */
#pragma once

/* Returns the newly allocated path of the directory that contains the executable, or null if
 * /proc/self/exe cannot be resolved. */
char *pr_get_executable_directory();
