#include "guest/rpc/decoder.h"

#include "guest/rpc/assignment_objects.h"
#include "guest/rpc/class_proxy.h"
#include "guest/rpc/class_proxy_type.h"
#include "guest/rpc/container_patch.h"
#include "guest/rpc/containers.h"
#include "guest/rpc/copy_proxy.h"
#include "guest/rpc/exception_codec.h"
#include "guest/rpc/handles.h"
#include "guest/rpc/instance_state.h"
#include "guest/rpc/library.h"
#include "guest/rpc/proxy.h"
#include "guest/rpc/proxy_type.h"
#include "guest/rpc/shared_values.h"
#include "guest/rpc/status.h"
#include "guest/rpc/value_types.h"
#include "guest/rpc/wire_format.h"

struct decoder {
    struct pr_reader *in;
    PyObject *stack, *memo;
    /* A list of (exception, args, fields). The two containers are filled at the end of a value. */
    PyObject *incomplete_exceptions;
};

/* Removes the top `count` values from the stack, and returns them as a new list. */
static PyObject *pop_values(struct decoder *decoder, int64_t count) {
    Py_ssize_t size = PyList_GET_SIZE(decoder->stack);
    if (decoder->in->failed || count < 0 || count > size)
        return pr_rpc_raise_malformed("an instruction has missing or invalid operands");
    cleanup_pyobject PyObject *values = PyList_GetSlice(decoder->stack, size - count, size);
    return values && PyList_SetSlice(decoder->stack, size - count, size, nullptr) == 0
               ? TAKE_PTR(values)
               : nullptr;
}

/* Removes the top value from the stack, and returns a new reference to it. */
static PyObject *pop_value(struct decoder *decoder) {
    cleanup_pyobject PyObject *values = pop_values(decoder, 1);
    return values ? Py_NewRef(PyList_GET_ITEM(values, 0)) : nullptr;
}

/* Appends `value` to the memo and returns it. Steals `value`, which may be null after a failure. */
static PyObject *memoize_value(struct decoder *decoder, PyObject *value) {
    cleanup_pyobject PyObject *owned = value;
    return owned && PyList_Append(decoder->memo, owned) == 0 ? TAKE_PTR(owned) : nullptr;
}

/* Returns a new reference to the result of a lookup, or raises `error` if `object` is null. */
static PyObject *require_object(PyObject *object, const char *error) {
    return object ? Py_NewRef(object) : pr_rpc_raise_malformed(error);
}

static const struct pr_value_type *read_value_type(struct decoder *decoder) {
    return pr_value_type_get_by_index(pr_get_int(decoder->in));
}

static PyObject *read_string(struct decoder *decoder, enum pr_rpc_tag tag) {
    struct pr_span bytes = pr_get_bytes(decoder->in);
    PyObject *value = tag == PR_TAG_STR ? PyUnicode_DecodeUTF8(bytes.data, (Py_ssize_t)bytes.size,
                                                               "surrogatepass")
                                        : pr_span_to_bytes(bytes);
    return bytes.size < PR_RPC_MIN_MEMOIZED_SIZE ? value : memoize_value(decoder, value);
}

static PyObject *read_interned_string(struct decoder *decoder) {
    PyObject *string = read_string(decoder, PR_TAG_STR);
    if (string)
        PyUnicode_InternInPlace(&string);
    return string;
}

static PyObject *read_big_int(struct decoder *decoder) {
    return memoize_value(decoder, PyLong_FromString(pr_get_bytes(decoder->in).data, nullptr, 16));
}

static PyObject *read_float(struct decoder *decoder) {
    double number;
    pr_get_struct(decoder->in, &number);
    /* Containers compare a NaN by identity, which a copy loses. */
    if (isnan(number))
        pr_rpc_mark_inexact();
    return PyFloat_FromDouble(number);
}

static PyObject *read_tuple(struct decoder *decoder) {
    cleanup_pyobject PyObject *items = pop_values(decoder, pr_get_int(decoder->in));
    return items ? memoize_value(decoder, PyList_AsTuple(items)) : nullptr;
}

static PyObject *read_moved_container(struct decoder *decoder) {
    int64_t count = pr_get_int(decoder->in);
    int64_t kind = pr_get_int_in_range(decoder->in, PR_MOVED_TUPLE, PR_MOVED_DICT);
    cleanup_pyobject PyObject *items = pop_values(decoder, count);
    if (!items || kind == PR_MOVED_LIST)
        return TAKE_PTR(items);
    if (kind == PR_MOVED_TUPLE)
        return PyList_AsTuple(items);
    cleanup_pyobject PyObject *dict = PyDict_New();
    return dict && pr_container_set_items(pr_value_type_find_for_object(dict), dict, items)
               ? TAKE_PTR(dict)
               : nullptr;
}

