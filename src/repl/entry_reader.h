/* entry_reader.h: reads one entry, which is a statement, a block or a shell command. */
#pragma once

#include "repl/input.h"
#include "repl/line_editor.h"

/* Prompts for lines until the entry is complete, and stores it in the empty string `entry` without
 * trailing whitespace. Stops early once `entry` exceeds PR_MAX_SOURCE_SIZE. `editor` may be null.
 */
enum pr_read_status pr_read_entry(struct pr_input *input, struct pr_line_editor *editor,
                                  GString *entry);
/* Returns the text after the leading "!" of `entry`, or null if `entry` is not a shell command. */
const char *pr_get_shell_command(const char *entry);
