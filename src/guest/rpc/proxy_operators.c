#include "guest/rpc/proxy_operators.h"

#include "guest/rpc/class_proxy.h"
#include "guest/rpc/comparison_probe.h"
#include "guest/rpc/operations.h"
#include "guest/rpc/proxy.h"
#include "guest/rpc/request.h"
#include "guest/rpc/status.h"
#include "guest/rpc/value_types.h"

static bool is_derived_proxy(PyObject *object) {
    return pr_proxy_has_flag(object, PR_PROXY_DERIVED);
}

static PyObject *refuse_derived_value() {
    return pr_rpc_raise_refusal(
        "arithmetic between the submission's object and the test's data must return "
        "an object, which cannot then be ordered or converted to a number");
}

bool pr_proxy_operators_check_conversion(PyObject *self) {
    return !is_derived_proxy(self) || refuse_derived_value();
}

static int forward_bool(PyObject *self) {
    return pr_proxy_operators_check_conversion(self) ? pr_request_boolean(PR_OP_BOOL, self, nullptr)
                                                     : -1;
}

/* Iterates over `container` and compares each element with `item` in this process. */
static int search_by_iteration(PyObject *container, PyObject *item) {
    cleanup_pyobject PyObject *iterator = PyObject_GetIter(container);
    if (!iterator)
        return -1;
    for (;;) {
        cleanup_pyobject PyObject *element = PyIter_Next(iterator);
        int is_equal = element ? PyObject_RichCompareBool(element, item, Py_EQ) : 0;
        if (!element || is_equal != 0)
            return PyErr_Occurred() ? -1 : is_equal;
    }
}

int pr_forward_contains(PyObject *self, PyObject *item) {
    if (!pr_rpc_is_test_runner())
        return pr_request_boolean(PR_OP_CONTAINS, self, item);
    /* Only a class under test has its __contains__ called. Otherwise `7 in primes(10)` would pass
     * for an object that claims to contain everything. */
    if (!pr_class_proxy_is_under_test((PyObject *)Py_TYPE(self)) || pr_rpc_get_status()->data_only)
        return search_by_iteration(self, item);
    return pr_rpc_check_object_operation(self, "operators")
               ? pr_request_boolean(PR_OP_CONTAINS, self, item)
               : -1;
}

static bool has_expected_class(PyObject *proxy) {
    return pr_class_proxy_is_expected_class((PyObject *)Py_TYPE(proxy)) && !is_derived_proxy(proxy);
}

/* Compares the proxy `self` with the test's `data`. An object that the test
 * defines, such as mock.ANY, may decide the result. */
static PyObject *compare_with_test_data(PyObject *self, PyObject *data, int comparison) {
    static const int reflected[] = {[Py_LT] = Py_GT, [Py_LE] = Py_GE, [Py_EQ] = Py_EQ,
                                    [Py_NE] = Py_NE, [Py_GT] = Py_LT, [Py_GE] = Py_LE};
    if (PyType_Check(data) || !pr_class_proxy_has_comparisons((PyObject *)Py_TYPE(self)))
        Py_RETURN_NOTIMPLEMENTED;
    /* These operands reveal no answer, so they are not operations that data-only mode refuses. */
    if (data == Py_None || Py_IS_TYPE(data, &PyBaseObject_Type))
        return has_expected_class(self) ? pr_probe_compare_with_data(self, data, comparison)
                                        : Py_NewRef(Py_NotImplemented);
    richcmpfunc compare =
        pr_value_type_find_for_object(data) ? nullptr : Py_TYPE(data)->tp_richcompare;
    cleanup_pyobject PyObject *result =
        compare ? compare(data, self, reflected[comparison]) : nullptr;
    if (compare && result != Py_NotImplemented)
        return TAKE_PTR(result);
    if (has_expected_class(self))
        return pr_rpc_check_object_operation(self, "comparisons")
                   ? pr_probe_compare_with_data(self, data, comparison)
                   : nullptr;
    return pr_rpc_raise_refusal(
        "the submission's %.80s object is never asked to compare itself with "
        "the test's %.80s, because the test does not import its class",
        Py_TYPE(self)->tp_name, Py_TYPE(data)->tp_name);
}

PyObject *pr_forward_comparison(PyObject *self, PyObject *other, int comparison) {
    if (pr_operation_has_active_operands(self, other))
        Py_RETURN_NOTIMPLEMENTED;
    if (comparison != Py_EQ && comparison != Py_NE &&
        (is_derived_proxy(self) || is_derived_proxy(other)))
        return refuse_derived_value();
    if (pr_rpc_is_test_runner() && !pr_is_proxy(other))
        return compare_with_test_data(self, other, comparison);
    if (!pr_rpc_check_object_operation(self, "comparisons"))
        return nullptr;
    if (pr_rpc_is_test_runner())
        return pr_probe_compare_proxies(self, other, comparison);
    cleanup_pyobject PyObject *code = PyLong_FromLong(comparison);
    return code ? pr_request_object(PR_OP_COMPARE, self, other, code) : nullptr;
}

