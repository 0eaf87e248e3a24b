#include "guest/policy/restricted_module.h"

#include "guest/policy/compiled_policy.h"
#include "guest/policy/rule_checks.h"
#include "guest/policy/violations.h"

struct restricted_module {
    PyObject_HEAD
    PyObject *name, *module;
    PyObject *allowed_attributes; /* borrowed from the compiled policy */
    PyObject *search_path;        /* the submission's copy of sys.path, or null */
};

static PyObject *wrapper_type;
static PyObject *wrappers; /* module name -> wrapper */

static bool check_access(const struct restricted_module *wrapper, PyObject *name) {
    return pr_violation_enforce_check(pr_rule_check_import(wrapper->name, name),
                                      PyExc_AttributeError);
}

/* Returns true for sys.path. Programs often append to it, so it is allowed, but they get a copy:
 * the real list would let them import files that they wrote. */
static bool is_search_path(const struct restricted_module *wrapper, PyObject *name) {
    return pr_str_equals_ascii(wrapper->name, "sys") && pr_str_equals_ascii(name, "path");
}

/* Implements __dir__ and __all__: returns the allowed attributes that the real module has. */
static PyObject *list_attributes(PyObject *self, PyObject *) {
    const struct restricted_module *wrapper = (struct restricted_module *)self;
    cleanup_pyobject PyObject *names = PyList_New(0);
    PyObject *name;
    for (Py_ssize_t position = 0;
         names && PyDict_Next(wrapper->allowed_attributes, &position, &name, nullptr);)
        if (!pr_str_equals_ascii(name, "__name__") && !pr_str_equals_ascii(name, "__doc__") &&
            PyObject_HasAttr(wrapper->module, name) && PyList_Append(names, name) != 0)
            return nullptr;
    return TAKE_PTR(names);
}

static PyObject *get_allowed_attribute(struct restricted_module *wrapper, PyObject *name) {
    if (wrapper->search_path && is_search_path(wrapper, name))
        return Py_NewRef(wrapper->search_path);
    cleanup_pyobject PyObject *value = PyObject_GetAttr(wrapper->module, name);
    if (value && PyModule_Check(value)) {
        cleanup_pyobject PyObject *full_name = PyUnicode_FromFormat("%U.%U", wrapper->name, name);
        return full_name ? pr_restricted_module_wrap(full_name, value) : nullptr;
    }
    if (!value || !is_search_path(wrapper, name))
        return TAKE_PTR(value);
    Py_XSETREF(wrapper->search_path, PySequence_List(value));
    return Py_XNewRef(wrapper->search_path);
}

static PyObject *get_attribute(PyObject *self, PyObject *attribute_name) {
    struct restricted_module *wrapper = (struct restricted_module *)self;
    cleanup_pyobject PyObject *name = PyUnicode_FromObject(attribute_name);
    if (!name)
        return nullptr;
    if (PyDict_GetItem(wrapper->allowed_attributes, name))
        return get_allowed_attribute(wrapper, name);
    if (pr_str_equals_ascii(name, "__all__"))
        return list_attributes(self, nullptr);
    if (pr_str_equals_ascii(name, "__class__"))
        return Py_NewRef(&PyModule_Type);
    /* A name that the real module also lacks is an ordinary AttributeError, not a violation. */
    cleanup_pyobject PyObject *value = PyObject_GetAttr(wrapper->module, name);
    return value && check_access(wrapper, name) ? TAKE_PTR(value) : nullptr;
}

static int set_attribute(PyObject *self, PyObject *attribute_name, PyObject *value) {
    struct restricted_module *wrapper = (struct restricted_module *)self;
    cleanup_pyobject PyObject *name = PyUnicode_FromObject(attribute_name);
    if (!name || !check_access(wrapper, name))
        return -1;
    if (!is_search_path(wrapper, name))
        return PyObject_SetAttr(wrapper->module, name, value);
    Py_XSETREF(wrapper->search_path, value == Py_None ? nullptr : Py_XNewRef(value));
    return 0;
}

static PyObject *get_repr(PyObject *self) {
    return PyObject_Repr(((struct restricted_module *)self)->module);
}

PyObject *pr_restricted_module_wrap(PyObject *name, PyObject *module) {
    PyObject *allowed_attributes = pr_compiled_policy_get_module_attributes(name);
    PyObject *existing = allowed_attributes ? PyDict_GetItem(wrappers, name) : module;
    if (existing)
        return Py_NewRef(existing);
    cleanup_pyobject PyObject *object = PyType_GenericAlloc((PyTypeObject *)wrapper_type, 0);
    if (!object)
        return nullptr;
    struct restricted_module *wrapper = (struct restricted_module *)object;
    wrapper->name = Py_NewRef(name);
    wrapper->module = Py_NewRef(module);
    wrapper->allowed_attributes = allowed_attributes;
    return PyDict_SetItem(wrappers, name, object) == 0 ? TAKE_PTR(object) : nullptr;
}

bool pr_restricted_module_init() {
    static PyMethodDef methods[] = {
        {.ml_name = "__dir__", .ml_meth = list_attributes, .ml_flags = METH_NOARGS}, {}};
    static PyType_Slot slots[] = {{Py_tp_getattro, get_attribute},
                                  {Py_tp_setattro, set_attribute},
                                  {Py_tp_repr, get_repr},
                                  {Py_tp_methods, methods},
                                  {}};
    static PyType_Spec spec = {.name = "proctor.module",
                               .basicsize = sizeof(struct restricted_module),
                               .flags = Py_TPFLAGS_DISALLOW_INSTANTIATION,
                               .slots = slots};
    wrapper_type = PyType_FromSpec(&spec);
    wrappers = PyDict_New();
    return wrapper_type && wrappers;
}
