#include "guest/rpc/copy_proxy.h"

#include "guest/rpc/access_control.h"
#include "guest/rpc/class_proxy.h"
#include "guest/rpc/comparison_probe.h"
#include "guest/rpc/message.h"
#include "guest/rpc/proxy.h"
#include "guest/rpc/request.h"
#include "guest/rpc/status.h"

#define ORIGINAL_KEY PY_NAME("__proctor_original__")

static PyObject *common_methods; /* name -> method */

bool pr_copy_proxy_set_original(PyObject *copy, PyObject *proxy) {
    return PyObject_GenericSetAttr(copy, ORIGINAL_KEY, proxy) == 0;
}

PyObject *pr_copy_proxy_get_original(PyObject *object) {
    bool may_be_copy = pr_is_class_proxy((PyObject *)Py_TYPE(object))
                           ? !pr_is_proxy(object)
                           : PyExceptionInstance_Check(object);
    if (!may_be_copy)
        return nullptr;
    PyObject *original = PyObject_GenericGetAttr(object, ORIGINAL_KEY);
    if (!original)
        PyErr_Clear();
    Py_XDECREF(original);
    return original && pr_is_proxy(original) ? original : nullptr;
}

/* Returns the nearest base class of `class` that is not a class proxy. */
static PyTypeObject *get_local_base(PyTypeObject *class) {
    while (pr_is_class_proxy((PyObject *)class))
        class = class->tp_base;
    return class;
}

static PyObject *get_original_attribute(PyObject *original, PyObject *name) {
    return pr_proxy_get_base_type()->tp_getattro(original, name);
}

/* Implements __getattr__(copy, name). */
static PyObject *get_missing_attribute(PyObject *, PyObject *const *args, Py_ssize_t count) {
    if (count != 2)
        return PyErr_Format(PyExc_AttributeError, "__getattr__ takes 2 arguments, not %zd", count);
    PyObject *original = pr_is_dunder(args[1]) ? nullptr : pr_copy_proxy_get_original(args[0]);
    return original ? get_original_attribute(original, args[1])
                    : PyErr_Format(PyExc_AttributeError, "'%.80s' object has no attribute '%.80V'",
                                   Py_TYPE(args[0])->tp_name,
                                   PyUnicode_Check(args[1]) ? args[1] : nullptr, "?");
}

/* Implements __setattr__(copy, name, value) and __delattr__(copy, name). */
static PyObject *set_attribute(PyObject *, PyObject *args) {
    PyObject *copy, *name, *value = nullptr;
    if (!PyArg_ParseTuple(args, "OU|O", &copy, &name, &value))
        return nullptr;
    bool is_local = pr_is_dunder(name) || _PyType_Lookup(Py_TYPE(copy), name);
    PyObject *original = is_local ? nullptr : pr_copy_proxy_get_original(copy);
    int status = original ? pr_proxy_get_base_type()->tp_setattro(original, name, value)
                          : PyObject_GenericSetAttr(copy, name, value);
    return status ? nullptr : Py_NewRef(Py_None);
}

/* Implements the method `name`, which is __repr__ or __str__. Uses the base class's method when no
 * request may be sent. */
static PyObject *format_copy(PyObject *name, PyObject *copy) {
    const struct pr_rpc_status *status = pr_rpc_get_status();
    PyObject *original = pr_copy_proxy_get_original(copy);
    if (original && !status->local_repr && !status->disconnected)
        return name == PY_NAME("__repr__") ? PyObject_Repr(original) : PyObject_Str(original);
    return PyObject_CallMethodOneArg((PyObject *)get_local_base(Py_TYPE(copy)), name, copy);
}

/* Implements the method `name`, which is __dir__. */
static PyObject *list_attributes(PyObject *name, PyObject *copy) {
    PyObject *original = pr_copy_proxy_get_original(copy);
    return original ? PyObject_Dir(original)
                    : PyObject_CallMethodOneArg((PyObject *)&PyBaseObject_Type, name, copy);
}

/* Returns the code of the rich comparison whose method is `name`, or -1. */
static int find_comparison(PyObject *name) {
    static const char *const names[] = {[Py_LT] = "__lt__", [Py_LE] = "__le__", [Py_EQ] = "__eq__",
                                        [Py_NE] = "__ne__", [Py_GT] = "__gt__", [Py_GE] = "__ge__"};
    for (int code = 0; code < (int)PR_COUNT(names); code++)
        if (pr_str_equals_ascii(name, names[code]))
            return code;
    return -1;
}

/* Calls the method `name` of `original`. In the test runner, probes a comparison or a subtraction.
 */
