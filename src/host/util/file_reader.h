/* file_reader.h: reads users' files and directories within a size limit, and checks and normalizes
 * their text. Every error message names the file. The caller frees each returned object. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"

#include <glib.h>

constexpr int PR_MAX_SOURCE_SIZE = 1 << 20;
#define PR_UTF8_BOM "\xEF\xBB\xBF"

/* Returns the bytes of `string`, or an empty span if `string` is null. */
static inline struct pr_span pr_string_to_span(const GString *string) {
    return string ? (struct pr_span){string->str, string->len} : pr_span_from_string(nullptr);
}

/* Frees `string`, which may be null. */
static inline void pr_string_free(GString *string) {
    if (string)
        g_string_free(string, true);
}

/* Reads `fd`, which may be a pipe, to its end. Returns null on a read error or if there are more
 * than `max_size` bytes. Error messages call the file `display_name`. */
GString *pr_read_descriptor(int fd, const char *display_name, size_t max_size,
                            struct pr_error *err);
/* Like pr_read_descriptor, for the file at `path`. Accepts only a regular file unless
 * `allow_pipes` is true, because reading a pipe can block forever. */
GString *pr_read_file(const char *path, const char *display_name, size_t max_size, bool allow_pipes,
                      struct pr_error *err);
/* Returns the unmodified bytes of the Python file at `path`, or of standard input if `path` is "-".
 * Returns null for a binary file or one larger than PR_MAX_SOURCE_SIZE. */
GString *pr_read_source(const char *path, struct pr_error *err);
/* Reports in `err` that the file `display_name` exceeds `max_size` bytes. Returns false. */
bool pr_error_set_file_too_large(struct pr_error *err, const char *display_name, size_t max_size);

/* Fails, with the line number in the message, if `bytes` contains a NUL byte. */
[[nodiscard]] bool pr_check_is_text(const GString *bytes, const char *display_name,
                                    struct pr_error *err);
/* Fails, with the line number in the message, unless `bytes` is valid UTF-8. */
[[nodiscard]] bool pr_check_is_utf8(const GString *bytes, const char *display_name,
                                    struct pr_error *err);
/* Returns `text` without a leading UTF-8 byte order mark. */
struct pr_span pr_strip_bom(struct pr_span text);
/* Removes a leading byte order mark from `text` and converts each CRLF to LF. */
void pr_normalize_text(GString *text);

/* Returns whether `name` is a hidden file, an editor's backup or operating system metadata. */
bool pr_is_ignored_file_name(const char *name);
/* Returns the names in the directory at `path` in natural order (2 before 10), without those that
 * pr_is_ignored_file_name matches. */
GPtrArray *pr_list_directory(const char *path, struct pr_error *err);
/* Returns whether `path` is a nonempty relative path with no ".." component. */
bool pr_is_contained_path(const char *path);
/* Returns whether `name` ends in `extension`, which includes the dot. Ignores letter case. */
bool pr_has_extension(const char *name, const char *extension);
