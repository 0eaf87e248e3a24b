/* console.h: the REPL's standard output and error. Tracks whether the terminal's cursor is in the
 * middle of a line, so that the REPL's messages start on a new line. The state is process-wide. */
#pragma once

#include "common/base/buffer.h"

#include <glib.h>

/* Writes the sandbox's `bytes` to `stream`. Returns false once any write has failed. */
bool pr_console_forward_output(int stream, struct pr_span bytes);
/* Writes `text` to `stream`, after ending a partial line on the terminal. `text` may be null. */
void pr_console_write_text(int stream, const GString *text);
/* Writes one formatted line to standard error, with control characters escaped. */
PR_PRINTF(1, 2) void pr_console_print_message(const char *format, ...);
/* Records that the terminal's echo has left the cursor in the middle or at the start of a line. */
void pr_console_set_partial_line(bool is_partial);
bool pr_console_has_write_failed();
