#include "repl/block_scanner.h"

#include "common/base/identifier.h"

#include <glib.h>

#define CLAUSE_KEYWORDS "elif else except finally"
#define COMPOUND_KEYWORDS "async class def for if try while with " CLAUSE_KEYWORDS

struct pr_block_scanner {
    int bracket_depth;
    char open_quote; /* The quote character of the unterminated string, or 0. */
    bool is_triple_quoted;
    bool has_line_continuation; /* The last line ended in a backslash. */
    bool is_compound;           /* The last statement at `base_indent` has a body. */
    bool is_last_line_blank;
    bool has_statement;
    size_t base_indent; /* The indentation of the first statement. */
    char last_code_char;
};

struct pr_block_scanner *pr_block_scanner_new() {
    return g_new0(struct pr_block_scanner, 1);
}

void pr_block_scanner_free(struct pr_block_scanner *scanner) {
    g_free(scanner);
}

/* Returns whether the first token of `line` is one of the space-separated `keywords`. */
static bool has_leading_keyword(const char *line, const char *keywords) {
    char token[16] = "";
    size_t length = pr_get_identifier_length(line);
    if (length < sizeof token)
        memcpy(token, line, length);
    return pr_contains_identifier(pr_span_from_string(keywords), token);
}

static bool is_inside_statement(const struct pr_block_scanner *scanner) {
    return scanner->bracket_depth > 0 || scanner->open_quote || scanner->has_line_continuation;
}

static void begin_statement(struct pr_block_scanner *scanner, const char *line) {
    size_t indent = strspn(line, " \t\f");
    const char *code = line + indent;
    scanner->is_last_line_blank = *code == '\n';
    if (scanner->is_last_line_blank || *code == '#')
        return;
    if (!scanner->has_statement)
        scanner->base_indent = indent;
    scanner->has_statement = true;
    if (indent <= scanner->base_indent)
        scanner->is_compound = *code == '@' || has_leading_keyword(code, COMPOUND_KEYWORDS);
}

/* Handles the quote at `cursor`, and returns the number of further characters that it consumed.
 * The lookahead stays in bounds, because every line ends in a newline. */
static size_t scan_quote(struct pr_block_scanner *scanner, const char *cursor) {
    bool is_triple = cursor[1] == *cursor && cursor[2] == *cursor;
    if (!scanner->open_quote) {
        scanner->open_quote = *cursor;
        scanner->is_triple_quoted = is_triple;
    } else if (*cursor == scanner->open_quote && (is_triple || !scanner->is_triple_quoted)) {
        scanner->open_quote = 0;
    } else {
        return 0;
    }
    return scanner->is_triple_quoted ? 2 : 0;
}

static void scan_line(struct pr_block_scanner *scanner, const char *cursor, const char *end) {
    if (!is_inside_statement(scanner))
        begin_statement(scanner, cursor);
    scanner->has_line_continuation = false;
    for (; cursor < end && (scanner->open_quote || *cursor != '#'); cursor++) {
        if (*cursor != ' ' && *cursor != '\t')
            scanner->last_code_char = *cursor;
        if (*cursor == '\\')
            scanner->has_line_continuation = ++cursor == end;
        else if (*cursor == '"' || *cursor == '\'')
            cursor += scan_quote(scanner, cursor);
        else if (!scanner->open_quote && *cursor)
            scanner->bracket_depth +=
                (strchr("([{", *cursor) != nullptr) - (strchr(")]}", *cursor) != nullptr);
    }
    /* An unterminated single-line string is a syntax error, which ends the statement. */
    if (scanner->open_quote && !scanner->is_triple_quoted && !scanner->has_line_continuation)
        *scanner = (struct pr_block_scanner){.is_compound = scanner->is_compound,
                                             .has_statement = true,
                                             .base_indent = scanner->base_indent};
    /* `match` is a soft keyword, so only the trailing colon identifies its statement. */
    scanner->is_compound |= scanner->last_code_char == ':' && !is_inside_statement(scanner);
}

void pr_block_scanner_add_lines(struct pr_block_scanner *scanner, struct pr_span lines) {
    const char *end = lines.data + lines.size;
    for (const char *line = lines.data, *newline;
         (newline = memchr(line, '\n', (size_t)(end - line))); line = newline + 1)
        scan_line(scanner, line, newline);
}

enum pr_block_state pr_block_scanner_get_state(const struct pr_block_scanner *scanner) {
    if (is_inside_statement(scanner))
        return PR_BLOCK_INCOMPLETE;
    if (!scanner->is_compound)
        return PR_BLOCK_COMPLETE;
    return scanner->is_last_line_blank ? PR_BLOCK_AT_BLANK_LINE : PR_BLOCK_INCOMPLETE;
}

bool pr_block_scanner_is_continuation(const struct pr_block_scanner *scanner, const char *line) {
    size_t indent = strspn(line, " \t");
    return indent > scanner->base_indent || has_leading_keyword(line + indent, CLAUSE_KEYWORDS);
}
