#include "host/policy/limit_table.h"
#include "unit.h"

/* An `expected` value of 0 means that `text` is invalid. */
static const struct {
    enum pr_limit_id limit;
    const char *text;
    int64_t expected;
} parse_cases[] = {
    {.limit = PR_LIMIT_TIME, .text = "3s", .expected = 3000},
    {.limit = PR_LIMIT_TIME, .text = "0.29", .expected = 290},
    {.limit = PR_LIMIT_TIME, .text = " 500 MS ", .expected = 500},
    {.limit = PR_LIMIT_TIME, .text = "2min", .expected = 120'000},
    {.limit = PR_LIMIT_TIME, .text = "0"},
    {.limit = PR_LIMIT_TIME, .text = "-1s"},
    {.limit = PR_LIMIT_TIME, .text = "1,5s"},
    {.limit = PR_LIMIT_TIME, .text = "nan"},
    {.limit = PR_LIMIT_TIME, .text = "1e99"},
    {.limit = PR_LIMIT_TIME, .text = ""},
    {.limit = PR_LIMIT_TIME, .text = "1G"},
    {.limit = PR_LIMIT_MEMORY, .text = "128M", .expected = 128 << 20},
    {.limit = PR_LIMIT_MEMORY, .text = "0.5 gb", .expected = 1 << 29},
    {.limit = PR_LIMIT_MEMORY, .text = "256"},
    {.limit = PR_LIMIT_OUTPUT, .text = "1000", .expected = 1000},
    {.limit = PR_LIMIT_THREADS, .text = "1.5"},
    {.limit = PR_LIMIT_THREADS, .text = "0x10"},
    {.limit = PR_LIMIT_CPUS, .text = "1.5", .expected = 1500},
};

START_TEST(test_parse_value_accepts_only_valid_units_and_ranges) {
    const struct pr_limit *limit = &pr_limit_table[parse_cases[_i].limit];
    int64_t expected = parse_cases[_i].expected;
    struct pr_limits limits = {};
    struct pr_error err = {};
    ck_assert_int_eq(pr_limit_parse_value(limit, parse_cases[_i].text, &limits, &err),
                     expected != 0);
    ck_assert_int_eq(pr_limit_get_value(limit, &limits), expected);
    ck_assert_int_eq(err.kind, expected ? 0 : PR_BAD_INPUT);
}
END_TEST

START_TEST(test_example_values_round_trip) {
    const struct pr_limit *limit = &pr_limit_table[_i];
    struct pr_limits limits = {};
    ck_assert(pr_limit_parse_value(limit, limit->example, &limits, &(struct pr_error){}));
    g_autofree char *text = pr_limit_format_value(limit, pr_limit_get_value(limit, &limits));
    ck_assert_str_eq(text, limit->example);
}
END_TEST

START_TEST(test_default_wall_time_depends_on_cpu_time_and_share) {
    struct pr_limits limits = {.time_ms = 3000};
    ck_assert_int_eq(pr_limits_get_wall_ms(&limits), 10'000);
    pr_limits_apply_overrides(&limits, &(struct pr_limits){.millicpus = 500});
    ck_assert_int_eq(pr_limits_get_wall_ms(&limits), 16'000);
    pr_limits_apply_overrides(&limits, &(struct pr_limits){.wall_ms = 70});
    ck_assert_int_eq(pr_limits_get_wall_ms(&limits), 70);
}
END_TEST

START_TEST(test_parse_duration_accepts_one_second_to_ten_years) {
    struct pr_error err = {};
    int64_t duration_ms = 0;
    ck_assert(pr_parse_duration("3650d", &duration_ms, &err));
    ck_assert(pr_parse_duration("1s", &duration_ms, &err));
    ck_assert(!pr_parse_duration("999ms", &duration_ms, &err));
    ck_assert(!pr_parse_duration("3651d", &duration_ms, &err));
    ck_assert_int_eq(duration_ms, 1000);
}
END_TEST

PR_TEST_SUITE("host/policy/limit_table") {
    PR_ADD_LOOP_TEST(test_case, test_parse_value_accepts_only_valid_units_and_ranges, parse_cases);
    PR_ADD_LOOP_TEST(test_case, test_example_values_round_trip, pr_limit_table);
    tcase_add_test(test_case, test_default_wall_time_depends_on_cpu_time_and_share);
    tcase_add_test(test_case, test_parse_duration_accepts_one_second_to_ten_years);
}
