#include "guest/rpc/class_proxy_type.h"

#include "guest/rpc/assignment_objects.h"
#include "guest/rpc/class_traits.h"
#include "guest/rpc/copy_proxy.h"
#include "guest/rpc/forwarding.h"
#include "guest/rpc/handles.h"
#include "guest/rpc/library.h"
#include "guest/rpc/message.h"
#include "guest/rpc/proxy.h"
#include "guest/rpc/status.h"
#include "guest/rpc/value_types.h"

/* While pr_create_class_proxy calls the metaclass, the metaclass behaves like `type`. */
static bool is_creating_class;

/* Returns true if the attribute `name` of `class` is read without a request. Python itself reads
 * the special names of a class, and those of a copy proxy's class must be its base class's. */
static bool is_local_attribute(PyObject *class, PyObject *name) {
    static const char *const local_names[] = {"__name__",  "__qualname__", "__module__",
                                              "__class__", "__mro__",      "__copy__"};
    if (!pr_is_class_proxy(class) || is_creating_class)
        return true;
    if (!pr_is_dunder(name) || pr_str_equals_ascii(name, "__doc__"))
        return false;
    PR_FOR_EACH(local_name, local_names) {
        if (pr_str_equals_ascii(name, *local_name))
            return true;
    }
    if (!pr_rpc_is_test_runner() || pr_rpc_message_is_in_progress())
        return true;
    return !pr_class_proxy_has_proxy_instances(class) &&
           !pr_str_equals_ascii(name, "__members__") &&
           !pr_str_equals_ascii(name, "__annotations__") && !pr_str_equals_ascii(name, "__bases__");
}

static PyObject *get_class_attribute(PyObject *self, PyObject *name) {
    if (!is_creating_class && pr_str_equals_ascii(name, "__mro__") && pr_rpc_is_test_runner())
        return pr_class_proxy_get_mro(self);
    return is_local_attribute(self, name) ? PyType_Type.tp_getattro(self, name)
                                          : pr_forward_getattr(self, name);
}

static int set_class_attribute(PyObject *self, PyObject *name, PyObject *value) {
    return is_creating_class || !pr_is_class_proxy(self)
               ? PyType_Type.tp_setattro(self, name, value)
               : pr_forward_setattr(self, name, value);
}

/* Raises a refusal and returns false if `self` is a local subclass of a class proxy. */
static bool check_is_class_proxy(PyObject *self) {
    return pr_is_class_proxy(self) ||
           pr_rpc_raise_refusal(
               "in a sealed test, a subclass of the submission's class cannot contain tests or "
               "have another base class from the tests, and the submission cannot subclass a "
               "test's class");
}

static PyObject *call_class(PyObject *self, PyObject *args, PyObject *keywords) {
    if (!check_is_class_proxy(self))
        return nullptr;
    PyObject *library_class = pr_class_proxy_get_library_class(self);
    return library_class != self ? PyObject_Call(library_class, args, keywords)
                                 : pr_forward_call(self, args, keywords);
}

/* Returns true if the sandbox has `base`, and it is not a test framework's class. */
static bool is_sandbox_class(PyObject *base) {
    if (pr_is_class_proxy(base) || pr_assignment_objects_contains(base))
        return true;
    cleanup_pyobject PyObject *library_name = pr_library_get_name(base);
    return library_name && PyType_Check(base) &&
           !_PyType_Lookup((PyTypeObject *)base, PY_NAME("assertEqual"));
}

/* Returns true if the sandbox may own the class with the tuple `bases` and the dict `namespace`. It
 * could replace the tests in such a class. */
static bool can_create_in_sandbox(PyObject *bases, PyObject *namespace) {
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(bases); i++)
        if (!is_sandbox_class(PyTuple_GET_ITEM(bases, i)))
            return false;
    PyObject *name;
    for (Py_ssize_t position = 0; PyDict_Next(namespace, &position, &name, nullptr);)
        if (PyUnicode_Check(name) &&
            PyUnicode_Tailmatch(name, PY_NAME("test"), 0, PY_SSIZE_T_MAX, -1) == 1)
            return false;
    return pr_rpc_is_test_runner();
}

static PyObject *create_remote_subclass(PyObject *args, PyObject *keywords) {
    cleanup_pyobject PyObject *function =
        pr_import_attribute("_proctor.proxy_support", "create_remote_subclass");
    cleanup_pyobject PyObject *class = function ? PyObject_Call(function, args, keywords) : nullptr;
    if (class && !pr_is_class_proxy(class))
        return pr_rpc_raise_refusal("the submission's metaclass did not create a class");
    return class && pr_forward_mark_expected_class(class) ? TAKE_PTR(class) : nullptr;
}

/* Implements tp_new. A subclass of a class proxy that the sandbox cannot own gets no base classes,
 * and is refused only when it is used, so that a top-level subclass fails only the tests that use
 * it. */
