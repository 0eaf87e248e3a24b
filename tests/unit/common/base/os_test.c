#include "common/base/os.h"
#include "unit.h"

static const char *const normalized_paths[][2] = {
    {"/a/./b//c/", "/a/b/c"},
    {"/a/b/../c", "/a/c"},
    {"/../../a", "/a"},
    {"/a/..b", "/a/..b"},
};

START_TEST(test_absolute_path_is_normalized_lexically) {
    char path[PR_ABSOLUTE_PATH_SIZE];
    ck_assert(pr_make_absolute_path(normalized_paths[_i][0], path));
    ck_assert_str_eq(path, normalized_paths[_i][1]);
}
END_TEST

START_TEST(test_path_is_within_compares_whole_components) {
    ck_assert(pr_path_is_within("/a/b", "/a"));
    ck_assert(pr_path_is_within("/a", "/a"));
    ck_assert(pr_path_is_within("/a", "/"));
    ck_assert(!pr_path_is_within("/ab", "/a"));
    ck_assert(!pr_path_is_within("/a", "/a/b"));
}
END_TEST

PR_TEST_SUITE("common/base/os") {
    PR_ADD_LOOP_TEST(test_case, test_absolute_path_is_normalized_lexically, normalized_paths);
    tcase_add_test(test_case, test_path_is_within_compares_whole_components);
}
