/* wire_format.h: the serialized form of values. The bytes are a program for a small stack machine
 * that can only call fixed constructors, so they cannot run code, and neither the encoder nor the
 * decoder recurses.
 *
 * A mutable container is sent empty and filled by a later instruction. This allows reference
 * cycles, and lets a later message update the container in place.
 *
 * The memo is a list of the objects that both processes can reference by index. It is empty for a
 * request, and a reply continues the memo of its request. Encoding and decoding both append to it.
 */
#pragma once

#include "guest/python/python.h"

constexpr size_t PR_RPC_MAX_VALUE_SIZE = 256 << 20;
/* A str or bytes of at least this size is memoized, and so is sent only once in an exchange. */
constexpr size_t PR_RPC_MIN_MEMOIZED_SIZE = 64;

/* Operands in the byte stream are in [brackets], and operands on the stack in (parentheses). */
enum pr_rpc_tag : uint8_t {
    PR_TAG_END,             /* (value) */
    PR_TAG_CONSTANT,        /* [index for pr_rpc_get_constant] */
    PR_TAG_INT,             /* [value] */
    PR_TAG_BIG_INT,         /* [hexadecimal digits], memoized */
    PR_TAG_FLOAT,           /* [value] */
    PR_TAG_STR,             /* [UTF-8], memoized if long */
    PR_TAG_BYTES,           /* [bytes], memoized if long */
    PR_TAG_TUPLE,           /* [count] (items), memoized */
    PR_TAG_BUILD,           /* [value type] (parts), memoized */
    PR_TAG_SUBCLASS,        /* [value type] (class proxy, parts, original), memoized */
    PR_TAG_EXCEPTION,       /* (class, args, fields, cause, original or None), memoized */
    PR_TAG_MEMOIZED,        /* [index in the memo] */
    PR_TAG_CONTAINER,       /* [value type, shared ID]: creates an empty container */
    PR_TAG_SHARE,           /* [shared ID] (value): starts sharing the value */
    PR_TAG_SHARED,          /* [shared ID] */
    PR_TAG_FILL,            /* [count, length of a list's unchanged prefix] (container, items) */
    PR_TAG_MOVED,           /* [count, pr_moved_kind] (items) */
    PR_TAG_HANDLE,          /* [handle ID] (class proxy or pr_handle_kind) */
    PR_TAG_RECEIVER_HANDLE, /* [ID of a handle that the receiver exported] */
    PR_TAG_BUILTIN_CLASS,   /* (name) */
    PR_TAG_VALUE_CLASS,     /* [value type] */
    PR_TAG_CLASS_PROXY,     /* [handle ID, traits] (the objects of a pr_class_description) */
    PR_TAG_KNOWN_CLASS,     /* [handle ID] */
    PR_TAG_LIBRARY, /* (module name, qualified name); see library.h for the accepted names */
    PR_TAG_ASSIGNMENT_OBJECT, /* [index; see assignment_objects.h] */
    PR_TAG_INSTANCE,          /* [index of a value class, shared ID]: creates an empty instance */
    PR_TAG_INTERNED_STR, /* [UTF-8 of a short str]; interning preserves the identity of a literal */
    PR_TAG_PATCH,        /* [count, number of deleted keys] (container, items of the patch) */
};

/* A container that only the message references is moved: it needs no identity, and so no entry in
 * the memo or the shared values. */
enum pr_moved_kind { PR_MOVED_TUPLE, PR_MOVED_LIST, PR_MOVED_DICT };

/* Most handles refer to functions. A kind is sent instead of their class, which saves creating a
 * class proxy. */
enum pr_handle_kind {
    PR_HANDLE_PLAIN,
    PR_HANDLE_FUNCTION,
    PR_HANDLE_COROUTINE,
    PR_HANDLE_METHOD,
    PR_HANDLE_BUILTIN_FUNCTION,
    PR_HANDLE_INSTANCE, /* never sent: the class proxy is sent instead */
};

constexpr int64_t PR_RPC_NONE_INDEX = 0;

/* Returns a borrowed reference to the constant at `index`, or null if `index` is out of range. */
static inline PyObject *pr_rpc_get_constant(int64_t index) {
    PyObject *const constants[] = {Py_None, Py_False, Py_True, Py_Ellipsis, Py_NotImplemented};
    return index >= 0 && index < (int64_t)PR_COUNT(constants) ? constants[index] : nullptr;
}
