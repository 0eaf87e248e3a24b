#include "guest/rpc/encoder.h"

#include "guest/rpc/assignment_objects.h"
#include "guest/rpc/class_overrides.h"
#include "guest/rpc/class_proxy.h"
#include "guest/rpc/class_traits.h"
#include "guest/rpc/containers.h"
#include "guest/rpc/copy_proxy.h"
#include "guest/rpc/exception_codec.h"
#include "guest/rpc/handles.h"
#include "guest/rpc/instance_state.h"
#include "guest/rpc/library.h"
#include "guest/rpc/proxy.h"
#include "guest/rpc/status.h"
#include "guest/rpc/value_types.h"
#include "guest/rpc/wire_format.h"

/* An immutable value of at least this size is shared, so that later calls can send only its ID. */
constexpr Py_ssize_t MIN_SHARED_ITEM_COUNT = 256;
constexpr size_t MIN_SHARED_STRING_SIZE = 16 << 10;
constexpr size_t MAX_UTF8_CHARACTER_SIZE = 4;

/* A pending instruction, which is written after all of its `children`. A `begin_` function either
 * writes an object completely or pushes a frame for it, and finish_frame writes the instruction. */
struct frame {
    PyObject *object;
    PyObject *children; /* a list or a tuple */
    Py_ssize_t next_child_index;
    enum pr_rpc_tag tag;
    int64_t operand;
};

struct encoder {
    struct pr_buffer *out;
    PyObject *memo;
    PyObject *memo_indexes; /* address -> index in `memo`, or None while the object has a frame */
    PyObject *unfilled;     /* a list of the containers whose contents are not yet written */
    struct pr_buffer stack; /* of struct frame */
    /* The size of `stack` with the outermost frame that fills a hashable instance, or 0. */
    size_t hashable_frame_end;
};

static PyObject *sent_classes; /* address -> class, for each class that the peer has a proxy for */

/* Both functions return true, so that they can be chained with steps that can fail. */
static bool write_tag(struct encoder *encoder, enum pr_rpc_tag tag) {
    pr_buffer_append(encoder->out, &(uint8_t){tag}, 1);
    return true;
}

static bool write_instruction(struct encoder *encoder, enum pr_rpc_tag tag, int64_t operand) {
    write_tag(encoder, tag);
    pr_put_int(encoder->out, operand);
    return true;
}

static bool set_memo_entry(struct encoder *encoder, PyObject *object, PyObject *entry) {
    cleanup_pyobject PyObject *address = PyLong_FromVoidPtr(object);
    return address && entry && PyDict_SetItem(encoder->memo_indexes, address, entry) == 0;
}

static bool set_memo_index(struct encoder *encoder, PyObject *object, Py_ssize_t index) {
    cleanup_pyobject PyObject *entry = PyLong_FromSsize_t(index);
    return set_memo_entry(encoder, object, entry);
}

static bool mark_in_progress(struct encoder *encoder, PyObject *object) {
    return set_memo_entry(encoder, object, Py_None);
}

static bool memoize_object(struct encoder *encoder, PyObject *object) {
    return set_memo_index(encoder, object, PyList_GET_SIZE(encoder->memo)) &&
           PyList_Append(encoder->memo, object) == 0;
}

/* Writes a reference to `object` and returns true if it is memoized. Only an exception can
 * reference itself while it is in progress; that reference is written as None. */
static bool try_write_memoized(struct encoder *encoder, PyObject *object) {
    cleanup_pyobject PyObject *address = PyLong_FromVoidPtr(object);
    PyObject *index = address ? PyDict_GetItem(encoder->memo_indexes, address) : nullptr;
    if (index == Py_None)
        return write_instruction(encoder, PR_TAG_CONSTANT, PR_RPC_NONE_INDEX);
    return index && write_instruction(encoder, PR_TAG_MEMOIZED, PyLong_AsLongLong(index));
}

