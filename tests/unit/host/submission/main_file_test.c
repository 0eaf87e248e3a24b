#include "host/file_fixtures.h"
#include "host/submission/main_file.h"
#include "unit.h"

#define SOLUTION "def sum_even(numbers): pass\n"

/* Selects among `files`, which alternates paths and contents. Returns a newly allocated path. */
static char *select_path(const char *const *files, struct pr_error *err) {
    g_autoptr(GHashTable) identifiers =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    pr_collect_identifiers(identifiers, "assert sum_even([2]) == main()");
    struct pr_file_selector selector = {.module_name = "evens", .test_identifiers = identifiers};
    g_autoptr(GPtrArray) entries = pr_file_entries_new();
    for (; files[0]; files += 2)
        pr_file_entries_add_path(entries, files[0], nullptr)->bytes = pr_span_from_string(files[1]);
    const struct pr_file_entry *entry =
        pr_select_main_file(entries, "ash", &selector, &(bool){}, err);
    return entry ? g_strdup(entry->path) : nullptr;
}

static const struct {
    const char *files[7], *expected_path;
} selection_cases[] = {
    {{"other.py", SOLUTION, "Evens.py", ""}, "Evens.py"},
    {{"test_hw.py", SOLUTION, "hw.py", ""}, "hw.py"},
    {{"a.py", "def main(): pass", "b.py", SOLUTION}, "b.py"},
    {{"other.py", "x", "evens-2.py", "y"}, "evens-2.py"},
    {{"helper.py", "", "run.py", "from helper import f"}, "run.py"},
    {{"old/hw.py", "x", "hw.py", "y"}, "hw.py"},
    {{"hw.py", "x", "hw (10).py", "y", "hw (2).py", "z"}, "hw (10).py"},
    {{"a.py", SOLUTION, "b.py", SOLUTION}, "a.py"},
};

START_TEST(test_selection_applies_criteria_in_order) {
    g_autofree char *path = select_path(selection_cases[_i].files, &(struct pr_error){});
    ck_assert_pstr_eq(path, selection_cases[_i].expected_path);
}
END_TEST

START_TEST(test_ambiguous_selection_lists_candidates) {
    struct pr_error err = {};
    ck_assert_ptr_null(select_path((const char *[]){"a.py", "x", "b.py", "y", nullptr}, &err));
    assert_input_error(&err, "(a.py, b.py); submit one that is named evens.py");
}
END_TEST

START_TEST(test_missing_python_file_lists_other_files) {
    struct pr_error err = {};
    ck_assert_ptr_null(select_path((const char *[]){"hw.docx", "", nullptr}, &err));
    assert_input_error(&err, "ash: there is no Python file (.py or .ipynb), only hw.docx");
}
END_TEST

PR_TEST_SUITE("host/submission/main_file") {
    PR_ADD_LOOP_TEST(test_case, test_selection_applies_criteria_in_order, selection_cases);
    tcase_add_test(test_case, test_ambiguous_selection_lists_candidates);
    tcase_add_test(test_case, test_missing_python_file_lists_other_files);
}
