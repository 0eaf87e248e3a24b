#include "common/base/directory.h"
#include "unit.h"

#include <fcntl.h>
#include <glib.h>
#include <stdio.h>
#include <sys/stat.h>

static char working_directory[PATH_MAX], outside_directory[PATH_MAX];

static void create_file(const char *path) {
    ck_assert(g_file_set_contents(path, "text", -1, nullptr));
}

static void create_directories() {
    struct pr_error err;
    ck_assert(pr_directory_create_private(g_get_tmp_dir(), working_directory, PATH_MAX, &err));
    ck_assert(pr_directory_create_private(g_get_tmp_dir(), outside_directory, PATH_MAX, &err));
    ck_assert_int_eq(chdir(outside_directory), 0);
    create_file("unrelated");
    ck_assert_int_eq(chdir(working_directory), 0);
}

/* Also asserts that the removal is complete, and that it followed no link to the other directory.
 */
static void remove_directories() {
    pr_directory_remove_tree(working_directory);
    ck_assert_int_ne(access(working_directory, F_OK), 0);
    ck_assert_int_eq(pr_directory_measure_usage(AT_FDCWD, outside_directory, 10).files, 1);
    pr_directory_remove_tree(outside_directory);
}

START_TEST(test_measure_counts_links_without_following_them) {
    ck_assert(symlink(outside_directory, "link") == 0 && mkdir("locked", 0700) == 0);
    create_file("locked/file");
    ck_assert_int_eq(chmod("locked", 0), 0);
    struct pr_directory_usage usage = pr_directory_measure_usage(AT_FDCWD, working_directory, 10);
    ck_assert_int_eq(usage.files, 3);
    ck_assert_int_gt(usage.bytes, 0);
}
END_TEST

static const struct {
    int depth;
    bool exceeds_quota;
} TREES[] = {{50, false}, {3'000, true}};

START_TEST(test_too_deep_tree_exceeds_quota_and_is_removed) {
    for (int level = 0; level < TREES[_i].depth; level++)
        ck_assert(mkdir("nested", 0700) == 0 && chdir("nested") == 0);
    ck_assert_int_eq(pr_directory_measure_usage(AT_FDCWD, working_directory, 5'000).files > 5'000,
                     TREES[_i].exceeds_quota);
}
END_TEST

START_TEST(test_source_file_is_recognized_only_at_top_level) {
    ck_assert_int_eq(mkdir("nested", 0700), 0);
    create_file("nested/main.py");
    ck_assert_int_eq(chmod("nested/main.py", PR_SOURCE_FILE_MODE), 0);
    ck_assert(!pr_directory_measure_usage(AT_FDCWD, ".", 10).has_source);
    ck_assert_int_eq(rename("nested/main.py", "main.py"), 0);
    ck_assert(pr_directory_measure_usage(AT_FDCWD, ".", 10).has_source);
}
END_TEST

START_TEST(test_create_private_rejects_too_small_path_buffer) {
    char path[8];
    ck_assert(!pr_directory_create_private(".", path, sizeof path, &(struct pr_error){}));
}
END_TEST

PR_TEST_SUITE("common/base/directory") {
    tcase_add_checked_fixture(test_case, create_directories, remove_directories);
    tcase_add_test(test_case, test_measure_counts_links_without_following_them);
    PR_ADD_LOOP_TEST(test_case, test_too_deep_tree_exceeds_quota_and_is_removed, TREES);
    tcase_add_test(test_case, test_source_file_is_recognized_only_at_top_level);
    tcase_add_test(test_case, test_create_private_rejects_too_small_path_buffer);
}