/* Writes a reference to `object` and returns true if it is shared. */
static bool try_write_shared(struct encoder *encoder, PyObject *object) {
    int64_t id = pr_shared_values_find_id(object);
    return id && write_instruction(encoder, PR_TAG_SHARED, id);
}

/* Writes `object` and returns true if it is a 64-bit int, a float or a constant. */
static bool try_write_scalar(struct encoder *encoder, PyObject *object) {
    int overflow = 1;
    long long number =
        PyLong_CheckExact(object) ? PyLong_AsLongLongAndOverflow(object, &overflow) : 0;
    if (!overflow)
        return write_instruction(encoder, PR_TAG_INT, number);
    if (PyFloat_CheckExact(object)) {
        write_tag(encoder, PR_TAG_FLOAT);
        pr_put_struct(encoder->out, &(double){PyFloat_AS_DOUBLE(object)});
        return true;
    }
    for (int index = 0; pr_rpc_get_constant(index); index++)
        if (object == pr_rpc_get_constant(index))
            return write_instruction(encoder, PR_TAG_CONSTANT, index);
    return false;
}

/* Starts sharing `object`, which must be the value that was written last. */
static bool share_object(struct encoder *encoder, PyObject *object) {
    int64_t id = pr_shared_values_add_local(object);
    return id && write_instruction(encoder, PR_TAG_SHARE, id);
}

/* Shares the small `object`, which must be the value that was written last, if a test may depend on
 * its identity. */
static bool keep_identity(struct encoder *encoder, PyObject *object) {
    return !pr_shared_values_should_keep_identity(object) || share_object(encoder, object);
}

/* Writes `object` as `tag` with the payload `bytes`. Steals `bytes`, which may be null after a
 * failure. */
static bool write_string(struct encoder *encoder, enum pr_rpc_tag tag, PyObject *object,
                         PyObject *bytes) {
    cleanup_pyobject PyObject *owned = bytes;
    if (!owned)
        return false;
    struct pr_span payload = pr_bytes_to_span(owned);
    write_tag(encoder, tag);
    pr_put_bytes(encoder->out, payload);
    if (tag != PR_TAG_BIG_INT && payload.size < PR_RPC_MIN_MEMOIZED_SIZE)
        return keep_identity(encoder, object);
    return memoize_object(encoder, object) &&
           (payload.size < MIN_SHARED_STRING_SIZE ? keep_identity(encoder, object)
                                                  : share_object(encoder, object));
}

/* Writes `number` in hexadecimal, which has no digit limit and converts in linear time. */
static bool write_big_int(struct encoder *encoder, PyObject *number) {
    cleanup_pyobject PyObject *digits = PyNumber_ToBase(number, 16);
    return digits && write_string(encoder, PR_TAG_BIG_INT, number, PyUnicode_AsASCIIString(digits));
}

/* Pushes a frame for `object`. Steals `children`, which may be null after a failure. */
static bool push_frame(struct encoder *encoder, enum pr_rpc_tag tag, int64_t operand,
                       PyObject *object, PyObject *children) {
    cleanup_pyobject PyObject *owned = children;
    if (!owned)
        return false;
    if (!pr_buffer_reserve(&encoder->stack, sizeof(struct frame)))
        return PyErr_NoMemory();
    struct frame frame = {
        .object = Py_NewRef(object), .children = TAKE_PTR(owned), .tag = tag, .operand = operand};
    pr_put_struct(&encoder->stack, &frame);
    return true;
}

/* Returns the top frame, which is valid until the next push, or null if the stack is empty. */
static struct frame *get_top_frame(const struct encoder *encoder) {
    return encoder->stack.size
               ? (struct frame *)(void *)(encoder->stack.data + encoder->stack.size) - 1
               : nullptr;
}

static void pop_frame(struct encoder *encoder) {
    struct frame frame = *get_top_frame(encoder);
    if (encoder->stack.size == encoder->hashable_frame_end)
        encoder->hashable_frame_end = 0;
    encoder->stack.size -= sizeof frame;
    Py_DECREF(frame.object);
    Py_DECREF(frame.children);
}

