#include "guest/test_runner/case_inputs.h"

#include "guest/python/bytecode.h"
#include "guest/rpc/rpc.h"

/* The globals after the setup code, and a copy of them that no case receives. Null if not saved. */
static PyObject *original_globals, *saved_globals;

static PyObject *copy_value(PyObject *value, PyObject *memo);

/* Replaces each item of the new `list` with its copy. */
static bool copy_items(PyObject *list, PyObject *memo) {
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(list); i++) {
        PyObject *item = copy_value(PyList_GET_ITEM(list, i), memo);
        if (!item || PyList_SetItem(list, i, item) != 0)
            return false;
    }
    return true;
}

/* Replaces each value of the new `dict` with its copy. */
static bool copy_dict_values(PyObject *dict, PyObject *memo) {
    PyObject *key, *value;
    for (Py_ssize_t position = 0; PyDict_Next(dict, &position, &key, &value);) {
        cleanup_pyobject PyObject *copy = copy_value(value, memo);
        if (!copy || PyDict_SetItem(dict, key, copy) != 0)
            return false;
    }
    return true;
}

/* Copies an object of any other type than list, dict and tuple. Returns `value` itself if it
 * cannot be copied, or if the copy is unequal because a member compares by identity. */
static PyObject *copy_object(PyObject *value, PyObject *memo) {
    cleanup_pyobject PyObject *deep_copy = pr_import_attribute("copy", "deepcopy");
    cleanup_pyobject PyObject *copy =
        deep_copy ? PyObject_CallFunctionObjArgs(deep_copy, value, memo, nullptr) : nullptr;
    /* Comparing two arrays raises an exception, which counts as equal. */
    bool is_usable = copy && PyObject_RichCompareBool(copy, value, Py_EQ) != 0;
    PyErr_Clear();
    return Py_NewRef(is_usable ? copy : value);
}

/* `address` is the key of `value` in `memo`. */
static PyObject *create_copy(PyObject *value, PyObject *address, PyObject *memo) {
    if (PyTuple_CheckExact(value)) {
        cleanup_pyobject PyObject *items = PySequence_List(value);
        return items && copy_items(items, memo) ? PyList_AsTuple(items) : nullptr;
    }
    if (PySet_CheckExact(value))
        return PySet_New(value);
    bool is_list = PyList_CheckExact(value);
    if (!is_list && !PyDict_CheckExact(value))
        return copy_object(value, memo);
    cleanup_pyobject PyObject *copy = is_list ? PySequence_List(value) : PyDict_Copy(value);
    bool ok = copy && PyDict_SetItem(memo, address, copy) == 0 &&
              (is_list ? copy_items : copy_dict_values)(copy, memo);
    return ok ? TAKE_PTR(copy) : nullptr;
}

/* Returns whether a copy of `value` would be useless, or would compare unequal to `value`. */
static bool is_shared_between_copies(PyObject *value) {
    richcmpfunc compare = Py_TYPE(value)->tp_richcompare;
    return PyLong_CheckExact(value) || PyUnicode_CheckExact(value) || PyFloat_CheckExact(value) ||
           PyBool_Check(value) || PyBytes_CheckExact(value) || value == Py_None ||
           PyCallable_Check(value) || pr_rpc_is_remote_object(value) || !compare ||
           compare == PyBaseObject_Type.tp_richcompare;
}

/* Like copy.deepcopy with the dict `memo`, but keeps objects that compare by identity. */
static PyObject *copy_value(PyObject *value, PyObject *memo) {
    if (is_shared_between_copies(value))
        return Py_NewRef(value);
    cleanup_pyobject PyObject *address = PyLong_FromVoidPtr(value);
    PyObject *existing = address ? PyDict_GetItem(memo, address) : nullptr;
    if (existing || !address || Py_EnterRecursiveCall(" while copying a case's data") != 0)
        return Py_XNewRef(existing);
    cleanup_pyobject PyObject *copy = create_copy(value, address, memo);
    Py_LeaveRecursiveCall();
    return copy && PyDict_SetItem(memo, address, copy) == 0 ? TAKE_PTR(copy) : nullptr;
}

/* Returns a new dict with a copy of each variable of `globals`. A variable that is still bound to
 * the object that the setup code assigned gets the saved contents. */
static PyObject *copy_globals(PyObject *globals) {
    cleanup_pyobject PyObject *copies = PyDict_New(), *memo = PyDict_New();
    PyObject *name, *value;
    for (Py_ssize_t position = 0; copies && PyDict_Next(globals, &position, &name, &value);) {
        if (pr_is_dunder(name) || is_shared_between_copies(value))
            continue;
        bool is_saved = saved_globals && PyDict_GetItem(original_globals, name) == value;
        cleanup_pyobject PyObject *copy =
            memo ? copy_value(is_saved ? PyDict_GetItem(saved_globals, name) : value, memo)
                 : nullptr;
        if (!copy || PyDict_SetItem(copies, name, copy) != 0)
            return nullptr;
    }
    return TAKE_PTR(copies);
}

bool pr_case_inputs_save_globals(PyObject *globals) {
    original_globals = PyDict_Copy(globals);
    saved_globals = original_globals ? copy_globals(globals) : nullptr;
    return saved_globals != nullptr;
}