static PyObject *read_built_value(struct decoder *decoder) {
    const struct pr_value_type *type = read_value_type(decoder);
    cleanup_pyobject PyObject *parts = pop_value(decoder);
    if (!parts)
        return nullptr;
    if (!type)
        return pr_rpc_raise_malformed("unknown value type");
    if (type->is_approximate)
        pr_rpc_mark_inexact();
    return memoize_value(decoder, pr_value_type_build_value(type, parts, nullptr));
}

static PyObject *read_subclass_instance(struct decoder *decoder) {
    const struct pr_value_type *type = read_value_type(decoder);
    cleanup_pyobject PyObject *operands = pop_values(decoder, 3);
    if (!operands)
        return nullptr;
    PyObject *const *items = PySequence_Fast_ITEMS(operands);
    PyObject *class = items[0], *parts = items[1], *original = items[2];
    if (!type || !pr_is_class_proxy(class) || !pr_is_proxy(original))
        return pr_rpc_raise_malformed("a subclass instance has an invalid type, class or handle");
    cleanup_pyobject PyObject *value = pr_value_type_build_value(type, parts, class);
    return value && pr_copy_proxy_set_original(value, original)
               ? memoize_value(decoder, TAKE_PTR(value))
               : nullptr;
}

static PyObject *read_empty_container(struct decoder *decoder) {
    const struct pr_value_type *type = read_value_type(decoder);
    int64_t id = pr_get_int(decoder->in);
    if (!type || !pr_value_type_is_created_empty(type))
        return pr_rpc_raise_malformed("the value type is not a container");
    cleanup_pyobject PyObject *empty_tuple = PyTuple_New(0);
    cleanup_pyobject PyObject *container = pr_value_type_build_value(type, empty_tuple, nullptr);
    return container && pr_shared_values_add_remote(id, container) ? TAKE_PTR(container) : nullptr;
}

static PyObject *read_assignment_object(struct decoder *decoder) {
    pr_rpc_mark_inexact();
    return require_object(pr_assignment_objects_find_object(pr_get_int(decoder->in)),
                          "unknown index of an assignment's object");
}

static PyObject *read_empty_instance(struct decoder *decoder) {
    cleanup_pyobject PyObject *class = read_assignment_object(decoder);
    int64_t id = pr_get_int(decoder->in);
    if (!class)
        return nullptr;
    if (!pr_is_value_class(class))
        return pr_rpc_raise_malformed("the class of an instance is not a value class");
    cleanup_pyobject PyObject *instance = pr_instance_state_create_empty(class);
    return instance && pr_shared_values_add_remote(id, instance) ? TAKE_PTR(instance) : nullptr;
}

static PyObject *read_new_shared_value(struct decoder *decoder) {
    int64_t id = pr_get_int(decoder->in);
    cleanup_pyobject PyObject *value = pop_value(decoder);
    return value && pr_shared_values_add_remote(id, value) ? TAKE_PTR(value) : nullptr;
}

/* Returns the copy of the exception for which `original` is the proxy, or None. The copy that this
 * process already has is reused, so that the exception keeps its identity. */
static PyObject *get_or_create_exception(PyObject *class, PyObject *cause, PyObject *original) {
    if (!pr_is_proxy(original))
        return pr_exception_codec_create_empty(class, cause);
    cleanup_pyobject PyObject *exception = pr_proxy_get_copy(original);
    if (exception && Py_IS_TYPE(exception, (PyTypeObject *)class)) {
        if (PyExceptionInstance_Check(cause))
            PyException_SetCause(exception, Py_NewRef(cause));
        return TAKE_PTR(exception);
    }
    Py_XSETREF(exception, pr_exception_codec_create_empty(class, cause));
    if (!exception || !pr_copy_proxy_set_original(exception, original))
        return nullptr;
    pr_proxy_set_copy(original, exception);
    return TAKE_PTR(exception);
}

static PyObject *read_exception(struct decoder *decoder) {
    cleanup_pyobject PyObject *operands = pop_values(decoder, 5);
    if (!operands)
        return nullptr;
    PyObject *const *items = PySequence_Fast_ITEMS(operands);
    PyObject *class = items[0], *args = items[1], *fields = items[2], *cause = items[3],
             *original = items[4];
    if (!PyExceptionClass_Check(class) || !PyList_CheckExact(args) || !PyDict_CheckExact(fields))
        return pr_rpc_raise_malformed("an exception has an invalid class, args or fields");
    cleanup_pyobject PyObject *exception = get_or_create_exception(class, cause, original);
    if (!exception || !pr_list_append_new(decoder->incomplete_exceptions,
                                          PyTuple_Pack(3, exception, args, fields)))
        return nullptr;
    return memoize_value(decoder, TAKE_PTR(exception));
}

