#include "guest/policy/compiled_policy.h"

#include "common/model/python_names.h"

static struct {
    const struct pr_zygote_config *config;
    PyObject *decisions[PR_RULE_KIND_COUNT]; /* name or "*" -> bool */
    PyObject *module_attributes;             /* module name -> {attribute name: None} */
    PyObject *denied_builtins;               /* a set of names */
    PyObject *job_modules;                   /* a set of names, or null while it is empty */
} policy;

/* Returns a new dict for the null-terminated `entries`, each of which is "+name" or "-name". */
static PyObject *parse_decisions(char *const *entries) {
    cleanup_pyobject PyObject *decisions = PyDict_New();
    for (; decisions && *entries; entries++)
        if (PyDict_SetItemString(decisions, *entries + 1, **entries == '+' ? Py_True : Py_False))
            return nullptr;
    return TAKE_PTR(decisions);
}

/* Adds `entry`, which is "module:attribute", to the table of module attributes. */
static bool add_module_attribute(const char *entry) {
    const char *colon = strchr(entry, ':');
    cleanup_pyobject PyObject *module = PyUnicode_FromStringAndSize(entry, colon - entry);
    cleanup_pyobject PyObject *empty_dict = PyDict_New();
    PyObject *attributes = module && empty_dict
                               ? PyDict_SetDefault(policy.module_attributes, module, empty_dict)
                               : nullptr;
    return attributes && PyDict_SetItemString(attributes, colon + 1, Py_None) == 0;
}

/* Returns true for the builtins that every policy allows: constants, exception classes and the
 * names that the compiler depends on. */
static bool is_required_builtin(const char *name, PyObject *value) {
    static const char *const required_names[] = {
        "__build_class__", "__debug__",      "__name__", "__doc__", "__package__", "None", "True",
        "False",           "NotImplemented", "Ellipsis"};
    PR_FOR_EACH(required_name, required_names) {
        if (strcmp(name, *required_name) == 0)
            return true;
    }
    return PyExceptionClass_Check(value);
}

static bool collect_denied_builtins() {
    PyObject *builtins = pr_get_real_builtins(), *name, *value;
    for (Py_ssize_t position = 0; PyDict_Next(builtins, &position, &name, &value);) {
        const char *utf8_name = PyUnicode_AsUTF8(name);
        if (!utf8_name)
            return false;
        bool is_allowed = is_required_builtin(utf8_name, value) ||
                          (pr_is_builtin_name(utf8_name) &&
                           pr_compiled_policy_allows_name(PR_RULE_BUILTINS, name));
        if (!is_allowed && PySet_Add(policy.denied_builtins, name) != 0)
            return false;
    }
    return true;
}

bool pr_compiled_policy_init(const struct pr_zygote_config *config) {
    policy.config = config;
    if (!pr_compiled_policy_has_rules())
        return true;
    for (int kind = 0; kind < PR_RULE_KIND_COUNT; kind++) {
        policy.decisions[kind] = parse_decisions(config->rules[kind]);
        if (!policy.decisions[kind])
            return false;
    }
    policy.module_attributes = PyDict_New();
    policy.denied_builtins = PySet_New(nullptr);
    bool succeeded =
        policy.module_attributes && policy.denied_builtins && collect_denied_builtins();
    for (char **entry = config->exposed_attributes; succeeded && *entry; entry++)
        succeeded = add_module_attribute(*entry);
    return succeeded;
}

const char *pr_compiled_policy_get_name() {
    return policy.config->policy_name;
}

bool pr_compiled_policy_has_rules() {
    return policy.config->options.is_restricted;
}

bool pr_compiled_policy_allows_name(enum pr_rule_kind kind, PyObject *name) {
    PyObject *decision = PyDict_GetItem(policy.decisions[kind], name);
    return (decision ? decision : PyDict_GetItem(policy.decisions[kind], PY_NAME("*"))) == Py_True;
}

bool pr_compiled_policy_allows_module(PyObject *module) {
    cleanup_pyobject PyObject *prefix = Py_NewRef(module);
    while (prefix && !PyDict_GetItem(policy.decisions[PR_RULE_IMPORTS], prefix)) {
        Py_ssize_t dot_index = PyUnicode_FindChar(prefix, '.', 0, PY_SSIZE_T_MAX, -1);
        if (dot_index < 0)
            break;
        Py_SETREF(prefix, PyUnicode_Substring(prefix, 0, dot_index));
    }
    return prefix && pr_compiled_policy_allows_name(PR_RULE_IMPORTS, prefix);
}

bool pr_compiled_policy_denies_builtin(PyObject *name) {
    return PySet_Contains(policy.denied_builtins, name) == 1;
}

PyObject *pr_compiled_policy_list_denied_names() {
    cleanup_pyobject PyObject *names = PySequence_List(policy.denied_builtins);
    PyObject *name, *decision;
    for (Py_ssize_t position = 0;
         names && PyDict_Next(policy.decisions[PR_RULE_ATTRIBUTES], &position, &name, &decision);)
        if (decision != Py_True && PyList_Append(names, name) != 0)
            return nullptr;
    return TAKE_PTR(names);
}

PyObject *pr_compiled_policy_get_module_attributes(PyObject *module) {
    return PyDict_GetItem(policy.module_attributes, module);
}

bool pr_compiled_policy_add_job_module(PyObject *module) {
    if (!policy.job_modules)
        policy.job_modules = PySet_New(nullptr);
    return policy.job_modules && PySet_Add(policy.job_modules, module) == 0;
}

bool pr_compiled_policy_is_job_module(PyObject *module) {
    return policy.job_modules && PySet_Contains(policy.job_modules, module) == 1;
}
