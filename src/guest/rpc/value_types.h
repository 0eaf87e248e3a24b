/* value_types.h: the table of types that are sent by value. Each row splits a value into simpler
 * parts and rebuilds it with one fixed constructor. A subclass uses the row of its base class. */
#pragma once

#include "guest/python/python.h"

/* How the contents of a mutable container are read and replaced; see containers.h. */
enum pr_contents_kind {
    PR_CONTENTS_NONE,
    PR_CONTENTS_SEQUENCE,
    PR_CONTENTS_MAPPING,
    PR_CONTENTS_SET,
    PR_CONTENTS_BYTES,
    PR_CONTENTS_ATTRIBUTES,
    PR_CONTENTS_WRAPPED, /* in the attribute `data` */
    PR_CONTENTS_ADAPTER,
    PR_CONTENTS_INSTANCE, /* see instance_state.h */
};

struct pr_value_type {
    const char *module, *name;
    /* The attributes, separated by spaces, that become the constructor's arguments. "name()" calls
     * a method, and a final "name=" is passed by keyword. */
    const char *parts;
    /* One letter for each argument: i int, f float, s str, b bytes, t tuple, * any type. */
    const char *signature;
    enum pr_contents_kind contents;
    PyObject *(*get_parts)(PyObject *value);              /* replaces `parts` */
    PyObject *(*build)(PyObject *class, PyObject *parts); /* replaces the constructor */
    const char *adapter; /* replaces both: the name of a class in _proctor.value_codecs */
    bool drops_subclass; /* an instance of a subclass arrives as a plain value, not a copy proxy */
    bool is_approximate; /* the copy may lose state, such as being a view of another object */
};

[[nodiscard]] bool pr_value_types_init();

/* These three functions return null, with no exception, if no row matches. */
const struct pr_value_type *pr_value_type_get_by_index(int64_t index);
/* Matches the class of `value` or its nearest base class. */
const struct pr_value_type *pr_value_type_find_for_object(PyObject *value);
/* Matches only `class` itself. */
const struct pr_value_type *pr_value_type_find_for_class(PyObject *class);

/* Like pr_value_type_find_for_object, but also matches an instance of a value class. The row for
 * those has no index and no class. */
const struct pr_value_type *pr_value_type_find_for_container(PyObject *container);

int64_t pr_value_type_get_index(const struct pr_value_type *type);
/* Returns a borrowed reference to the class of `type`, importing its module if necessary. */
PyObject *pr_value_type_get_class(const struct pr_value_type *type);

/* Returns a borrowed reference to the builtin class `name` as it was when the zygote started, or
 * null with no exception. */
PyObject *pr_find_builtin_class(const char *name);

/* Returns true if the class of `type` may be sent as itself. Calling a numpy class can expose
 * uninitialized or forged memory, and a ForwardRef can evaluate text, so the test runner receives
 * class proxies for those. */
bool pr_value_type_has_safe_class(const struct pr_value_type *type);
/* Returns true for a container whose constructor takes no arguments. */
bool pr_value_type_is_created_empty(const struct pr_value_type *type);

/* Calls `method` of the adapter of `type`. `second` may be null. */
PyObject *pr_value_type_call_adapter(const struct pr_value_type *type, const char *method,
                                     PyObject *first, PyObject *second);
/* Returns a new tuple of the constructor arguments for `value`, or None if an adapter cannot
 * represent `value`. */
PyObject *pr_value_type_get_parts(const struct pr_value_type *type, PyObject *value);
/* Builds a new value from the untrusted `parts`. If `class_proxy` is not null, the value is an
 * instance of that subclass. */
PyObject *pr_value_type_build_value(const struct pr_value_type *type, PyObject *parts,
                                    PyObject *class_proxy);
