#include "guest/sandbox/module_loader.h"

#include "guest/exit/failure.h"
#include "guest/policy/ast_fields.h"
#include "guest/policy/rules.h"
#include "guest/sandbox/stdin_monitor.h"

constexpr int MAX_NOTE_COUNT = 10;
constexpr int MAX_NOTE_DETAIL_LENGTH = 200;
/* A statement that reads the empty standard input this often is a loop that waits for input. */
constexpr int MAX_EOF_COUNT = 100;

/* The latest call of evaluate_code. */
static struct {
    PyThreadState *thread;
    int eof_count;
} evaluation;

/* Writes a note that `subject` on `line` was skipped for `reason`, with the first line of
 * `detail`. */
static void print_skip_note(const char *subject, int line, const char *reason, const char *detail) {
    static int note_count;
    int length = (int)strcspn(detail, "\r\n");
    if (note_count++ < MAX_NOTE_COUNT)
        dprintf(STDERR_FILENO, "\n" PR_NOTE_PREFIX "%s line %d was skipped: %.60s%s%.*s\n", subject,
                line, reason, length ? ": " : "",
                length < MAX_NOTE_DETAIL_LENGTH ? length : MAX_NOTE_DETAIL_LENGTH, detail);
}

/* Returns the line of the top-level statement that raised `exception`, or 0 if it is unknown. */
static int get_top_level_line(PyObject *exception) {
    cleanup_pyobject PyObject *traceback = PyException_GetTraceback(exception);
    cleanup_pyobject PyObject *line = pr_get_optional_attribute(traceback, "tb_lineno");
    return line && PyLong_Check(line) ? (int)PyLong_AsLong(line) : 0;
}

/* Prints the note for the statement that raised `exception`. Returns false, with no note, if
 * `exception` is a policy violation or an exceeded limit, which is never skipped. */
static bool skip_failed_statement(PyObject *exception) {
    cleanup_pyobject PyObject *keepalive = PyList_New(0);
    struct pr_report report = {};
    pr_describe_failure(exception, "", &report, keepalive);
    if (report.verdict != PR_RUNTIME_ERROR)
        return false;
    int line = get_top_level_line(exception);
    if (PyErr_GivenExceptionMatches(exception, PyExc_SystemExit))
        print_skip_note("the statement at", line, "it ends the program", "");
    else if (evaluation.eof_count > 0)
        print_skip_note("the statement at", line, "it waits for input, and these tests give none",
                        "");
    else
        print_skip_note("the statement at", line, report.error.type, report.error.message);
    return true;
}

static PyObject *compile_source(const struct pr_module_source *module, PyObject *source,
                                int flags) {
    constexpr int DONT_INHERIT = 1;
    return PyObject_CallFunction(pr_get_builtin("compile"), "OOsii", source, module->file_name,
                                 "exec", flags, DONT_INHERIT);
}

/* Returns a list with a tuple (first line, code object) for each top-level statement of `module`.
 * Each statement is compiled with the __future__ flags of `module_code`. */
static PyObject *compile_statements(const struct pr_module_source *module, PyObject *module_code,
                                    PyObject *globals) {
    cleanup_pyobject PyObject *tree =
        pr_rules_parse_source(module->source, module->file_name, globals);
    cleanup_pyobject PyObject *body = Py_XNewRef(pr_ast_get_field(tree, PY_NAME("body")));
    cleanup_pyobject PyObject *statements = body ? PyList_New(0) : nullptr;
    int future_flags = ((PyCodeObject *)module_code)->co_flags & PyCF_MASK;
    PyObject *node;
    PR_FOR_EACH_LIST_ITEM(node, body) {
        cleanup_pyobject PyObject *new_body = Py_BuildValue("[O]", node);
        if (!statements || !new_body || PyObject_SetAttr(tree, PY_NAME("body"), new_body) != 0)
            return nullptr;
        int line = pr_ast_get_int_field(node, PY_NAME("lineno"));
        if (!pr_list_append_new(
                statements, Py_BuildValue("iN", line, compile_source(module, tree, future_flags))))
            return nullptr;
    }
    return TAKE_PTR(statements);
}

static bool uses_name(PyObject *statement, PyObject *name) {
    return PySequence_Contains(((PyCodeObject *)PyTuple_GET_ITEM(statement, 1))->co_names, name) ==
           1;
}

/* Returns whether any of `statements` uses input, exit or quit. Ignores a statement that uses
 * __name__, which is normally a __main__ guard. */
static bool uses_input_or_exit(PyObject *statements) {
    PyObject *statement;
    PR_FOR_EACH_LIST_ITEM(statement, statements) {
        if (!uses_name(statement, PY_NAME("__name__")) &&
            (uses_name(statement, PY_NAME("input")) || uses_name(statement, PY_NAME("exit")) ||
             uses_name(statement, PY_NAME("quit"))))
            return true;
    }
    return false;
}

/* Returns whether a test has replaced input() or sys.stdin, and so supplies the input itself. */
static bool is_input_patched() {
    PyObject *input = pr_get_builtin("input");
    return !input || !PyCFunction_Check(input) ||
           PySys_GetObject("stdin") != PySys_GetObject("__stdin__");
}

