#include "guest/policy/rules.h"

#include "guest/policy/ast_nodes.h"
#include "guest/policy/builtins_table.h"
#include "guest/policy/compiled_policy.h"
#include "guest/policy/compiler.h"
#include "guest/policy/import_guard.h"
#include "guest/policy/prefilter.h"
#include "guest/policy/restricted_module.h"
#include "guest/policy/rule_checks.h"
#include "guest/policy/violations.h"

bool pr_rules_init(const struct pr_zygote_config *config) {
    if (!pr_compiled_policy_init(config))
        return false;
    if (!pr_rules_are_enabled())
        return true;
    /* A zygote for a single run loads the AST classes only if its source needs a static check. */
    return pr_builtins_table_init() && (!config->options.many_runs || pr_ast_nodes_init()) &&
           pr_restricted_module_init() && pr_import_guard_init(pr_builtins_table_get_dict()) &&
           pr_prefilter_init();
}

bool pr_rules_are_enabled() {
    return pr_compiled_policy_has_rules();
}

bool pr_rules_install_in_main_module(PyObject *globals, const char *working_directory) {
    pr_builtins_table_set_working_directory(working_directory);
    return pr_rules_install_builtins(globals);
}

bool pr_rules_install_builtins(PyObject *globals) {
    return !pr_rules_are_enabled() ||
           PyDict_SetItem(globals, PY_NAME("__builtins__"), pr_builtins_table_get_dict()) == 0;
}

bool pr_rules_allow_module(PyObject *name) {
    return pr_compiled_policy_add_job_module(name);
}

bool pr_rules_is_allowed(enum pr_rule_kind kind, PyObject *name, PyObject *member) {
    if (!pr_rules_are_enabled())
        return true;
    return kind == PR_RULE_IMPORTS ? pr_rule_allows_import(name, member)
                                   : pr_compiled_policy_allows_name(kind, name);
}

PyObject *pr_rules_get_builtin(PyObject *name) {
    return pr_rules_are_enabled() ? PyDict_GetItem(pr_builtins_table_get_dict(), name) : nullptr;
}

bool pr_rules_replace_builtin(PyObject *name, PyObject *value) {
    PyObject *table =
        pr_rules_are_enabled() ? pr_builtins_table_get_dict() : pr_get_real_builtins();
    return !PyDict_GetItem(table, name) || PyDict_SetItem(table, name, value) == 0;
}

PyObject *pr_rules_compile_source(PyObject *source, PyObject *file_name, PyObject *defined_names) {
    struct pr_compile_options options = pr_compiler_get_module_options(file_name);
    options.defined_names = defined_names;
    return pr_compiler_compile_source(source, &options);
}

PyObject *pr_rules_parse_source(PyObject *source, PyObject *file_name, PyObject *defined_names) {
    struct pr_compile_options options = pr_compiler_get_module_options(file_name);
    options.defined_names = defined_names;
    return pr_compiler_parse_source(source, &options);
}

PyObject *pr_rules_compile_execution(PyObject *source, PyObject *file_name, PyObject *defined_names,
                                     int flags) {
    struct pr_compile_options options = pr_compiler_get_module_options(file_name);
    options.defined_names = defined_names;
    options.flags = flags | PyCF_ALLOW_TOP_LEVEL_AWAIT;
    return pr_compiler_compile_execution(source, options);
}

/* Returns the violations for the NameError `exception`, or null. A denied builtin that the static
 * check could not detect is simply missing at run time. */
static PyObject *get_missing_builtin_violations(PyObject *exception) {
    cleanup_pyobject PyObject *name = pr_get_optional_attribute(exception, "name");
    cleanup_pyobject PyObject *violation =
        name && PyUnicode_CheckExact(name) ? pr_rule_check_builtin(name) : nullptr;
    PyObject *violations =
        violation && violation != Py_None ? Py_BuildValue("[O]", violation) : nullptr;
    PyErr_Clear();
    return violations;
}

PyObject *pr_rules_get_violations(PyObject *exception) {
    if (pr_rules_are_enabled() && Py_IS_TYPE(exception, (PyTypeObject *)PyExc_NameError))
        return get_missing_builtin_violations(exception);
    return pr_violations_get_from_exception(exception);
}
