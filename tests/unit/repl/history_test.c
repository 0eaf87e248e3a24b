#include "repl/history.h"
#include "repl/state_directory.h"
#include "unit.h"

/* Returns the loaded entries, separated by "|". The caller frees the result. */
static char *load_joined_entries() {
    g_autoptr(GPtrArray) entries = pr_history_load_entries();
    g_ptr_array_add(entries, nullptr);
    return g_strjoinv("|", (char **)entries->pdata);
}

START_TEST(test_history_round_trips_multiline_entries) {
    pr_history_append_entry("x = 1");
    pr_history_append_entry("if x:\n    print('é')");
    g_autofree char *entries = load_joined_entries();
    ck_assert_str_eq(entries, "x = 1|if x:\n    print('é')");
}
END_TEST

START_TEST(test_history_skips_invalid_and_partial_lines) {
    write_state_file(
        "history.jsonl",
        "{\"format_version\": 1, \"entry\": \"a\"}\r\nnot json\n{\"entry\": 1}\n{\"en");
    pr_history_append_entry("b");
    g_autofree char *entries = load_joined_entries();
    ck_assert_str_eq(entries, "a|b");
}
END_TEST

START_TEST(test_history_omits_entry_over_size_limit) {
    g_autofree char *largest = g_strnfill(16 << 10, 'a');
    g_autofree char *oversized = g_strnfill((16 << 10) + 1, 'b');
    pr_history_append_entry(largest);
    pr_history_append_entry(oversized);
    g_autofree char *entries = load_joined_entries();
    ck_assert(strcmp(entries, largest) == 0);
}
END_TEST

START_TEST(test_history_keeps_most_recent_entries_after_truncation) {
    g_autoptr(GString) contents = g_string_new(nullptr);
    for (int i = 0; i < 3000; i++)
        g_string_append_printf(contents, "{\"entry\": \"%d\"}\n", i);
    write_state_file("history.jsonl", contents->str);
    /* The first load truncates the file, and the second reads the truncated file. */
    for (int attempt = 0; attempt < 2; attempt++) {
        g_autoptr(GPtrArray) entries = pr_history_load_entries();
        ck_assert_int_eq(entries->len, PR_MAX_HISTORY_COUNT);
        ck_assert_str_eq(entries->pdata[0], "2000");
        ck_assert_str_eq(entries->pdata[entries->len - 1], "2999");
    }
}
END_TEST

PR_TEST_SUITE("repl/history") {
    tcase_add_checked_fixture(test_case, create_state_directory, remove_state_directory);
    tcase_add_test(test_case, test_history_round_trips_multiline_entries);
    tcase_add_test(test_case, test_history_skips_invalid_and_partial_lines);
    tcase_add_test(test_case, test_history_omits_entry_over_size_limit);
    tcase_add_test(test_case, test_history_keeps_most_recent_entries_after_truncation);
}
