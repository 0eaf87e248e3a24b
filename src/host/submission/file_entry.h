/* file_entry.h: a file or directory of a submission, which is on disk, in a zip or in memory. */
#pragma once

#include "host/util/zip_reader.h"

/* One of `disk_path`, `bytes` and `zip` locates the contents. */
struct pr_file_entry {
    char *path; /* relative to the submission, separated by "/"; "" for the submission's root */
    char *disk_path;
    struct pr_span bytes; /* borrowed */
    struct pr_zip *zip;
    size_t zip_index;
    bool is_symlink;
    bool has_unsafe_path; /* the member's name in the zip is absolute or has a ".." component */
};

/* Returns an empty array that owns its struct pr_file_entry elements. */
GPtrArray *pr_file_entries_new();
/* Appends an entry with copies of `path` and `disk_path`, which may be null, and returns it. */
struct pr_file_entry *pr_file_entries_add_path(GPtrArray *entries, const char *path,
                                               const char *disk_path);
/* Appends a copy of `entry`. */
void pr_file_entries_add_copy(GPtrArray *entries, const struct pr_file_entry *entry);
/* Appends the members of `zip`, with `prefix` as the parent of their paths. Omits the files that
 * pr_is_ignored_file_name matches. */
void pr_file_entries_add_zip_members(GPtrArray *entries, struct pr_zip *zip, const char *prefix);

bool pr_file_entry_is_zip_directory(const struct pr_file_entry *entry);
/* Returns the last component of `entry->path`, borrowed. */
const char *pr_file_entry_get_name(const struct pr_file_entry *entry);
/* Returns a newly allocated name for `entry` in error messages. */
char *pr_file_entry_format_location(const struct pr_file_entry *entry, const char *submission_name);
/* Returns the contents of `entry`, which the caller frees. Returns null for a symbolic link or for
 * more than `max_size` bytes. */
GString *pr_file_entry_read_bytes(const struct pr_file_entry *entry, const char *display_name,
                                  size_t max_size, struct pr_error *err);
/* Returns the Python source of a script or notebook, which the caller frees, or null on failure. */
GString *pr_file_entry_read_source(const struct pr_file_entry *entry, const char *submission_name,
                                   struct pr_error *err);

/* Returns a newly allocated copy of `file_name` without the extension .py, .ipynb or .zip. */
char *pr_strip_submission_extension(const char *file_name);
