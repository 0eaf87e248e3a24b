#include "guest/test_runner/namespace.h"

#include "guest/input_files/module_finder.h"
#include "guest/rpc/assignment_objects.h"
#include "guest/rpc/class_checks.h"
#include "guest/rpc/library.h"
#include "guest/rpc/proxy.h"
#include "guest/rpc/status.h"
#include "guest/sandbox/sandbox.h"
#include "guest/test_runner/code_cache.h"

#define CASES_MODULE_NAME "__cases__"

/* `case_builtins` is a dict subclass whose __missing__ looks a name up in the submission. */
static PyObject *case_globals, *case_builtins;
static PyObject *submission, *first_missing_name;
static const char *submission_name;
/* A benchmark's trusted code, until it has been executed, and its entry point. */
static const char *pending_trusted_code, *entry_point_name;

static PyObject *evaluate_source(const char *source, const char *file_name, int start) {
    cleanup_pyobject PyObject *code = pr_code_cache_compile_source(source, file_name, start);
    return code ? PyEval_EvalCode(code, case_globals, case_globals) : nullptr;
}

/* Registers the classes in `case_globals`, which the submission's module defines too. */
static bool share_assignment_objects() {
    cleanup_pyobject PyObject *module_name = PyUnicode_FromString(submission_name);
    return module_name && pr_assignment_objects_add_namespace(case_globals, module_name);
}

/* Returns whether `value` is a class that the assignment defines and that cannot exist in both
 * processes or, if `include_functions` is true, a function defined in `case_globals`. */
static bool is_assignment_definition(PyObject *value, bool include_functions) {
    if (pr_assignment_objects_contains(value))
        return false;
    if (PyFunction_Check(value))
        return include_functions && PyFunction_GET_GLOBALS(value) == case_globals;
    cleanup_pyobject PyObject *module_name =
        PyType_Check(value) ? pr_get_optional_attribute(value, "__module__") : nullptr;
    return module_name && (pr_str_equals_ascii(module_name, CASES_MODULE_NAME) ||
                           pr_module_finder_is_assignment_module(module_name));
}

/* Removes the global and the builtin `name`, so that it resolves to the submission. */
static void unbind_name(PyObject *name) {
    if (PyDict_GetItem(case_globals, name))
        PyDict_DelItem(case_globals, name);
    if (PyDict_GetItem(case_builtins, name))
        PyDict_DelItem(case_builtins, name);
}

static bool unbind_assignment_definitions(bool include_functions) {
    cleanup_pyobject PyObject *names = PyDict_Keys(case_globals);
    for (Py_ssize_t i = 0; names && i < PyList_GET_SIZE(names); i++) {
        PyObject *name = PyList_GET_ITEM(names, i);
        if (is_assignment_definition(PyDict_GetItem(case_globals, name), include_functions))
            unbind_name(name);
    }
    return names != nullptr;
}

/* Executes `pending_trusted_code`. The globals that the test has already defined keep their
 * values. */
static bool execute_trusted_code() {
    cleanup_pyobject PyObject *saved_globals = PyDict_Copy(case_globals);
    cleanup_pyobject PyObject *name = PyUnicode_FromString(entry_point_name);
    cleanup_pyobject PyObject *result =
        saved_globals && name
            ? evaluate_source(TAKE_PTR(pending_trusted_code), "prompt", Py_file_input)
            : nullptr;
    if (!result)
        return false;
    unbind_name(name);
    /* An unsealed test shares the submission's process, where only one definition of a class may be
     * in use. */
    bool keeps_classes = *entry_point_name && pr_rpc_is_test_runner();
    return (keeps_classes ? share_assignment_objects()
                          : unbind_assignment_definitions(!*entry_point_name)) &&
           PyDict_Update(case_globals, saved_globals) == 0;
}

bool pr_namespace_add_trusted_code(const char *code, const char *entry_point) {
    pending_trusted_code = code;
    entry_point_name = entry_point;
    cleanup_pyobject PyObject *name = PyUnicode_FromString(entry_point);
    if (!name)
        return false;
    unbind_name(name);
    /* Most tests use only the entry point, so `code` is executed when another name is missing.
     * A class must be known before the submission returns an instance of it. */
    return (*entry_point && !strstr(code, "class ")) || execute_trusted_code();
}

