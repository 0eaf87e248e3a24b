/* assignment_directory.h: finds and reads files in an assignment's directory. Every name here is a
 * path relative to that directory. */
#pragma once

#include "host/assignment/assignment.h"

/* The maximum nesting of the subdirectories that are searched for an assignment's files. */
constexpr int PR_MAX_ASSIGNMENT_DEPTH = 8;

/* Returns a newly allocated form of `name` without backslashes, "." or empty components. Fails
 * unless `name` is lexically inside the directory. */
char *pr_assignment_normalize_name(const struct pr_assignment *assignment, const char *name,
                                   struct pr_error *err);
/* Reads the text file `name` into `file`, whose members the caller must free even on failure. */
[[nodiscard]] bool pr_assignment_read_file(const struct pr_assignment *assignment, const char *name,
                                           struct pr_assignment_file *file, struct pr_error *err);
/* Returns the newly allocated name of the subdirectory of `parent` that is called `base_name` in
 * any letter case, or null if there is none. */
char *pr_assignment_find_directory(const struct pr_assignment *assignment, const char *parent,
                                   const char *base_name);
/* Returns a new array with the names of the entries of `directory`. It is empty if `directory` is
 * null. */
GPtrArray *pr_assignment_list_directory(const struct pr_assignment *assignment,
                                        const char *directory, struct pr_error *err);
/* Fails if `depth`, the nesting level of `path`, exceeds PR_MAX_ASSIGNMENT_DEPTH. */
[[nodiscard]] bool pr_check_directory_depth(const char *path, int depth, struct pr_error *err);
