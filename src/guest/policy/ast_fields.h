/* ast_fields.h: reads the fields of AST nodes. Every function accepts a null node or list, returns
 * a borrowed reference, and returns null or 0 with no exception if the field is missing. */
#pragma once

#include "guest/python/python.h"

/* This depth exceeds the parser's limit. It stops the traversal of a constructed, cyclic tree. */
constexpr int PR_MAX_AST_DEPTH = 12'000;

static inline PyObject *pr_ast_get_field(PyObject *node, PyObject *name) {
    PyObject *value = node ? PyObject_GetAttr(node, name) : nullptr;
    PyErr_Clear();
    Py_XDECREF(value);
    return value;
}

/* Returns the field `name` of `node` if it is an exact str. */
static inline PyObject *pr_ast_get_string_field(PyObject *node, PyObject *name) {
    PyObject *value = pr_ast_get_field(node, name);
    return value && PyUnicode_CheckExact(value) ? value : nullptr;
}

static inline int pr_ast_get_int_field(PyObject *node, PyObject *name) {
    PyObject *value = pr_ast_get_field(node, name);
    int overflow;
    return value && PyLong_Check(value) ? (int)PyLong_AsLongAndOverflow(value, &overflow) : 0;
}

static inline int pr_ast_get_line(PyObject *node) {
    return pr_ast_get_int_field(node, PY_NAME("lineno"));
}

/* Returns the column of `node`, counted from 1. */
static inline int pr_ast_get_column(PyObject *node) {
    return pr_ast_get_int_field(node, PY_NAME("col_offset")) + 1;
}

static inline PyObject *pr_list_get_item_or_null(PyObject *list, Py_ssize_t index) {
    return list && PyList_Check(list) && index < PyList_GET_SIZE(list)
               ? PyList_GET_ITEM(list, index)
               : nullptr;
}

/* Assigns each item of `list` to the variable `item`. Evaluates `list` on every iteration. */
#define PR_FOR_EACH_LIST_ITEM(item, list)                                                          \
    for (Py_ssize_t index_ = 0; ((item) = pr_list_get_item_or_null(list, index_)); index_++)
