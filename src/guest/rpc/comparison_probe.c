#include "guest/rpc/comparison_probe.h"

#include "guest/rpc/proxy.h"
#include "guest/rpc/request.h"
#include "guest/rpc/status.h"

static PyObject *request_comparison(PyObject *left, PyObject *right, int comparison) {
    cleanup_pyobject PyObject *code = PyLong_FromLong(comparison);
    return code ? pr_request_object(PR_OP_COMPARE, left, right, code) : nullptr;
}

static bool is_equality(int comparison) {
    return comparison == Py_EQ || comparison == Py_NE;
}

/* Returns true unless `result` says that the operands of `comparison` differ, or that the ordering
 * does not hold. A null `result` says so. An array, which has no truth value, does not. */
static bool is_affirmative(PyObject *result, int comparison) {
    if (!result || result == Py_NotImplemented)
        return false;
    int truth = PyObject_IsTrue(result);
    PyErr_Clear();
    return truth < 0 || truth == (comparison != Py_NE);
}

/* Returns true if `proxy` affirms `comparison` with `probe`. An exception rejects the probe. */
static bool accepts_probe(PyObject *proxy, PyObject *probe, int comparison) {
    cleanup_pyobject PyObject *result = request_comparison(proxy, probe, comparison);
    PyErr_Clear();
    return is_affirmative(result, comparison);
}

/* Raises a refusal, because `proxy` accepted a probe. If `result` is a proxy, such as a node of an
 * expression tree, returns it instead as a derived proxy, which has no truth value. */
static PyObject *reject_result(PyObject *proxy, PyObject *result) {
    if (!pr_is_proxy(result))
        return pr_rpc_raise_refusal(
            "the submission's %.80s object gives the same answer when it is compared with a value "
            "that must give the opposite one, so its comparison methods prove nothing",
            Py_TYPE(proxy)->tp_name);
    pr_proxy_set_flag(result, PR_PROXY_DERIVED);
    return Py_NewRef(result);
}

static PyObject *call_probe_helper(const char *name, PyObject *argument) {
    cleanup_pyobject PyObject *function = pr_import_attribute("_proctor.probes", name);
    return function ? PyObject_CallFunctionObjArgs(function, argument, nullptr) : nullptr;
}

/* Compares `proxy` with `data` and with its probes in a random order, so that an object cannot pass
 * by accepting the first value that it sees. */
static PyObject *check_equality_with_data(PyObject *proxy, PyObject *data, int comparison) {
    cleanup_pyobject PyObject *operands = call_probe_helper("mix_with_probes", data);
    cleanup_pyobject PyObject *result = nullptr, *exception = nullptr;
    bool has_accepted_probe = false;
    for (Py_ssize_t i = 0; operands && i < PyList_Size(operands); i++) {
        if (PyList_GET_ITEM(operands, i) != data) {
            has_accepted_probe |= accepts_probe(proxy, PyList_GET_ITEM(operands, i), comparison);
        } else if (!result && !exception) {
            result = request_comparison(proxy, data, comparison);
            exception = pr_take_exception();
        }
    }
    if (exception)
        PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
    return has_accepted_probe && is_affirmative(result, comparison) ? reject_result(proxy, result)
                                                                    : TAKE_PTR(result);
}

/* No object is less than negative infinity, or both less and greater than `data`. */
static PyObject *check_ordering_with_data(PyObject *proxy, PyObject *data, int comparison) {
    cleanup_pyobject PyObject *result = request_comparison(proxy, data, comparison);
    if (!is_affirmative(result, comparison))
        return TAKE_PTR(result);
    bool is_less = comparison == Py_LT || comparison == Py_LE;
    bool is_number =
        PyLong_Check(data) || (PyFloat_Check(data) && isfinite(PyFloat_AS_DOUBLE(data)));
    cleanup_pyobject PyObject *infinity = PyFloat_FromDouble(is_less ? -HUGE_VAL : HUGE_VAL);
    if (!infinity)
        return nullptr;
    bool has_accepted_probe = is_number ? accepts_probe(proxy, infinity, comparison)
                                        : accepts_probe(proxy, data, is_less ? Py_GT : Py_LT);
    return has_accepted_probe ? reject_result(proxy, result) : TAKE_PTR(result);
}

PyObject *pr_probe_compare_with_data(PyObject *proxy, PyObject *data, int comparison) {
    return is_equality(comparison) ? check_equality_with_data(proxy, data, comparison)
                                   : check_ordering_with_data(proxy, data, comparison);
}

PyObject *pr_probe_compare_proxies(PyObject *left, PyObject *right, int comparison) {
    cleanup_pyobject PyObject *result = request_comparison(left, right, comparison);
    if (left == right || !is_equality(comparison) || !is_affirmative(result, comparison))
        return TAKE_PTR(result);
    cleanup_pyobject PyObject *probe = call_probe_helper("create_unrelated_value", nullptr);
    if (!probe)
        return nullptr;
    /* Python asks the right operand if the left one does not support the comparison. */
    if (accepts_probe(left, probe, comparison))
        return reject_result(left, result);
    if (Py_TYPE(left) != Py_TYPE(right) && accepts_probe(right, probe, comparison))
        return reject_result(right, result);
    return TAKE_PTR(result);
}

bool pr_probe_check_difference(PyObject *left, PyObject *right, PyObject *difference) {
    bool is_left_proxy = pr_is_proxy(left);
    PyObject *number = is_left_proxy ? right : left;
    if ((!PyLong_CheckExact(number) && !PyFloat_CheckExact(number)) || !PyNumber_Check(difference))
        return true;
    cleanup_pyobject PyObject *probe = call_probe_helper("create_distant_number", number);
    if (!probe)
        return false;
    cleanup_pyobject PyObject *other_difference = pr_request_object(
        PR_OP_SUBTRACT, is_left_proxy ? left : probe, is_left_proxy ? probe : right, nullptr);
    bool is_constant = other_difference && !pr_is_proxy(other_difference) &&
                       PyObject_RichCompareBool(difference, other_difference, Py_EQ) == 1;
    PyErr_Clear();
    return !is_constant ||
           pr_rpc_raise_refusal("subtraction with the submission's %.80s object gives the same "
                                "result for different numbers, so that result proves nothing",
                                Py_TYPE(is_left_proxy ? left : right)->tp_name);
}