static PyObject *call_original_method(PyObject *original, PyObject *name, PyObject *args,
                                      PyObject *keywords) {
    PyObject *operand = pr_rpc_is_test_runner() && PyTuple_GET_SIZE(args) == 1
                            ? PyTuple_GET_ITEM(args, 0)
                            : nullptr;
    if (operand && find_comparison(name) >= 0)
        return pr_rpc_check_object_operation(original, "comparisons")
                   ? pr_probe_compare_with_data(original, operand, find_comparison(name))
                   : nullptr;
    cleanup_pyobject PyObject *method = get_original_attribute(original, name);
    cleanup_pyobject PyObject *result = method ? PyObject_Call(method, args, keywords) : nullptr;
    if (result && operand &&
        ((pr_str_equals_ascii(name, "__sub__") &&
          !pr_probe_check_difference(original, operand, result)) ||
         (pr_str_equals_ascii(name, "__rsub__") &&
          !pr_probe_check_difference(operand, original, result))))
        return nullptr;
    return TAKE_PTR(result);
}

/* Implements the overridden method `name`. During encoding and decoding it calls the base class's
 * method instead, because the codec uses base methods that in turn call overridden ones. */
static PyObject *call_override(PyObject *name, PyObject *args, PyObject *keywords) {
    PyObject *copy = PyTuple_GetItem(args, 0);
    if (!copy)
        return nullptr;
    PyObject *original = pr_copy_proxy_get_original(copy);
    /* A hash must be the same while a dict is being decoded and afterwards. */
    if (original && pr_str_equals_ascii(name, "__hash__"))
        return pr_request_object(PR_OP_HASH, original, nullptr, nullptr);
    const struct pr_rpc_status *status = pr_rpc_get_status();
    /* A test of plain data needs only the base value. */
    bool is_base_sufficient = status->data_only && PyTuple_GET_SIZE(args) > 1;
    if (original && !pr_rpc_message_is_in_progress() && !status->local_repr &&
        !is_base_sufficient) {
        cleanup_pyobject PyObject *method_args = PyTuple_GetSlice(args, 1, PY_SSIZE_T_MAX);
        return method_args ? call_original_method(original, name, method_args, keywords) : nullptr;
    }
    cleanup_pyobject PyObject *method =
        PyObject_GetAttr((PyObject *)get_local_base(Py_TYPE(copy)), name);
    if (!method && is_base_sufficient) {
        PyErr_Clear();
        return pr_rpc_check_object_operation(copy, "operators") ? Py_NewRef(Py_NotImplemented)
                                                                : nullptr;
    }
    return method ? PyObject_Call(method, args, keywords) : nullptr;
}

/* Returns an instance method whose C function receives `name` as its first parameter. */
static PyObject *create_method(PyMethodDef *definition, PyObject *name) {
    cleanup_pyobject PyObject *function = PyCFunction_New(definition, name);
    return function ? PyInstanceMethod_New(function) : nullptr;
}

static bool is_forwardable_method(PyObject *name, PyObject *class_proxy) {
    static const char *const special_names[] = {"__getitem__", "__setitem__",  "__delitem__",
                                                "__missing__", "__contains__", "__iter__",
                                                "__len__",     "__call__",     "__format__"};
    if (!PyUnicode_CheckExact(name))
        return false;
    PR_FOR_EACH(special_name, special_names) {
        if (pr_str_equals_ascii(name, *special_name))
            return true;
    }
    if (pr_is_dunder(name))
        return pr_class_proxy_is_expected_class(class_proxy) && PyUnicode_IS_ASCII(name) &&
               (pr_access_is_operator_name(PyUnicode_AsUTF8(name)) ||
                pr_str_equals_ascii(name, "__hash__"));
    PyObject *inherited = _PyType_Lookup(get_local_base((PyTypeObject *)class_proxy), name);
    return inherited && PyCallable_Check(inherited);
}

static bool add_forwarding_method(PyObject *class_proxy, PyObject *name) {
    static PyMethodDef override = {.ml_name = "override",
                                   .ml_meth = PY_FUNCTION(call_override),
                                   .ml_flags = METH_VARARGS | METH_KEYWORDS};
    cleanup_pyobject PyObject *method = create_method(&override, name);
    return method && PyType_Type.tp_setattro(class_proxy, name, method) == 0;
}

bool pr_copy_proxy_forward_item_methods(PyObject *class_proxy, PyObject *names) {
    static const char *const item_methods[] = {
        "__getitem__", "__hash__",   "__missing__", "__setitem__", "add",
        "append",      "appendleft", "extend",      "get",         "insert",
        "pop",         "popitem",    "popleft",     "setdefault",  "update"};
    if (get_local_base((PyTypeObject *)class_proxy)->tp_hash != PyObject_HashNotImplemented)
        return true;
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(names); i++) {
        PyObject *name = PyTuple_GET_ITEM(names, i);
        PR_FOR_EACH(method, item_methods) {
            if (PyUnicode_CheckExact(name) && pr_str_equals_ascii(name, *method) &&
                !add_forwarding_method(class_proxy, name))
                return false;
        }
    }
    return true;
}

static PyObject *get_apparent_class(PyObject *copy, void *) {
    return pr_class_proxy_get_apparent_class((PyObject *)Py_TYPE(copy));
}