/* Returns the library name of `object` if the peer resolves that name. */
static PyObject *get_sendable_library_name(PyObject *object) {
    if (pr_rpc_is_test_runner())
        return pr_library_get_name(object);
    cleanup_pyobject PyObject *name = PyType_Check(object) ? pr_library_get_name(object) : nullptr;
    return name && pr_library_is_inert_class_name(PyTuple_GET_ITEM(name, 0),
                                                  PyTuple_GET_ITEM(name, 1))
               ? TAKE_PTR(name)
               : nullptr;
}

static bool is_builtin_class(PyObject *class) {
    return pr_find_builtin_class(((PyTypeObject *)class)->tp_name) == class;
}

/* Writes a reference to `object` and returns true if both processes define it. */
static bool try_write_assignment_object(struct encoder *encoder, PyObject *object) {
    int64_t index = pr_assignment_objects_find_index(object);
    /* An object that was a sentinel may have been given attributes since. */
    if (index < 0 ||
        (pr_is_value_class((PyObject *)Py_TYPE(object)) && !pr_instance_state_is_empty(object)))
        return false;
    pr_rpc_mark_inexact();
    return write_instruction(encoder, PR_TAG_ASSIGNMENT_OBJECT, index);
}

/* Begins the instruction that transfers the changes to the shared `container`. */
static bool begin_contents(struct encoder *encoder, PyObject *container) {
    Py_ssize_t deleted_count;
    cleanup_pyobject PyObject *patch = pr_shared_values_create_patch(container, &deleted_count);
    if (patch)
        return pr_shared_values_record_patch(container, patch) &&
               try_write_shared(encoder, container) &&
               push_frame(encoder, PR_TAG_PATCH, deleted_count, container, TAKE_PTR(patch));
    Py_ssize_t prefix_length = pr_shared_values_count_unchanged_prefix(container);
    cleanup_pyobject PyObject *items =
        prefix_length
            ? PyList_GetSlice(container, prefix_length, PY_SSIZE_T_MAX)
            : pr_container_get_items(pr_value_type_find_for_container(container), container);
    return items && pr_shared_values_update_snapshot(container, prefix_length, items) &&
           try_write_shared(encoder, container) &&
           push_frame(encoder, PR_TAG_FILL, prefix_length, container, TAKE_PTR(items));
}

/* Begins `instance`, whose class is a value class. If its hash depends on its attributes, they are
 * written immediately, with the lists and instances in them, because it may be a key. */
static bool begin_instance(struct encoder *encoder, PyObject *instance) {
    PyTypeObject *class = Py_TYPE(instance);
    int64_t id = pr_shared_values_add_local(instance);
    if (!id)
        return false;
    pr_rpc_mark_inexact();
    write_instruction(encoder, PR_TAG_INSTANCE,
                      pr_assignment_objects_find_index((PyObject *)class));
    pr_put_int(encoder->out, id);
    bool has_custom_hash = class->tp_hash != PyBaseObject_Type.tp_hash &&
                           class->tp_hash != PyObject_HashNotImplemented;
    if (has_custom_hash && !encoder->hashable_frame_end)
        encoder->hashable_frame_end = encoder->stack.size + sizeof(struct frame);
    return encoder->hashable_frame_end ? begin_contents(encoder, instance)
                                       : PyList_Append(encoder->unfilled, instance) == 0;
}

/* Begins the library `object`. Steals `name`, the result of pr_library_get_name. The runtime's own
 * functions are exact: they are not a test's values. */
static bool begin_library_object(struct encoder *encoder, PyObject *object, PyObject *name) {
    if (PyUnicode_Tailmatch(PyTuple_GET_ITEM(name, 0), PY_NAME("_proctor"), 0, PY_SSIZE_T_MAX,
                            -1) != 1)
        pr_rpc_mark_inexact();
    return push_frame(encoder, PR_TAG_LIBRARY, 0, object, name);
}

