#include "guest/policy/rule_checks.h"

#include "guest/policy/compiled_policy.h"
#include "guest/policy/violations.h"

PyObject *pr_rule_check_attribute(PyObject *name) {
    if (pr_compiled_policy_allows_name(PR_RULE_ATTRIBUTES, name))
        Py_RETURN_NONE;
    return pr_violation_new("attribute",
                            "It exposes the interpreter's internals. Use the object's ordinary "
                            "attributes and methods; for classes, use issubclass() or cls.mro().",
                            "the attribute %R", name);
}

static const char *get_builtin_hint(PyObject *name) {
    static const struct {
        const char *name, *hint;
    } hints[] = {
        {"eval", "Convert text with int(), float() or split() instead."},
        {"exec", "Write the statements as ordinary code instead."},
        {"open", "Read with input() and write with print() instead."},
        {"getattr", "Name the attribute directly, as in obj.name, or store the values in a dict."},
        {"setattr", "Name the attribute directly, as in obj.name, or store the values in a dict."},
        {"breakpoint", "Remove the call: no debugger is attached to a run."},
    };
    PR_FOR_EACH(row, hints) {
        if (pr_str_equals_ascii(name, row->name))
            return row->hint;
    }
    return "Avoid this builtin, or write a function that replaces it.";
}

PyObject *pr_rule_check_builtin(PyObject *name) {
    if (!pr_compiled_policy_denies_builtin(name))
        Py_RETURN_NONE;
    return pr_violation_new("builtin", get_builtin_hint(name), "the builtin %R", name);
}

static PyObject *make_import_violation(PyObject *module) {
    char hint[200];
    snprintf(hint, sizeof hint,
             "Remove the import, or use one of the modules that `proctor policy show %.80s` lists.",
             pr_compiled_policy_get_name());
    return pr_violation_new("import", hint, "importing %R", module);
}

/* Returns true if `member` is the name under which libraries import a restricted module, as in
 * random._os and typing.sys. */
static bool is_restricted_module_alias(PyObject *member) {
    cleanup_pyobject PyObject *module = PyUnicode_READ_CHAR(member, 0) == '_'
                                            ? PyUnicode_Substring(member, 1, PY_SSIZE_T_MAX)
                                            : Py_NewRef(member);
    return module &&
           (pr_compiled_policy_get_module_attributes(module) ||
            (pr_str_equals_ascii(module, "builtins") && !pr_compiled_policy_allows_module(module)));
}

static PyObject *check_module_member(PyObject *module, PyObject *member) {
    cleanup_pyobject PyObject *full_name = PyUnicode_FromFormat("%U.%U", module, member);
    if (!full_name)
        return nullptr;
    if (!pr_compiled_policy_allows_module(full_name))
        return make_import_violation(pr_compiled_policy_allows_module(module) ? full_name : module);
    PyObject *allowed_attributes = pr_compiled_policy_get_module_attributes(module);
    bool is_denied = allowed_attributes ? !pr_str_equals_ascii(member, "*") &&
                                              !PyDict_GetItem(allowed_attributes, member)
                                        : is_restricted_module_alias(member);
    if (is_denied)
        return pr_violation_new(
            "attribute", "Use only the attributes of this module that `proctor policy show` lists.",
            "%R", full_name);
    return pr_rule_check_attribute(member);
}

PyObject *pr_rule_check_import(PyObject *module, PyObject *member) {
    if (pr_compiled_policy_is_job_module(module))
        return member ? pr_rule_check_attribute(member) : Py_NewRef(Py_None);
    if (member && PyUnicode_GET_LENGTH(member) > 0)
        return check_module_member(module, member);
    return pr_compiled_policy_allows_module(module) ? Py_NewRef(Py_None)
                                                    : make_import_violation(module);
}

bool pr_rule_allows_import(PyObject *module, PyObject *member) {
    cleanup_pyobject PyObject *violation = pr_rule_check_import(module, member);
    PyErr_Clear();
    return violation == Py_None;
}

PyObject *pr_get_first_name_part(PyObject *dotted_name) {
    Py_ssize_t dot_index = PyUnicode_FindChar(dotted_name, '.', 0, PY_SSIZE_T_MAX, 1);
    return dot_index > 0 ? PyUnicode_Substring(dotted_name, 0, dot_index) : Py_NewRef(dotted_name);
}
