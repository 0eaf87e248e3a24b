#include "guest/test_runner/value_compare.h"

#include "common/base/float_compare.h"
#include "guest/rpc/value_types.h"

struct compare_options {
    double tolerance;
    bool within_array; /* in a numpy array NaN marks a missing value, so it equals NaN */
};

static bool compare_nested_values(PyObject *actual, PyObject *expected,
                                  struct compare_options options);

static bool has_value_type(PyObject *value, const char *type_name) {
    const struct pr_value_type *type = pr_value_type_find_for_object(value);
    return type && strcmp(type->name, type_name) == 0;
}

static bool is_pandas_object(PyObject *value) {
    return has_value_type(value, "DataFrame") || has_value_type(value, "Series");
}

static PyObject *convert_pandas_object(PyObject *value) {
    cleanup_pyobject PyObject *convert =
        pr_import_attribute("_proctor.value_codecs", "to_comparable_lists");
    return convert ? PyObject_CallOneArg(convert, value) : nullptr;
}

/* Returns `value`.tolist() for a numpy array or scalar, and otherwise `value` itself. */
static PyObject *convert_numpy_value(PyObject *value) {
    return has_value_type(value, "ndarray") || has_value_type(value, "generic")
               ? PyObject_CallMethodNoArgs(value, PY_NAME("tolist"))
               : Py_NewRef(value);
}

/* Returns whether `value` is a local number other than a bool. A remote object is excluded, because
 * the submission could convert it to any number. */
static bool is_number(PyObject *value) {
    return (PyLong_Check(value) && !PyBool_Check(value)) || PyFloat_Check(value) ||
           PyComplex_Check(value) || has_value_type(value, "Decimal") ||
           has_value_type(value, "Fraction");
}

static bool is_nan(PyObject *value) {
    return PyFloat_Check(value) && isnan(PyFloat_AS_DOUBLE(value));
}

static bool compare_numbers(PyObject *actual, PyObject *expected, double tolerance) {
    Py_complex actual_number = PyComplex_AsCComplex(actual);
    if (PyErr_Occurred())
        return false;
    Py_complex expected_number = PyComplex_AsCComplex(expected);
    return pr_is_within_tolerance(actual_number.real, expected_number.real, tolerance) &&
           pr_is_within_tolerance(actual_number.imag, expected_number.imag, tolerance);
}

static bool compare_sequences(PyObject *actual, PyObject *expected,
                              struct compare_options options) {
    cleanup_pyobject PyObject *actual_items = PySequence_Tuple(actual);
    cleanup_pyobject PyObject *expected_items = actual_items ? PySequence_Tuple(expected) : nullptr;
    bool equal =
        expected_items && PyTuple_GET_SIZE(actual_items) == PyTuple_GET_SIZE(expected_items);
    for (Py_ssize_t i = 0; equal && i < PyTuple_GET_SIZE(actual_items); i++)
        equal = compare_nested_values(PyTuple_GET_ITEM(actual_items, i),
                                      PyTuple_GET_ITEM(expected_items, i), options);
    return equal;
}

static bool compare_dicts(PyObject *actual, PyObject *expected, struct compare_options options) {
    cleanup_pyobject PyObject *expected_items = PyDict_Items(expected);
    bool equal = expected_items && PyDict_GET_SIZE(actual) == PyList_GET_SIZE(expected_items);
    for (Py_ssize_t i = 0; equal && i < PyList_GET_SIZE(expected_items); i++) {
        PyObject *item = PyList_GET_ITEM(expected_items, i);
        cleanup_pyobject PyObject *actual_value =
            Py_XNewRef(PyDict_GetItemWithError(actual, PyTuple_GET_ITEM(item, 0)));
        equal =
            actual_value && compare_nested_values(actual_value, PyTuple_GET_ITEM(item, 1), options);
    }
    return equal;
}

/* Compares two values whose outermost numpy or pandas object has been converted to lists. */
static bool compare_converted_values(PyObject *actual, PyObject *expected,
                                     struct compare_options options) {
    if (options.within_array && is_nan(actual) && is_nan(expected))
        return true;
    if (options.tolerance > 0 && (PyFloat_Check(expected) || PyComplex_Check(expected)) &&
        is_number(actual))
        return compare_numbers(actual, expected, options.tolerance);
    bool are_sequences = (PyList_Check(actual) && PyList_Check(expected)) ||
                         (PyTuple_Check(actual) && PyTuple_Check(expected));
    bool are_dicts = PyDict_Check(actual) && PyDict_Check(expected);
    if ((options.tolerance == 0 && !options.within_array) || !(are_sequences || are_dicts)) {
        cleanup_pyobject PyObject *result = PyObject_RichCompare(actual, expected, Py_EQ);
        int truth = result ? PyObject_IsTrue(result) : -1;
        /* A nested array raises ValueError for its truth value, and is compared by element below.
         */
        if (truth >= 0 || !PyErr_ExceptionMatches(PyExc_ValueError))
            return truth > 0;
        PyErr_Clear();
    }
    return are_sequences ? compare_sequences(actual, expected, options)
                         : are_dicts && compare_dicts(actual, expected, options);
}

static bool compare_nested_values(PyObject *actual, PyObject *expected,
                                  struct compare_options options) {
    bool equal = false;
    if (Py_EnterRecursiveCall(" in a comparison") == 0) {
        auto convert = is_pandas_object(actual) && is_pandas_object(expected)
                           ? convert_pandas_object
                           : convert_numpy_value;
        cleanup_pyobject PyObject *converted_actual = convert(actual);
        cleanup_pyobject PyObject *converted_expected =
            converted_actual ? convert(expected) : nullptr;
        options.within_array |=
            has_value_type(actual, "ndarray") || has_value_type(expected, "ndarray");
        equal = converted_expected &&
                compare_converted_values(converted_actual, converted_expected, options);
        Py_LeaveRecursiveCall();
    }
    PyErr_Clear();
    return equal;
}

bool pr_compare_values(PyObject *actual, PyObject *expected, double tolerance) {
    return compare_nested_values(actual, expected,
                                 (struct compare_options){.tolerance = tolerance});
}
