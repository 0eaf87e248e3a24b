/* persistence.h: saves a named session to its file, and restores it. */
#pragma once

#include "repl/executor.h"
#include "repl/session_file.h"

struct pr_persistence;

/* Borrows `executor` and `file`. */
struct pr_persistence *pr_persistence_new(struct pr_executor *executor,
                                          const struct pr_session_file *file);
/* Does nothing if `persistence` is null. */
void pr_persistence_free(struct pr_persistence *persistence);

/* Loads the file, which must exist, into the session. */
[[nodiscard]] bool pr_persistence_restore_session(struct pr_persistence *persistence,
                                                  struct pr_error *err);
/* Writes the file, unless the session is unchanged since it was last saved or restored. If the
 * restore skipped any variable, first keeps the old file under another name. */
[[nodiscard]] bool pr_persistence_save_session(struct pr_persistence *persistence,
                                               struct pr_error *err);