static PyObject *read_memoized_value(struct decoder *decoder) {
    int64_t index = pr_get_int(decoder->in);
    if (index < 0 || index >= PyList_GET_SIZE(decoder->memo))
        return pr_rpc_raise_malformed("memo index out of range");
    return Py_NewRef(PyList_GET_ITEM(decoder->memo, index));
}

static PyObject *read_handle(struct decoder *decoder) {
    int64_t id = pr_get_int(decoder->in);
    cleanup_pyobject PyObject *class_or_kind = pop_value(decoder);
    return class_or_kind ? pr_get_or_create_proxy(id, class_or_kind) : nullptr;
}

static PyObject *read_builtin_class(struct decoder *decoder) {
    cleanup_pyobject PyObject *name = pop_value(decoder);
    const char *utf8_name = name ? PyUnicode_AsUTF8(name) : nullptr;
    return utf8_name ? require_object(pr_find_builtin_class(utf8_name), "unknown builtin class")
                     : nullptr;
}

static PyObject *read_value_class(struct decoder *decoder) {
    const struct pr_value_type *type = read_value_type(decoder);
    if (!type || !pr_value_type_has_safe_class(type))
        return pr_rpc_raise_malformed("unknown or unsafe value class");
    return Py_XNewRef(pr_value_type_get_class(type));
}

/* Returns true if a proxy may report `class` as its __class__. In the test runner, a proxy must not
 * impersonate an object that is sent by value. */
static bool is_plausible_library_class(PyObject *class) {
    if (!pr_rpc_is_test_runner())
        return true;
    if (!PyType_Check(class) || PyExceptionClass_Check(class) || pr_is_class_proxy(class) ||
        PyType_IsSubtype((PyTypeObject *)class, &PyType_Type))
        return false;
    for (int index = 0; pr_rpc_get_constant(index); index++)
        if (class == (PyObject *)Py_TYPE(pr_rpc_get_constant(index)))
            return false;
    PyObject *mro = ((PyTypeObject *)class)->tp_mro;
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(mro); i++)
        if (pr_value_type_find_for_class(PyTuple_GET_ITEM(mro, i)))
            return false;
    cleanup_pyobject PyObject *library_name = pr_library_get_name(class);
    return library_name || pr_find_builtin_class(((PyTypeObject *)class)->tp_name) == class;
}

static PyObject *read_class_proxy(struct decoder *decoder) {
    int64_t id = pr_get_int(decoder->in);
    int64_t traits = pr_get_int(decoder->in);
    cleanup_pyobject PyObject *operands = pop_values(decoder, 5);
    if (!operands)
        return nullptr;
    pr_rpc_mark_inexact();
    return pr_create_class_proxy(&(struct pr_class_description){
        .id = id,
        .traits = traits,
        .name = PyList_GET_ITEM(operands, 0),
        .module = PyList_GET_ITEM(operands, 1),
        .ancestors = PyList_GET_ITEM(operands, 2),
        .library_class = is_plausible_library_class(PyList_GET_ITEM(operands, 3))
                             ? PyList_GET_ITEM(operands, 3)
                             : Py_None,
        .overrides = PyList_GET_ITEM(operands, 4),
    });
}

static PyObject *read_library_object(struct decoder *decoder) {
    cleanup_pyobject PyObject *names = pop_values(decoder, 2);
    if (!names)
        return nullptr;
    PyObject *module_name = PyList_GET_ITEM(names, 0), *qualified_name = PyList_GET_ITEM(names, 1);
    if (pr_rpc_is_test_runner() && !pr_library_is_inert_class_name(module_name, qualified_name))
        return pr_rpc_raise_malformed("the sandbox may not send this library name");
    return pr_library_import_object(module_name, qualified_name);
}

