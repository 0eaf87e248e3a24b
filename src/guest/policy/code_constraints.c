#include "guest/policy/code_constraints.h"

#include "guest/policy/ast_fields.h"
#include "guest/policy/ast_nodes.h"
#include "guest/policy/compiler.h"
#include "guest/policy/usage_analysis.h"
#include "guest/policy/violations.h"

/* A borrowed view of one item in the list `files`, whose first item is the main file. */
struct analyzed_file {
    PyObject *file_name, *certain_uses, *possible_uses;
};

static struct analyzed_file get_analyzed_file(PyObject *files, Py_ssize_t index) {
    PyObject *const *fields = PySequence_Fast_ITEMS(PyList_GET_ITEM(files, index));
    return (struct analyzed_file){
        .file_name = fields[0], .certain_uses = fields[1], .possible_uses = fields[2]};
}

/* Returns the borrowed list of locations for `name` in `uses`, or null. After `from math import *`,
 * a use of `sqrt` counts as a use of "math.sqrt". */
static PyObject *find_locations(PyObject *uses, const char *name) {
    PyObject *locations = PyDict_GetItemString(uses, name);
    const char *dot = strrchr(name, '.');
    if (locations || !dot || dot == name)
        return locations;
    cleanup_pyobject PyObject *module = PyUnicode_FromStringAndSize(name, dot - name);
    cleanup_pyobject PyObject *star_import =
        module ? PyUnicode_FromFormat("%U.*", module) : nullptr;
    return star_import && PyDict_GetItem(uses, star_import) ? PyDict_GetItemString(uses, dot + 1)
                                                            : nullptr;
}

/* Parses and analyzes `source`, and appends the result to `files`. */
static bool analyze_file(PyObject *files, PyObject *source, PyObject *file_name) {
    struct pr_compile_options options = pr_compiler_get_module_options(file_name);
    options.flags = PyCF_ONLY_AST;
    cleanup_pyobject PyObject *tree = pr_compiler_compile_source(source, &options);
    cleanup_pyobject PyObject *certain_uses = tree ? pr_analyze_usage(tree, false) : nullptr;
    cleanup_pyobject PyObject *possible_uses =
        certain_uses ? pr_analyze_usage(tree, true) : nullptr;
    return possible_uses &&
           pr_list_append_new(files, PyTuple_Pack(3, file_name, certain_uses, possible_uses));
}

/* Analyzes each of `submission_modules` that an item of `files` imports, transitively. A module
 * with a syntax error is skipped, because it cannot run either. */
static bool analyze_imported_modules(PyObject *files, PyObject *submission_modules) {
    cleanup_pyobject PyObject *visited = PySet_New(nullptr);
    PyObject *name, *source;
    for (Py_ssize_t i = 0; visited && i < PyList_GET_SIZE(files); i++) {
        for (Py_ssize_t position = 0; PyDict_Next(submission_modules, &position, &name, &source);) {
            if (!PyDict_GetItem(get_analyzed_file(files, i).possible_uses, name) ||
                PySet_Contains(visited, name))
                continue;
            cleanup_pyobject PyObject *file_name = PyUnicode_FromFormat("%U.py", name);
            bool succeeded = file_name && PySet_Add(visited, name) == 0 &&
                             analyze_file(files, source, file_name);
            if (!succeeded && !PyErr_ExceptionMatches(PyExc_SyntaxError))
                return false;
            PyErr_Clear();
        }
    }
    return visited != nullptr;
}

static bool check_required_name(const char *name, PyObject *files, PyObject *violations) {
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(files); i++)
        if (find_locations(get_analyzed_file(files, i).possible_uses, name))
            return true;
    return pr_list_append_new(
        violations,
        Py_BuildValue("sNsii", "require",
                      PyUnicode_FromFormat("this assignment must be solved with '%s'", name),
                      "Use it in your solution.", 0, 0));
}

/* Returns the violation for a use of `name` at `location`, a tuple (line, column). The location of
 * a violation refers to the main file, so for any `other_file_name` it goes in the message instead.
 */
static PyObject *make_forbidden_use_violation(const char *name, PyObject *location,
                                              PyObject *other_file_name) {
    const char *hint = "Solve the task without it.";
    PyObject *line = PyTuple_GET_ITEM(location, 0), *column = PyTuple_GET_ITEM(location, 1);
    cleanup_pyobject PyObject *message =
        PyUnicode_FromFormat("'%s' is not allowed in this assignment", name);
    if (!message)
        return nullptr;
    if (!other_file_name)
        return Py_BuildValue("sOsOO", "forbid", message, hint, line, column);
    return Py_BuildValue("sNsii", "forbid",
                         PyUnicode_FromFormat("%U, line %S: %U", other_file_name, line, message),
                         hint, 0, 0);
}

static bool check_forbidden_name(const char *name, PyObject *files, PyObject *violations) {
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(files); i++) {
        struct analyzed_file file = get_analyzed_file(files, i);
        PyObject *locations = find_locations(file.certain_uses, name), *location;
        PR_FOR_EACH_LIST_ITEM(location, locations) {
            if (!pr_list_append_new(
                    violations,
                    make_forbidden_use_violation(name, location, i > 0 ? file.file_name : nullptr)))
                return false;
        }
    }
    return true;
}

PyObject *pr_code_constraints_check_source(PyObject *source, PyObject *file_name,
                                           PyObject *submission_modules, char *const *constraints) {
    if (!pr_ast_nodes_init())
        return nullptr;
    PyGC_Disable();
    cleanup_pyobject PyObject *files = PyList_New(0), *violations = PyList_New(0);
    if (!files || !violations || !analyze_file(files, source, file_name) ||
        (submission_modules && !analyze_imported_modules(files, submission_modules)))
        return nullptr;
    for (; *constraints; constraints++) {
        const char *name = *constraints + 1;
        if (!(**constraints == '+' ? check_required_name(name, files, violations)
                                   : check_forbidden_name(name, files, violations)))
            return nullptr;
    }
    if (PyList_GET_SIZE(violations) == 0)
        Py_RETURN_NONE;
    pr_violations_sort_by_location(violations);
    return pr_violations_raise_exception(violations, PyExc_PermissionError);
}
