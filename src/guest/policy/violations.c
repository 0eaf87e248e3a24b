#include "guest/policy/violations.h"

#include "guest/policy/ast_fields.h"
#include "guest/policy/compiled_policy.h"

#include <stdarg.h>

constexpr char VIOLATIONS_ATTRIBUTE[] = "__proctor_violations__";

enum violation_field { FIELD_RULE, FIELD_MESSAGE, FIELD_HINT, FIELD_LINE, FIELD_COLUMN };

PyObject *pr_violation_new(const char *rule, const char *hint, const char *subject_format, ...) {
    va_list arguments;
    va_start(arguments, subject_format);
    cleanup_pyobject PyObject *subject = PyUnicode_FromFormatV(subject_format, arguments);
    va_end(arguments);
    if (!subject)
        return nullptr;
    return Py_BuildValue("sNsii", rule,
                         PyUnicode_FromFormat("%U is not allowed by the '%s' policy", subject,
                                              pr_compiled_policy_get_name()),
                         hint, 0, 0);
}

PyObject *pr_violation_add_location(PyObject *violation, PyObject *node) {
    return Py_BuildValue("OOOii", PyTuple_GET_ITEM(violation, FIELD_RULE),
                         PyTuple_GET_ITEM(violation, FIELD_MESSAGE),
                         PyTuple_GET_ITEM(violation, FIELD_HINT), pr_ast_get_line(node),
                         pr_ast_get_column(node));
}

struct pr_source_location pr_violation_get_location(PyObject *violation) {
    return (struct pr_source_location){
        (int)PyLong_AsLong(PyTuple_GET_ITEM(violation, FIELD_LINE)),
        (int)PyLong_AsLong(PyTuple_GET_ITEM(violation, FIELD_COLUMN))};
}

bool pr_violation_has_rule(PyObject *violation, const char *rule) {
    return pr_str_equals_ascii(PyTuple_GET_ITEM(violation, FIELD_RULE), rule);
}

bool pr_violation_enforce_check(PyObject *check_result, PyObject *exception_class) {
    cleanup_pyobject PyObject *violation = check_result;
    if (violation == Py_None)
        return true;
    cleanup_pyobject PyObject *violations = violation ? Py_BuildValue("[O]", violation) : nullptr;
    if (violations)
        pr_violations_raise_exception(violations, exception_class);
    return false;
}

static int compare_locations(const void *left, const void *right) {
    for (int field = FIELD_LINE; field <= FIELD_COLUMN; field++) {
        long a = PyLong_AsLong(PyTuple_GET_ITEM(*(PyObject *const *)left, field));
        long b = PyLong_AsLong(PyTuple_GET_ITEM(*(PyObject *const *)right, field));
        if (a != b)
            return a < b ? -1 : 1;
    }
    return 0;
}

void pr_violations_sort_by_location(PyObject *violations) {
    if (PyList_GET_SIZE(violations) > 1)
        qsort(PySequence_Fast_ITEMS(violations), (size_t)PyList_GET_SIZE(violations),
              sizeof(PyObject *), compare_locations);
}

PyObject *pr_violations_raise_exception(PyObject *violations, PyObject *exception_class) {
    PyObject *message = PyTuple_GET_ITEM(PyList_GET_ITEM(violations, 0), FIELD_MESSAGE);
    cleanup_pyobject PyObject *exception = PyObject_CallOneArg(exception_class, message);
    if (exception && PyObject_SetAttrString(exception, VIOLATIONS_ATTRIBUTE, violations) == 0)
        PyErr_SetObject(exception_class, exception);
    return nullptr;
}

PyObject *pr_violations_get_from_exception(PyObject *exception) {
    cleanup_pyobject PyObject *violations =
        pr_get_optional_attribute(exception, VIOLATIONS_ATTRIBUTE);
    return violations && PyList_CheckExact(violations) ? TAKE_PTR(violations) : nullptr;
}