static PyObject *create_class(PyTypeObject *metaclass, PyObject *args, PyObject *keywords) {
    if (is_creating_class)
        return PyType_Type.tp_new(metaclass, args, keywords);
    PyObject *name, *bases, *namespace;
    if (!PyArg_ParseTuple(args, "UO!O!", &name, &PyTuple_Type, &bases, &PyDict_Type, &namespace))
        return nullptr;
    if (can_create_in_sandbox(bases, namespace))
        return create_remote_subclass(args, keywords);
    cleanup_pyobject PyObject *args_without_bases = Py_BuildValue("O()O", name, namespace);
    return args_without_bases
               ? PyType_Type.tp_new(pr_class_proxy_get_metaclass(), args_without_bases, nullptr)
               : nullptr;
}

static PyObject *iterate_class(PyObject *self) {
    return check_is_class_proxy(self) ? pr_forward_iter(self) : nullptr;
}

static PyObject *get_class_item(PyObject *self, PyObject *key) {
    return check_is_class_proxy(self) ? pr_forward_getitem(self, key) : nullptr;
}

static Py_ssize_t get_class_length(PyObject *self) {
    return check_is_class_proxy(self) ? pr_forward_length(self) : -1;
}

static PyObject *list_class_attributes(PyObject *self, PyObject *) {
    return pr_is_class_proxy(self) ? pr_forward_dir(self, nullptr)
                                   : PyDict_Keys(((PyTypeObject *)self)->tp_dict);
}

/* A class can have two class proxies; see pr_class_proxy_get_apparent_class. */
static bool is_same_class(PyObject *first, PyObject *second) {
    return first == second || (pr_is_class_proxy(first) && pr_is_class_proxy(second) &&
                               pr_class_proxy_get_id(first) == pr_class_proxy_get_id(second));
}

static PyObject *check_subclass(PyObject *self, PyObject *class) {
    if (!PyType_Check(class))
        return PyErr_Format(PyExc_TypeError, "issubclass() arg 1 must be a class");
    cleanup_pyobject PyObject *mro = pr_class_proxy_get_mro(class);
    for (Py_ssize_t i = 0; mro && i < PyTuple_GET_SIZE(mro); i++)
        if (is_same_class(PyTuple_GET_ITEM(mro, i), self))
            Py_RETURN_TRUE;
    return mro ? Py_NewRef(Py_False) : nullptr;
}

static PyObject *check_instance(PyObject *self, PyObject *object) {
    cleanup_pyobject PyObject *result = check_subclass(self, (PyObject *)Py_TYPE(object));
    if (result != Py_False || pr_is_proxy(object))
        return TAKE_PTR(result);
    /* A mock with a spec reports that class as its own. */
    cleanup_pyobject PyObject *class = pr_get_optional_attribute(object, "__class__");
    return class && PyType_Check(class) ? check_subclass(self, class) : TAKE_PTR(result);
}

/* Returns true if `class_proxy` has the name of the local library `class`, which a proxy may have.
 */
static bool represents_library_class(PyObject *class_proxy, PyObject *class) {
    if (!pr_is_class_proxy(class_proxy) || !PyType_Check(class) || pr_is_class_proxy(class) ||
        pr_find_builtin_class(((PyTypeObject *)class)->tp_name) ||
        pr_value_type_find_for_class(class))
        return false;
    cleanup_pyobject PyObject *name = pr_library_get_name(class);
    PyObject *module_name =
        PyDict_GetItem(((PyTypeObject *)class_proxy)->tp_dict, PY_NAME("__module__"));
    return name && module_name && PyUnicode_Check(module_name) &&
           PyUnicode_Compare(PyTuple_GET_ITEM(name, 0), module_name) == 0 &&
           PyUnicode_Compare(PyTuple_GET_ITEM(name, 1),
                             ((PyHeapTypeObject *)class_proxy)->ht_name) == 0;
}

static PyObject *compare_classes(PyObject *self, PyObject *other, int comparison) {
    if ((comparison == Py_EQ || comparison == Py_NE) && !is_creating_class &&
        !pr_rpc_message_is_in_progress() &&
        (is_same_class(self, other) || represents_library_class(self, other)))
        return PyBool_FromLong(comparison == Py_EQ);
    Py_RETURN_NOTIMPLEMENTED;
}

/* Implements nb_bool. Without this slot, Python would request the length of the class. */
static int get_class_truth_value(PyObject *) {
    return 1;
}

static PyMethodDef methods[] = {
    {.ml_name = "__instancecheck__", .ml_meth = check_instance, .ml_flags = METH_O},
    {.ml_name = "__subclasscheck__", .ml_meth = check_subclass, .ml_flags = METH_O},
    {.ml_name = "__dir__", .ml_meth = list_class_attributes, .ml_flags = METH_NOARGS},
    {},
};

bool pr_class_proxy_type_init() {
    /* An Enum class supports iteration, indexing and len(). */
    static PyMappingMethods mapping_methods = {.mp_length = get_class_length,
                                               .mp_subscript = get_class_item};
    static PyNumberMethods number_methods = {.nb_bool = get_class_truth_value};
    return pr_class_proxy_create_metaclass(&(PyTypeObject){
        .ob_base = {PyObject_HEAD_INIT(nullptr) 0},
        .tp_name = "class_proxy",
        .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
        .tp_new = create_class,
        .tp_call = call_class,
        .tp_getattro = get_class_attribute,
        .tp_setattro = set_class_attribute,
        .tp_richcompare = compare_classes,
        .tp_hash = PyBaseObject_Type.tp_hash,
        .tp_iter = iterate_class,
        .tp_as_mapping = &mapping_methods,
        .tp_as_number = &number_methods,
        .tp_methods = methods,
    });
}