/* Marks `result` as derived and returns it, or raises a refusal if it is not a proxy. Steals
 * `result`. Null and NotImplemented are returned unchanged. */
static PyObject *mark_result_derived(PyObject *result) {
    cleanup_pyobject PyObject *owned = result;
    if (!owned || owned == Py_NotImplemented)
        return TAKE_PTR(owned);
    if (!pr_is_proxy(owned))
        return refuse_derived_value();
    pr_proxy_set_flag(owned, PR_PROXY_DERIVED);
    return TAKE_PTR(owned);
}

static bool is_scaling_operation(enum pr_operation operation) {
    return operation == PR_OP_MULTIPLY || operation == PR_OP_MULTIPLY_IN_PLACE ||
           operation == PR_OP_MATRIX_MULTIPLY || operation == PR_OP_MATRIX_MULTIPLY_IN_PLACE ||
           operation == PR_OP_POWER;
}

/* Forwards an operator. `right` is null for a unary one, and `modulus` is null except for pow(). */
static PyObject *forward_operator(enum pr_operation operation, PyObject *left, PyObject *right,
                                  PyObject *modulus) {
    if (pr_operation_has_active_operands(left, right))
        Py_RETURN_NOTIMPLEMENTED;
    if (!pr_rpc_check_object_operation(pr_is_proxy(left) ? left : right, "operators"))
        return nullptr;
    bool has_data_operand = right && !(pr_is_proxy(left) && pr_is_proxy(right));
    bool is_expected = has_data_operand && has_expected_class(pr_is_proxy(left) ? left : right);
    bool is_result_derived =
        pr_rpc_is_test_runner() &&
        (is_derived_proxy(left) || (right && is_derived_proxy(right)) ||
         (has_data_operand && !is_expected && !is_scaling_operation(operation)));
    cleanup_pyobject PyObject *result = pr_request_object(operation, left, right, modulus);
    if (result && result != Py_NotImplemented && is_expected && operation == PR_OP_SUBTRACT &&
        !pr_is_proxy(result) && !pr_probe_check_difference(left, right, result))
        return nullptr;
    return is_result_derived ? mark_result_derived(TAKE_PTR(result)) : TAKE_PTR(result);
}

/* Forwards a conversion to a number. `digits` is null except for round(). */
static PyObject *forward_conversion(enum pr_operation operation, PyObject *self, PyObject *digits) {
    return pr_proxy_operators_check_conversion(self)
               ? pr_request_object(operation, self, digits, nullptr)
               : nullptr;
}

PyObject *pr_forward_round(PyObject *self, PyObject *const *args, Py_ssize_t count) {
    return forward_conversion(PR_OP_ROUND, self, count > 0 ? args[0] : Py_None);
}

static PyObject *forward_power(PyObject *left, PyObject *right, PyObject *modulus) {
    return forward_operator(PR_OP_POWER, left, right, modulus);
}

#define DEFINE_UNARY_SLOT(name, slot, function)                                                    \
    static PyObject *forward_##slot(PyObject *self) {                                              \
        return forward_operator(PR_OP_##name, self, nullptr, nullptr);                             \
    }
#define DEFINE_CONVERSION_SLOT(name, slot, function)                                               \
    static PyObject *forward_##slot(PyObject *self) {                                              \
        return forward_conversion(PR_OP_##name, self, nullptr);                                    \
    }
#define DEFINE_BINARY_SLOT(name, slot, function)                                                   \
    static PyObject *forward_##slot(PyObject *left, PyObject *right) {                             \
        return forward_operator(PR_OP_##name, left, right, nullptr);                               \
    }
#define SLOT_INITIALIZER(name, slot, function) .slot = forward_##slot,

// clang-format off
PR_UNARY_OPERATORS(DEFINE_UNARY_SLOT)
PR_CONVERSIONS(DEFINE_CONVERSION_SLOT)
PR_BINARY_OPERATORS(DEFINE_BINARY_SLOT)
PR_IN_PLACE_OPERATORS(DEFINE_BINARY_SLOT)

static PyNumberMethods number_methods = {
    .nb_bool = forward_bool,
    .nb_power = forward_power,
    PR_UNARY_OPERATORS(SLOT_INITIALIZER)
    PR_CONVERSIONS(SLOT_INITIALIZER)
    PR_BINARY_OPERATORS(SLOT_INITIALIZER)
    PR_IN_PLACE_OPERATORS(SLOT_INITIALIZER)
};
// clang-format on

PyNumberMethods *pr_proxy_operators_get_number_methods() {
    return &number_methods;
}
