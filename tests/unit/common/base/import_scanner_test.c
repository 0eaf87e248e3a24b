#include "common/base/import_scanner.h"
#include "unit.h"

#include <stdio.h>

static struct pr_import_line find_first_line(const char *source) {
    struct pr_import_scanner scanner = {.source = pr_span_from_string(source)};
    struct pr_import_line line;
    ck_assert(pr_import_scanner_find_line(&scanner, &line));
    return line;
}

static void assert_next_line(struct pr_import_scanner *scanner, const char *expected) {
    struct pr_import_line line;
    ck_assert(pr_import_scanner_find_line(scanner, &line));
    ck_assert_uint_eq(line.text.size, strlen(expected));
    ck_assert_mem_eq(line.text.data, expected, line.text.size);
}

START_TEST(test_scanner_finds_each_line_with_import_once) {
    struct pr_import_scanner scanner = {
        .source = pr_span_from_string("import a; import b\nx = 1\r\n  # important\r\nimport c")};
    assert_next_line(&scanner, "import a; import b");
    assert_next_line(&scanner, "  # important");
    assert_next_line(&scanner, "import c");
    ck_assert(!pr_import_scanner_find_line(&scanner, &(struct pr_import_line){}));
}
END_TEST

START_TEST(test_scanner_accepts_null_source) {
    ck_assert(!pr_is_module_imported((struct pr_span){}, "a"));
}
END_TEST

START_TEST(test_scanner_stops_at_end_of_span) {
    ck_assert(!pr_is_module_imported((struct pr_span){"import abc", 8}, "abc"));
    ck_assert(pr_is_module_imported((struct pr_span){"import abc", 8}, "a"));
}
END_TEST

START_TEST(test_window_clips_long_line) {
    struct pr_import_scanner scanner = {
        .source = pr_span_from_string("0123456789import abcdefghijklmnop import z"),
        .window_size = 8};
    assert_next_line(&scanner, "23456789import a");
    assert_next_line(&scanner, "jklmnop import z");
}
END_TEST

START_TEST(test_module_mention_requires_every_part_as_identifier) {
    struct pr_import_line line = find_first_line("from sklearn import svm, trees");
    ck_assert(pr_import_line_mentions_module(&line, "sklearn"));
    ck_assert(pr_import_line_mentions_module(&line, "sklearn.svm"));
    ck_assert(!pr_import_line_mentions_module(&line, "sklearn.tree"));
    ck_assert(!pr_import_line_mentions_module(&line, ""));
}
END_TEST

START_TEST(test_source_imports_module_ignores_other_lines) {
    struct pr_span source = pr_span_from_string("import math\nhelper = 1\nfrom util import f\n");
    ck_assert(pr_is_module_imported(source, "util"));
    ck_assert(!pr_is_module_imported(source, "helper"));
}
END_TEST

static const struct {
    const char *source;
    bool expected;
} top_level_cases[] = {
    {"import os.path  # comment", true},
    {"from a.b import c as d", true},
    {"    import os", false},
    {"from a import (b,", false},
    {"import a, \\", false},
    {"import a; a.f", false},
    {"important = 1", false},
    {"from importlib", false},
};

START_TEST(test_top_level_statement_must_be_complete_and_unindented) {
    struct pr_import_line line = find_first_line(top_level_cases[_i].source);
    ck_assert(pr_import_line_is_top_level_statement(&line) == top_level_cases[_i].expected);
}
END_TEST

static bool print_name(const struct pr_imported_name *name, void *stream) {
    fprintf(stream, "%.*s:%.*s:%.*s ", (int)name->module.size, name->module.data,
            (int)name->member.size, name->member.size ? name->member.data : "",
            (int)name->variable.size, name->variable.data);
    return name->module.data[0] != 'z';
}

/* Parses the first import line of `source`, and stores "module:member:variable " for each name in
 * the newly allocated `names`. Stops at a module that starts with "z". */
static bool parse_source(const char *source, char **names) {
    struct pr_import_line line = find_first_line(source);
    size_t size;
    FILE *stream = open_memstream(names, &size);
    ck_assert_ptr_nonnull(stream);
    bool succeeded = pr_import_line_parse_statement(&line, print_name, stream);
    fclose(stream);
    return succeeded;
}

static const struct {
    const char *source, *expected;
} simple_statements[] = {
    {"import a", "a::a "},
    {"\t import a as b ,c \r\nx", "a::b c::c "},
    {"from a import b, c as d\n", "a:b:b a:c:d "},
    {"from a import*", "a:*:* "},
    {"import asyncio", "asyncio::asyncio "},
};

START_TEST(test_parser_reports_every_imported_name) {
    cleanup_free char *names = nullptr;
    ck_assert(parse_source(simple_statements[_i].source, &names));
    ck_assert_str_eq(names, simple_statements[_i].expected);
}
END_TEST

static const char *const rejected_statements[] = {
    "import",
    "import a,",
    "import a as",
    "import a.b",
    "import *",
    "importa",
    "from . import a",
    "from import a",
    "from a import (b)",
    "from a.b import c",
    "import a # comment",
    "import a; import b",
    "x = 1; import a",
    "import a\rimport b",
    "import a\r",
    "import a \\\n, b",
    "from b \\\nimport a",
    "from b \\\r\n\nimport a",
    "import a, z",
};

START_TEST(test_parser_rejects_other_statements) {
    cleanup_free char *names = nullptr;
    ck_assert_msg(!parse_source(rejected_statements[_i], &names), "%s", rejected_statements[_i]);
}
END_TEST

PR_TEST_SUITE("common/base/import_scanner") {
    tcase_add_test(test_case, test_scanner_finds_each_line_with_import_once);
    tcase_add_test(test_case, test_scanner_accepts_null_source);
    tcase_add_test(test_case, test_scanner_stops_at_end_of_span);
    tcase_add_test(test_case, test_window_clips_long_line);
    tcase_add_test(test_case, test_module_mention_requires_every_part_as_identifier);
    tcase_add_test(test_case, test_source_imports_module_ignores_other_lines);
    PR_ADD_LOOP_TEST(test_case, test_top_level_statement_must_be_complete_and_unindented,
                     top_level_cases);
    PR_ADD_LOOP_TEST(test_case, test_parser_reports_every_imported_name, simple_statements);
    PR_ADD_LOOP_TEST(test_case, test_parser_rejects_other_statements, rejected_statements);
}
