#include "guest/rpc/proxy.h"

#include "guest/rpc/handles.h"

struct proxy {
    PyObject_HEAD
    int64_t id;
    PyObject *name, *weak_references;
    PyObject *copy_reference; /* a weak reference, or null */
    bool is_imported;
    uint8_t flags;
};

static PyTypeObject base_type;

static void destroy_proxy(PyObject *self) {
    struct proxy *proxy = (struct proxy *)self;
    if (proxy->is_imported)
        pr_handles_release_imported(proxy->id);
    if (proxy->weak_references)
        PyObject_ClearWeakRefs(self);
    Py_CLEAR(proxy->name);
    Py_CLEAR(proxy->copy_reference);
    Py_TYPE(self)->tp_free(self);
}

bool pr_proxy_create_base_type(const PyTypeObject *definition) {
    base_type = *definition;
    base_type.tp_basicsize = sizeof(struct proxy);
    base_type.tp_weaklistoffset = offsetof(struct proxy, weak_references);
    base_type.tp_dealloc = destroy_proxy;
    return PyType_Ready(&base_type) == 0;
}

PyTypeObject *pr_proxy_get_base_type() {
    return &base_type;
}

PyObject *pr_proxy_new(PyTypeObject *type, int64_t id) {
    cleanup_pyobject PyObject *object = type->tp_alloc(type, 0);
    if (!object || !pr_handles_add_imported(id, object))
        return nullptr;
    struct proxy *proxy = (struct proxy *)object;
    proxy->id = id;
    proxy->is_imported = true;
    return TAKE_PTR(object);
}

bool pr_is_proxy(PyObject *object) {
    return PyObject_TypeCheck(object, &base_type);
}

bool pr_proxy_is_function(PyObject *object) {
    return Py_IS_TYPE(object, &base_type);
}

int64_t pr_proxy_get_id(PyObject *proxy) {
    return ((struct proxy *)proxy)->id;
}

PyObject *pr_proxy_get_name(PyObject *proxy) {
    return ((struct proxy *)proxy)->name;
}

void pr_proxy_set_default_name(PyObject *proxy, PyObject *name) {
    if (!pr_proxy_get_name(proxy))
        ((struct proxy *)proxy)->name = Py_NewRef(name);
}

PyObject *pr_proxy_get_copy(PyObject *proxy) {
    PyObject *reference = ((struct proxy *)proxy)->copy_reference;
    cleanup_pyobject PyObject *copy = reference ? PyObject_CallNoArgs(reference) : nullptr;
    return copy == Py_None ? nullptr : TAKE_PTR(copy);
}

void pr_proxy_set_copy(PyObject *proxy, PyObject *copy) {
    Py_XSETREF(((struct proxy *)proxy)->copy_reference, PyWeakref_NewRef(copy, nullptr));
    PyErr_Clear();
}

bool pr_proxy_has_flag(PyObject *object, enum pr_proxy_flag flag) {
    return pr_is_proxy(object) && (((struct proxy *)object)->flags & flag);
}

void pr_proxy_set_flag(PyObject *proxy, enum pr_proxy_flag flag) {
    ((struct proxy *)proxy)->flags |= flag;
}
