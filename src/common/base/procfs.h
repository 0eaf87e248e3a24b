/* procfs.h: reads and parses files under /proc. */
#pragma once

#include "common/base/cleanup.h"

#include <stdint.h>
#include <sys/types.h>

typedef char pr_procfs_text[4096];

/* Reads the start of /proc/`pid`/`name` into `text` as a NUL-terminated string. Returns false with
 * errno set on failure, and `text` is then empty. */
bool pr_procfs_read_file(pid_t pid, const char *name, pr_procfs_text text);
/* Opens the directory /proc/`pid`/`name`. Returns null on failure. */
DIR *pr_procfs_open_directory(pid_t pid, const char *name);
/* Returns the next numeric entry of `directory`, or 0 at the end or if `directory` is null. */
pid_t pr_procfs_read_next_pid(DIR *directory);
/* Returns the integer that follows the first `label` in `text`, or 0 if `label` is absent. */
int64_t pr_procfs_parse_field(const char *text, const char *label);