static bool begin_class_proxy(struct encoder *encoder, PyObject *class) {
    PyTypeObject *type = (PyTypeObject *)class;
    cleanup_pyobject PyObject *address = PyLong_FromVoidPtr(class);
    if (address && sent_classes && PyDict_GetItem(sent_classes, address))
        return write_instruction(encoder, PR_TAG_KNOWN_CLASS, (intptr_t)class);
    cleanup_pyobject PyObject *module = pr_get_optional_attribute(class, "__module__");
    cleanup_pyobject PyObject *name = PyType_GetName(type),
                              *library_name = get_sendable_library_name(class);
    /* The test runner never exports a library class: some, such as attrgetter, bypass access
     * control. */
    bool is_exported =
        !pr_rpc_is_test_runner() || (!library_name && (type->tp_flags & Py_TPFLAGS_HEAPTYPE));
    if (!name || (is_exported && !pr_handles_export_object(class)))
        return false;
    return push_frame(encoder, PR_TAG_CLASS_PROXY, (intptr_t)class, class,
                      Py_BuildValue("NONON", PyUnicode_FromObject(name),
                                    module && PyUnicode_CheckExact(module) ? module : PY_NAME("?"),
                                    PyTuple_GetSlice(type->tp_mro, 1, PY_SSIZE_T_MAX),
                                    library_name || is_builtin_class(class) ? class : Py_None,
                                    pr_class_overrides_list_names(class)));
}

static bool begin_class(struct encoder *encoder, PyObject *class) {
    const char *name = ((PyTypeObject *)class)->tp_name;
    const struct pr_value_type *type = pr_value_type_find_for_class(class);
    if (pr_is_class_proxy(class))
        return write_instruction(encoder, PR_TAG_RECEIVER_HANDLE, pr_class_proxy_get_id(class));
    if (type && pr_value_type_has_safe_class(type))
        return write_instruction(encoder, PR_TAG_VALUE_CLASS, pr_value_type_get_index(type));
    if (is_builtin_class(class))
        return push_frame(encoder, PR_TAG_BUILTIN_CLASS, 0, class, Py_BuildValue("(s)", name));
    PyObject *library_name = get_sendable_library_name(class);
    return library_name ? begin_library_object(encoder, class, library_name)
                        : begin_class_proxy(encoder, class);
}

static enum pr_handle_kind get_handle_kind(PyObject *object) {
    if (PyModule_Check(object))
        return PR_HANDLE_PLAIN;
    if (PyCFunction_Check(object))
        return PR_HANDLE_BUILTIN_FUNCTION;
    if (PyMethod_Check(object))
        return PR_HANDLE_METHOD;
    if (PyCoro_CheckExact(object))
        return PR_HANDLE_COROUTINE;
    return PyFunction_Check(object) ? PR_HANDLE_FUNCTION : PR_HANDLE_INSTANCE;
}

static bool begin_handle(struct encoder *encoder, PyObject *object) {
    PyObject *library_name = get_sendable_library_name(object);
    if (library_name)
        return begin_library_object(encoder, object, library_name);
    enum pr_handle_kind kind = get_handle_kind(object);
    if (!pr_handles_export_object(object) ||
        !push_frame(encoder, PR_TAG_HANDLE, (intptr_t)object, object, PyTuple_New(0)))
        return false;
    return kind == PR_HANDLE_INSTANCE ? begin_class_proxy(encoder, (PyObject *)Py_TYPE(object))
                                      : write_instruction(encoder, PR_TAG_INT, kind);
}

