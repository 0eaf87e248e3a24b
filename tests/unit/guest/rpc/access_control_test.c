#include "guest/embedded_python.h"
#include "guest/rpc/access_control.h"
#include "unit.h"

static bool can_export(const char *expression) {
    cleanup_pyobject PyObject *object = pr_test_evaluate_python(expression);
    ck_assert_ptr_nonnull(object);
    bool is_allowed = pr_access_check_export(object);
    PyErr_Clear();
    return is_allowed;
}

static bool can_access(const char *expression, PyObject *name, bool is_read) {
    cleanup_pyobject PyObject *object = pr_test_evaluate_python(expression);
    ck_assert_ptr_nonnull(object);
    bool is_allowed = pr_access_check_attribute(object, name, is_read);
    PyErr_Clear();
    return is_allowed;
}

START_TEST(test_frames_code_and_modules_are_not_exported) {
    ck_assert(pr_test_start_python() && pr_test_run_python("import sys"));
    ck_assert(can_export("lambda: 0"));
    ck_assert(!can_export("(lambda: 0).__code__"));
    ck_assert(!can_export("sys._getframe()"));
    ck_assert(!can_export("sys"));
}
END_TEST

START_TEST(test_listed_special_names_are_read_only) {
    ck_assert(pr_test_start_python());
    ck_assert(can_access("lambda: 0", PY_NAME("__name__"), true));
    ck_assert(!can_access("lambda: 0", PY_NAME("__name__"), false));
    ck_assert(!can_access("lambda: 0", PY_NAME("__globals__"), true));
}
END_TEST

START_TEST(test_str_format_and_non_string_names_are_denied) {
    ck_assert(pr_test_start_python());
    ck_assert(can_access("'text'", PY_NAME("upper"), true));
    ck_assert(!can_access("'text'", PY_NAME("format_map"), true));
    ck_assert(!can_access("'text'", Py_None, true));
}
END_TEST

PR_TEST_SUITE("guest/rpc/access_control") {
    tcase_add_test(test_case, test_frames_code_and_modules_are_not_exported);
    tcase_add_test(test_case, test_listed_special_names_are_read_only);
    tcase_add_test(test_case, test_str_format_and_non_string_names_are_denied);
}
