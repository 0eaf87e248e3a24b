#include "guest/rpc/forwarding.h"

#include "guest/rpc/call_log.h"
#include "guest/rpc/class_proxy.h"
#include "guest/rpc/copy_proxy.h"
#include "guest/rpc/proxy.h"
#include "guest/rpc/proxy_protocols.h"
#include "guest/rpc/request.h"
#include "guest/rpc/status.h"

/* Returns true in the test runner for attributes such as __array_interface__ and __array_ufunc__.
 * Through them numpy would read an address in this process, or pass the test's operand of a
 * comparison to the submission. __array__ is safe, because it returns an ordinary value. */
static bool is_unsafe_numpy_attribute(PyObject *name) {
    return pr_rpc_is_test_runner() && PyUnicode_Check(name) &&
           !pr_str_equals_ascii(name, "__array__") &&
           PyUnicode_Tailmatch(name, PY_NAME("__array_"), 0, PY_SSIZE_T_MAX, -1) == 1;
}

static bool mark_class_under_test(PyObject *class_proxy) {
    if (pr_class_proxy_is_under_test(class_proxy))
        return true;
    if (!pr_class_proxy_mark_under_test(class_proxy))
        return false;
    return pr_class_proxy_has_proxy_instances(class_proxy) || PyExceptionClass_Check(class_proxy) ||
           pr_rpc_get_status()->data_only || pr_copy_proxy_forward_overrides(class_proxy);
}

bool pr_forward_mark_expected_class(PyObject *class_proxy) {
    return pr_class_proxy_mark_expected_class(class_proxy) && mark_class_under_test(class_proxy);
}

static bool is_capitalized(PyObject *name) {
    Py_ssize_t index = 0, length = PyUnicode_Check(name) ? PyUnicode_GET_LENGTH(name) : 0;
    while (index < length && PyUnicode_READ_CHAR(name, index) == '_')
        index++;
    return index < length && Py_UNICODE_ISUPPER(PyUnicode_READ_CHAR(name, index));
}

/* Records that `value` was read as the attribute `name` of `owner`. */
static bool record_origin(PyObject *value, PyObject *owner, PyObject *name) {
    bool is_under_test = pr_proxy_has_flag(owner, PR_PROXY_MODULE);
    if (pr_is_proxy(value)) {
        pr_proxy_set_default_name(value, name);
        if (is_under_test)
            pr_proxy_set_flag(value, PR_PROXY_UNDER_TEST);
    }
    if (!is_under_test || !pr_is_class_proxy(value))
        return true;
    return is_capitalized(name) ? pr_forward_mark_expected_class(value)
                                : mark_class_under_test(value);
}

PyObject *pr_forward_get_class(PyObject *proxy) {
    PyObject *class = (PyObject *)Py_TYPE(proxy);
    /* A test's function keeps its proxy class, because `inspect` would read its private attributes.
     */
    if (!pr_rpc_is_test_runner())
        return pr_class_proxy_has_dynamic_class(class)
                   ? pr_request_object(PR_OP_GETATTR, proxy, PY_NAME("__class__"), nullptr)
                   : pr_class_proxy_get_apparent_class(class);
    if (pr_proxy_has_flag(proxy, PR_PROXY_BINDS_AS_METHOD))
        return Py_NewRef(&PyFunction_Type);
    if (pr_proxy_has_flag(proxy, PR_PROXY_BOUND_METHOD))
        return Py_NewRef(&PyMethod_Type);
    if (pr_proxy_has_flag(proxy, PR_PROXY_BUILTIN_FUNCTION))
        return Py_NewRef(&PyCFunction_Type);
    return Py_NewRef(pr_class_proxy_get_library_class(class));
}

PyObject *pr_forward_getattr(PyObject *self, PyObject *name) {
    if (pr_str_equals_ascii(name, "__class__"))
        return pr_forward_get_class(self);
    if (pr_str_equals_ascii(name, "__deepcopy__") && pr_is_proxy(self))
        return PyObject_GenericGetAttr(self, name);
    if (pr_str_equals_ascii(name, "__reduce_ex__") && pr_rpc_is_test_runner() &&
        pr_is_proxy(self)) {
        cleanup_pyobject PyObject *function =
            pr_import_attribute("_proctor.proxy_support", "reduce_proxy");
        return function ? PyMethod_New(function, self) : nullptr;
    }
    if (is_unsafe_numpy_attribute(name))
        return PyErr_Format(PyExc_AttributeError, "%U", name);
    cleanup_pyobject PyObject *value = pr_request_object(PR_OP_GETATTR, self, name, nullptr);
    pr_call_log_record_result(value);
    return value && record_origin(value, self, name) ? TAKE_PTR(value) : nullptr;
}

int pr_forward_setattr(PyObject *self, PyObject *name, PyObject *value) {
    cleanup_pyobject PyObject *result =
        pr_request_object(value ? PR_OP_SETATTR : PR_OP_DELATTR, self, name, value);
    return result ? 0 : -1;
}

/* Returns true if `name` is a generator method that may raise StopIteration. `name` may be null. */
static bool is_generator_method(PyObject *name) {
    return name && (pr_str_equals_ascii(name, "send") || pr_str_equals_ascii(name, "throw") ||
                    pr_str_equals_ascii(name, "__next__"));
}

PyObject *pr_forward_call(PyObject *self, PyObject *args, PyObject *keywords) {
    bool is_proxy = pr_is_proxy(self);
    PyObject *name = is_proxy ? pr_proxy_get_name(self) : ((PyHeapTypeObject *)self)->ht_name;
    bool has_arguments = PyTuple_GET_SIZE(args) > 0 || (keywords && PyDict_GET_SIZE(keywords) > 0);
    bool is_under_test = is_proxy ? pr_proxy_has_flag(self, PR_PROXY_UNDER_TEST)
                                  : pr_class_proxy_is_under_test(self);
    if (has_arguments && !is_under_test &&
        !pr_rpc_check_object_operation(self, "calls with arguments"))
        return nullptr;
    pr_proxy_protocols_record_exception_classes(args);
    pr_call_log_record_call(name, args, keywords);
    PyObject *result = pr_request_call(self, args, keywords,
                                       is_proxy && !is_under_test && is_generator_method(name));
    pr_call_log_record_result(result);
    return result;
}

PyObject *pr_forward_iter(PyObject *self) {
    return pr_request_object(PR_OP_ITER, self, nullptr, nullptr);
}

PyObject *pr_forward_getitem(PyObject *self, PyObject *key) {
    return pr_request_object(PR_OP_GETITEM, self, key, nullptr);
}

int pr_forward_setitem(PyObject *self, PyObject *key, PyObject *value) {
    cleanup_pyobject PyObject *result =
        pr_request_object(value ? PR_OP_SETITEM : PR_OP_DELITEM, self, key, value);
    return result ? 0 : -1;
}

Py_ssize_t pr_forward_length(PyObject *self) {
    return pr_request_integer(PR_OP_LEN, self, nullptr);
}

PyObject *pr_forward_dir(PyObject *self, PyObject *) {
    return pr_request_object(PR_OP_DIR, self, nullptr, nullptr);
}