/* Executes the instruction `tag`, and returns a new reference to the value that it produces. */
static PyObject *read_value(struct decoder *decoder, enum pr_rpc_tag tag) {
    struct pr_reader *in = decoder->in;
    switch (tag) {
    case PR_TAG_CONSTANT:
        return require_object(pr_rpc_get_constant(pr_get_int(in)), "unknown constant");
    case PR_TAG_INT:
        return PyLong_FromLongLong(pr_get_int(in));
    case PR_TAG_BIG_INT:
        return read_big_int(decoder);
    case PR_TAG_FLOAT:
        return read_float(decoder);
    case PR_TAG_STR:
    case PR_TAG_BYTES:
        return read_string(decoder, tag);
    case PR_TAG_INTERNED_STR:
        return read_interned_string(decoder);
    case PR_TAG_TUPLE:
        return read_tuple(decoder);
    case PR_TAG_MOVED:
        return read_moved_container(decoder);
    case PR_TAG_BUILD:
        return read_built_value(decoder);
    case PR_TAG_SUBCLASS:
        return read_subclass_instance(decoder);
    case PR_TAG_EXCEPTION:
        return read_exception(decoder);
    case PR_TAG_MEMOIZED:
        return read_memoized_value(decoder);
    case PR_TAG_CONTAINER:
        return read_empty_container(decoder);
    case PR_TAG_INSTANCE:
        return read_empty_instance(decoder);
    case PR_TAG_ASSIGNMENT_OBJECT:
        return read_assignment_object(decoder);
    case PR_TAG_SHARE:
        return read_new_shared_value(decoder);
    case PR_TAG_SHARED:
        return require_object(pr_shared_values_find_object(pr_get_int(in)), "unknown shared ID");
    case PR_TAG_LIBRARY:
        return read_library_object(decoder);
    case PR_TAG_HANDLE:
        return read_handle(decoder);
    case PR_TAG_RECEIVER_HANDLE:
        return require_object(pr_handles_find_exported(pr_get_int(in)), "unknown handle ID");
    case PR_TAG_BUILTIN_CLASS:
        return read_builtin_class(decoder);
    case PR_TAG_VALUE_CLASS:
        return read_value_class(decoder);
    case PR_TAG_CLASS_PROXY:
        return read_class_proxy(decoder);
    case PR_TAG_KNOWN_CLASS:
        return require_object(pr_handles_find_imported(pr_get_int(in)), "unknown class ID");
    default:
        return pr_rpc_raise_malformed("unknown tag");
    }
}

/* Executes `tag`, PR_TAG_FILL or PR_TAG_PATCH: the only instructions that produce no value. */
static bool update_container(struct decoder *decoder, enum pr_rpc_tag tag) {
    int64_t count = pr_get_int(decoder->in);
    int64_t operand = pr_get_int_in_range(decoder->in, 0, PY_SSIZE_T_MAX);
    cleanup_pyobject PyObject *items = pop_values(decoder, count);
    cleanup_pyobject PyObject *container = items ? pop_value(decoder) : nullptr;
    if (!container)
        return false;
    const struct pr_value_type *type = pr_value_type_find_for_container(container);
    if (!type || !type->contents || !pr_shared_values_find_id(container))
        return pr_rpc_raise_malformed("the target of an update is not a shared container");
    if (pr_rpc_is_test_runner() && !pr_rpc_get_status()->is_inexact && !PyList_Check(container) &&
        pr_shared_values_has_snapshot(container) && pr_container_may_have_iterator(container))
        pr_rpc_mark_inexact();
    if (tag == PR_TAG_PATCH)
        return pr_container_patch_apply(container, items, operand) &&
               pr_shared_values_record_patch(container, items);
    int64_t prefix_length = operand;
    if (PyList_Check(container))
        return pr_shared_values_update_snapshot(container, prefix_length, items) &&
               PyList_SetSlice(container, prefix_length, PY_SSIZE_T_MAX, items) == 0;
    if (!pr_container_set_items(type, container, items))
        return false;
    /* The local layout may differ from the received one, which must not count as a change. */
    Py_SETREF(items, pr_container_get_items(type, container));
    return items && pr_shared_values_update_snapshot(container, prefix_length, items);
}

PyObject *pr_rpc_decode_value(struct pr_reader *in, PyObject *memo) {
    cleanup_pyobject PyObject *stack = PyList_New(0), *exceptions = PyList_New(0);
    if (!stack || !exceptions)
        return nullptr;
    struct decoder decoder = {
        .in = in, .stack = stack, .memo = memo, .incomplete_exceptions = exceptions};
    for (enum pr_rpc_tag tag; (tag = pr_get_byte(in)) != PR_TAG_END;)
        if (!(tag == PR_TAG_FILL || tag == PR_TAG_PATCH
                  ? update_container(&decoder, tag)
                  : pr_list_append_new(stack, read_value(&decoder, tag))))
            return nullptr;
    if (in->failed || PyList_GET_SIZE(stack) != 1)
        return pr_rpc_raise_malformed("the data is truncated or does not hold exactly one value");
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(exceptions); i++) {
        PyObject *const *parts = PySequence_Fast_ITEMS(PyList_GET_ITEM(exceptions, i));
        if (!pr_exception_codec_set_state(parts[0], parts[1], parts[2]))
            return nullptr;
    }
    return Py_NewRef(PyList_GET_ITEM(stack, 0));
}