bool pr_copy_proxy_adapt_test_class(PyObject *class_proxy, PyObject *names) {
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(names); i++)
        if (!add_forwarding_method(class_proxy, PyTuple_GET_ITEM(names, i)))
            return false;
    static PyGetSetDef definition = {.name = "__class__", .get = get_apparent_class};
    PyTypeObject *type = (PyTypeObject *)class_proxy;
    cleanup_pyobject PyObject *descriptor = PyDescr_NewGetSet(type, &definition);
    /* Assigning the attribute __class__ would replace the metaclass. */
    if (!descriptor || PyDict_SetItem(type->tp_dict, PY_NAME("__class__"), descriptor) != 0)
        return false;
    PyType_Modified(type);
    return true;
}

/* Adds a forwarding method to `class_proxy` for each override in the original of `ancestor`. */
static bool forward_ancestor_overrides(PyObject *class_proxy, PyObject *ancestor) {
    cleanup_pyobject PyObject *members =
        pr_is_class_proxy(ancestor)
            ? pr_request_object(PR_OP_GETATTR, ancestor, PY_NAME("__dict__"), nullptr)
            : PyObject_GetAttr(ancestor, PY_NAME("__dict__"));
    cleanup_pyobject PyObject *names = members ? PySequence_List(members) : nullptr;
    for (Py_ssize_t i = 0; names && i < PyList_GET_SIZE(names); i++) {
        PyObject *name = PyList_GET_ITEM(names, i);
        if (is_forwardable_method(name, class_proxy) && !add_forwarding_method(class_proxy, name))
            return false;
    }
    return names != nullptr;
}

/* Implements the method `name`, which copies or pickles `args[0]`, on its original. */
static PyObject *copy_original(PyObject *name, PyObject *const *args, Py_ssize_t count) {
    PyObject *original = count > 0 ? pr_copy_proxy_get_original(args[0]) : nullptr;
    if (!original)
        return PyErr_Format(PyExc_TypeError, "%U requires an object from the submission", name);
    if (name != PY_NAME("__reduce_ex__"))
        return pr_request_object(PR_OP_COPY, original, count > 1 ? Py_True : Py_False, nullptr);
    cleanup_pyobject PyObject *method = get_original_attribute(original, name);
    return method ? PyObject_Vectorcall(method, args + 1, (size_t)count - 1, nullptr) : nullptr;
}

static bool add_copy_method(PyObject *class_proxy, PyObject *name) {
    static PyMethodDef definition = {.ml_name = "copy_original",
                                     .ml_meth = PY_FUNCTION(copy_original),
                                     .ml_flags = METH_FASTCALL};
    cleanup_pyobject PyObject *method = create_method(&definition, name);
    return method && PyType_Type.tp_setattro(class_proxy, name, method) == 0;
}

bool pr_copy_proxy_forward_overrides(PyObject *class_proxy) {
    if (!add_copy_method(class_proxy, PY_NAME("__copy__")) ||
        !add_copy_method(class_proxy, PY_NAME("__deepcopy__")) ||
        !add_copy_method(class_proxy, PY_NAME("__reduce_ex__")))
        return false;
    cleanup_pyobject PyObject *mro = pr_class_proxy_get_mro(class_proxy);
    for (Py_ssize_t i = 0; mro && i < PyTuple_GET_SIZE(mro); i++) {
        PyObject *ancestor = PyTuple_GET_ITEM(mro, i);
        /* A local ancestor with that base is a library class, such as IntFlag. */
        bool has_same_base =
            ((PyTypeObject *)ancestor)->tp_base == ((PyTypeObject *)class_proxy)->tp_base;
        if (has_same_base && !forward_ancestor_overrides(class_proxy, ancestor))
            return false;
    }
    return mro != nullptr;
}

static bool add_common_method(PyMethodDef *definition, PyObject *name) {
    cleanup_pyobject PyObject *method = create_method(definition, name);
    return method && PyDict_SetItem(common_methods, name, method) == 0;
}

bool pr_copy_proxy_init() {
    static PyMethodDef getter = {.ml_name = "__getattr__",
                                 .ml_meth = PY_FUNCTION(get_missing_attribute),
                                 .ml_flags = METH_FASTCALL};
    static PyMethodDef setter = {
        .ml_name = "__setattr__", .ml_meth = set_attribute, .ml_flags = METH_VARARGS};
    static PyMethodDef formatter = {
        .ml_name = "format_copy", .ml_meth = format_copy, .ml_flags = METH_O};
    static PyMethodDef lister = {
        .ml_name = "__dir__", .ml_meth = list_attributes, .ml_flags = METH_O};
    common_methods = PyDict_New();
    return common_methods && add_common_method(&lister, PY_NAME("__dir__")) &&
           add_common_method(&getter, PY_NAME("__getattr__")) &&
           add_common_method(&setter, PY_NAME("__setattr__")) &&
           add_common_method(&setter, PY_NAME("__delattr__")) &&
           add_common_method(&formatter, PY_NAME("__repr__")) &&
           add_common_method(&formatter, PY_NAME("__str__"));
}

bool pr_copy_proxy_add_methods(PyObject *namespace) {
    return PyDict_Update(namespace, common_methods) == 0;
}
