/* os.h: small wrappers for files, paths and clocks. A function that returns false sets errno. */
#pragma once

#include "common/base/buffer.h"

#include <limits.h>
#include <stdint.h>
#include <sys/resource.h>
#include <time.h>

/* Writes all of `bytes` to `fd`. Blocks until that is done, even if `fd` is non-blocking. */
[[nodiscard]] bool pr_write_all(int fd, struct pr_span bytes);
/* Copies the regular file `source_fd`, from its current offset to its end, to `destination_fd`. */
[[nodiscard]] bool pr_copy_to_eof(int source_fd, int destination_fd);
/* Writes `contents` to the existing file `name` in `directory_fd`, such as a kernel setting. */
[[nodiscard]] bool pr_write_existing_file(int directory_fd, const char *name, const char *contents);
/* Returns whether `path` is `root` or a descendant of it. Both must be absolute and normalized. */
bool pr_path_is_within(const char *path, const char *root);

constexpr size_t PR_ABSOLUTE_PATH_SIZE = 2 * PATH_MAX + 2;
/* Stores the absolute form of `path` in `absolute_path`. Normalizes lexically, without following
 * symbolic links. */
[[nodiscard]] bool pr_make_absolute_path(const char *path,
                                         char absolute_path[PR_ABSOLUTE_PATH_SIZE]);
/* Creates the missing ancestors of `path`. Modifies `path` temporarily and restores it. */
[[nodiscard]] bool pr_make_parent_directories(char *path);

/* Returns the value of `clock` in microseconds, or 0 if it cannot be read. */
int64_t pr_read_clock_us(clockid_t clock);
/* Returns the CPU time of process `pid` in microseconds, or 0 if it cannot be read. */
int64_t pr_get_process_cpu_us(pid_t pid);
/* Returns the sum of user and system time in `usage`, in microseconds. */
int64_t pr_get_rusage_cpu_us(const struct rusage *usage);

static inline int64_t pr_get_monotonic_us() {
    return pr_read_clock_us(CLOCK_MONOTONIC);
}

static inline int64_t pr_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t pr_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}
