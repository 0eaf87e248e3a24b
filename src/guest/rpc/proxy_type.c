#include "guest/rpc/proxy_type.h"

#include "guest/rpc/class_proxy.h"
#include "guest/rpc/forwarding.h"
#include "guest/rpc/handles.h"
#include "guest/rpc/iterator_drain.h"
#include "guest/rpc/proxy.h"
#include "guest/rpc/proxy_operators.h"
#include "guest/rpc/proxy_protocols.h"
#include "guest/rpc/request.h"
#include "guest/rpc/status.h"
#include "guest/rpc/wire_format.h"

static PyObject *bind_to_instance(PyObject *self, PyObject *instance, PyObject *) {
    bool binds =
        pr_proxy_has_flag(self, PR_PROXY_BINDS_AS_METHOD) && instance && instance != Py_None;
    return binds ? PyMethod_New(self, instance) : Py_NewRef(self);
}

static Py_hash_t forward_hash(PyObject *self) {
    return pr_request_integer(PR_OP_HASH, self, nullptr);
}

static PyObject *forward_repr(PyObject *self) {
    if (pr_rpc_get_status()->local_repr || pr_rpc_get_status()->disconnected)
        return PyUnicode_FromFormat("<%s object>", Py_TYPE(self)->tp_name);
    return pr_request_object(PR_OP_REPR, self, nullptr, nullptr);
}

static PyObject *forward_str(PyObject *self) {
    return pr_request_object(PR_OP_STR, self, nullptr, nullptr);
}

static PyObject *forward_format(PyObject *self, PyObject *format_spec) {
    return pr_request_object(PR_OP_FORMAT, self, format_spec, nullptr);
}

static PyObject *forward_reversed(PyObject *self, PyObject *) {
    return pr_request_object(PR_OP_REVERSED, self, nullptr, nullptr);
}

static PyMethodDef methods[] = {
    {.ml_name = "__format__", .ml_meth = forward_format, .ml_flags = METH_O},
    {.ml_name = "__dir__", .ml_meth = pr_forward_dir, .ml_flags = METH_NOARGS},
    {.ml_name = "__reversed__", .ml_meth = forward_reversed, .ml_flags = METH_NOARGS},
    {.ml_name = "__length_hint__",
     .ml_meth = pr_iterator_drain_record_hint,
     .ml_flags = METH_NOARGS},
    {.ml_name = "__round__", .ml_meth = PY_FUNCTION(pr_forward_round), .ml_flags = METH_FASTCALL},
    {.ml_name = "__copy__", .ml_meth = pr_forward_copy, .ml_flags = METH_NOARGS},
    {.ml_name = "__deepcopy__", .ml_meth = pr_forward_copy, .ml_flags = METH_O},
    {},
};

bool pr_proxy_type_init() {
    static PyMappingMethods mapping_methods = {.mp_length = pr_forward_length,
                                               .mp_subscript = pr_forward_getitem,
                                               .mp_ass_subscript = pr_forward_setitem};
    static PySequenceMethods sequence_methods = {.sq_contains = pr_forward_contains};
    /* Error messages show `tp_name`, and direct instances of this type mostly represent functions.
     */
    return pr_proxy_create_base_type(&(PyTypeObject){
        .ob_base = {PyObject_HEAD_INIT(nullptr) 0},
        .tp_name = "function",
        .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
        .tp_getattro = pr_forward_getattr,
        .tp_setattro = pr_forward_setattr,
        .tp_call = pr_forward_call,
        .tp_descr_get = bind_to_instance,
        .tp_iter = pr_forward_iter,
        .tp_iternext = pr_iterator_drain_get_next_item,
        .tp_hash = forward_hash,
        .tp_repr = forward_repr,
        .tp_str = forward_str,
        .tp_richcompare = pr_forward_comparison,
        .tp_as_number = pr_proxy_operators_get_number_methods(),
        .tp_as_mapping = &mapping_methods,
        .tp_as_sequence = &sequence_methods,
        .tp_methods = methods,
    });
}

static PyObject *create_proxy(int64_t id, PyObject *class, long kind) {
    bool has_class = pr_is_class_proxy(class) && pr_class_proxy_has_proxy_instances(class);
    PyObject *proxy =
        pr_proxy_new(has_class ? (PyTypeObject *)class : pr_proxy_get_base_type(), id);
    if (proxy && kind == PR_HANDLE_FUNCTION)
        pr_proxy_set_flag(proxy, PR_PROXY_BINDS_AS_METHOD);
    else if (proxy && kind == PR_HANDLE_METHOD)
        pr_proxy_set_flag(proxy, PR_PROXY_BOUND_METHOD);
    else if (proxy && kind == PR_HANDLE_BUILTIN_FUNCTION)
        pr_proxy_set_flag(proxy, PR_PROXY_BUILTIN_FUNCTION);
    return proxy;
}

PyObject *pr_get_or_create_proxy(int64_t id, PyObject *class_or_kind) {
    long kind = PyLong_CheckExact(class_or_kind)
                    ? PyLong_AsLongAndOverflow(class_or_kind, &(int){0})
                    : PR_HANDLE_INSTANCE;
    PyObject *existing = pr_handles_find_imported(id);
    cleanup_pyobject PyObject *proxy =
        existing ? Py_NewRef(existing) : create_proxy(id, class_or_kind, kind);
    return proxy && kind == PR_HANDLE_COROUTINE ? pr_proxy_protocols_create_coroutine(proxy)
                                                : TAKE_PTR(proxy);
}
