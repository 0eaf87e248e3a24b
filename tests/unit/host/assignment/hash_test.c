/* Results and journals store the assignment hash, so the expected values here must never change. */
#include "host/assignment/fixture.h"
#include "unit.h"

static void assert_hash(const char *directory, const char *expected_hash) {
    struct pr_error err = {};
    cleanup_assignment struct pr_assignment *assignment = fixture_load_directory(directory, &err);
    ck_assert_msg(assignment, "%s", err.message);
    ck_assert_str_eq(assignment->hash, expected_hash);
}

START_TEST(test_native_assignment_hash_is_stable) {
    cleanup_fixture_directory char *directory =
        CREATE_DIRECTORY("data.txt", "data", "assignment.yaml",
                         "setup: x = 1\n"
                         "load: strict\n"
                         "provide: [data.txt]\n"
                         "rules: {forbid: [sum], on_violation: 2}\n"
                         "cases:\n"
                         "  - {call: f(), expect: '1', tolerance: 0.5}\n"
                         "  - {stdin: a, stdout: b, compare: tokens}\n"
                         "tests: {case 2: {hidden: true, points: 3, all_or_nothing: true}}\n");
    assert_hash(directory, "13d2f67107a786bc43eb1e7926f118745e507db91b2242cfea1e56175d033262");
}
END_TEST

START_TEST(test_problem_package_hash_is_stable) {
    cleanup_fixture_directory char *directory = CREATE_DIRECTORY(
        "problem.yaml", "type: scoring\nvalidator_flags: case_sensitive", "data/sample/1.in", "1",
        "data/sample/1.ans", "2", "data/secret/2.in", "3", "data/secret/2.ans", "4",
        "data/secret/testdata.yaml", "accept_score: 5\ngrader_flags: min");
    assert_hash(directory, "33359d6153c4a78895747a336b540cd37c1dea92ce46611a82d50f0932ba4f7e");
}
END_TEST

START_TEST(test_hash_depends_on_test_content_but_not_on_formatting) {
    cleanup_assignment struct pr_assignment *original = fixture_load_yaml("cases: [{stdout: a}]");
    cleanup_assignment struct pr_assignment *reformatted =
        fixture_load_yaml("title: T\ncases:\n- stdout: 'a'\n  points: 1");
    cleanup_assignment struct pr_assignment *changed = fixture_load_yaml("cases: [{stdout: b}]");
    ck_assert_str_eq(original->hash, reformatted->hash);
    ck_assert_str_ne(original->hash, changed->hash);
}
END_TEST

PR_TEST_SUITE("host/assignment/hash") {
    tcase_add_test(test_case, test_native_assignment_hash_is_stable);
    tcase_add_test(test_case, test_problem_package_hash_is_stable);
    tcase_add_test(test_case, test_hash_depends_on_test_content_but_not_on_formatting);
}
