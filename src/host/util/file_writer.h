/* file_writer.h: writes output files, directly or atomically. Every error message names the file.
 */
#pragma once

#include "host/util/file_reader.h"

/* Creates or truncates the file at `path` and writes `contents` to it. */
[[nodiscard]] bool pr_write_file(const char *path, const GString *contents, struct pr_error *err);

/* An output file that is written as NAME.partial and replaces NAME only when it is committed. */
struct pr_atomic_file;

/* Starts the file `name` in `directory`, and creates `directory` if it is missing. Returns null on
 * failure. */
struct pr_atomic_file *pr_atomic_file_open(const char *directory, const char *name,
                                           struct pr_error *err);
[[nodiscard]] bool pr_atomic_file_write(const struct pr_atomic_file *file, struct pr_span bytes,
                                        struct pr_error *err);
/* Returns the descriptor of the partial file, which `file` continues to own. */
int pr_atomic_file_get_fd(const struct pr_atomic_file *file);
/* Flushes `file` to disk and renames it to its final name. */
[[nodiscard]] bool pr_atomic_file_commit(const struct pr_atomic_file *file, struct pr_error *err);
/* Closes and frees `file`, which may be null. An uncommitted file stays on disk as NAME.partial. */
void pr_atomic_file_free(struct pr_atomic_file *file);

static inline void pr_atomic_file_freep(struct pr_atomic_file **file) {
    pr_atomic_file_free(*file);
}

#define cleanup_atomic_file [[gnu::cleanup(pr_atomic_file_freep)]]
