#include "host/assignment/fixture.h"
#include "host/assignment/token_rules.h"
#include "unit.h"

static bool parse_flags(const char *text, struct pr_token_rules *rules, struct pr_error *err) {
    g_auto(GStrv) flags = g_strsplit(text, " ", -1);
    return pr_token_rules_parse_flags(flags, rules, err);
}

static const struct {
    const char *flags, *expected, *actual;
    bool matches;
} token_pairs[] = {
    {.flags = "", .expected = "Yes", .actual = "YES", .matches = true},
    {.flags = "case_sensitive", .expected = "Yes", .actual = "YES"},
    {.flags = "", .expected = "1.0", .actual = "1"},
    {.flags = "float_tolerance 0", .expected = "1.0", .actual = "1", .matches = true},
    {.flags = "float_absolute_tolerance 0.5",
     .expected = "100",
     .actual = "100.5",
     .matches = true},
    {.flags = "float_absolute_tolerance 0.5", .expected = "100", .actual = "101"},
    {.flags = "float_relative_tolerance 0.1", .expected = "100", .actual = "109", .matches = true},
    {.flags = "float_relative_tolerance 0.1", .expected = "0", .actual = "0.01"},
    {.flags = "float_tolerance 0.1", .expected = "1", .actual = "nan"},
    {.flags = "float_tolerance 0.1 case_sensitive", .expected = "a", .actual = "A"},
};

START_TEST(test_match_token_follows_flags) {
    struct pr_token_rules rules;
    ck_assert(parse_flags(token_pairs[_i].flags, &rules, &(struct pr_error){}));
    ck_assert_int_eq(pr_token_rules_match_token(&rules,
                                                pr_span_from_string(token_pairs[_i].expected),
                                                pr_span_from_string(token_pairs[_i].actual)),
                     token_pairs[_i].matches);
}
END_TEST

static const struct {
    const char *flags, *expected_error;
} invalid_flags[] = {{"sloppy", "no flag 'sloppy'"},
                     {"float_tolerance", "needs a number"},
                     {"float_tolerance -1", "needs a number"},
                     {"float_tolerance inf", "needs a number"}};

START_TEST(test_parse_flags_rejects_unknown_flag_or_invalid_tolerance) {
    struct pr_token_rules rules;
    struct pr_error err;
    ck_assert(!parse_flags(invalid_flags[_i].flags, &rules, &err));
    assert_error_contains(err, invalid_flags[_i].expected_error);
}
END_TEST

PR_TEST_SUITE("host/assignment/token_rules") {
    PR_ADD_LOOP_TEST(test_case, test_match_token_follows_flags, token_pairs);
    PR_ADD_LOOP_TEST(test_case, test_parse_flags_rejects_unknown_flag_or_invalid_tolerance,
                     invalid_flags);
}
