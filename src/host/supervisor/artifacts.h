/* artifacts.h: lists and reads the files that a program wrote to its working directory. Sandboxed
 * processes may still be modifying the directory, so this module follows no symbolic link and
 * accesses only regular files. */
#pragma once

#include "common/base/error.h"
#include "common/ipc/sandbox_protocol.h"
#include "common/model/limits.h"

#include <glib.h>

struct pr_artifact {
    char *name; /* the relative path on disk, in any encoding */
    char *path; /* `name` converted to valid UTF-8, which identifies the file to users */
    const char *mime_type;
    int64_t size, changed_ns;
};

/* A reference-counted list of artifacts, sorted by name, with a descriptor of their directory. */
struct pr_artifacts;

/* Lists the files under `directory_fd`, which the function duplicates. Omits hidden files, the
 * source file and unmodified input files of `program`, and files beyond the disk and file count
 * `limits`, which sparse files and hard links can exceed. */
struct pr_artifacts *pr_artifacts_scan_directory(int directory_fd, const struct pr_program *program,
                                                 const struct pr_limits *limits);
/* Returns a new list of the files in `current` that are absent from `previous` or differ from it.
 * `previous` may be null. */
struct pr_artifacts *pr_artifacts_select_changed(const struct pr_artifacts *current,
                                                 const struct pr_artifacts *previous);
/* Makes `artifacts` the owner of a finished run's directory, which occupies `disk_usage` bytes. If
 * `path` is not null, the directory at `path` is removed when the last reference is released. */
void pr_artifacts_adopt_directory(struct pr_artifacts *artifacts, const char *path,
                                  int64_t disk_usage);
/* Returns the `disk_usage` passed to pr_artifacts_adopt_directory, or 0. */
int64_t pr_artifacts_get_disk_usage(const struct pr_artifacts *artifacts);

struct pr_artifacts *pr_artifacts_ref(struct pr_artifacts *artifacts);

/* The functions below treat a null `artifacts` as an empty list. */
void pr_artifacts_unref(struct pr_artifacts *artifacts);

static inline void pr_artifacts_freep(struct pr_artifacts **artifacts) {
    pr_artifacts_unref(*artifacts);
}

#define cleanup_artifacts [[gnu::cleanup(pr_artifacts_freep)]]

size_t pr_artifacts_get_count(const struct pr_artifacts *artifacts);
/* Returns the file at `index`, which must be less than the count. */
const struct pr_artifact *pr_artifacts_get_file(const struct pr_artifacts *artifacts, size_t index);
/* Returns the file whose UTF-8 path is `path`, or null. */
const struct pr_artifact *pr_artifacts_find_file(const struct pr_artifacts *artifacts,
                                                 const char *path);
/* Returns the contents of the regular file `name`, which need not be in the list. Returns null and
 * sets `err` if the file is missing or larger than `max_size`. The caller frees the string. */
GString *pr_artifacts_read_file(const struct pr_artifacts *artifacts, const char *name,
                                size_t max_size, struct pr_error *err);
/* Copies every listed file to `output_directory`, creating subdirectories as needed. */
[[nodiscard]] bool pr_artifacts_save_files(const struct pr_artifacts *artifacts,
                                           const char *output_directory, struct pr_error *err);
