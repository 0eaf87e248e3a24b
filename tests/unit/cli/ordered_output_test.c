#include "cli/ordered_output.h"
#include "common/base/directory.h"
#include "unit.h"

#include <sys/mman.h>

static void finish_item(struct pr_output_item *item, const char *text) {
    g_string_append(item->printed_text, text);
    pr_output_item_mark_finished(item);
}

static void assert_file_contents(int fd, const char *expected) {
    char contents[64] = "";
    ck_assert_int_ge(pread(fd, contents, sizeof contents - 1, 0), 0);
    ck_assert_str_eq(contents, expected);
}

START_TEST(test_items_are_written_in_input_order) {
    cleanup_fd int fd = memfd_create("output", 0);
    struct pr_error err;
    cleanup_ordered_output struct pr_ordered_output *output =
        pr_ordered_output_new(fd, 3, nullptr, &err);
    struct pr_output_item *items[3];
    PR_FOR_EACH(item, items) {
        *item = pr_ordered_output_add_item(output, nullptr);
    }
    ck_assert(!pr_ordered_output_can_add_item(output));
    finish_item(items[2], "c");
    finish_item(items[0], "a");
    ck_assert(pr_ordered_output_flush_items(output, &err));
    assert_file_contents(fd, "a");
    ck_assert(!pr_ordered_output_is_complete(output));
    finish_item(items[1], "b");
    ck_assert(pr_ordered_output_flush_items(output, &err));
    assert_file_contents(fd, "abc");
    ck_assert(pr_ordered_output_is_complete(output));
}
END_TEST

START_TEST(test_full_buffer_blocks_new_items_until_flushed) {
    cleanup_fd int fd = memfd_create("output", 0);
    struct pr_error err;
    cleanup_ordered_output struct pr_ordered_output *output =
        pr_ordered_output_new(fd, 3, nullptr, &err);
    struct pr_output_item *slow_item = pr_ordered_output_add_item(output, nullptr);
    struct pr_output_item *large_item = pr_ordered_output_add_item(output, nullptr);
    g_string_set_size(large_item->results_text, 24 << 20);
    finish_item(large_item, "b");
    ck_assert(pr_ordered_output_flush_items(output, &err));
    ck_assert(!pr_ordered_output_can_add_item(output));
    finish_item(slow_item, "a");
    ck_assert(pr_ordered_output_flush_items(output, &err));
    ck_assert(pr_ordered_output_can_add_item(output));
}
END_TEST

START_TEST(test_item_error_fails_next_flush) {
    cleanup_fd int fd = memfd_create("output", 0);
    struct pr_error err, item_error = {.kind = PR_SYSTEM, .message = "disk full"};
    cleanup_ordered_output struct pr_ordered_output *output =
        pr_ordered_output_new(fd, 1, nullptr, &err);
    struct pr_output_item *item = pr_ordered_output_add_item(output, nullptr);
    pr_output_item_set_error(item, &item_error);
    finish_item(item, "a");
    ck_assert(!pr_ordered_output_flush_items(output, &err));
    ck_assert_str_eq(err.message, "disk full");
    assert_file_contents(fd, "");
}
END_TEST

START_TEST(test_results_file_appears_only_after_commit) {
    cleanup_fd int fd = memfd_create("output", 0);
    g_autofree char *directory = g_dir_make_tmp("proctor-test-XXXXXX", nullptr);
    g_autofree char *path = g_build_filename(directory, "results.jsonl", nullptr);
    struct pr_error err;
    cleanup_ordered_output struct pr_ordered_output *output =
        pr_ordered_output_new(fd, 1, directory, &err);
    struct pr_output_item *item = pr_ordered_output_add_item(output, nullptr);
    g_string_append(item->results_text, "{}\n");
    finish_item(item, "a");
    ck_assert(pr_ordered_output_flush_items(output, &err));
    ck_assert(!g_file_test(path, G_FILE_TEST_EXISTS));
    ck_assert(pr_ordered_output_commit_results(output, &err));
    g_autofree char *contents = nullptr;
    ck_assert(g_file_get_contents(path, &contents, nullptr, nullptr));
    ck_assert_str_eq(contents, "{}\n");
    pr_directory_remove_tree(directory);
}
END_TEST

PR_TEST_SUITE("cli/ordered_output") {
    tcase_add_test(test_case, test_items_are_written_in_input_order);
    tcase_add_test(test_case, test_full_buffer_blocks_new_items_until_flushed);
    tcase_add_test(test_case, test_item_error_fails_next_flush);
    tcase_add_test(test_case, test_results_file_appears_only_after_commit);
}
