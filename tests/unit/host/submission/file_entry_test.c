#include "host/file_fixtures.h"
#include "host/submission/file_entry.h"
#include "unit.h"

/* A null `expected_path` means that the member is omitted. */
static const struct {
    const char *member_name, *expected_path;
    bool is_unsafe;
} member_cases[] = {
    {.member_name = "src\\a.py", .expected_path = "src/a.py"},
    {.member_name = "./src//a.py", .expected_path = "src/a.py"},
    {.member_name = "src/.DS_Store", .expected_path = "src/"},
    {.member_name = "__MACOSX/a.py"},
    {.member_name = "../a.py", .expected_path = "a.py", .is_unsafe = true},
    {.member_name = "/a.py", .expected_path = "a.py", .is_unsafe = true},
    {.member_name = "C:\\a.py", .expected_path = "a.py", .is_unsafe = true},
    {.member_name = "../.bashrc", .expected_path = ".bashrc", .is_unsafe = true},
};

START_TEST(test_zip_member_paths_are_normalized_and_checked) {
    auto member = &member_cases[_i];
    create_zip_file("a.zip", (const char *[]){member->member_name, "", nullptr});
    cleanup_zip struct pr_zip *zip = pr_zip_open_file("a.zip", "a.zip", &(struct pr_error){});
    g_autoptr(GPtrArray) entries = pr_file_entries_new();
    pr_file_entries_add_zip_members(entries, zip, "");
    ck_assert_uint_eq(entries->len, member->expected_path != nullptr);
    if (member->expected_path) {
        const struct pr_file_entry *entry = entries->pdata[0];
        ck_assert_str_eq(entry->path, member->expected_path);
        ck_assert_int_eq(entry->has_unsafe_path, member->is_unsafe);
    }
}
END_TEST

PR_TEST_SUITE("host/submission/file_entry") {
    use_temporary_directory(test_case);
    PR_ADD_LOOP_TEST(test_case, test_zip_member_paths_are_normalized_and_checked, member_cases);
}
