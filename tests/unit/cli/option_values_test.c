#include "cli/option_values.h"
#include "unit.h"

static const struct {
    const char *value;
    int64_t expected_ms;
} valid_durations[] = {
    {nullptr, 42}, {"1500ms", 1500}, {"90s", 90'000}, {"1h", 3'600'000}, {"30d", 2'592'000'000}};

START_TEST(test_duration_option_converts_units_or_keeps_default) {
    int64_t duration_ms = 42;
    ck_assert(pr_parse_duration_option("--retain", valid_durations[_i].value, &duration_ms,
                                       &(struct pr_error){}));
    ck_assert_int_eq(duration_ms, valid_durations[_i].expected_ms);
}
END_TEST

static const char *const invalid_durations[] = {"", "soon", "-1s", "999ms", "5parsecs", "1e30d"};

START_TEST(test_invalid_duration_error_names_option) {
    struct pr_error err;
    ck_assert(!pr_parse_duration_option("--retain", invalid_durations[_i], &(int64_t){}, &err));
    ck_assert(g_str_has_prefix(err.message, "--retain: "));
}
END_TEST

START_TEST(test_count_option_enforces_range) {
    size_t count = 256;
    struct pr_error err;
    ck_assert(pr_parse_count_option("--queue-limit", nullptr, &count, &err));
    ck_assert(!pr_parse_count_option("--queue-limit", "0", &count, &err));
    ck_assert(!pr_parse_count_option("--queue-limit", "10000001", &count, &err));
    ck_assert_int_eq(count, 256);
    ck_assert(pr_parse_count_option("--queue-limit", "10000000", &count, &err));
    ck_assert_int_eq(count, 10'000'000);
}
END_TEST

START_TEST(test_k_option_parses_list_or_uses_default) {
    g_autoptr(GArray) k_values = pr_parse_k_option("5, 2", &(struct pr_error){});
    ck_assert_int_eq(k_values->len, 2);
    ck_assert_int_eq(g_array_index(k_values, guint64, 1), 2);
    g_autoptr(GArray) defaults = pr_parse_k_option(nullptr, &(struct pr_error){});
    ck_assert_int_eq(defaults->len, 3);
}
END_TEST

static const char *const invalid_k_values[] = {"", "0", "1,", "1,x", "-1"};

START_TEST(test_k_option_rejects_empty_or_nonpositive_item) {
    ck_assert_ptr_null(pr_parse_k_option(invalid_k_values[_i], &(struct pr_error){}));
}
END_TEST

START_TEST(test_env_option_copies_only_named_variables) {
    setenv("PROCTOR_TEST_SET", "1", true);
    unsetenv("PROCTOR_TEST_UNSET");
    char *values[] = {"A=b=c", "PROCTOR_TEST_SET", "PROCTOR_TEST_UNSET", nullptr};
    g_autoptr(GPtrArray) environment = pr_parse_env_options(values, &(struct pr_error){});
    g_autofree char *joined = g_strjoinv(" ", (char **)environment->pdata);
    ck_assert_str_eq(joined, "A=b=c PROCTOR_TEST_SET=1");
}
END_TEST

START_TEST(test_env_option_rejects_empty_name) {
    ck_assert_ptr_null(pr_parse_env_options((char *[]){"=x", nullptr}, &(struct pr_error){}));
    ck_assert_ptr_null(pr_parse_env_options((char *[]){"", nullptr}, &(struct pr_error){}));
}
END_TEST

PR_TEST_SUITE("cli/option_values") {
    PR_ADD_LOOP_TEST(test_case, test_duration_option_converts_units_or_keeps_default,
                     valid_durations);
    PR_ADD_LOOP_TEST(test_case, test_invalid_duration_error_names_option, invalid_durations);
    tcase_add_test(test_case, test_count_option_enforces_range);
    tcase_add_test(test_case, test_k_option_parses_list_or_uses_default);
    PR_ADD_LOOP_TEST(test_case, test_k_option_rejects_empty_or_nonpositive_item, invalid_k_values);
    tcase_add_test(test_case, test_env_option_copies_only_named_variables);
    tcase_add_test(test_case, test_env_option_rejects_empty_name);
}