/* Begins `object`, an instance of the value type `type` or of a subclass. */
static bool begin_typed_value(struct encoder *encoder, PyObject *object,
                              const struct pr_value_type *type) {
    PyObject *class = (PyObject *)Py_TYPE(object);
    bool is_exact = type->drops_subclass || pr_value_type_find_for_class(class) == type;
    if (is_exact && pr_value_type_is_created_empty(type)) {
        int64_t id = pr_shared_values_add_local(object);
        write_instruction(encoder, PR_TAG_CONTAINER, pr_value_type_get_index(type));
        pr_put_int(encoder->out, id);
        return id && (encoder->hashable_frame_end && PyList_Check(object)
                          ? begin_contents(encoder, object)
                          : PyList_Append(encoder->unfilled, object) == 0);
    }
    if (type->is_approximate)
        pr_rpc_mark_inexact();
    cleanup_pyobject PyObject *parts = pr_value_type_get_parts(type, object);
    if (parts == Py_None)
        return begin_handle(encoder, object);
    return parts && mark_in_progress(encoder, object) &&
           push_frame(encoder, is_exact ? PR_TAG_BUILD : PR_TAG_SUBCLASS,
                      pr_value_type_get_index(type), object, PyTuple_Pack(1, parts)) &&
           (is_exact || begin_class_proxy(encoder, (PyObject *)Py_TYPE(object)));
}

static bool is_movable_container(PyObject *object) {
    return PyList_CheckExact(object) || PyTuple_CheckExact(object) || PyDict_CheckExact(object);
}

static bool begin_moved_container(struct encoder *encoder, PyObject *object) {
    if (PyDict_CheckExact(object))
        return push_frame(encoder, PR_TAG_MOVED, PR_MOVED_DICT, object,
                          pr_container_get_items(pr_value_type_find_for_object(object), object));
    return push_frame(encoder, PR_TAG_MOVED,
                      PyList_CheckExact(object) ? PR_MOVED_LIST : PR_MOVED_TUPLE, object,
                      Py_NewRef(object));
}

/* Marks the connection as inexact if the test is iterating over `object`, a deque or an
 * OrderedDict. Their iterators detect even a change that restores the contents. */
static void check_for_strict_iterator(PyObject *object) {
    if (pr_rpc_is_test_runner() && !pr_rpc_get_status()->is_inexact &&
        (PyODict_CheckExact(object) ||
         strcmp(Py_TYPE(object)->tp_name, "collections.deque") == 0) &&
        pr_container_may_have_iterator(object))
        pr_rpc_mark_inexact();
}

/* Begins any `object`. `message_reference_count` is the number of references to it from objects
 * that only the message owns; if it has no other references, it can be moved. */
static bool begin_object(struct encoder *encoder, PyObject *object,
                         Py_ssize_t message_reference_count) {
    if (Py_REFCNT(object) == message_reference_count && is_movable_container(object))
        return begin_moved_container(encoder, object);
    if (pr_rpc_get_status()->is_inexact && try_write_shared(encoder, object))
        return true;
    if (try_write_scalar(encoder, object))
        return keep_identity(encoder, object);
    check_for_strict_iterator(object);
    bool is_short_string =
        PyUnicode_CheckExact(object) &&
        (size_t)PyUnicode_GET_LENGTH(object) < PR_RPC_MIN_MEMOIZED_SIZE / MAX_UTF8_CHARACTER_SIZE;
    if (!is_short_string &&
        (try_write_shared(encoder, object) || try_write_memoized(encoder, object)))
        return true;
    if (PyUnicode_CheckExact(object))
        return write_string(
            encoder,
            is_short_string && PyUnicode_CHECK_INTERNED(object) ? PR_TAG_INTERNED_STR : PR_TAG_STR,
            object, PyUnicode_AsEncodedString(object, "utf-8", "surrogatepass"));
    if (PyBytes_CheckExact(object))
        return write_string(encoder, PR_TAG_BYTES, object, Py_NewRef(object));
    if (PyLong_CheckExact(object))
        return write_big_int(encoder, object);
    if (PyTuple_CheckExact(object))
        return push_frame(encoder, PR_TAG_TUPLE, PyTuple_GET_SIZE(object), object,
                          Py_NewRef(object));
    /* CPython 3.11 never initializes some internal classes, such as that of code.co_lines(). */
    if (!Py_TYPE(object)->tp_mro && PyType_Ready(Py_TYPE(object)) != 0)
        return false;
    if (try_write_assignment_object(encoder, object))
        return true;
    if (PyType_Check(object))
        return begin_class(encoder, object);
    /* An instance that was sent before its class was bound keeps its handle. */
    if (pr_is_value_class((PyObject *)Py_TYPE(object)) && !pr_handles_is_exported(object))
        return begin_instance(encoder, object);
    PyObject *proxy = pr_is_proxy(object) ? object : pr_copy_proxy_get_original(object);
    if (proxy)
        return write_instruction(encoder, PR_TAG_RECEIVER_HANDLE, pr_proxy_get_id(proxy));
    if (PyExceptionInstance_Check(object))
        return mark_in_progress(encoder, object) &&
               push_frame(encoder, PR_TAG_EXCEPTION, 0, object,
                          pr_exception_codec_get_parts(object));
    const struct pr_value_type *type = pr_value_type_find_for_object(object);
    return type ? begin_typed_value(encoder, object, type) : begin_handle(encoder, object);
}

