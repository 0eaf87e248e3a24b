/* bytecode.h: walks the instructions of a code object, in a form that is the same for every
 * supported version of CPython. */
#pragma once

#include "guest/python/python.h"

enum pr_instruction_kind {
    PR_INSTRUCTION_OTHER,
    PR_INSTRUCTION_LOAD_CONSTANT,
    PR_INSTRUCTION_LOAD_NAME, /* a global, a builtin or a class body's variable */
    PR_INSTRUCTION_STORE_NAME,
    PR_INSTRUCTION_DELETE_NAME,
    PR_INSTRUCTION_LOAD_ATTRIBUTE,
    PR_INSTRUCTION_STORE_ATTRIBUTE, /* an assignment or a deletion */
    PR_INSTRUCTION_IMPORT_MODULE,
    PR_INSTRUCTION_IMPORT_MEMBER,
    PR_INSTRUCTION_IDENTITY_TEST, /* `is` or `is not` */
    PR_INSTRUCTION_CALL,
};

struct pr_instruction {
    enum pr_instruction_kind kind;
    /* The borrowed name or constant. It is None if the instruction has neither, and for a constant
     * that is built into the interpreter. */
    PyObject *operand;
};

/* Receives an instruction and its predecessor in the same code object. Returns false to stop. */
typedef bool pr_instruction_visitor(struct pr_instruction instruction,
                                    struct pr_instruction previous, void *context);

/* Calls `visit` for each instruction of `code` and of the code objects nested in it. Returns false
 * if a call returns false or an instruction cannot be decoded. Sets no exception itself. */
bool pr_bytecode_visit_instructions(PyObject *code, pr_instruction_visitor *visit, void *context);
