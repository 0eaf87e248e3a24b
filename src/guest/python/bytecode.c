#include "guest/python/bytecode.h"

#include <opcode.h>

/* The number of low bits of the argument that hold flags instead of a name's index. */
constexpr int LOAD_GLOBAL_FLAG_BITS = 1;
constexpr int LOAD_ATTR_FLAG_BITS = PY_VERSION_HEX >= 0x030C0000 ? 1 : 0;
constexpr int IMPORT_NAME_FLAG_BITS = PY_VERSION_HEX >= 0x030F0000 ? 2 : 0;

/* Returns an instruction whose operand is `table`[`index`], or null if that does not exist. */
static struct pr_instruction make_instruction(enum pr_instruction_kind kind, PyObject *table,
                                              Py_ssize_t index) {
    return (struct pr_instruction){
        kind, index < PyTuple_GET_SIZE(table) ? PyTuple_GET_ITEM(table, index) : nullptr};
}

static struct pr_instruction decode_instruction(const PyCodeObject *code, int opcode,
                                                Py_ssize_t argument) {
    PyObject *names = code->co_names;
    switch (opcode) {
    case LOAD_CONST:
        return make_instruction(PR_INSTRUCTION_LOAD_CONSTANT, code->co_consts, argument);
#ifdef LOAD_COMMON_CONSTANT
    case LOAD_COMMON_CONSTANT:
        return (struct pr_instruction){PR_INSTRUCTION_LOAD_CONSTANT, Py_None};
#endif
    case LOAD_GLOBAL:
        return make_instruction(PR_INSTRUCTION_LOAD_NAME, names, argument >> LOAD_GLOBAL_FLAG_BITS);
#if PY_VERSION_HEX >= 0x030C0000
    case LOAD_SUPER_ATTR:
        return make_instruction(PR_INSTRUCTION_LOAD_ATTRIBUTE, names, argument >> 2);
    case LOAD_FROM_DICT_OR_GLOBALS:
#else
    case LOAD_METHOD:
        return make_instruction(PR_INSTRUCTION_LOAD_ATTRIBUTE, names, argument);
#endif
    case LOAD_NAME:
        return make_instruction(PR_INSTRUCTION_LOAD_NAME, names, argument);
    case STORE_NAME:
    case STORE_GLOBAL:
        return make_instruction(PR_INSTRUCTION_STORE_NAME, names, argument);
    case DELETE_NAME:
    case DELETE_GLOBAL:
        return make_instruction(PR_INSTRUCTION_DELETE_NAME, names, argument);
    case LOAD_ATTR:
        return make_instruction(PR_INSTRUCTION_LOAD_ATTRIBUTE, names,
                                argument >> LOAD_ATTR_FLAG_BITS);
    case STORE_ATTR:
    case DELETE_ATTR:
        return make_instruction(PR_INSTRUCTION_STORE_ATTRIBUTE, names, argument);
    case IMPORT_NAME:
        return make_instruction(PR_INSTRUCTION_IMPORT_MODULE, names,
                                argument >> IMPORT_NAME_FLAG_BITS);
    case IMPORT_FROM:
        return make_instruction(PR_INSTRUCTION_IMPORT_MEMBER, names, argument);
    case IS_OP:
        return (struct pr_instruction){PR_INSTRUCTION_IDENTITY_TEST, Py_None};
    case CALL:
        return (struct pr_instruction){PR_INSTRUCTION_CALL, Py_None};
    default:
        return (struct pr_instruction){PR_INSTRUCTION_OTHER, Py_None};
    }
}

/* Returns whether `opcode` has no counterpart in the source, and differs between versions. */
static bool is_auxiliary_opcode(int opcode) {
#ifdef PRECALL
    if (opcode == PRECALL)
        return true;
#endif
    return opcode == CACHE || opcode == EXTENDED_ARG || opcode == NOP || opcode == PUSH_NULL;
}

bool pr_bytecode_visit_instructions(PyObject *code, pr_instruction_visitor *visit, void *context) {
    PyCodeObject *code_object = (PyCodeObject *)code;
    cleanup_pyobject PyObject *bytecode = PyCode_GetCode(code_object);
    if (!bytecode) {
        PyErr_Clear();
        return false;
    }
    const uint8_t *bytes = (const uint8_t *)PyBytes_AS_STRING(bytecode);
    struct pr_instruction previous = {PR_INSTRUCTION_OTHER, Py_None};
    Py_ssize_t high_bits = 0;
    for (Py_ssize_t offset = 0; offset + 1 < PyBytes_GET_SIZE(bytecode); offset += 2) {
        int opcode = bytes[offset];
        Py_ssize_t argument = high_bits | bytes[offset + 1];
        high_bits = opcode == EXTENDED_ARG ? argument << 8 : 0;
        if (is_auxiliary_opcode(opcode))
            continue;
        struct pr_instruction instruction = decode_instruction(code_object, opcode, argument);
        if (!instruction.operand || !visit(instruction, previous, context))
            return false;
        previous = instruction;
    }
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(code_object->co_consts); i++) {
        PyObject *constant = PyTuple_GET_ITEM(code_object->co_consts, i);
        if (PyCode_Check(constant) && !pr_bytecode_visit_instructions(constant, visit, context))
            return false;
    }
    return true;
}
