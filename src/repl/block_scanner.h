/* block_scanner.h: finds the end of an entry at the prompt.
 * The host has no Python, and the prompt must not wait for a sandbox to start, so the scanner
 * tracks only brackets, strings and the first token of each statement. Text with any other syntax
 * error is submitted early, and the sandbox reports the error. */
#pragma once

#include "common/base/buffer.h"

struct pr_block_scanner;

enum pr_block_state {
    PR_BLOCK_COMPLETE,
    PR_BLOCK_INCOMPLETE,
    PR_BLOCK_AT_BLANK_LINE, /* A compound statement is complete unless the next line continues it.
                             */
};

/* Returns a scanner for one entry. */
struct pr_block_scanner *pr_block_scanner_new();
void pr_block_scanner_free(struct pr_block_scanner *scanner);

static inline void pr_block_scanner_freep(struct pr_block_scanner **scanner) {
    pr_block_scanner_free(*scanner);
}

#define cleanup_block_scanner [[gnu::cleanup(pr_block_scanner_freep)]]

/* Scans `lines`. Ignores any text after the last newline. */
void pr_block_scanner_add_lines(struct pr_block_scanner *scanner, struct pr_span lines);
enum pr_block_state pr_block_scanner_get_state(const struct pr_block_scanner *scanner);
/* Returns whether the string `line`, which follows blank lines, continues the compound statement.
 */
bool pr_block_scanner_is_continuation(const struct pr_block_scanner *scanner, const char *line);
