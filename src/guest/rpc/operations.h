/* operations.h: the operations that one process can request on an object that the other exported,
 * and their execution in the exporting process. */
#pragma once

#include "guest/python/python.h"

/* Each row is (operation name, slot in PyNumberMethods, C API function). */
#define PR_UNARY_OPERATORS(X)                                                                      \
    X(NEGATIVE, nb_negative, PyNumber_Negative)                                                    \
    X(POSITIVE, nb_positive, PyNumber_Positive)                                                    \
    X(ABSOLUTE, nb_absolute, PyNumber_Absolute)                                                    \
    X(INVERT, nb_invert, PyNumber_Invert)
#define PR_CONVERSIONS(X)                                                                          \
    X(INT, nb_int, PyNumber_Long)                                                                  \
    X(FLOAT, nb_float, PyNumber_Float)                                                             \
    X(INDEX, nb_index, PyNumber_Index)
#define PR_BINARY_OPERATORS(X)                                                                     \
    X(ADD, nb_add, PyNumber_Add)                                                                   \
    X(SUBTRACT, nb_subtract, PyNumber_Subtract)                                                    \
    X(MULTIPLY, nb_multiply, PyNumber_Multiply)                                                    \
    X(MATRIX_MULTIPLY, nb_matrix_multiply, PyNumber_MatrixMultiply)                                \
    X(DIVIDE, nb_true_divide, PyNumber_TrueDivide)                                                 \
    X(FLOOR_DIVIDE, nb_floor_divide, PyNumber_FloorDivide)                                         \
    X(REMAINDER, nb_remainder, PyNumber_Remainder)                                                 \
    X(DIVMOD, nb_divmod, PyNumber_Divmod)                                                          \
    X(LEFT_SHIFT, nb_lshift, PyNumber_Lshift)                                                      \
    X(RIGHT_SHIFT, nb_rshift, PyNumber_Rshift)                                                     \
    X(AND, nb_and, PyNumber_And)                                                                   \
    X(OR, nb_or, PyNumber_Or)                                                                      \
    X(XOR, nb_xor, PyNumber_Xor)

#define PR_IN_PLACE_OPERATORS(X)                                                                   \
    X(ADD_IN_PLACE, nb_inplace_add, PyNumber_InPlaceAdd)                                           \
    X(SUBTRACT_IN_PLACE, nb_inplace_subtract, PyNumber_InPlaceSubtract)                            \
    X(MULTIPLY_IN_PLACE, nb_inplace_multiply, PyNumber_InPlaceMultiply)                            \
    X(MATRIX_MULTIPLY_IN_PLACE, nb_inplace_matrix_multiply, PyNumber_InPlaceMatrixMultiply)        \
    X(DIVIDE_IN_PLACE, nb_inplace_true_divide, PyNumber_InPlaceTrueDivide)                         \
    X(FLOOR_DIVIDE_IN_PLACE, nb_inplace_floor_divide, PyNumber_InPlaceFloorDivide)                 \
    X(REMAINDER_IN_PLACE, nb_inplace_remainder, PyNumber_InPlaceRemainder)                         \
    X(LEFT_SHIFT_IN_PLACE, nb_inplace_lshift, PyNumber_InPlaceLshift)                              \
    X(RIGHT_SHIFT_IN_PLACE, nb_inplace_rshift, PyNumber_InPlaceRshift)                             \
    X(AND_IN_PLACE, nb_inplace_and, PyNumber_InPlaceAnd)                                           \
    X(OR_IN_PLACE, nb_inplace_or, PyNumber_InPlaceOr)                                              \
    X(XOR_IN_PLACE, nb_inplace_xor, PyNumber_InPlaceXor)

#define PR_OPERATION_NAME(name, slot, function) PR_OP_##name,

// clang-format off
enum pr_operation {
    PR_OP_GETATTR, PR_OP_SETATTR, PR_OP_DELATTR, PR_OP_DIR, PR_OP_CALL,
    PR_OP_ITER, PR_OP_NEXT, PR_OP_REVERSED, PR_OP_CONTAINS,
    PR_OP_GETITEM, PR_OP_SETITEM, PR_OP_DELITEM,
    PR_OP_LEN, PR_OP_BOOL, PR_OP_HASH, PR_OP_REPR, PR_OP_STR, PR_OP_FORMAT, PR_OP_ROUND,
    PR_OP_COMPARE, PR_OP_POWER, PR_OP_ADVANCE, PR_OP_RESOLVE_NAMES, PR_OP_COPY, PR_OP_DRAIN,
    PR_UNARY_OPERATORS(PR_OPERATION_NAME)
    PR_CONVERSIONS(PR_OPERATION_NAME)
    PR_BINARY_OPERATORS(PR_OPERATION_NAME)
    PR_IN_PLACE_OPERATORS(PR_OPERATION_NAME)
    PR_OPERATION_COUNT
};
// clang-format on

/* Returns true if `first` and `second`, in either order, are the operands of the binary operator
 * that this thread is performing for the peer. The peer has already tried its operand's method, so
 * a proxy must not send the operator back. */
bool pr_operation_has_active_operands(PyObject *first, PyObject *second);

/* Validates the untrusted tuple `operands`, performs `operation` and returns its result. */
PyObject *pr_operation_perform(enum pr_operation operation, PyObject *operands);
