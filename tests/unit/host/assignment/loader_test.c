#include "host/assignment/fixture.h"
#include "host/assignment/loader.h"
#include "unit.h"

static const struct {
    const char *files[5], *named_file, *expected_format;
} detection_cases[] = {
    {.files = {"1.in", ""}, .expected_format = "native"},
    {.files = {"problem.yaml", ""}, .expected_format = "native"},
    {.files = {"problem.yaml", "", "data/sample/1.in", ""}, .expected_format = "icpc"},
    {.files = {"data/secret/1.in", ""}, .expected_format = "icpc"},
    {.files = {"data/secret/1.in", "", "assignment.yaml", ""}, .expected_format = "native"},
    {.files = {"data/secret/1.in", ""}, .named_file = "test_a.py", .expected_format = "test_file"},
    {.files = {"data/secret/1.in", ""}, .named_file = "notes.txt"},
    {.named_file = "other.yml", .expected_format = "native"},
};

START_TEST(test_detect_format_uses_directory_contents_and_named_file) {
    cleanup_fixture_directory char *directory = fixture_create_directory(detection_cases[_i].files);
    const struct pr_assignment_format *format =
        pr_detect_assignment_format(&(struct pr_assignment_source){
            .directory = directory, .file_path = detection_cases[_i].named_file});
    ck_assert_pstr_eq(format ? format->name : nullptr, detection_cases[_i].expected_format);
}
END_TEST

START_TEST(test_case_files_are_paired_outside_solutions_directory) {
    cleanup_fixture_directory char *directory =
        CREATE_DIRECTORY("big/A.in", "1\r2\r", "big/a.OUT", "3", "solutions/unpaired.in", "");
    cleanup_assignment struct pr_assignment *assignment =
        fixture_load_directory(directory, &(struct pr_error){});
    ck_assert_ptr_nonnull(assignment);
    ck_assert_uint_eq(assignment->tests->len, 1);
    ck_assert_str_eq(fixture_get_test(assignment, 0)->name, "big/A");
    ck_assert_str_eq(fixture_get_test(assignment, 0)->io.input->str, "1\n2\n");
}
END_TEST

START_TEST(test_only_trusted_request_may_name_file_outside_directory) {
    cleanup_fixture_directory char *parent = CREATE_DIRECTORY(
        "check.py", "pass", "task/assignment.yaml", "cases: [{stdout: a, checker: ../check.py}]");
    g_autofree char *directory = g_build_filename(parent, "task", nullptr);
    struct pr_error err = {};
    cleanup_assignment struct pr_assignment *trusted =
        pr_assignment_load_from_request(directory, nullptr, true, &err);
    ck_assert_ptr_nonnull(trusted);
    ck_assert_ptr_null(pr_assignment_load_from_request(directory, nullptr, false, &err));
    assert_error_contains(err, "not a file within");
}
END_TEST

PR_TEST_SUITE("host/assignment/loader") {
    PR_ADD_LOOP_TEST(test_case, test_detect_format_uses_directory_contents_and_named_file,
                     detection_cases);
    tcase_add_test(test_case, test_case_files_are_paired_outside_solutions_directory);
    tcase_add_test(test_case, test_only_trusted_request_may_name_file_outside_directory);
}