/* Returns whether the load of `module` continues after its first failure, `exception`. */
static bool should_load_leniently(const struct pr_module_source *module, PyObject *exception,
                                  PyObject *statements) {
    if (module->load_mode == PR_LOAD_LENIENT || evaluation.eof_count > 0)
        return true;
    return !module->within_test && !is_input_patched() &&
           (PyErr_GivenExceptionMatches(exception, PyExc_SystemExit) ||
            uses_input_or_exit(statements));
}

/* A trace function that raises before every line, so that no except clause can run. */
static int raise_eof_error(PyObject *, PyFrameObject *, int event, PyObject *) {
    if (event != PyTrace_LINE)
        return 0;
    PyErr_SetString(PyExc_EOFError, "EOF when reading a line");
    return -1;
}

static enum pr_eof_action count_eof() {
    if (PyThreadState_Get() != evaluation.thread || ++evaluation.eof_count < MAX_EOF_COUNT)
        return PR_EOF_RETURN;
    PyEval_SetTrace(raise_eof_error, nullptr);
    return PR_EOF_FAIL;
}

/* Evaluates `code` in `globals`, counts its reads of the empty standard input, and aborts it at
 * MAX_EOF_COUNT of them. */
static PyObject *evaluate_code(PyObject *code, PyObject *globals) {
    evaluation.thread = PyThreadState_Get();
    evaluation.eof_count = 0;
    pr_eof_handler *previous_handler = pr_stdin_monitor_set_handler(count_eof);
    PyObject *result = PyEval_EvalCode(code, globals, globals);
    pr_stdin_monitor_set_handler(previous_handler);
    if (evaluation.eof_count < MAX_EOF_COUNT)
        return result;
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyEval_SetTrace(nullptr, nullptr);
    PyErr_Restore(type, value, traceback);
    return result;
}

/* Makes `exception` the pending exception, and returns null. */
static PyObject *reraise_exception(PyObject *exception) {
    PyErr_Restore(Py_NewRef(Py_TYPE(exception)), Py_NewRef(exception),
                  PyException_GetTraceback(exception));
    return nullptr;
}

PyObject *pr_module_loader_run_code(const struct pr_module_source *module, PyObject *code,
                                    PyObject *globals) {
    if (module->load_mode == PR_LOAD_STRICT)
        return PyEval_EvalCode(code, globals, globals);
    PyObject *result = evaluate_code(code, globals);
    if (result)
        return result;

    cleanup_pyobject PyObject *first_exception = pr_take_exception();
    cleanup_pyobject PyObject *statements = compile_statements(module, code, globals);
    PyErr_Clear();
    int failed_line = get_top_level_line(first_exception);
    if (!statements || !failed_line ||
        !should_load_leniently(module, first_exception, statements) ||
        !skip_failed_statement(first_exception))
        return reraise_exception(first_exception);

    PyObject *statement;
    PR_FOR_EACH_LIST_ITEM(statement, statements) {
        if (PyLong_AsLong(PyTuple_GET_ITEM(statement, 0)) <= failed_line)
            continue;
        Py_XDECREF(evaluate_code(PyTuple_GET_ITEM(statement, 1), globals));
        cleanup_pyobject PyObject *exception = pr_take_exception();
        if (exception && !skip_failed_statement(exception))
            return reraise_exception(exception);
    }
    Py_RETURN_NONE;
}

/* Returns whether `cell` has a syntax error, and prints a note if it does. `line_offset` is the
 * number of lines that precede `cell`. */
static bool report_invalid_cell(const struct pr_module_source *module, struct pr_span cell,
                                int line_offset) {
    cleanup_pyobject PyObject *source = pr_span_to_bytes(cell);
    cleanup_pyobject PyObject *keepalive = PyList_New(0);
    Py_XDECREF(source ? compile_source(module, source, 0) : nullptr);
    cleanup_pyobject PyObject *exception = pr_take_exception();
    if (!exception || !PyErr_GivenExceptionMatches(exception, PyExc_SyntaxError))
        return false;
    struct pr_report report = {};
    pr_describe_failure(exception, "", &report, keepalive);
    print_skip_note("the cell with", line_offset + report.error.line, report.error.type,
                    report.error.message);
    return true;
}

bool pr_module_loader_remove_invalid_cells(struct pr_module_source *module) {
    cleanup_pyobject PyObject *exception = pr_take_exception();
    cleanup_pyobject PyObject *new_source =
        PyErr_GivenExceptionMatches(exception, PyExc_SyntaxError)
            ? pr_span_to_bytes(pr_bytes_to_span(module->source))
            : nullptr;
    bool has_invalid_cell = false, has_valid_cell = false;
    int line_count = 0;
    for (char *cursor = new_source ? PyBytes_AS_STRING(new_source) : ""; *cursor;) {
        char *separator = strstr(cursor, "\n" PR_NOTEBOOK_CELL_PREFIX);
        char *cell_end = separator ? separator + 1 : cursor + strlen(cursor);
        bool is_invalid = report_invalid_cell(
            module, (struct pr_span){cursor, (size_t)(cell_end - cursor)}, line_count);
        has_invalid_cell |= is_invalid;
        has_valid_cell |= !is_invalid;
        /* Newlines stay, so that later cells keep their line numbers. */
        for (; cursor < cell_end; cursor++) {
            line_count += *cursor == '\n';
            if (is_invalid && *cursor != '\n')
                *cursor = ' ';
        }
    }
    if (!has_invalid_cell || !has_valid_cell) {
        reraise_exception(exception);
        return false;
    }
    Py_SETREF(module->source, TAKE_PTR(new_source));
    return true;
}
