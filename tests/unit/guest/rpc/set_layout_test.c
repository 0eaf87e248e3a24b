#include "guest/embedded_python.h"
#include "guest/rpc/set_layout.h"
#include "unit.h"

/* Each list holds the members 1 and 2, and a layout that does not describe them. */
static const char *const invalid_layouts[] = {
    "[1, 2, b'']",
    "[1, 2, bytes([0, 1, 1, 0, 0, 0, 0])]",       /* the size is not a power of 2 */
    "[1, 2, bytes([0, 1, 1, 1, 0, 0, 0, 0])]",    /* too many used slots */
    "[1, 2, bytes([2, 1, 1, 2, 2, 2, 2, 2])]",    /* no empty slot ends a search */
    "[1, 2, bytes([0, 0, 0, 0, 0, 0, 1, 1])]",    /* the members are in the wrong slots */
    "[1, 1, 2, bytes([0, 1, 1, 1, 0, 0, 0, 0])]", /* a duplicate member */
};

START_TEST(test_invalid_layout_still_gives_valid_set) {
    ck_assert(pr_test_start_python());
    cleanup_pyobject PyObject *expected = pr_test_evaluate_python("{1, 2}");
    PR_FOR_EACH(expression, invalid_layouts) {
        cleanup_pyobject PyObject *items = pr_test_evaluate_python(*expression);
        cleanup_pyobject PyObject *set = PySet_New(nullptr);
        ck_assert(pr_set_layout_fill_set(set, items));
        ck_assert_msg(PyObject_RichCompareBool(expected, set, Py_EQ) == 1, "%s", *expression);
    }
}
END_TEST

START_TEST(test_items_without_layout_are_malformed) {
    ck_assert(pr_test_start_python());
    cleanup_pyobject PyObject *items = pr_test_evaluate_python("[1, 2]"), *set = PySet_New(nullptr);
    ck_assert(!pr_set_layout_fill_set(set, items));
    ck_assert(PyErr_ExceptionMatches(PyExc_ValueError));
}
END_TEST

PR_TEST_SUITE("guest/rpc/set_layout") {
    tcase_add_test(test_case, test_invalid_layout_still_gives_valid_set);
    tcase_add_test(test_case, test_items_without_layout_are_malformed);
}
