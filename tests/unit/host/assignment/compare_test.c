#include "host/assignment/compare.h"
#include "unit.h"

static bool compare_strings(struct pr_comparison comparison, const char *expected,
                            const char *actual, struct pr_difference *difference) {
    return pr_compare_output(&comparison, pr_span_from_string(expected),
                             pr_span_from_string(actual), difference);
}

static const struct {
    enum pr_compare_mode mode;
    const char *expected, *accepted, *rejected;
} mode_cases[] = {
    {.mode = PR_COMPARE_LINES,
     .expected = "a\nb\n",
     .accepted = "a \r\nb\n\n",
     .rejected = "a\n b\n"},
    {.mode = PR_COMPARE_TOKENS, .expected = "1 2", .accepted = " 1\n\n2\n", .rejected = "1 2 3"},
    {.mode = PR_COMPARE_EXACT, .expected = "a\n", .accepted = "a\n", .rejected = "a"},
    {.mode = PR_COMPARE_CONTAINS,
     .expected = "1",
     .accepted = "10 or 1.",
     .rejected = "10 -1 1.5 a1"},
    {.mode = PR_COMPARE_CONTAINS,
     .expected = "9",
     .accepted = "9, 10",
     .rejected = "9,000 1,9.5 9'000"},
    {.mode = PR_COMPARE_CONTAINS, .expected = "000", .accepted = "1, 000", .rejected = "9,000"},
    {.mode = PR_COMPARE_CONTAINS,
     .expected = "9,000",
     .accepted = "$9,000.",
     .rejected = "19,000 9,000,000 9,000.5"},
    {.mode = PR_COMPARE_CONTAINS, .expected = "2", .accepted = "[1,2,3]", .rejected = "1e+2 2,500"},
    {.mode = PR_COMPARE_CONTAINS, .expected = "1", .accepted = "1,00", .rejected = "1,00,000"},
    {.mode = PR_COMPARE_CONTAINS, .expected = "2024", .accepted = "2024,100", .rejected = "2024.1"},
    {.mode = PR_COMPARE_CONTAINS, .expected = "9.", .accepted = "It is 9.", .rejected = "9.5"},
    {.mode = PR_COMPARE_CONTAINS, .expected = ".5", .accepted = "a .5", .rejected = "1.5"},
    {.mode = PR_COMPARE_CONTAINS, .expected = "9", .accepted = "€9", .rejected = "é9 9é"},
    {.mode = PR_COMPARE_CONTAINS, .expected = "9", .accepted = "答案是9。", .rejected = "x9"},
};

START_TEST(test_compare_mode_ignores_only_its_documented_differences) {
    struct pr_comparison comparison = {.mode = mode_cases[_i].mode};
    struct pr_difference difference;
    ck_assert(
        compare_strings(comparison, mode_cases[_i].expected, mode_cases[_i].accepted, &difference));
    ck_assert(!compare_strings(comparison, mode_cases[_i].expected, mode_cases[_i].rejected,
                               &difference));
}
END_TEST

static const struct {
    const char *expected, *accepted, *rejected;
} tolerance_cases[] = {
    {.expected = "(0.5, 2.0)", .accepted = "(0.5001, 2)", .rejected = "(0.51, 2.0)"},
    {.expected = "1e6", .accepted = "1000100", .rejected = "1010000"},
    {.expected = "3", .accepted = "3.00", .rejected = "3.0001"},
    {.expected = "9007199254740993",
     .accepted = "9007199254740993.0",
     .rejected = "9007199254740992"},
    {.expected = "1.5", .accepted = "+1.5", .rejected = "nan"},
};

START_TEST(test_tolerance_applies_to_floats_but_not_integers) {
    struct pr_comparison comparison = {.mode = PR_COMPARE_LINES, .tolerance = 1e-3};
    struct pr_difference difference;
    ck_assert(compare_strings(comparison, tolerance_cases[_i].expected,
                              tolerance_cases[_i].accepted, &difference));
    ck_assert(!compare_strings(comparison, tolerance_cases[_i].expected,
                               tolerance_cases[_i].rejected, &difference));
}
END_TEST

START_TEST(test_difference_identifies_missing_line) {
    struct pr_difference difference;
    ck_assert(!compare_strings((struct pr_comparison){.mode = PR_COMPARE_LINES}, "a\nb\n", "a\n",
                               &difference));
    ck_assert_uint_eq(difference.line, 2);
    ck_assert_uint_eq(difference.expected.size, 1);
    ck_assert_ptr_null(difference.actual.data);
}
END_TEST

START_TEST(test_regex_must_match_whole_output) {
    g_autoptr(GRegex) pattern =
        pr_compile_output_pattern(pr_span_from_string("a|b+\n"), &(struct pr_error){});
    struct pr_comparison comparison = {.mode = PR_COMPARE_REGEX, .pattern = pattern};
    struct pr_difference difference;
    ck_assert(compare_strings(comparison, "", "bb \n", &difference));
    ck_assert(!compare_strings(comparison, "", "ab", &difference));
}
END_TEST

START_TEST(test_regex_with_unbalanced_parentheses_is_rejected) {
    struct pr_error err = {};
    ck_assert_ptr_null(pr_compile_output_pattern(pr_span_from_string("a)|(b"), &err));
    ck_assert_int_eq(err.kind, PR_BAD_INPUT);
}
END_TEST

START_TEST(test_strip_prompts_ignores_invalid_ranges) {
    const struct pr_prompt prompts[] = {{0, 2}, {1, 3}, {5, 4}, {4, 5}, {5, 99}};
    cleanup_buffer struct pr_buffer stripped = {};
    pr_strip_prompts(&stripped, pr_span_from_string("> ab?c"), prompts, PR_COUNT(prompts));
    ck_assert_uint_eq(stripped.size, 3);
    ck_assert_mem_eq(stripped.data, "abc", 3);
}
END_TEST

PR_TEST_SUITE("host/assignment/compare") {
    PR_ADD_LOOP_TEST(test_case, test_compare_mode_ignores_only_its_documented_differences,
                     mode_cases);
    PR_ADD_LOOP_TEST(test_case, test_tolerance_applies_to_floats_but_not_integers, tolerance_cases);
    tcase_add_test(test_case, test_difference_identifies_missing_line);
    tcase_add_test(test_case, test_regex_must_match_whole_output);
    tcase_add_test(test_case, test_regex_with_unbalanced_parentheses_is_rejected);
    tcase_add_test(test_case, test_strip_prompts_ignores_invalid_ranges);
}
