/* line_editor.h: line editing with libedit, including history, completion and bracketed paste. */
#pragma once

#include "repl/input.h"

struct pr_line_editor;

/* Returns the completions of `text_before_cursor`, one per line, or null. The editor frees them. */
typedef GString *pr_completion_function(void *context, const char *text_before_cursor);

/* Standard input and output must be terminals. Returns null if libedit cannot be initialized. */
struct pr_line_editor *pr_line_editor_new(struct pr_input *input,
                                          pr_completion_function *get_completions, void *context);
/* Does nothing if `editor` is null. */
void pr_line_editor_free(struct pr_line_editor *editor);

/* Appends the submitted text and a newline to `text`. Pasted or recalled text may have several
 * lines. `is_continuation` selects the secondary prompt. */
enum pr_read_status pr_line_editor_read_lines(struct pr_line_editor *editor, bool is_continuation,
                                              GString *text);
/* Adds `entry` to the history and the history file, unless it repeats the previous entry. */
void pr_line_editor_add_history(struct pr_line_editor *editor, const char *entry);
