#include "repl/block_scanner.h"
#include "unit.h"

static enum pr_block_state scan_text(const char *text) {
    cleanup_block_scanner struct pr_block_scanner *scanner = pr_block_scanner_new();
    pr_block_scanner_add_lines(scanner, pr_span_from_string(text));
    return pr_block_scanner_get_state(scanner);
}

static const char *const complete_entries[] = {
    "x = 1\n",      "f(1,\n  2)\n",
    "'('\n",        "x = 1  # (\n",
    "'''a\nb'''\n", "x = 1 + \\\n 2\n",
    "iffy = 1\n",   "match = 1\n",
    "'a\\''\n",     "''\n",
    "x)\n",         "f('open\n",
    "{1:\n 2}\n",   "if x:\n  a\nb = 1\n",
};

START_TEST(test_simple_statement_is_complete) {
    ck_assert_int_eq(scan_text(complete_entries[_i]), PR_BLOCK_COMPLETE);
}
END_TEST

static const char *const incomplete_entries[] = {
    "f(1,\n",         "[1,\n\n",      "'''a\n\n",   "\"\"\"a'''\n",
    "x = \\\n",       "'a\\\n",       "if x:\n",    "if x: y\n",
    "def f():\n a\n", "@decorator\n", "match x:\n", "if x:\n a\n# comment\n",
};

START_TEST(test_open_bracket_string_or_block_is_incomplete) {
    ck_assert_int_eq(scan_text(incomplete_entries[_i]), PR_BLOCK_INCOMPLETE);
}
END_TEST

START_TEST(test_blank_line_after_block_is_reported) {
    ck_assert_int_eq(scan_text("for x in y:\n    print(x)\n\n"), PR_BLOCK_AT_BLANK_LINE);
    ck_assert_int_eq(scan_text("  while x:\n    pass\n  \t\n"), PR_BLOCK_AT_BLANK_LINE);
}
END_TEST

START_TEST(test_scanner_keeps_state_between_calls) {
    cleanup_block_scanner struct pr_block_scanner *scanner = pr_block_scanner_new();
    pr_block_scanner_add_lines(scanner, pr_span_from_string("x = [\n"));
    ck_assert_int_eq(pr_block_scanner_get_state(scanner), PR_BLOCK_INCOMPLETE);
    pr_block_scanner_add_lines(scanner, pr_span_from_string("]\n"));
    ck_assert_int_eq(pr_block_scanner_get_state(scanner), PR_BLOCK_COMPLETE);
}
END_TEST

START_TEST(test_only_indented_line_or_clause_continues_block) {
    cleanup_block_scanner struct pr_block_scanner *scanner = pr_block_scanner_new();
    pr_block_scanner_add_lines(scanner, pr_span_from_string("  if x:\n    a\n\n"));
    ck_assert(pr_block_scanner_is_continuation(scanner, "    b\n"));
    ck_assert(pr_block_scanner_is_continuation(scanner, "  else:\n"));
    ck_assert(!pr_block_scanner_is_continuation(scanner, "  b\n"));
    ck_assert(!pr_block_scanner_is_continuation(scanner, "  elsewhere = 1\n"));
}
END_TEST

PR_TEST_SUITE("repl/block_scanner") {
    PR_ADD_LOOP_TEST(test_case, test_simple_statement_is_complete, complete_entries);
    PR_ADD_LOOP_TEST(test_case, test_open_bracket_string_or_block_is_incomplete,
                     incomplete_entries);
    tcase_add_test(test_case, test_blank_line_after_block_is_reported);
    tcase_add_test(test_case, test_scanner_keeps_state_between_calls);
    tcase_add_test(test_case, test_only_indented_line_or_clause_continues_block);
}
