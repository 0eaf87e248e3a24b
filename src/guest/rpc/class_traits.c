#include "guest/rpc/class_traits.h"

#include "guest/rpc/proxy.h"
#include "guest/rpc/proxy_protocols.h"

/* The rows of `slot_protocols` follow these two bits, then the optional methods. */
constexpr int64_t COMPARISONS_BIT = 1;
constexpr int64_t DYNAMIC_CLASS_BIT = 2;

#define SLOT(field) offsetof(PyHeapTypeObject, field)

/* The protocols that a class proxy inherits from the proxy base type. */
static const struct {
    const char *method;
    const char *fallback_method; /* optional; Python uses it when `method` is missing */
    size_t slot_offsets[2];
} slot_protocols[] = {
    {.method = "__call__", .slot_offsets = {SLOT(ht_type.tp_call)}},
    {.method = "__iter__",
     .fallback_method = "__getitem__",
     .slot_offsets = {SLOT(ht_type.tp_iter)}},
    {.method = "__next__", .slot_offsets = {SLOT(ht_type.tp_iternext)}},
    {.method = "__len__",
     .slot_offsets = {SLOT(as_mapping.mp_length), SLOT(as_sequence.sq_length)}},
    {.method = "__getitem__",
     .slot_offsets = {SLOT(as_mapping.mp_subscript), SLOT(as_sequence.sq_item)}},
    {.method = "__index__", .slot_offsets = {SLOT(as_number.nb_index)}},
    {.method = "__float__",
     .fallback_method = "__index__",
     .slot_offsets = {SLOT(as_number.nb_float)}},
    {.method = "__int__", .fallback_method = "__index__", .slot_offsets = {SLOT(as_number.nb_int)}},
};

static int64_t get_protocol_bit(size_t index) {
    return DYNAMIC_CLASS_BIT << (1 + index);
}

static int64_t get_method_bit(const PyMethodDef *method) {
    return get_protocol_bit(PR_COUNT(slot_protocols) +
                            (size_t)(method - pr_proxy_protocols_get_methods()));
}

/* Returns true if `class` defines `name` as anything but None. `name` may be null. */
static bool has_method(PyObject *class, const char *name) {
    cleanup_pyobject PyObject *key = name ? PyUnicode_InternFromString(name) : nullptr;
    PyObject *member = key ? _PyType_Lookup((PyTypeObject *)class, key) : nullptr;
    return member && member != Py_None;
}

int64_t pr_class_traits_detect(PyObject *class) {
    int64_t traits = 0;
    if (((PyTypeObject *)class)->tp_richcompare != PyBaseObject_Type.tp_richcompare)
        traits |= COMPARISONS_BIT;
    if (_PyType_Lookup((PyTypeObject *)class, PY_NAME("__class__")) !=
        _PyType_Lookup(&PyBaseObject_Type, PY_NAME("__class__")))
        traits |= DYNAMIC_CLASS_BIT;
    for (size_t i = 0; i < PR_COUNT(slot_protocols); i++)
        if (has_method(class, slot_protocols[i].method) ||
            has_method(class, slot_protocols[i].fallback_method))
            traits |= get_protocol_bit(i);
    for (const PyMethodDef *method = pr_proxy_protocols_get_methods(); method->ml_name; method++)
        if (has_method(class, method->ml_name))
            traits |= get_method_bit(method);
    return traits;
}

bool pr_class_traits_has_comparisons(int64_t traits) {
    return traits & COMPARISONS_BIT;
}

bool pr_class_traits_has_dynamic_class(int64_t traits) {
    return traits & DYNAMIC_CLASS_BIT;
}

bool pr_class_traits_add_methods(int64_t traits, PyObject *namespace) {
    for (size_t i = 0; i < PR_COUNT(slot_protocols); i++)
        if (!(traits & get_protocol_bit(i)) &&
            PyDict_SetItemString(namespace, slot_protocols[i].method, Py_None) != 0)
            return false;
    for (PyMethodDef *method = pr_proxy_protocols_get_methods(); method->ml_name; method++) {
        if (!(traits & get_method_bit(method)) || !pr_proxy_protocols_is_permitted(method))
            continue;
        cleanup_pyobject PyObject *descriptor = PyDescr_NewMethod(pr_proxy_get_base_type(), method);
        if (!descriptor || PyDict_SetItemString(namespace, method->ml_name, descriptor) != 0)
            return false;
    }
    cleanup_pyobject PyObject *empty_tuple = PyTuple_New(0);
    return PyDict_SetItem(namespace, PY_NAME("__slots__"), empty_tuple) == 0;
}

void pr_class_traits_clear_slots(int64_t traits, PyObject *class_proxy) {
    for (size_t i = 0; i < PR_COUNT(slot_protocols); i++) {
        PR_FOR_EACH(offset, slot_protocols[i].slot_offsets) {
            if (*offset && !(traits & get_protocol_bit(i)))
                memset((char *)class_proxy + *offset, 0, sizeof(void *));
        }
    }
}
