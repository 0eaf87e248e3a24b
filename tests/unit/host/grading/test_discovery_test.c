#include "host/assignment/fixture.h"
#include "host/assignment/loader.h"
#include "host/grading/test_discovery.h"
#include "unit.h"

/* Applies a listing, whose only file entry is `file_entry`, to an assignment with one test file. */
static struct pr_assignment *discover_tests(const char *file_entry, struct pr_error *err) {
    cleanup_fixture_directory char *directory = CREATE_DIRECTORY("test_a.py", "");
    cleanup_assignment struct pr_assignment *assignment =
        pr_assignment_load_from_request(directory, nullptr, false, err);
    cleanup_result struct pr_result *result = pr_result_new();
    g_string_printf(result->stdout_text,
                    "{'module': 'evens', 'imports': '', 'reference': -1, 'files': [%s]}",
                    file_entry);
    g_strdelimit(result->stdout_text->str, "'", '"');
    g_string_append(result->stderr_text, "code");
    return pr_test_discovery_add_tests(assignment, result, err) ? TAKE_PTR(assignment) : nullptr;
}

START_TEST(test_listing_adds_tests_with_points_and_visibility) {
    cleanup_assignment struct pr_assignment *assignment = discover_tests(
        "{'file': 0, 'size': 4, 'tests': [{'id': 't', 'points': 7, 'visibility': 'hidden'}]}",
        &(struct pr_error){});
    ck_assert_ptr_nonnull(assignment);
    ck_assert_str_eq(assignment->module, "evens");
    const struct pr_test *test = fixture_get_test(assignment, 0);
    ck_assert_str_eq(test->python.id, "t");
    ck_assert_uint_eq(test->python.file->compiled_suite.size, 4);
    ck_assert_int_eq(test->settings.points, 7);
    ck_assert(pr_test_is_hidden(test));
}
END_TEST

static const char *const malformed_entries[] = {
    "{'file': 1, 'size': 4, 'tests': []}", "{'file': 0, 'size': 5, 'tests': []}",
    "{'file': 0, 'size': -1, 'tests': []}", "{'file': 0, 'size': 4, 'tests': [{'id': 3}]}", "{"};

START_TEST(test_malformed_listing_is_rejected) {
    struct pr_error err = {};
    ck_assert_ptr_null(discover_tests(malformed_entries[_i], &err));
    assert_error_contains(err, "malformed test list");
}
END_TEST

PR_TEST_SUITE("host/grading/test_discovery") {
    tcase_add_test(test_case, test_listing_adds_tests_with_points_and_visibility);
    PR_ADD_LOOP_TEST(test_case, test_malformed_listing_is_rejected, malformed_entries);
}