static bool skip_unless_global_read(struct pr_instruction instruction, struct pr_instruction,
                                    void *globals) {
    PyObject *value = instruction.kind == PR_INSTRUCTION_LOAD_NAME
                          ? PyDict_GetItem(globals, instruction.operand)
                          : nullptr;
    return !value || PyModule_Check(value) || PyType_Check(value);
}

bool pr_case_inputs_are_read_by_code(PyObject *code, PyObject *globals) {
    return !pr_bytecode_visit_instructions(code, skip_unless_global_read, globals);
}

static bool record_assigned_name(struct pr_instruction instruction, struct pr_instruction,
                                 void *names) {
    return instruction.kind != PR_INSTRUCTION_STORE_NAME ||
           PyDict_SetItem(names, instruction.operand, Py_None) == 0;
}

/* Returns whether `expect` reads a variable that `call` assigns with `:=`. */
static bool reads_assigned_name(PyObject *expect, PyObject *call) {
    cleanup_pyobject PyObject *names = PyDict_New();
    return names && pr_bytecode_visit_instructions(call, record_assigned_name, names) &&
           pr_case_inputs_are_read_by_code(expect, names);
}

/* Implements __setitem__ of the locals of a call, a dict subclass whose item "" is a tuple
 * (globals, copies). The assignment goes to the globals, and a copy of the value to the dict
 * `copies`. */
static int record_assignment(PyObject *self, PyObject *name, PyObject *value) {
    PyObject *targets = PyDict_GetItem(self, PY_NAME(""));
    PyObject *globals = PyTuple_GET_ITEM(targets, 0), *copies = PyTuple_GET_ITEM(targets, 1);
    if (!value)
        return PyDict_DelItem(globals, name);
    cleanup_pyobject PyObject *memo = PyDict_New();
    cleanup_pyobject PyObject *copy = memo ? copy_value(value, memo) : nullptr;
    return copy && PyDict_SetItem(copies, name, copy) == 0 ? PyDict_SetItem(globals, name, value)
                                                           : -1;
}

static PyObject *create_recording_locals(PyObject *globals, PyObject *copies) {
    static PyType_Slot slots[] = {{Py_mp_ass_subscript, record_assignment}, {}};
    static PyType_Spec spec = {.name = "proctor.CaseLocals", .slots = slots};
    cleanup_pyobject PyObject *type = PyType_FromSpecWithBases(&spec, (PyObject *)&PyDict_Type);
    cleanup_pyobject PyObject *locals = type ? PyObject_CallNoArgs(type) : nullptr;
    cleanup_pyobject PyObject *targets = locals ? PyTuple_Pack(2, globals, copies) : nullptr;
    return targets && PyDict_SetItem(locals, PY_NAME(""), targets) == 0 ? TAKE_PTR(locals)
                                                                        : nullptr;
}

/* Evaluates `code` while the variables in the dict `copies` replace those of `globals`. */
static PyObject *evaluate_with_copies(PyObject *code, PyObject *globals, PyObject *locals,
                                      PyObject *copies) {
    cleanup_pyobject PyObject *previous_globals = PyDict_Copy(globals);
    if (!previous_globals || PyDict_Update(globals, copies) != 0)
        return nullptr;
    PyObject *result = PyEval_EvalCode(code, globals, locals);
    PyObject *type, *exception, *traceback, *name, *copy;
    PyErr_Fetch(&type, &exception, &traceback);
    for (Py_ssize_t position = 0; PyDict_Next(copies, &position, &name, &copy);) {
        PyObject *previous_value = PyDict_GetItem(previous_globals, name);
        if (previous_value && PyDict_GetItem(globals, name) == copy)
            PyDict_SetItem(globals, name, previous_value);
    }
    PyErr_Restore(type, exception, traceback);
    return result;
}

PyObject *pr_case_inputs_evaluate_case(PyObject *call, PyObject *expect, PyObject *globals) {
    cleanup_pyobject PyObject *actual = nullptr, *expected = nullptr;
    bool depends_on_call = PyTuple_GET_SIZE(((PyCodeObject *)expect)->co_names) > 0 &&
                           reads_assigned_name(expect, call);
    if (!depends_on_call && !pr_case_inputs_are_read_by_code(expect, globals)) {
        /* `expect` comes second, because it may read the submission's state after the call. */
        actual = PyEval_EvalCode(call, globals, globals);
        expected = actual ? PyEval_EvalCode(expect, globals, globals) : nullptr;
        return expected ? PyTuple_Pack(2, actual, expected) : nullptr;
    }
    cleanup_pyobject PyObject *call_copies = copy_globals(globals);
    cleanup_pyobject PyObject *expect_copies = call_copies ? copy_globals(globals) : nullptr;
    if (expect_copies && depends_on_call) {
        cleanup_pyobject PyObject *locals = create_recording_locals(globals, expect_copies);
        actual = locals ? evaluate_with_copies(call, globals, locals, call_copies) : nullptr;
        expected = actual ? evaluate_with_copies(expect, globals, globals, expect_copies) : nullptr;
    } else if (expect_copies) {
        /* The value may be a member of an object that both copies share. */
        cleanup_pyobject PyObject *memo = PyDict_New();
        cleanup_pyobject PyObject *value =
            memo ? evaluate_with_copies(expect, globals, globals, expect_copies) : nullptr;
        expected = value ? copy_value(value, memo) : nullptr;
        actual = expected ? evaluate_with_copies(call, globals, globals, call_copies) : nullptr;
    }
    return actual && expected ? PyTuple_Pack(2, actual, expected) : nullptr;
}
