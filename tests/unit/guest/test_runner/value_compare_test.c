#include "guest/embedded_python.h"
#include "guest/rpc/value_types.h"
#include "guest/test_runner/value_compare.h"
#include "unit.h"

struct comparison {
    const char *actual, *expected; /* Python expressions */
    double tolerance;
};

static void set_up_python() {
    ck_assert(pr_test_start_python() && pr_value_types_init());
}

static bool compare_expressions(const struct comparison *row) {
    cleanup_pyobject PyObject *actual = pr_test_evaluate_python(row->actual);
    cleanup_pyobject PyObject *expected = pr_test_evaluate_python(row->expected);
    ck_assert(actual && expected);
    bool equal = pr_compare_values(actual, expected, row->tolerance);
    ck_assert_ptr_null(PyErr_Occurred());
    return equal;
}

static const struct comparison equal_rows[] = {
    {.actual = "[1, 'a']", .expected = "[1.0, 'a']"},
    {.actual = "0.1 + 0.2", .expected = "0.3", .tolerance = 1e-9},
    {.actual = "3", .expected = "3.001", .tolerance = 0.01},
    {.actual = "1.001 + 2j", .expected = "1 + 2j", .tolerance = 0.01},
    {.actual = "{'k': [(0.1 + 0.2,)]}", .expected = "{'k': [(0.3,)]}", .tolerance = 1e-9},
};

START_TEST(test_values_within_tolerance_are_equal) {
    ck_assert(compare_expressions(&equal_rows[_i]));
}
END_TEST

static const struct comparison unequal_rows[] = {
    {.actual = "0.1 + 0.2", .expected = "0.3"},
    {.actual = "3.1", .expected = "3.0", .tolerance = 0.01},
    {.actual = "3.001", .expected = "3", .tolerance = 0.01},
    {.actual = "True", .expected = "1.001", .tolerance = 0.01},
    {.actual = "float('nan')", .expected = "float('nan')", .tolerance = 0.01},
    {.actual = "(1.0,)", .expected = "[1.0]", .tolerance = 0.01},
    {.actual = "[1.0, 2.0]", .expected = "[1.0]", .tolerance = 0.01},
    {.actual = "{'a': 1.0}", .expected = "{'b': 1.0}", .tolerance = 0.01},
    {.actual = "type('A', (), {'__float__': lambda self: 1.0})()",
     .expected = "1.0",
     .tolerance = 0.01},
    {.actual = "type('A', (), {'__eq__': lambda self, other: 1 / 0})()", .expected = "1"},
};

START_TEST(test_different_values_are_unequal_without_exception) {
    ck_assert(!compare_expressions(&unequal_rows[_i]));
}
END_TEST

PR_TEST_SUITE("guest/test_runner/value_compare") {
    tcase_add_checked_fixture(test_case, set_up_python, nullptr);
    PR_ADD_LOOP_TEST(test_case, test_values_within_tolerance_are_equal, equal_rows);
    PR_ADD_LOOP_TEST(test_case, test_different_values_are_unequal_without_exception, unequal_rows);
}