/* Implements __missing__ of `case_builtins`. */
static PyObject *resolve_missing_name(PyObject *self, PyObject *name) {
    if (submission && pr_str_equals_ascii(name, submission_name))
        return Py_NewRef(submission);
    if (pending_trusted_code && !pr_str_equals_ascii(name, entry_point_name)) {
        if (!execute_trusted_code())
            return nullptr;
        PyObject *trusted_value = PyDict_GetItem(case_globals, name);
        if (trusted_value)
            return Py_NewRef(trusted_value);
    }
    cleanup_pyobject PyObject *value = submission ? PyObject_GetAttr(submission, name) : nullptr;
    if (value) {
        /* A variable is not cached, because the submission may rebind it before the next case. */
        bool is_cacheable = PyType_Check(value) || pr_proxy_is_function(value);
        return is_cacheable && PyDict_SetItem(self, name, value) != 0 ? nullptr : TAKE_PTR(value);
    }
    if (submission && !PyErr_ExceptionMatches(PyExc_AttributeError))
        return nullptr;
    if (!first_missing_name)
        first_missing_name = Py_NewRef(name);
    PyErr_SetObject(PyExc_KeyError, name);
    return nullptr;
}

static bool create_case_builtins() {
    static PyMethodDef methods[] = {
        {.ml_name = "__missing__", .ml_meth = resolve_missing_name, .ml_flags = METH_O}, {}};
    static PyType_Slot slots[] = {{Py_tp_methods, methods}, {}};
    static PyType_Spec spec = {.name = "proctor.CaseBuiltins", .slots = slots};
    /* The site module adds these for interactive use. A student may use them as function names. */
    static const char *const site_builtins[] = {"exit",      "quit",    "help",
                                                "copyright", "credits", "license"};
    cleanup_pyobject PyObject *type = PyType_FromSpecWithBases(&spec, (PyObject *)&PyDict_Type);
    case_builtins = type ? PyObject_CallOneArg(type, pr_get_real_builtins()) : nullptr;
    cleanup_pyobject PyObject *class_checks = pr_class_checks_new();
    if (!case_builtins || !class_checks || PyDict_Update(case_builtins, class_checks) != 0)
        return false;
    PR_FOR_EACH(name, site_builtins) {
        if (PyDict_DelItemString(case_builtins, *name) != 0)
            return false;
    }
    return true;
}

bool pr_namespace_init() {
    /* The globals belong to a real module, because a dataclass looks its module up in sys.modules.
     */
    PyObject *module =
        create_case_builtins() ? PyImport_AddModuleObject(PY_NAME(CASES_MODULE_NAME)) : nullptr;
    case_globals = module ? PyModule_GetDict(module) : nullptr;
    return case_globals && pr_library_exclude_module(module) &&
           PyDict_SetItem(case_globals, PY_NAME("__builtins__"), case_builtins) == 0;
}

/* In the submission's own process, replaces each variable of the setup code with the object that
 * the submission got, because a second copy would be an instance of a second class. */
static bool adopt_setup_variables() {
    PyObject *setup_globals = pr_sandbox_get_setup_globals(), *name, *value;
    for (Py_ssize_t position = 0;
         setup_globals && PyDict_Next(setup_globals, &position, &name, &value);) {
        bool is_variable = !PyType_Check(value) && !PyFunction_Check(value) &&
                           PyUnicode_Check(name) && PyDict_GetItem(case_globals, name) &&
                           !PyUnicode_Tailmatch(name, PY_NAME("__"), 0, 2, -1);
        if (is_variable && PyDict_SetItem(case_globals, name, value) != 0)
            return false;
    }
    return true;
}

bool pr_namespace_run_setup(const char *module_name, const char *setup) {
    submission_name = module_name;
    if (!*setup)
        return true;
    cleanup_pyobject PyObject *result = evaluate_source(setup, "setup", Py_file_input);
    Py_CLEAR(first_missing_name);
    return result && share_assignment_objects() && unbind_assignment_definitions(false) &&
           adopt_setup_variables();
}

PyObject *pr_namespace_get_globals() {
    return case_globals;
}

void pr_namespace_set_submission(PyObject *module) {
    submission = module;
    if (!module || !PyModule_CheckExact(module))
        return;
    /* In one process, a class of a benchmark's prompt is the one that the submission defined. */
    PyObject *name, *value;
    for (Py_ssize_t position = 0;
         PyDict_Next(PyModule_GetDict(module), &position, &name, &value);) {
        PyObject *trusted_value =
            PyType_Check(value) ? PyDict_GetItem(case_globals, name) : nullptr;
        if (trusted_value && is_assignment_definition(trusted_value, false))
            unbind_name(name);
    }
}

PyObject *pr_namespace_compile_expression(const char *expression, const char *file_name) {
    return pr_code_cache_compile_source(expression + strspn(expression, " \t\n"), file_name,
                                        Py_eval_input);
}

PyObject *pr_namespace_evaluate_expression(const char *expression, const char *file_name) {
    cleanup_pyobject PyObject *code = pr_namespace_compile_expression(expression, file_name);
    return code ? PyEval_EvalCode(code, case_globals, case_globals) : nullptr;
}

PyObject *pr_namespace_execute_statements(const char *statements, const char *file_name) {
    return evaluate_source(statements, file_name, Py_file_input);
}

PyObject *pr_namespace_take_missing_name() {
    return TAKE_PTR(first_missing_name);
}
