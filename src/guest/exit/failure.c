#include "guest/exit/failure.h"

#include "guest/policy/rules.h"

static bool tracebacks_disabled;

void pr_disable_tracebacks() {
    tracebacks_disabled = true;
}

/* Returns the attribute `name` of `object` if it is a positive int, and otherwise 0. */
static int get_positive_int_attribute(PyObject *object, const char *name) {
    cleanup_pyobject PyObject *value = pr_get_optional_attribute(object, name);
    long number = value && PyLong_Check(value) ? PyLong_AsLong(value) : 0;
    PyErr_Clear();
    return number > 0 && number <= INT_MAX ? (int)number : 0;
}

/* Returns the traceback of `exception`, or null if it is absent or None. */
static PyObject *get_traceback(PyObject *exception) {
    cleanup_pyobject PyObject *traceback = PyException_GetTraceback(exception);
    return traceback && PyTraceBack_Check(traceback) ? TAKE_PTR(traceback) : nullptr;
}

static bool is_frame_in_file(const PyTracebackObject *entry, const char *file_name) {
    cleanup_pyobject PyObject *code = (PyObject *)PyFrame_GetCode(entry->tb_frame);
    const char *path = PyUnicode_AsUTF8(((PyCodeObject *)code)->co_filename);
    PyErr_Clear();
    return path && strcmp(path, file_name) == 0;
}

bool pr_trim_traceback_to_file(PyObject *exception, const char *file_name) {
    cleanup_pyobject PyObject *traceback = get_traceback(exception);
    PyTracebackObject *entry = (PyTracebackObject *)traceback;
    while (entry && !is_frame_in_file(entry, file_name))
        entry = entry->tb_next;
    return entry && PyException_SetTraceback(exception, (PyObject *)entry) == 0;
}

/* Returns the line of the innermost frame of `exception` that is in `file_name`, or 0 if there is
 * none. Frames of the libraries that the submission called are ignored. */
static int find_submission_line(PyObject *exception, const char *file_name) {
    cleanup_pyobject PyObject *traceback = get_traceback(exception);
    PyTracebackObject *innermost = nullptr;
    for (PyTracebackObject *entry = (PyTracebackObject *)traceback; entry; entry = entry->tb_next)
        innermost = is_frame_in_file(entry, file_name) ? entry : innermost;
    return innermost ? get_positive_int_attribute((PyObject *)innermost, "tb_lineno") : 0;
}

/* Returns the traceback text of `exception`. Uses PyErr_Display, so that it matches python3. */
static PyObject *format_traceback(PyObject *exception) {
    cleanup_pyobject PyObject *string_io_class = pr_import_attribute("_io", "StringIO");
    cleanup_pyobject PyObject *capture =
        string_io_class ? PyObject_CallNoArgs(string_io_class) : nullptr;
    cleanup_pyobject PyObject *saved_stderr = Py_XNewRef(PySys_GetObject("stderr"));
    if (!capture || PySys_SetObject("stderr", capture) != 0)
        return nullptr;
    cleanup_pyobject PyObject *traceback = get_traceback(exception);
    PyErr_Display((PyObject *)Py_TYPE(exception), exception, traceback);
    PySys_SetObject("stderr", saved_stderr);
    return PyObject_CallMethod(capture, "getvalue", nullptr);
}

static void describe_error(PyObject *exception, const char *file_name, struct pr_exception *error,
                           PyObject *keepalive) {
    cleanup_pyobject PyObject *type = PyType_GetName(Py_TYPE(exception));
    error->type = pr_str_to_utf8(type, keepalive);
    cleanup_pyobject PyObject *message = PyObject_Str(exception);
    error->message = pr_str_to_utf8(message, keepalive);
    error->line = find_submission_line(exception, file_name);
    if (PyErr_GivenExceptionMatches(exception, PyExc_OSError))
        error->errnum = get_positive_int_attribute(exception, "errno");
}

/* Copies the list `violations`, from pr_rules_get_violations, to `report`. */
static void describe_violations(PyObject *violations, struct pr_report *report,
                                PyObject *keepalive) {
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(violations) && i < PR_MAX_VIOLATION_COUNT; i++) {
        struct pr_violation *violation = &report->violations[report->violation_count];
        PyObject *item = PyList_GET_ITEM(violations, i), *rule, *message, *hint;
        if (!PyTuple_Check(item) || !PyArg_ParseTuple(item, "UUUii", &rule, &message, &hint,
                                                      &violation->line, &violation->column))
            break;
        violation->rule = pr_str_to_utf8(rule, keepalive);
        violation->message = pr_str_to_utf8(message, keepalive);
        violation->hint = pr_str_to_utf8(hint, keepalive);
        /* A runtime violation is located at the executing line, even if it is in a string that
         * was passed to eval. */
        if (report->error.line > 0) {
            violation->line = report->error.line;
            violation->column = 0;
        }
        report->violation_count++;
    }
    PyErr_Clear();
}

static enum pr_verdict classify_exception(PyObject *exception, const struct pr_report *report) {
    int errnum = report->error.errnum;
    if (report->violation_count > 0)
        return PR_POLICY_VIOLATION;
    if (PyErr_GivenExceptionMatches(exception, PyExc_MemoryError) || errnum == ENOMEM)
        return PR_MEMORY_LIMIT;
    if (errnum == ENOSPC || errnum == EFBIG || errnum == EDQUOT || errnum == EMFILE)
        return PR_FILE_LIMIT;
    return PR_RUNTIME_ERROR;
}

void pr_describe_failure(PyObject *exception, const char *file_name, struct pr_report *report,
                         PyObject *keepalive) {
    describe_error(exception, file_name, &report->error, keepalive);
    cleanup_pyobject PyObject *violations = pr_rules_get_violations(exception);
    if (violations)
        describe_violations(violations, report, keepalive);
    report->verdict = classify_exception(exception, report);
    cleanup_pyobject PyObject *traceback = get_traceback(exception);
    bool is_parse_error = !traceback && PyErr_GivenExceptionMatches(exception, PyExc_SyntaxError);
    if (is_parse_error) {
        cleanup_pyobject PyObject *message = pr_get_optional_attribute(exception, "msg");
        report->error.message = pr_str_to_utf8(message, keepalive);
        report->error.line = get_positive_int_attribute(exception, "lineno");
    }
    if ((traceback || is_parse_error) && !tracebacks_disabled) {
        cleanup_pyobject PyObject *text = format_traceback(exception);
        report->error.traceback = pr_str_to_utf8(text, keepalive);
    }
}

void pr_classify_compile_error(PyObject *exception, struct pr_report *report) {
    if (report->verdict == PR_POLICY_VIOLATION) {
        report->error = (struct pr_exception){};
        return;
    }
    report->verdict = PR_SYNTAX_ERROR;
    /* The parser raises MemoryError, with no message, for source that is nested too deeply. */
    if (PyErr_GivenExceptionMatches(exception, PyExc_MemoryError))
        report->error.message = "the source is nested too deeply to parse";
}
