/* text_format.h: appends untrusted text to terminal, HTML or XML output. Control characters and
 * bidirectional overrides are escaped, so the text cannot alter what surrounds it. */
#pragma once

#include "common/model/verdict.h"
#include "host/util/file_reader.h"

#include <stdio.h>

#define PR_VISIBLE_SPACE "·"

/* The reader of a report. A student sees no details of hidden tests. */
enum pr_audience { PR_AUDIENCE_TEACHER, PR_AUDIENCE_STUDENT };

/* A string that is returned by value. */
struct pr_short_string {
    char text[64];
};

/* The values are ANSI SGR parameters. */
enum pr_text_style {
    PR_STYLE_BOLD = 1,
    PR_STYLE_DIM = 2,
    PR_STYLE_ERROR = 31,
    PR_STYLE_SUCCESS = 32,
    PR_STYLE_WARNING = 33,
};

/* Appends `text`, with backslash escapes for invalid UTF-8 and for the control characters that are
 * not in `allowed_controls`. */
void pr_append_escaped_text(GString *out, struct pr_span text, const char *allowed_controls);
/* Appends `text`, which may be null, with all control characters escaped. */
void pr_append_single_line(GString *out, const char *text);
/* Like pr_append_escaped_text, but also escapes HTML and XML metacharacters. */
void pr_append_escaped_markup(GString *out, struct pr_span text, const char *allowed_controls);
/* Appends `text` with escapes for control characters, Unicode spaces and zero-width characters.
 * With `mark_spaces`, replaces each ASCII space with PR_VISIBLE_SPACE. */
void pr_append_with_visible_whitespace(GString *out, struct pr_span text, bool mark_spaces);
/* Appends the first ten of `strings` on one line, separated by commas. */
void pr_append_truncated_list(GString *out, const GPtrArray *strings);
/* Appends the lines of `text`, each after `indent`. Truncates long lines and long text. */
void pr_append_indented_block(GString *out, const char *indent, struct pr_span text);

/* Returns the name of `verdict` with spaces instead of underscores. */
struct pr_short_string pr_format_verdict_label(enum pr_verdict verdict);

/* Enables color if `stream` is a terminal and NO_COLOR is unset. A null `stream` disables color. */
void pr_configure_color(FILE *stream);
bool pr_is_color_enabled();
/* Appends `text`, in `style` if color is enabled. `text` must be trusted or already escaped. */
void pr_append_styled_text(GString *out, enum pr_text_style style, const char *text);

/* Writes a program's output `bytes` to `fd`, which is STDOUT_FILENO or STDERR_FILENO. Escapes the
 * bytes only if `fd` is a terminal. Returns false, with errno set, if the write fails. */
[[nodiscard]] bool pr_forward_output(int fd, struct pr_span bytes);
