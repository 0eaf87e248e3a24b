#include "host/file_fixtures.h"
#include "host/util/zip_reader.h"
#include "unit.h"

START_TEST(test_read_member_accepts_max_size_and_rejects_larger_member) {
    struct pr_error err = {};
    create_zip_file("a.zip", (const char *[]){"src/a.py", "12345", nullptr});
    cleanup_zip struct pr_zip *zip = pr_zip_open_file("a.zip", "a.zip", &err);
    ck_assert_uint_eq(pr_zip_count_members(zip), 1);
    ck_assert_str_eq(pr_zip_get_member(zip, 0).name, "src/a.py");
    g_autoptr(GString) bytes = pr_zip_read_member(zip, 0, "a.py", 5, &err);
    ck_assert_str_eq(bytes->str, "12345");
    ck_assert_ptr_null(pr_zip_read_member(zip, 0, "a.py", 4, &err));
    assert_input_error(&err, "a.py: the file is larger than the limit");
}
END_TEST

START_TEST(test_open_bytes_rejects_corrupt_archive) {
    struct pr_error err = {};
    ck_assert_ptr_null(pr_zip_open_bytes(g_string_new("PK truncated"), "a.zip", &err));
    assert_input_error(&err, "a.zip: the zip cannot be read");
}
END_TEST

PR_TEST_SUITE("host/util/zip_reader") {
    use_temporary_directory(test_case);
    tcase_add_test(test_case, test_read_member_accepts_max_size_and_rejects_larger_member);
    tcase_add_test(test_case, test_open_bytes_rejects_corrupt_archive);
}
