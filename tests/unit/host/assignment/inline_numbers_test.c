#include "host/assignment/inline_numbers.h"
#include "unit.h"

/* Apostrophes stand for quotes. A null `expected` means that nothing is replaced. */
static const struct {
    const char *json, *expected;
} quoting_cases[] = {
    {"{'assignment': {'cases': [{'stdout': 2.50, 'points': 1.0}, {'stdin': -1e3}]}}",
     "{'assignment': {'cases': [{'stdout': '2.50', 'points': 1.0}, {'stdin': '-1e3'}]}}"},
    {"{'a': {'assignment': {'cases': {'call': '\\'}', 'expect': 123456789012345678901}}}}",
     "{'a': {'assignment': {'cases': {'call': '\\'}', 'expect': '123456789012345678901'}}}}"},
    {"{'assignment': 'a', 'cases': [{'stdout': 1}]}", nullptr},
    {"{'assignment': {'cases': [{'stdout': [1], 'limits': {'name': 1}}]}}", nullptr},
    {"{'assignment': {'cases': [{'stdout': 01, 'stdin': 1-, 'name': 1e999e}]}}", nullptr},
    {"{'assignment': {'cases': [{'stdout': 'a', 1}]}}", nullptr},
    {"]]{'assignment': [[[[[[[[[[1, '\\", nullptr},
};

START_TEST(test_only_valid_numbers_in_case_text_fields_are_quoted) {
    g_autofree char *json = g_strdelimit(g_strdup(quoting_cases[_i].json), "'", '"');
    g_autoptr(GString) quoted = pr_quote_inline_case_numbers(pr_span_from_string(json));
    ck_assert_pstr_eq(quoted ? g_strdelimit(quoted->str, "\"", '\'') : nullptr,
                      quoting_cases[_i].expected);
}
END_TEST

PR_TEST_SUITE("host/assignment/inline_numbers") {
    PR_ADD_LOOP_TEST(test_case, test_only_valid_numbers_in_case_text_fields_are_quoted,
                     quoting_cases);
}
