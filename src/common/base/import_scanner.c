#include "common/base/import_scanner.h"

#include "common/base/identifier.h"

#include <limits.h>

static const char *find_substring(struct pr_span text, const char *substring) {
    return text.size > 0 ? memmem(text.data, text.size, substring, strlen(substring)) : nullptr;
}

static bool has_prefix(struct pr_span text, const char *prefix) {
    return text.size >= strlen(prefix) && memcmp(text.data, prefix, strlen(prefix)) == 0;
}

static bool follows_backslash(const char *source_start, const char *line_start) {
    while (line_start > source_start && (line_start[-1] == '\n' || line_start[-1] == '\r'))
        line_start--;
    return line_start > source_start && line_start[-1] == '\\';
}

/* Returns `size`, limited to the window size of `scanner` if it has one. */
static size_t clip_to_window(const struct pr_import_scanner *scanner, size_t size) {
    return scanner->window_size > 0 && scanner->window_size < size ? scanner->window_size : size;
}

bool pr_import_scanner_find_line(struct pr_import_scanner *scanner, struct pr_import_line *line) {
    struct pr_span source = scanner->source;
    if (scanner->offset >= source.size)
        return false;
    const char *keyword = find_substring(
        (struct pr_span){source.data + scanner->offset, source.size - scanner->offset}, "import");
    if (!keyword)
        return false;
    size_t keyword_offset = (size_t)(keyword - source.data);
    size_t size_before = clip_to_window(scanner, keyword_offset);
    size_t size_after = clip_to_window(scanner, source.size - keyword_offset);
    const char *previous_newline = memrchr(keyword - size_before, '\n', size_before);
    const char *next_newline = memchr(keyword, '\n', size_after);
    const char *start = previous_newline ? previous_newline + 1 : keyword - size_before;
    const char *end = next_newline ? next_newline : keyword + size_after;
    scanner->offset = (size_t)(end - source.data);
    if (next_newline && end[-1] == '\r')
        end--;
    *line = (struct pr_import_line){.text = {start, (size_t)(end - start)},
                                    .is_continuation = follows_backslash(source.data, start)};
    return true;
}

bool pr_import_line_mentions_module(const struct pr_import_line *line, const char *module) {
    for (;;) {
        char part[NAME_MAX + 1];
        size_t length = strcspn(module, ".");
        if (length >= sizeof part)
            return false;
        *(char *)mempcpy(part, module, length) = '\0';
        if (!pr_contains_identifier(line->text, part))
            return false;
        if (module[length] != '.')
            return true;
        module += length + 1;
    }
}

bool pr_import_line_is_top_level_statement(const struct pr_import_line *line) {
    struct pr_span text = line->text;
    bool starts_statement = has_prefix(text, "import ") ||
                            (has_prefix(text, "from ") && find_substring(text, " import "));
    return starts_statement && !find_substring(text, "(") && !find_substring(text, "\\") &&
           !find_substring(text, ";");
}

/* Removes `size` bytes, and the spaces and tabs after them, from the front of `remaining`. */
static void skip_bytes(struct pr_span *remaining, size_t size) {
    while (size < remaining->size &&
           (remaining->data[size] == ' ' || remaining->data[size] == '\t'))
        size++;
    *remaining = (struct pr_span){remaining->data + size, remaining->size - size};
}

/* Consumes and returns the identifier at the front of `remaining`, which may be empty. */
static struct pr_span parse_identifier(struct pr_span *remaining) {
    struct pr_span identifier = {remaining->data, 0};
    while (identifier.size < remaining->size &&
           pr_is_identifier_char(remaining->data[identifier.size]))
        identifier.size++;
    skip_bytes(remaining, identifier.size);
    return identifier;
}

/* Consumes `token` if it is at the front of `remaining` and does not begin a longer identifier. */
static bool accept_token(struct pr_span *remaining, const char *token) {
    size_t size = strlen(token);
    if (!has_prefix(*remaining, token) ||
        (pr_is_identifier_char(*token) && size < remaining->size &&
         pr_is_identifier_char(remaining->data[size])))
        return false;
    skip_bytes(remaining, size);
    return true;
}

/* Parses one item of an import list. `name->module` is already set in a `from` statement, and empty
 * in an `import` statement. */
static bool parse_imported_name(struct pr_span *remaining, struct pr_imported_name *name) {
    bool is_member = name->module.size > 0;
    struct pr_span imported = {remaining->data, 1};
    if (!is_member || !accept_token(remaining, "*"))
        imported = parse_identifier(remaining);
    *(is_member ? &name->member : &name->module) = imported;
    name->variable = accept_token(remaining, "as") ? parse_identifier(remaining) : imported;
    return imported.size > 0 && name->variable.size > 0;
}

bool pr_import_line_parse_statement(const struct pr_import_line *line,
                                    pr_imported_name_handler *on_name, void *context) {
    struct pr_span remaining = line->text, from_module = {};
    skip_bytes(&remaining, 0);
    if (accept_token(&remaining, "from")) {
        from_module = parse_identifier(&remaining);
        if (from_module.size == 0)
            return false;
    }
    if (line->is_continuation || !accept_token(&remaining, "import"))
        return false;
    do {
        struct pr_imported_name name = {.module = from_module};
        if (!parse_imported_name(&remaining, &name) || !on_name(&name, context))
            return false;
    } while (accept_token(&remaining, ","));
    return remaining.size == 0;
}

bool pr_is_module_imported(struct pr_span source, const char *module) {
    struct pr_import_scanner scanner = {.source = source};
    for (struct pr_import_line line; pr_import_scanner_find_line(&scanner, &line);)
        if (pr_import_line_mentions_module(&line, module))
            return true;
    return false;
}
