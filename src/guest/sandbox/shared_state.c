#include "guest/sandbox/shared_state.h"

#include "guest/python/bytecode.h"

struct scan {
    PyObject *imported_names; /* a set */
    bool has_local_import;    /* an import binds a local variable, which the scan cannot follow */
    PyObject *root_name;      /* the name at the start of the current attribute chain, or null */
};

static bool is_import(struct pr_instruction instruction) {
    return instruction.kind == PR_INSTRUCTION_IMPORT_MODULE ||
           instruction.kind == PR_INSTRUCTION_IMPORT_MEMBER;
}

static bool is_state_accessor(PyObject *name) {
    static const char *const accessors[] = {
        "builtins",   "__builtins__", "modules",        "set_int_max_str_digits", "getcontext",
        "setcontext", "localcontext", "DefaultContext", "simplefilter",           "filterwarnings"};
    PR_FOR_EACH(accessor, accessors) {
        if (pr_str_equals_ascii(name, *accessor))
            return true;
    }
    return false;
}

/* A higher limit affects no test, because the test runner's limit is high already. */
static bool may_lower_recursion_limit(struct pr_instruction argument,
                                      struct pr_instruction function) {
    constexpr long DEFAULT_RECURSION_LIMIT = 1000;
    bool is_load =
        function.kind == PR_INSTRUCTION_LOAD_NAME || function.kind == PR_INSTRUCTION_LOAD_ATTRIBUTE;
    return is_load && function.operand == PY_NAME("setrecursionlimit") &&
           (!PyLong_CheckExact(argument.operand) ||
            PyLong_AsLongAndOverflow(argument.operand, &(int){0}) < DEFAULT_RECURSION_LIMIT);
}

/* Records the imports. Stops at a name that gives access to the state without an assignment. */
static bool record_import(struct pr_instruction instruction, struct pr_instruction previous,
                          void *context) {
    struct scan *scan = context;
    PyObject *name = instruction.operand;
    if (is_import(previous) && instruction.kind == PR_INSTRUCTION_STORE_NAME)
        return PySet_Add(scan->imported_names, name) == 0;
    scan->has_local_import |= is_import(previous) && instruction.kind == PR_INSTRUCTION_OTHER;
    return !may_lower_recursion_limit(instruction, previous) &&
           (instruction.kind == PR_INSTRUCTION_LOAD_CONSTANT || !is_state_accessor(name));
}

/* Stops at an instruction that may assign an attribute of an imported object. */
static bool check_assignment(struct pr_instruction instruction, struct pr_instruction,
                             void *context) {
    struct scan *scan = context;
    PyObject *name = instruction.operand;
    /* The names of a code object are interned, so they can be compared by address. */
    switch (instruction.kind) {
    case PR_INSTRUCTION_LOAD_ATTRIBUTE:
        return name != PY_NAME("patch");
    case PR_INSTRUCTION_LOAD_NAME:
        scan->root_name = name;
        return name != PY_NAME("setattr") && name != PY_NAME("delattr") && name != PY_NAME("patch");
    case PR_INSTRUCTION_STORE_ATTRIBUTE:
        return !scan->has_local_import &&
               (!scan->root_name || PySet_Contains(scan->imported_names, scan->root_name) == 0);
    default:
        scan->root_name = nullptr;
        return true;
    }
}

/* Returns whether `value` is data that may be mutable. */
static bool is_mutable_data(PyObject *value) {
    return !PyCallable_Check(value) && !PyModule_Check(value) && !PyLong_Check(value) &&
           !PyFloat_Check(value) && !PyUnicode_Check(value) && !PyBytes_Check(value) &&
           value != Py_None;
}

static bool has_mutable_data(PyObject *globals) {
    PyObject *name, *value;
    for (Py_ssize_t position = 0; PyDict_Next(globals, &position, &name, &value);)
        if (!pr_is_dunder(name) && is_mutable_data(value))
            return true;
    return false;
}

/* Stops at a read of mutable data or of a function from the dict `setup_globals`. */
static bool check_setup_read(struct pr_instruction instruction, struct pr_instruction,
                             void *setup_globals) {
    PyObject *value = instruction.kind == PR_INSTRUCTION_LOAD_NAME
                          ? PyDict_GetItem(setup_globals, instruction.operand)
                          : nullptr;
    return !value || !(is_mutable_data(value) || PyFunction_Check(value));
}

bool pr_shared_state_is_modified_by_code(PyObject *code, PyObject *setup_globals) {
    if (setup_globals && has_mutable_data(setup_globals) &&
        !pr_bytecode_visit_instructions(code, check_setup_read, setup_globals))
        return true;
    cleanup_pyobject PyObject *imported_names = PySet_New(nullptr);
    struct scan scan = {.imported_names = imported_names};
    bool is_unmodified = imported_names &&
                         pr_bytecode_visit_instructions(code, record_import, &scan) &&
                         ((PySet_GET_SIZE(imported_names) == 0 && !scan.has_local_import) ||
                          pr_bytecode_visit_instructions(code, check_assignment, &scan));
    PyErr_Clear();
    return !is_unmodified;
}
