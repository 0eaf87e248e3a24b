/* directory.h: creates, measures and removes directories that untrusted code can write. No function
 * follows a symbolic link, and neither depth nor missing permissions stop a removal. */
#pragma once

#include "common/base/error.h"

#include <stdint.h>
#include <sys/types.h>

/* A sandbox creates its source file with this mode, so that the zygote can recognize the file
 * without knowing its name. */
constexpr mode_t PR_SOURCE_FILE_MODE = 0604;

struct pr_directory_usage {
    int64_t bytes;
    int64_t files; /* entries of every type */
    int64_t regular_files;
    bool has_source; /* the top level has a regular file with PR_SOURCE_FILE_MODE */
};

/* Creates a directory with a random name under `parent`, accessible only to the user of runs, and
 * writes its path to the `path_size` bytes at `path`. */
[[nodiscard]] bool pr_directory_create_private(const char *parent, char *path, size_t path_size,
                                               struct pr_error *err);
/* Measures the tree at `path`, relative to `parent_fd`, which may be changing concurrently. Stops
 * once `files` exceeds `max_file_count`, and reports a tree that is too deep as exceeding it. */
struct pr_directory_usage pr_directory_measure_usage(int parent_fd, const char *path,
                                                     int64_t max_file_count);
/* Removes the contents of `directory_fd` and adds them to `usage`. No other process may be changing
 * the tree. Sets errno on failure. */
[[nodiscard]] bool pr_directory_remove_contents(int directory_fd, struct pr_directory_usage *usage);
/* Removes `path` and its contents. Ignores errors. */
void pr_directory_remove_tree(const char *path);
