#include "host/assignment/fixture.h"
#include "unit.h"

START_TEST(test_case_keys_determine_test_kind) {
    cleanup_assignment struct pr_assignment *assignment = fixture_load_yaml(
        "cases: [{call: ' f() ', raises: KeyError}, {name: echo, stdout: \"a\\r\\n\"}]");
    const struct pr_test *call = fixture_get_test(assignment, 0),
                         *io = fixture_get_test(assignment, 1);
    ck_assert_int_eq(call->kind, PR_TEST_CALL);
    ck_assert_str_eq(call->name, "case 1");
    ck_assert_str_eq(call->call_case.expression, "f()");
    ck_assert_str_eq(call->call_case.expected_exception, "KeyError");
    ck_assert_int_eq(io->kind, PR_TEST_IO);
    ck_assert_str_eq(io->name, "echo");
    ck_assert_str_eq(io->io.expected_output->str, "a\n");
}
END_TEST

START_TEST(test_rules_normalize_names) {
    cleanup_assignment struct pr_assignment *assignment =
        fixture_load_yaml("cases: [{stdout: a}]\nrules: {forbid: [sum(), While, classes, .sort, "
                          "Items], require: list comprehensions, on_violation: 1.5}");
    const struct pr_code_constraints *constraints = &assignment->code_constraints;
    g_autofree char *entries = g_strjoinv(" ", (char **)constraints->entries->pdata);
    ck_assert_str_eq(entries, "-sum -while -class -.sort -Items +list-comprehension");
    ck_assert_int_eq(constraints->action, PR_VIOLATION_DEDUCT_POINTS);
    ck_assert_int_eq(constraints->penalty, 1'500'000);
}
END_TEST

static const struct {
    const char *yaml, *expected_error;
} invalid_settings[] = {
    {"cases: [{call: f()}]", "exactly one of expect and raises"},
    {"cases: [{call: f(), expect: '1', stdin: a}]", "not both"},
    {"cases: [{expect: '1'}]", "need a call"},
    {"cases: [{call: f(), raises: a b}]", "name of one exception"},
    {"\ncases: [{stdout: a, points: -1}]", "assignment.yaml:2: points must be"},
    {"compare: validator", "not 'validator'"},
    {"tolerance: 1", "tolerance must be"},
    {"module: a-b", "module must be"},
    {"load: auto", "lenient or strict"},
    {"checker: ../check.py", "not a file within"},
    {"provide: /data.txt", "not a file within"},
    {"provide: assignment.yaml\nprivate: assignment.yaml", "is provided too"},
    {"rules: {on_violation: sometimes}", "not 'sometimes'"},
    {"title: empty", "has no tests"},
};

START_TEST(test_invalid_setting_is_rejected_with_reason) {
    struct pr_error err = {};
    ck_assert_ptr_null(fixture_try_load_yaml(invalid_settings[_i].yaml, &err));
    assert_error_contains(err, invalid_settings[_i].expected_error);
}
END_TEST

PR_TEST_SUITE("host/assignment/settings_file") {
    tcase_add_test(test_case, test_case_keys_determine_test_kind);
    tcase_add_test(test_case, test_rules_normalize_names);
    PR_ADD_LOOP_TEST(test_case, test_invalid_setting_is_rejected_with_reason, invalid_settings);
}
