#include "host/assignment/test_kinds.h"
#include "unit.h"

static const struct pr_python_file first_file = {.file.name = "test_evens.py"};
static const struct pr_python_file second_file = {.file.name = "test_odds.py"};

static GPtrArray *create_test_list() {
    return g_ptr_array_new_with_free_func((GDestroyNotify)pr_test_free);
}

static struct pr_test *add_test(GPtrArray *tests, const struct pr_python_file *file,
                                const char *id) {
    struct pr_test *test = pr_test_new(PR_TEST_PYTHON, nullptr, nullptr);
    test->python = (struct pr_python_test){.file = file, .id = g_strdup(id)};
    g_ptr_array_add(tests, test);
    return test;
}

START_TEST(test_name_is_shortest_unique_form_of_id) {
    g_autoptr(GPtrArray) tests = create_test_list();
    const struct pr_test *unique = add_test(tests, &first_file, "A::test_one");
    const struct pr_test *unique_in_class = add_test(tests, &first_file, "A::test_two");
    const struct pr_test *unique_in_file = add_test(tests, &first_file, "B::test_two");
    add_test(tests, &second_file, "B::test_two");
    pr_assign_test_names(tests);
    ck_assert_str_eq(unique->name, "test_one");
    ck_assert_str_eq(unique_in_class->name, "A::test_two");
    ck_assert_str_eq(unique_in_file->name, "test_evens.py::B::test_two");
}
END_TEST

START_TEST(test_hidden_test_name_omits_parameters) {
    g_autoptr(GPtrArray) tests = create_test_list();
    const struct pr_test *visible = add_test(tests, &first_file, "test_f[a::b]");
    struct pr_test *hidden = add_test(tests, &first_file, "test_f[secret]");
    hidden->settings.hidden = PR_TRISTATE_TRUE;
    pr_assign_test_names(tests);
    ck_assert_str_eq(visible->name, "test_f[a::b]");
    ck_assert_str_eq(hidden->name, "test_f[#2]");
}
END_TEST

static const struct {
    const char *pattern;
    bool matches;
} patterns[] = {{"test_sum", true},
                {"test_sum[1]", true},
                {"test_sum[2]", false},
                {"Sums.*", true},
                {"Sums::*", true},
                {"test_evens.py", true},
                {"test_evens.py::Sums::*", true},
                {"test_e*", false}};

START_TEST(test_pattern_matches_file_name_only_if_it_is_a_path) {
    g_autoptr(GPtrArray) tests = create_test_list();
    const struct pr_test *test = add_test(tests, &first_file, "Sums::test_sum[1]");
    ck_assert_int_eq(pr_test_match_pattern(test, patterns[_i].pattern), patterns[_i].matches);
}
END_TEST

PR_TEST_SUITE("host/assignment/kinds/python") {
    tcase_add_test(test_case, test_name_is_shortest_unique_form_of_id);
    tcase_add_test(test_case, test_hidden_test_name_omits_parameters);
    PR_ADD_LOOP_TEST(test_case, test_pattern_matches_file_name_only_if_it_is_a_path, patterns);
}
