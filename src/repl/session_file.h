/* session_file.h: the files of named sessions. A file is a one-line JSON header followed by the
 * state, which a sandbox serialized and which only a sandbox deserializes. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"

#include <glib.h>
#include <jansson.h>

constexpr int PR_MAX_SESSION_STATE_SIZE = 1 << 30;

/* An exclusive lock on a session's name. The file itself need not exist. */
struct pr_session_file;

/* Locks the session `name`. Returns null with `err` set on failure; `err->errnum` is EWOULDBLOCK if
 * another process holds the lock. */
struct pr_session_file *pr_session_file_acquire_lock(const char *name, struct pr_error *err);
/* Releases the lock. Does nothing if `file` is null. */
void pr_session_file_free(struct pr_session_file *file);

static inline void pr_session_file_freep(struct pr_session_file **file) {
    pr_session_file_free(*file);
}

#define cleanup_session_file [[gnu::cleanup(pr_session_file_freep)]]

const char *pr_session_file_get_directory(const struct pr_session_file *file);
/* Also returns true if the file is inaccessible, so that reading it reports the error. */
bool pr_session_file_is_present(const struct pr_session_file *file);

/* Verifies the header and returns the state, or null with `err` set. The caller owns the state. */
GString *pr_session_file_read_state(const struct pr_session_file *file, int *entry_count,
                                    struct pr_error *err);
/* Replaces the file atomically. */
[[nodiscard]] bool pr_session_file_write_state(const struct pr_session_file *file,
                                               const char *policy_name, int entry_count,
                                               struct pr_span state, struct pr_error *err);
/* Links the file as the session NAME.N, for the first unused N. Returns that name, which the caller
 * frees, or null with `err` set. */
char *pr_session_file_create_backup(const struct pr_session_file *file, struct pr_error *err);
[[nodiscard]] bool pr_session_file_delete_state(const struct pr_session_file *file,
                                                struct pr_error *err);

/* Returns an array of objects with `name`, `size`, `saved_at`, `policy` and `entries`, or null with
 * `err` set. The last two fields are null if the header cannot be read. */
json_t *pr_list_saved_sessions(struct pr_error *err);
