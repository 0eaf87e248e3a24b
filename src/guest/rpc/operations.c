#include "guest/rpc/operations.h"

#include "guest/rpc/access_control.h"
#include "guest/rpc/assignment_objects.h"
#include "guest/rpc/handles.h"
#include "guest/rpc/status.h"

/* Converts the status of a C API call to None, or to null if `status` is not 0. */
static PyObject *convert_status(int status) {
    return status ? nullptr : Py_NewRef(Py_None);
}

/* Converts the result of a C API call to an int, or to null if `number` is -1. */
static PyObject *convert_number(Py_ssize_t number) {
    return number == -1 ? nullptr : PyLong_FromSsize_t(number);
}

static PyObject *set_attribute(PyObject *object, PyObject *name, PyObject *value) {
    return convert_status(PyObject_SetAttr(object, name, value));
}

static PyObject *delete_attribute(PyObject *object, PyObject *name) {
    return set_attribute(object, name, nullptr);
}

/* Calls `function`. The last items of `args` are the values for the tuple `keyword_names`. */
static PyObject *call_function(PyObject *function, PyObject *args, PyObject *keyword_names) {
    bool is_valid = PyTuple_CheckExact(args) && PyTuple_CheckExact(keyword_names) &&
                    PyTuple_GET_SIZE(keyword_names) <= PyTuple_GET_SIZE(args);
    Py_ssize_t keyword_count = is_valid ? PyTuple_GET_SIZE(keyword_names) : 0;
    Py_ssize_t positional_count = is_valid ? PyTuple_GET_SIZE(args) - keyword_count : 0;
    cleanup_pyobject PyObject *keywords = keyword_count > 0 ? PyDict_New() : nullptr;
    for (Py_ssize_t i = 0; keywords && is_valid && i < keyword_count; i++)
        is_valid = PyUnicode_CheckExact(PyTuple_GET_ITEM(keyword_names, i)) &&
                   PyDict_SetItem(keywords, PyTuple_GET_ITEM(keyword_names, i),
                                  PyTuple_GET_ITEM(args, positional_count + i)) == 0;
    if (!is_valid || PyErr_Occurred())
        return PyErr_Format(PyExc_TypeError,
                            "malformed call request: invalid arguments or keyword names");
    cleanup_pyobject PyObject *positional = PyTuple_GetSlice(args, 0, positional_count);
    return positional ? PyObject_Call(function, positional, keywords) : nullptr;
}

static PyObject *advance_awaitable(PyObject *awaitable, PyObject *cancel) {
    cleanup_pyobject PyObject *function =
        pr_import_attribute("_proctor.coroutines", "advance_awaitable");
    return function ? PyObject_CallFunctionObjArgs(function, awaitable, cancel, nullptr) : nullptr;
}

static PyObject *copy_object(PyObject *object, PyObject *is_deep) {
    cleanup_pyobject PyObject *function =
        pr_rpc_is_test_runner()
            ? pr_import_attribute("_proctor.proxy_support", is_deep == Py_True
                                                                ? "deep_copy_public_object"
                                                                : "copy_public_object")
            : pr_import_attribute("copy", is_deep == Py_True ? "deepcopy" : "copy");
    return function ? PyObject_CallOneArg(function, object) : nullptr;
}

static PyObject *get_next_item(PyObject *iterator) {
    return PyObject_CallOneArg(pr_get_builtin("next"), iterator);
}

/* Returns a tuple of the remaining items. tuple() would call __iter__, which `iterator` may lack.
 */
static PyObject *get_remaining_items(PyObject *iterator) {
    if (!PyIter_Check(iterator))
        return PyErr_Format(PyExc_TypeError, "'%.80s' object is not an iterator",
                            Py_TYPE(iterator)->tp_name);
    cleanup_pyobject PyObject *items = PyList_New(0);
    for (PyObject *item; items && (item = PyIter_Next(iterator));)
        if (!pr_list_append_new(items, item))
            return nullptr;
    return PyErr_Occurred() ? nullptr : PyList_AsTuple(items);
}

static PyObject *reverse_sequence(PyObject *sequence) {
    return PyObject_CallOneArg((PyObject *)&PyReversed_Type, sequence);
}

static PyObject *round_number(PyObject *number, PyObject *digits) {
    return PyObject_CallFunctionObjArgs(pr_get_builtin("round"), number, digits, nullptr);
}

static PyObject *contains_item(PyObject *container, PyObject *item) {
    return convert_number(PySequence_Contains(container, item));
}

static PyObject *set_item(PyObject *container, PyObject *key, PyObject *value) {
    return convert_status(PyObject_SetItem(container, key, value));
}

static PyObject *delete_item(PyObject *container, PyObject *key) {
    return convert_status(PyObject_DelItem(container, key));
}

static PyObject *get_length(PyObject *container) {
    return convert_number(PyObject_Length(container));
}

static PyObject *get_truth_value(PyObject *object) {
    return convert_number(PyObject_IsTrue(object));
}

static PyObject *get_hash(PyObject *object) {
    return convert_number(PyObject_Hash(object));
}

static PyObject *compare_objects(PyObject *left, PyObject *right, PyObject *comparison) {
    long code = PyLong_AsLong(comparison);
    if (code < Py_LT || code > Py_GE)
        return PyErr_Format(PyExc_TypeError, "malformed comparison request: operator code %ld",
                            code);
    return PyObject_RichCompare(left, right, (int)code);
}

