/* import_scanner.h: finds and parses import statements in Python source text, without Python.
 * The scanner does not tokenize, so it also reports lines inside comments and string literals.
 * Every function runs in linear time and allocates nothing. */
#pragma once

#include "common/base/buffer.h"

/* An iterator over the lines that contain "import". Set `source` and zero the other members. */
struct pr_import_scanner {
    struct pr_span source;
    /* If not 0, each line is clipped to this many bytes before and after the start of "import". */
    size_t window_size;
    size_t offset; /* where the next search starts */
};

struct pr_import_line {
    struct pr_span text;  /* without the terminating "\n" or "\r\n" */
    bool is_continuation; /* the previous non-empty line ends with a backslash */
};

/* One name that a statement imports. All spans point into the source. */
struct pr_imported_name {
    struct pr_span module;
    struct pr_span member;   /* "*" or a name after `from module import`; empty otherwise */
    struct pr_span variable; /* the name after `as`; by default `member`, or else `module` */
};

/* Returns false to stop parsing. */
typedef bool pr_imported_name_handler(const struct pr_imported_name *name, void *context);

/* Stores the next line that contains "import", even inside a longer word, in `line`. Returns false
 * at the end of the source. */
[[nodiscard]] bool pr_import_scanner_find_line(struct pr_import_scanner *scanner,
                                               struct pr_import_line *line);

/* Returns true if each dot-separated part of `module` occurs in `line` as a whole identifier. For
 * example, `from sklearn import svm` mentions "sklearn.svm". */
bool pr_import_line_mentions_module(const struct pr_import_line *line, const char *module);

/* Returns true if `line` starts an unindented import statement, and has no parenthesis, backslash
 * or semicolon that could continue the statement or add another. */
bool pr_import_line_is_top_level_statement(const struct pr_import_line *line);

/* Parses `line` as `import a [as b], ...` or `from a import b [as c], ...`, and calls `on_name` for
 * each name. Returns false if `on_name` does, if `line` is a continuation, or if it contains
 * anything else: a dotted or relative module, parentheses, a comment or a second statement.
 * `on_name` may already have been called in that case. */
[[nodiscard]] bool pr_import_line_parse_statement(const struct pr_import_line *line,
                                                  pr_imported_name_handler *on_name, void *context);

/* Returns true if a line of `source` contains "import" and mentions `module`. */
bool pr_is_module_imported(struct pr_span source, const char *module);