/* Writes the handle through which a copy proxy reads the repr and extra attributes of `object`. The
 * sandbox writes None for a builtin exception, which needs neither and keeps its frames alive. */
static bool write_original_handle(struct encoder *encoder, PyObject *object) {
    if (!pr_rpc_is_test_runner() && is_builtin_class((PyObject *)Py_TYPE(object)))
        return write_instruction(encoder, PR_TAG_CONSTANT, PR_RPC_NONE_INDEX);
    return pr_handles_export_object(object) &&
           write_instruction(encoder, PR_TAG_INT, PR_HANDLE_PLAIN) &&
           write_instruction(encoder, PR_TAG_HANDLE, (intptr_t)object);
}

static bool finish_class_proxy(struct encoder *encoder, const struct frame *frame) {
    write_instruction(encoder, frame->tag, frame->operand);
    pr_put_int(encoder->out, pr_class_traits_detect(frame->object));
    cleanup_pyobject PyObject *address = PyLong_FromVoidPtr(frame->object);
    if (!sent_classes)
        sent_classes = PyDict_New();
    return address && sent_classes && PyDict_SetItem(sent_classes, address, frame->object) == 0;
}

/* Returns true for a large immutable collection, and for an instance of a class with a metaclass.
 * Such a class is usually an Enum, whose members are compared by identity. */
static bool should_share_immutable(const struct frame *frame) {
    PyObject *object = frame->object;
    return (frame->tag == PR_TAG_TUPLE && frame->operand >= MIN_SHARED_ITEM_COUNT) ||
           (PyFrozenSet_Check(object) && PySet_GET_SIZE(object) >= MIN_SHARED_ITEM_COUNT) ||
           (frame->tag == PR_TAG_SUBCLASS && !PyType_CheckExact(Py_TYPE(object)));
}

/* Memoizes the value of `frame`, which was just written, and shares it if necessary. */
static bool register_value(struct encoder *encoder, const struct frame *frame, bool is_container) {
    if (!memoize_object(encoder, frame->object) ||
        (is_container && PyList_Append(encoder->unfilled, frame->object) != 0))
        return false;
    return !(is_container || should_share_immutable(frame) ||
             pr_shared_values_should_keep_identity(frame->object)) ||
           pr_shared_values_find_id(frame->object) || share_object(encoder, frame->object);
}

static bool finish_typed_value(struct encoder *encoder, const struct frame *frame) {
    bool is_container = pr_value_type_get_by_index(frame->operand)->contents != PR_CONTENTS_NONE;
    return write_instruction(encoder, frame->tag, frame->operand) &&
           register_value(encoder, frame, is_container);
}

