#include "host/submission/notebook.h"

#include "common/ipc/sandbox_protocol.h"

#include <jansson.h>

/* The lexical state between two lines of a cell. A line is a magic only at the start of a
 * statement, because % and ! are also valid Python inside brackets and strings. */
struct lexer {
    int bracket_depth;
    char open_quote[4];   /* the delimiter of the unterminated string, or "" */
    bool is_continued;    /* the previous line of Python ended in a backslash */
    bool is_within_magic; /* the next line continues a magic */
};

/* Consumes one character, escape or closing quote of a string, and returns the next position. */
static const char *advance_in_string(struct lexer *lexer, const char *cursor) {
    if (*cursor == '\\')
        return cursor + (cursor[1] ? 2 : 1);
    size_t quote_length = strlen(lexer->open_quote);
    if (strncmp(cursor, lexer->open_quote, quote_length) != 0)
        return cursor + 1;
    *lexer->open_quote = '\0';
    return cursor + quote_length;
}

static void scan_line(struct lexer *lexer, const char *line) {
    const char *cursor = line;
    while (*cursor && (*lexer->open_quote || *cursor != '#')) {
        if (*lexer->open_quote) {
            cursor = advance_in_string(lexer, cursor);
        } else if (*cursor == '"' || *cursor == '\'') {
            size_t quote_length = cursor[1] == *cursor && cursor[2] == *cursor ? 3 : 1;
            g_strlcpy(lexer->open_quote, cursor, quote_length + 1);
            cursor += quote_length;
        } else {
            lexer->bracket_depth +=
                (strchr("([{", *cursor) != nullptr) - (strchr(")]}", *cursor) != nullptr);
            cursor++;
        }
    }
    lexer->is_continued = !*cursor && g_str_has_suffix(line, "\\");
    if (strlen(lexer->open_quote) == 1 && !lexer->is_continued)
        *lexer->open_quote = '\0';
}

/* Returns whether `pattern` matches at the start of `text`. Compiles it into `regex` once. */
static bool matches_pattern(GRegex **regex, const char *pattern, const char *text) {
    if (!*regex)
        *regex = g_regex_new(pattern, G_REGEX_ANCHORED, 0, nullptr);
    return g_regex_match(*regex, text, 0, nullptr);
}

/* Returns whether `statement` is IPython syntax: %magic, !command, name = !command or name?. */
static bool is_line_magic(const char *statement) {
    static GRegex *regex;
    return strpbrk(statement, "%!?") &&
           matches_pattern(&regex, "[%!?]|[\\w., ]+=\\s*[%!](?!=)|[\\w.*]+\\?+\\s*$", statement);
}

/* Returns whether `cell` has a cell magic, such as %%bash, that does not run its body as Python. */
static bool is_non_python_cell(const char *cell) {
    static GRegex *regex;
    return matches_pattern(&regex, "\\s*%%(?!(time|capture|prun)\\b)", cell);
}

static void append_line(GString *out, struct lexer *lexer, const char *line) {
    int indent = (int)strspn(line, " \t");
    const char *statement = line + indent;
    bool starts_statement =
        !*lexer->open_quote && lexer->bracket_depth <= 0 && !lexer->is_continued;
    if (starts_statement && g_str_has_prefix(statement, "%time ")) {
        statement += strlen("%time");
        statement += strspn(statement, " ");
    }
    if (lexer->is_within_magic || (starts_statement && is_line_magic(statement))) {
        /* An indented magic may be the only statement of its block. */
        g_string_append_printf(out, "%.*s%s# %s\n", indent, line,
                               indent && !lexer->is_within_magic ? "pass  " : "", statement);
        lexer->is_within_magic = g_str_has_suffix(line, "\\");
        return;
    }
    scan_line(lexer, statement);
    g_string_append_printf(out, "%.*s%s\n", indent, line, statement);
}

/* Appends the Python form of `cell` to `out`. Modifies `cell`. */
static void append_cell(GString *out, GString *cell) {
    pr_normalize_text(cell);
    g_auto(GStrv) lines = g_strsplit(g_strchomp(cell->str), "\n", -1);
    bool is_non_python = is_non_python_cell(cell->str);
    struct lexer lexer = {};
    for (char **line = lines; *line; line++) {
        lexer.is_within_magic |= is_non_python;
        append_line(out, &lexer, *line);
    }
}

/* Returns a cell's `source` field, which is a string or an array of strings, as one string. */
static GString *join_cell_source(json_t *source) {
    GString *text = g_string_new(json_string_value(source));
    for (size_t i = 0; i < json_array_size(source); i++)
        g_string_append(text,
                        pr_span_from_string(json_string_value(json_array_get(source, i))).data);
    return text;
}

static GString *join_code_cells(json_t *cells, const char *display_name, struct pr_error *err) {
    g_autoptr(GString) out = g_string_new(nullptr);
    for (size_t i = 0; i < json_array_size(cells); i++) {
        json_t *cell = json_array_get(cells, i);
        g_autoptr(GString) text = join_cell_source(json_object_get(cell, "source"));
        if (g_strcmp0(json_string_value(json_object_get(cell, "cell_type")), "code") != 0 ||
            strspn(text->str, " \t\r\n") == text->len)
            continue;
        if (out->len + text->len > PR_MAX_SOURCE_SIZE) {
            pr_error_set(err, PR_BAD_INPUT,
                         "%s: the notebook's code is longer than the limit of %d MB", display_name,
                         PR_MAX_SOURCE_SIZE >> 20);
            return nullptr;
        }
        g_string_append_printf(out, "%s%zu\n", PR_NOTEBOOK_CELL_PREFIX, i + 1);
        append_cell(out, text);
    }
    return g_steal_pointer(&out);
}

GString *pr_notebook_extract_source(struct pr_span bytes, const char *display_name,
                                    struct pr_error *err) {
    bytes = pr_strip_bom(bytes);
    json_error_t error;
    json_auto_t *notebook =
        json_loadb(bytes.data, bytes.size, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, &error);
    json_t *cells = json_object_get(notebook, "cells");
    if (json_is_array(cells))
        return join_code_cells(cells, display_name, err);
    if (notebook)
        pr_error_set(err, PR_BAD_INPUT,
                     "%s: the notebook has no `cells` array; save it again from Jupyter",
                     display_name);
    else
        pr_error_set(err, PR_BAD_INPUT, "%s:%d: the notebook is not JSON: %s", display_name,
                     error.line, error.text);
    return nullptr;
}