/* Returns the tuple of local base classes for `description`. An exception class keeps all of its
 * exception ancestors, because `except` reads the MRO directly. */
static PyObject *select_base_classes(const struct pr_class_description *description) {
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(description->ancestors); i++)
        if (!PyType_Check(PyTuple_GET_ITEM(description->ancestors, i)))
            return pr_rpc_raise_malformed("an ancestor of a class is not a class");
    PyObject *library_class =
        pr_library_find_exception_class(description->module, description->name);
    cleanup_pyobject PyObject *exception_bases = PyList_New(0);
    if (!exception_bases)
        return nullptr;
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(description->ancestors); i++) {
        PyObject *ancestor = PyTuple_GET_ITEM(description->ancestors, i);

        const struct pr_value_type *type = pr_value_type_find_for_class(ancestor);
        if (type && !type->drops_subclass)
            return PyTuple_Pack(1, ancestor);
        if (PyExceptionClass_Check(ancestor) && PyList_Append(exception_bases, ancestor) != 0)
            return nullptr;
    }
    if (PyList_GET_SIZE(exception_bases) == 0)
        return PyTuple_Pack(1, pr_proxy_get_base_type());
    if (library_class && PySequence_Contains(exception_bases, library_class) == 0 &&
        PyList_Insert(exception_bases, 0, library_class) != 0)
        return nullptr;
    return PyList_AsTuple(exception_bases);
}

/* Returns a metaclass that is compatible with `base`. Fraction and a few other value types have a
 * metaclass other than `type`. */
static PyObject *select_metaclass(PyObject *base) {
    PyTypeObject *metaclass = pr_class_proxy_get_metaclass();
    if (PyType_IsSubtype(metaclass, Py_TYPE(base)))
        return Py_NewRef(metaclass);
    return PyObject_CallFunction((PyObject *)&PyType_Type, "s(OO){}", metaclass->tp_name, metaclass,
                                 Py_TYPE(base));
}

static PyObject *create_namespace(const struct pr_class_description *description,
                                  bool has_proxy_instances) {
    cleanup_pyobject PyObject *namespace = pr_class_proxy_create_namespace(
        description, pr_class_traits_has_comparisons(description->traits));
    bool succeeded = namespace && (has_proxy_instances
                                       ? pr_class_traits_add_methods(description->traits, namespace)
                                       : pr_copy_proxy_add_methods(namespace));
    return succeeded ? TAKE_PTR(namespace) : nullptr;
}

/* Applies the parts of `description` that only a sandbox trusts. */
static bool adapt_test_class(PyObject *class_proxy,
                             const struct pr_class_description *description) {
    if (!pr_class_proxy_has_proxy_instances(class_proxy))
        return PyExceptionClass_Check(class_proxy) ||
               pr_copy_proxy_adapt_test_class(class_proxy, description->overrides);
    return !pr_class_traits_has_dynamic_class(description->traits) ||
           pr_class_proxy_mark_dynamic_class(class_proxy);
}

PyObject *pr_create_class_proxy(const struct pr_class_description *description) {
    if (!PyUnicode_CheckExact(description->name) || !PyUnicode_CheckExact(description->module) ||
        !PyTuple_CheckExact(description->ancestors) ||
        !PyTuple_CheckExact(description->overrides) || pr_handles_find_imported(description->id))
        return pr_rpc_raise_malformed("a class has an invalid name, module, MRO or ID");
    cleanup_pyobject PyObject *bases = select_base_classes(description);
    if (!bases)
        return nullptr;
    PyObject *base = PyTuple_GET_ITEM(bases, 0);
    bool has_proxy_instances = base == (PyObject *)pr_proxy_get_base_type();
    cleanup_pyobject PyObject *metaclass = select_metaclass(base);
    cleanup_pyobject PyObject *namespace =
        metaclass ? create_namespace(description, has_proxy_instances) : nullptr;
    if (!namespace)
        return nullptr;
    is_creating_class = true;
    PyObject *class_proxy =
        PyObject_CallFunctionObjArgs(metaclass, description->name, bases, namespace, nullptr);
    is_creating_class = false;
    if (!class_proxy)
        return nullptr;
    if (has_proxy_instances)
        pr_class_traits_clear_slots(description->traits, class_proxy);
    if (pr_rpc_is_test_runner() ? !has_proxy_instances && !pr_copy_proxy_forward_item_methods(
                                                              class_proxy, description->overrides)
                                : !adapt_test_class(class_proxy, description))
        return nullptr;
    /* The handle table holds no reference, so the first reference is never released. */
    return pr_handles_add_imported(description->id, class_proxy) ? Py_NewRef(class_proxy) : nullptr;
}