/* Writes the instruction of `frame`, whose children have all been written. */
static bool finish_frame(struct encoder *encoder, const struct frame *frame) {
    switch (frame->tag) {
    case PR_TAG_MOVED:
    case PR_TAG_FILL:
    case PR_TAG_PATCH:
        write_instruction(encoder, frame->tag, frame->next_child_index);
        pr_put_int(encoder->out, frame->operand);
        return true;
    case PR_TAG_TUPLE:
        return write_instruction(encoder, frame->tag, frame->operand) &&
               register_value(encoder, frame, false);
    case PR_TAG_BUILD:
        return finish_typed_value(encoder, frame);
    case PR_TAG_SUBCLASS:
        return write_original_handle(encoder, frame->object) && finish_typed_value(encoder, frame);
    case PR_TAG_EXCEPTION:
        return write_original_handle(encoder, frame->object) && write_tag(encoder, frame->tag) &&
               register_value(encoder, frame, false);
    case PR_TAG_CLASS_PROXY:
        return finish_class_proxy(encoder, frame);
    case PR_TAG_BUILTIN_CLASS:
    case PR_TAG_LIBRARY:
        return write_tag(encoder, frame->tag);
    default:
        return write_instruction(encoder, frame->tag, frame->operand);
    }
}

static bool check_output_size(const struct encoder *encoder) {
    if (encoder->out->failed)
        return PyErr_NoMemory();
    return encoder->out->size < PR_RPC_MAX_VALUE_SIZE ||
           PyErr_Format(PyExc_ValueError, "the serialized value is larger than %zu MB",
                        PR_RPC_MAX_VALUE_SIZE >> 20);
}

/* Returns the `message_reference_count` for a child of `frame`. The children of a moved dict are
 * referenced by the dict and by the frame's list of items. */
static Py_ssize_t count_message_references(const struct frame *frame) {
    if (frame->tag != PR_TAG_MOVED)
        return 0;
    return frame->operand == PR_MOVED_DICT ? 2 : 1;
}

/* Writes children and finishes frames until the stack is empty. */
static bool drain_stack(struct encoder *encoder) {
    while (check_output_size(encoder)) {
        struct frame *frame = get_top_frame(encoder);
        if (!frame)
            return true;
        if (frame->next_child_index < PySequence_Fast_GET_SIZE(frame->children)) {
            PyObject *child = PySequence_Fast_GET_ITEM(frame->children, frame->next_child_index);
            frame->next_child_index++;
            if (!begin_object(encoder, child, count_message_references(frame)))
                return false;
        } else if (finish_frame(encoder, frame)) {
            pop_frame(encoder);
        } else {
            return false;
        }
    }
    return false;
}

/* Writes the contents of every container in `unfilled`, which grows as nested ones are found. */
static bool write_unfilled_containers(struct encoder *encoder) {
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(encoder->unfilled); i++)
        if (!begin_contents(encoder, PyList_GET_ITEM(encoder->unfilled, i)) ||
            !drain_stack(encoder))
            return false;
    return PyList_SetSlice(encoder->unfilled, 0, PY_SSIZE_T_MAX, nullptr) == 0;
}

static bool write_value(struct encoder *encoder, PyObject *value, pr_message_number since) {
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(encoder->memo); i++)
        if (!set_memo_index(encoder, PyList_GET_ITEM(encoder->memo, i), i))
            return false;
    if (!begin_object(encoder, value, 1) || !drain_stack(encoder) ||
        !write_unfilled_containers(encoder))
        return false;
    if (since && !(pr_shared_values_find_changed(since, encoder->unfilled) &&
                   write_unfilled_containers(encoder)))
        return false;
    return write_tag(encoder, PR_TAG_END) && check_output_size(encoder);
}

bool pr_rpc_encode_value(struct pr_buffer *out, PyObject *value, PyObject *memo,
                         pr_message_number since) {
    cleanup_pyobject PyObject *memo_indexes = PyDict_New(), *unfilled = PyList_New(0);
    struct encoder encoder = {
        .out = out, .memo = memo, .memo_indexes = memo_indexes, .unfilled = unfilled};
    bool succeeded = memo_indexes && unfilled && write_value(&encoder, value, since);
    while (get_top_frame(&encoder))
        pop_frame(&encoder);
    pr_buffer_free(&encoder.stack);
    return succeeded;
}
