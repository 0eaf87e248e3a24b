#include "host/file_fixtures.h"
#include "host/util/file_reader.h"
#include "unit.h"

#include <sys/stat.h>

static const struct {
    const char *input, *expected;
} normalization_cases[] = {
    {"", ""},
    {PR_UTF8_BOM, ""},
    {PR_UTF8_BOM "x\r\ny\r\n", "x\ny\n"},
    {"x\ry\r", "x\ry\r"},
    {"x\r\r\n", "x\r\n"},
    {"x" PR_UTF8_BOM, "x" PR_UTF8_BOM},
    {"\xEF\xBB", "\xEF\xBB"},
};

START_TEST(test_normalize_text_removes_bom_and_crlf) {
    g_autoptr(GString) text = g_string_new(normalization_cases[_i].input);
    pr_normalize_text(text);
    ck_assert_str_eq(text->str, normalization_cases[_i].expected);
}
END_TEST

START_TEST(test_read_source_reports_line_of_nul_byte) {
    struct pr_error err = {};
    create_binary_file("main.py", "x\ny\n\0", 5);
    ck_assert_ptr_null(pr_read_source("main.py", &err));
    assert_input_error(&err, "main.py:3: the file contains a NUL byte");
}
END_TEST

START_TEST(test_read_file_accepts_max_size_and_rejects_larger_file) {
    struct pr_error err = {};
    g_autofree char *contents = g_strnfill(10'000, 'x');
    create_text_file("data", contents);
    g_autoptr(GString) bytes = pr_read_file("data", "input", 10'000, false, &err);
    ck_assert_uint_eq(bytes->len, 10'000);
    ck_assert_ptr_null(pr_read_file("data", "input", 9'999, false, &err));
    assert_input_error(&err, "input: the file is larger than the limit");
}
END_TEST

START_TEST(test_read_file_rejects_fifo_without_blocking) {
    struct pr_error err = {};
    ck_assert_int_eq(mkfifo("fifo", 0600), 0);
    ck_assert_ptr_null(pr_read_file("fifo", "fifo", 100, false, &err));
    assert_input_error(&err, "not a regular file");
}
END_TEST

START_TEST(test_list_directory_sorts_naturally_and_omits_ignored_names) {
    static const char *const file_names[] = {"10.in", "2.in", ".git", "2.in~", "THUMBS.DB"};
    PR_FOR_EACH(name, file_names) {
        create_text_file(*name, "");
    }
    g_autoptr(GPtrArray) names = pr_list_directory(".", &(struct pr_error){});
    ck_assert_uint_eq(names->len, 2);
    ck_assert_str_eq(names->pdata[0], "2.in");
    ck_assert_str_eq(names->pdata[1], "10.in");
}
END_TEST

static const struct {
    const char *path;
    bool is_contained;
} path_cases[] = {
    {"a/b", true}, {"..a/b..", true}, {"", false},     {"/a", false},
    {"..", false}, {"a/../b", false}, {"a/..", false},
};

START_TEST(test_contained_path_is_relative_without_parent_components) {
    ck_assert_int_eq(pr_is_contained_path(path_cases[_i].path), path_cases[_i].is_contained);
}
END_TEST

PR_TEST_SUITE("host/util/file_reader") {
    use_temporary_directory(test_case);
    PR_ADD_LOOP_TEST(test_case, test_normalize_text_removes_bom_and_crlf, normalization_cases);
    tcase_add_test(test_case, test_read_source_reports_line_of_nul_byte);
    tcase_add_test(test_case, test_read_file_accepts_max_size_and_rejects_larger_file);
    tcase_add_test(test_case, test_read_file_rejects_fifo_without_blocking);
    tcase_add_test(test_case, test_list_directory_sorts_naturally_and_omits_ignored_names);
    PR_ADD_LOOP_TEST(test_case, test_contained_path_is_relative_without_parent_components,
                     path_cases);
}
