#include "guest/sandbox/served_submission.h"

#include "guest/policy/rules.h"

static struct pr_served_submission served;

void pr_served_submission_set(struct pr_served_submission submission) {
    served = submission;
}

const struct pr_served_submission *pr_served_submission_get() {
    return &served;
}

bool pr_run_setup_code(const char *setup, PyObject *globals) {
    if (!*setup)
        return true;
    cleanup_pyobject PyObject *code = Py_CompileString(setup, "<setup>", Py_file_input);
    cleanup_pyobject PyObject *result = code ? PyEval_EvalCode(code, globals, globals) : nullptr;
    return result != nullptr;
}

bool pr_served_submission_prepare_namespace(PyObject *globals) {
    return !served.code ||
           (PyDict_SetItem(globals, PY_NAME("__builtins__"), pr_get_real_builtins()) == 0 &&
            pr_run_setup_code(served.setup, globals) && pr_rules_install_builtins(globals));
}

PyObject *pr_served_submission_execute(PyObject *globals, bool within_test) {
    if (!served.code)
        return PyErr_Format(PyExc_RuntimeError, "this process has no submission to execute");
    struct pr_module_source source = served.source;
    source.within_test = within_test;
    PyObject *module_name = PyDict_GetItem(globals, PY_NAME("__name__"));
    if (module_name && pr_str_equals_ascii(module_name, "__main__"))
        source.load_mode = PR_LOAD_STRICT;
    return pr_module_loader_run_code(&source, served.code, globals);
}
