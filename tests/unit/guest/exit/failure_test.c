#include "guest/embedded_python.h"
#include "guest/exit/failure.h"
#include "guest/policy/rules.h"
#include "unit.h"

static void set_up_python() {
    static const struct pr_zygote_config unrestricted_config = {};
    ck_assert(pr_test_start_python() && pr_rules_init(&unrestricted_config));
}

/* Compiles and runs `source` as main.py, and describes the exception that it raises. */
static struct pr_report describe_program_failure(const char *source, PyObject *keepalive) {
    cleanup_pyobject PyObject *code = Py_CompileString(source, "main.py", Py_file_input);
    if (code)
        ck_assert_ptr_null(PyEval_EvalCode(code, pr_test_get_globals(), pr_test_get_globals()));
    cleanup_pyobject PyObject *exception = pr_take_exception();
    struct pr_report report = {};
    pr_describe_failure(exception, "main.py", &report, keepalive);
    if (!code)
        pr_classify_compile_error(exception, &report);
    return report;
}

static const struct {
    const char *source;
    enum pr_verdict expected;
} verdict_rows[] = {
    {"1 / 0", PR_RUNTIME_ERROR},
    {"raise MemoryError", PR_MEMORY_LIMIT},
    {"import errno; raise OSError(errno.ENOMEM, '')", PR_MEMORY_LIMIT},
    {"import errno; raise OSError(errno.ENOSPC, '')", PR_FILE_LIMIT},
    {"import errno; raise OSError(errno.ENOENT, '')", PR_RUNTIME_ERROR},
    {"def f(:", PR_SYNTAX_ERROR},
    {"raise SyntaxError", PR_RUNTIME_ERROR},
};

START_TEST(test_exception_determines_verdict) {
    cleanup_pyobject PyObject *keepalive = PyList_New(0);
    struct pr_report report = describe_program_failure(verdict_rows[_i].source, keepalive);
    ck_assert_int_eq(report.verdict, verdict_rows[_i].expected);
}
END_TEST

START_TEST(test_error_line_is_innermost_frame_of_submission) {
    ck_assert(pr_test_run_python("def library_function(): raise ValueError('invalid')"));
    cleanup_pyobject PyObject *keepalive = PyList_New(0);
    struct pr_report report =
        describe_program_failure("def f():\n    library_function()\nf()\n", keepalive);
    ck_assert_int_eq(report.error.line, 2);
    ck_assert_str_eq(report.error.type, "ValueError");
    ck_assert_str_eq(report.error.message, "invalid");
    ck_assert_ptr_nonnull(strstr(report.error.traceback, "ValueError: invalid"));
}
END_TEST

START_TEST(test_disabled_traceback_is_omitted_from_report) {
    pr_disable_tracebacks();
    cleanup_pyobject PyObject *keepalive = PyList_New(0);
    struct pr_report report = describe_program_failure("1 / 0", keepalive);
    ck_assert_ptr_null(report.error.traceback);
    ck_assert_int_eq(report.error.line, 1);
}
END_TEST

PR_TEST_SUITE("guest/exit/failure") {
    tcase_add_checked_fixture(test_case, set_up_python, nullptr);
    PR_ADD_LOOP_TEST(test_case, test_exception_determines_verdict, verdict_rows);
    tcase_add_test(test_case, test_error_line_is_innermost_frame_of_submission);
    tcase_add_test(test_case, test_disabled_traceback_is_omitted_from_report);
}