#define UNARY(name, slot, function) [PR_OP_##name] = {.unary = (function)},
#define BINARY(name, slot, function)                                                               \
    [PR_OP_##name] = {.binary = (function), .is_reflectable = true},

/* Each handler sets exactly one of its three functions. */
static const struct operation_handler {
    PyObject *(*unary)(PyObject *);
    PyObject *(*binary)(PyObject *, PyObject *);
    PyObject *(*ternary)(PyObject *, PyObject *, PyObject *);
    bool is_reflectable;     /* the exported object may be the first or the second operand */
    bool accesses_attribute; /* the second operand is an attribute name */
} handlers[PR_OPERATION_COUNT] = {
    // clang-format off
    [PR_OP_GETATTR] = {.binary = PyObject_GetAttr, .accesses_attribute = true},
    [PR_OP_SETATTR] = {.ternary = set_attribute, .accesses_attribute = true},
    [PR_OP_DELATTR] = {.binary = delete_attribute, .accesses_attribute = true},
    [PR_OP_DIR] = {.unary = PyObject_Dir},
    [PR_OP_CALL] = {.ternary = call_function},
    [PR_OP_ITER] = {.unary = PyObject_GetIter},
    [PR_OP_NEXT] = {.unary = get_next_item},
    [PR_OP_REVERSED] = {.unary = reverse_sequence},
    [PR_OP_CONTAINS] = {.binary = contains_item},
    [PR_OP_GETITEM] = {.binary = PyObject_GetItem},
    [PR_OP_SETITEM] = {.ternary = set_item},
    [PR_OP_DELITEM] = {.binary = delete_item},
    [PR_OP_LEN] = {.unary = get_length},
    [PR_OP_BOOL] = {.unary = get_truth_value},
    [PR_OP_HASH] = {.unary = get_hash},
    [PR_OP_REPR] = {.unary = PyObject_Repr},
    [PR_OP_STR] = {.unary = PyObject_Str},
    [PR_OP_FORMAT] = {.binary = PyObject_Format},
    [PR_OP_ROUND] = {.binary = round_number},
    [PR_OP_COMPARE] = {.ternary = compare_objects, .is_reflectable = true},
    [PR_OP_ADVANCE] = {.binary = advance_awaitable},
    [PR_OP_RESOLVE_NAMES] = {.unary = pr_assignment_objects_resolve_names},
    [PR_OP_COPY] = {.binary = copy_object},
    [PR_OP_DRAIN] = {.unary = get_remaining_items},
    [PR_OP_POWER] = {.ternary = PyNumber_Power, .is_reflectable = true},
    PR_UNARY_OPERATORS(UNARY)
    PR_CONVERSIONS(UNARY)
    PR_BINARY_OPERATORS(BINARY)
    PR_IN_PLACE_OPERATORS(BINARY)
    // clang-format on
};

static thread_local PyObject *const *active_operands;

bool pr_operation_has_active_operands(PyObject *first, PyObject *second) {
    return active_operands && ((active_operands[0] == first && active_operands[1] == second) ||
                               (active_operands[0] == second && active_operands[1] == first));
}

/* Replaces the pending exception with the result NotImplemented if it is a TypeError without a
 * traceback. That is Python's "unsupported operand" error, and the peer may have a fallback. */
static PyObject *handle_operator_error() {
    cleanup_pyobject PyObject *exception = pr_take_exception();
    cleanup_pyobject PyObject *traceback = PyException_GetTraceback(exception);
    if (!traceback && Py_IS_TYPE(exception, (PyTypeObject *)PyExc_TypeError))
        Py_RETURN_NOTIMPLEMENTED;
    PyErr_Restore(Py_NewRef(Py_TYPE(exception)), Py_NewRef(exception), TAKE_PTR(traceback));
    return nullptr;
}

/* Checks that the sandbox operates on an exported object, and only on its public attributes. */
static bool check_sandbox_request(enum pr_operation operation, PyObject *const *operands) {
    const struct operation_handler *handler = &handlers[operation];
    if (operation == PR_OP_RESOLVE_NAMES || operation == PR_OP_DRAIN)
        return pr_rpc_raise_malformed("only the test runner may request this operation");
    if (!pr_handles_is_exported(operands[0]) &&
        !(handler->is_reflectable && pr_handles_is_exported(operands[1])))
        return pr_rpc_raise_refusal(
            "the submission requested an operation on an object that no test passed to it");
    return !handler->accesses_attribute ||
           pr_access_check_attribute(operands[0], operands[1], operation == PR_OP_GETATTR);
}

static PyObject *read_function_attribute(PyObject *operands) {
    cleanup_pyobject PyObject *function =
        pr_import_attribute("_proctor.proxy_support", "read_function_attribute");
    return function ? PyObject_Call(function, operands, nullptr) : nullptr;
}

PyObject *pr_operation_perform(enum pr_operation operation, PyObject *operands) {
    const struct operation_handler *handler = &handlers[operation];
    Py_ssize_t expected_count = handler->unary ? 1 : handler->binary ? 2 : 3;
    if (!PyTuple_CheckExact(operands) || PyTuple_GET_SIZE(operands) != expected_count)
        return PyErr_Format(PyExc_TypeError, "malformed request: expected a tuple of %zd operands",
                            expected_count);
    PyObject *const *items = PySequence_Fast_ITEMS(operands);
    if (pr_rpc_is_test_runner() && operation == PR_OP_GETATTR && pr_handles_is_exported(items[0]) &&
        pr_access_is_function_interface(items[0], items[1]))
        return read_function_attribute(operands);
    if (pr_rpc_is_test_runner() && !check_sandbox_request(operation, items))
        return nullptr;
    PyObject *const *outer_operands = active_operands;
    active_operands = handler->is_reflectable ? items : nullptr;
    PyObject *result = handler->unary    ? handler->unary(items[0])
                       : handler->binary ? handler->binary(items[0], items[1])
                                         : handler->ternary(items[0], items[1], items[2]);
    active_operands = outer_operands;
    return !result && handler->is_reflectable ? handle_operator_error() : result;
}
