#include "guest/rpc/identity_scan.h"

#include "guest/rpc/status.h"
#include "guest/rpc/value_types.h"

#include <opcode.h>

struct instruction {
    int opcode;
    Py_ssize_t argument;
};

/* Returns a borrowed reference to the item of `tuple` at `index`, or null. */
static PyObject *find_item(PyObject *tuple, Py_ssize_t index) {
    return index < PyTuple_GET_SIZE(tuple) ? PyTuple_GET_ITEM(tuple, index) : nullptr;
}

/* Returns true if `instruction` of `code` loads an object that keeps its identity in a message. */
static bool loads_singleton(const PyCodeObject *code, struct instruction instruction) {
#ifdef LOAD_COMMON_CONSTANT
    if (instruction.opcode == LOAD_COMMON_CONSTANT)
        return true;
#endif
    if (instruction.opcode == LOAD_CONST) {
        PyObject *constant = find_item(code->co_consts, instruction.argument);
        return constant && (constant == Py_None || PyBool_Check(constant));
    }
    PyObject *name = instruction.opcode == LOAD_GLOBAL
                         ? find_item(code->co_names, instruction.argument >> 1)
                         : nullptr;
    return name && PyUnicode_IS_ASCII(name) && pr_find_builtin_class(PyUnicode_AsUTF8(name));
}

static bool loads_id_function(const PyCodeObject *code, struct instruction instruction) {
    PyObject *name = instruction.opcode == LOAD_GLOBAL
                         ? find_item(code->co_names, instruction.argument >> 1)
                         : nullptr;
    return name && pr_str_equals_ascii(name, "id");
}

static bool observes_identity(PyCodeObject *code) {
    cleanup_pyobject PyObject *bytecode = PyCode_GetCode(code);
    if (!bytecode)
        return true;
    const unsigned char *bytes = (const unsigned char *)PyBytes_AS_STRING(bytecode);
    struct instruction previous = {};
    for (Py_ssize_t offset = 0; offset + 1 < PyBytes_GET_SIZE(bytecode); offset += 2) {
        if (bytes[offset] == CACHE)
            continue;
        struct instruction current = {
            .opcode = bytes[offset],
            .argument =
                bytes[offset + 1] | (previous.opcode == EXTENDED_ARG ? previous.argument << 8 : 0)};
        if ((current.opcode == IS_OP && !loads_singleton(code, previous)) ||
            loads_id_function(code, current))
            return true;
        previous = current;
    }
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(code->co_consts); i++) {
        PyObject *constant = PyTuple_GET_ITEM(code->co_consts, i);
        if (PyCode_Check(constant) && observes_identity((PyCodeObject *)constant))
            return true;
    }
    return false;
}

void pr_identity_scan_check_code(PyObject *code) {
    if (observes_identity((PyCodeObject *)code))
        pr_rpc_mark_inexact();
    PyErr_Clear();
}
