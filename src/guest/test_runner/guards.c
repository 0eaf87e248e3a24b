#include "guest/test_runner/guards.h"

#include "common/ipc/file_list.h"
#include "common/ipc/zygote_protocol.h"
#include "guest/input_files/module_finder.h"
#include "guest/rpc/status.h"

static struct {
    const struct pr_test_request *request;
    PyObject *library_roots; /* a tuple of str; null if the request needs no guards */
    PyObject *submission, *checker;
    bool has_untrusted_unmarshal; /* a code object may have come from the submission's bytes */
} guards;

/* `text` is Python source if `is_code` is true, and otherwise test data. */
static bool append_text(PyObject *texts, struct pr_span text, bool is_code) {
    return pr_list_append_new(texts, Py_BuildValue("Ni", pr_span_to_bytes(text), is_code));
}

static bool append_source(PyObject *texts, const char *source) {
    return append_text(texts, pr_span_from_string(source), true);
}

/* Appends each text in `request` that the assignment's author wrote. */
static bool append_trusted_texts(PyObject *texts, const struct pr_test_request *request) {
    bool ok = append_source(texts, request->setup) && append_source(texts, request->checker);
    for (size_t i = 0; ok && i < request->case_count; i++)
        ok = append_source(texts, request->cases[i].call) &&
             append_source(texts, request->cases[i].expect);
    struct pr_input_file file;
    PR_FOR_EACH_INPUT_FILE(file, request->assignment_files) {
        const char *extension = strrchr(file.name, '.');
        if (ok && extension && strcmp(extension, ".py") == 0)
            ok = append_text(texts, file.bytes, true);
    }
    if (request->kind == PR_TEST_REQUEST_BENCHMARK)
        return ok && append_source(texts, request->benchmark.trusted_code);
    if (request->sandbox_pid)
        return ok;
    const struct pr_io_data *io = request->kind == PR_TEST_REQUEST_CHECKER
                                      ? &request->checker_run.io
                                      : &request->validator_run.io;
    return ok && append_text(texts, io->input, false) && append_text(texts, io->expected, false);
}

/* Returns the _proctor.guards.Guards, borrowed, and creates it on the first call. */
static PyObject *get_checker() {
    if (guards.checker)
        return guards.checker;
    const struct pr_test_request *request = guards.request;
    cleanup_pyobject PyObject *create =
        pr_import_attribute("_proctor.case_guards", "create_guards");
    cleanup_pyobject PyObject *texts = create ? PyList_New(0) : nullptr;
    if (texts && append_trusted_texts(texts, request))
        guards.checker =
            PyObject_CallFunction(create, "sOO", request->sandbox_pid ? request->module_name : "",
                                  texts, guards.submission ? guards.submission : Py_None);
    return guards.checker;
}

/* Calls `method` of the checker with the tuple `args`, which is stolen and may be null. Returns
 * false if the method raises a refusal. */
static bool call_checker(const char *method, PyObject *args) {
    cleanup_pyobject PyObject *owned_args = args;
    PyObject *checker = args ? get_checker() : nullptr;
    cleanup_pyobject PyObject *result =
        checker ? PyObject_CallMethod(checker, method, "O", args) : nullptr;
    return result != nullptr;
}

static bool has_prefix(PyObject *text, PyObject *prefix) {
    return PyUnicode_Tailmatch(text, prefix, 0, PY_SSIZE_T_MAX, -1) == 1;
}

bool pr_guards_is_library_path(PyObject *path) {
    if (!guards.library_roots || !PyUnicode_Check(path) ||
        PyUnicode_Contains(path, PY_NAME("/..")) != 0)
        return false;
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(guards.library_roots); i++) {
        PyObject *root = PyTuple_GET_ITEM(guards.library_roots, i);
        Py_ssize_t length = PyUnicode_GET_LENGTH(root);
        if (has_prefix(path, root) &&
            (PyUnicode_GET_LENGTH(path) == length || PyUnicode_READ_CHAR(path, length) == '/'))
            return true;
    }
    return false;
}

/* Implements a sys.path hook. None means that `directory` has no modules. */
static PyObject *create_path_finder(PyObject *, PyObject *directory) {
    if (pr_guards_is_library_path(directory))
        return PyErr_Format(PyExc_ImportError,
                            "%U is a library directory, which the next hook handles", directory);
    Py_RETURN_NONE;
}

enum caller {
    CALLER_OTHER,
    CALLER_RUNTIME,   /* the package _proctor */
    CALLER_IMPORTLIB, /* the import system */
    CALLER_GENERATOR, /* namedtuple or dataclasses, which put only identifiers into their code */
};

static enum caller classify_caller() {
    PyFrameObject *frame = PyEval_GetFrame();
    if (!frame)
        return CALLER_OTHER;
    cleanup_pyobject PyObject *object = (PyObject *)PyFrame_GetCode(frame);
    const PyCodeObject *code = (PyCodeObject *)object;
    /* This module forwards the tests' calls of eval, exec and compile. */
    if (has_prefix(code->co_filename, PY_NAME("<frozen _proctor.file_execution")))
        return CALLER_OTHER;
    if (has_prefix(code->co_filename, PY_NAME("<frozen _proctor")))
        return CALLER_RUNTIME;
    if (has_prefix(code->co_filename, PY_NAME("<frozen importlib._bootstrap")))
        return CALLER_IMPORTLIB;
    PyObject *module_name = PyDict_GetItem(PyEval_GetGlobals(), PY_NAME("__name__"));
    bool is_generator = module_name && (pr_str_equals_ascii(module_name, "dataclasses") ||
                                        pr_str_equals_ascii(code->co_name, "namedtuple"));
    return is_generator && pr_guards_is_library_path(code->co_filename) ? CALLER_GENERATOR
                                                                        : CALLER_OTHER;
}

/* Returns whether `path` is the file name of a library module or of a provided module. */
static bool is_trusted_module_path(PyObject *path) {
    if (pr_guards_is_library_path(path))
        return true;
    cleanup_pyobject PyObject *module_name =
        PyObject_CallMethodOneArg(path, PY_NAME("removesuffix"), PY_NAME(".py"));
    PyErr_Clear();
    return module_name && pr_module_finder_is_assignment_module(module_name);
}

/* Returns whether a call of compile with `args` only builds an AST that nothing will evaluate.
 * pandas evaluates the AST of a query without compiling it. */
static bool is_parse_only(PyObject *args) {
    PyObject *flags = PyTuple_GET_SIZE(args) > 3 ? PyTuple_GET_ITEM(args, 3) : Py_None;
    return PyLong_CheckExact(flags) && (PyLong_AsUnsignedLongMask(flags) & PyCF_ONLY_AST) &&
           !pr_get_loaded_module(PY_NAME("pandas"));
}

/* Checks a call of the unguarded `evaluator`, which is eval, exec or compile, and performs it. */
static PyObject *check_and_evaluate(PyObject *evaluator, PyObject *args, PyObject *keywords,
                                    bool is_test_code) {
    const char *name = ((PyCFunctionObject *)evaluator)->m_ml->ml_name;
    bool is_compile = strcmp(name, "compile") == 0;
    Py_ssize_t count = PyTuple_GET_SIZE(args);
    /* The audit hook checks a code object. */
    if ((count > 0 && PyCode_Check(PyTuple_GET_ITEM(args, 0))) ||
        (is_compile && is_parse_only(args)))
        return PyObject_Call(evaluator, args, keywords);
    enum caller caller = is_test_code ? CALLER_OTHER : classify_caller();
    bool is_allowed =
        caller == CALLER_IMPORTLIB
            ? is_compile && count > 1 && is_trusted_module_path(PyTuple_GET_ITEM(args, 1))
            : caller != CALLER_OTHER;
    PyObject *frame = (PyObject *)PyEval_GetFrame();
    is_allowed =
        is_allowed || call_checker("check_evaluation",
                                   Py_BuildValue("sOOOi", name, args, keywords ? keywords : Py_None,
                                                 frame ? frame : Py_None, is_test_code));
    return is_allowed ? PyObject_Call(evaluator, args, keywords) : nullptr;
}

static PyObject *evaluate_for_test(PyObject *evaluator, PyObject *args, PyObject *keywords) {
    return check_and_evaluate(evaluator, args, keywords, true);
}

#define EVALUATOR(name, function)                                                                  \
    {.ml_name = #name, .ml_meth = PY_FUNCTION(function), .ml_flags = METH_VARARGS | METH_KEYWORDS}

/* Unguarded copies of the builtins, in the order of `builtin_definitions`. */
static PyObject *evaluators[3];

static PyObject *guard_eval(PyObject *, PyObject *args, PyObject *keywords) {
    return check_and_evaluate(evaluators[0], args, keywords, false);
}

static PyObject *guard_exec(PyObject *, PyObject *args, PyObject *keywords) {
    return check_and_evaluate(evaluators[1], args, keywords, false);
}

static PyObject *guard_compile(PyObject *, PyObject *args, PyObject *keywords) {
    return check_and_evaluate(evaluators[2], args, keywords, false);
}

static PyMethodDef builtin_definitions[] = {
    EVALUATOR(eval, guard_eval), EVALUATOR(exec, guard_exec), EVALUATOR(compile, guard_compile)};

/* Changes the function objects in place, so that the guards also apply to the references that the
 * setup code and the preloaded libraries already hold. */
static bool guard_builtins() {
    for (size_t i = 0; i < PR_COUNT(builtin_definitions); i++) {
        PyObject *builtin = pr_get_builtin(builtin_definitions[i].ml_name);
        if (!builtin || !PyCFunction_CheckExact(builtin)) {
            PyErr_Format(PyExc_RuntimeError, "cannot guard %s: it is not the builtin function",
                         builtin_definitions[i].ml_name);
            return false;
        }
        PyCFunctionObject *function = (PyCFunctionObject *)builtin;
        evaluators[i] = PyCFunction_NewEx(function->m_ml, function->m_self, function->m_module);
        if (!evaluators[i])
            return false;
        function->m_ml = &builtin_definitions[i];
        function->vectorcall = nullptr; /* as for every METH_VARARGS function */
    }
    return true;
}

PyObject *pr_guards_create_test_builtins() {
    static PyMethodDef definitions[] = {EVALUATOR(eval, evaluate_for_test),
                                        EVALUATOR(exec, evaluate_for_test),
                                        EVALUATOR(compile, evaluate_for_test)};
    if (!evaluators[0])
        return PyDict_New();
    return Py_BuildValue("{sNsNsN}", "eval", PyCFunction_New(&definitions[0], evaluators[0]),
                         "exec", PyCFunction_New(&definitions[1], evaluators[1]), "compile",
                         PyCFunction_New(&definitions[2], evaluators[2]));
}

static bool is_trusted_caller() {
    enum caller caller = classify_caller();
    return caller == CALLER_RUNTIME || caller == CALLER_IMPORTLIB;
}

static bool check_code_object(PyObject *code) {
    if (!PyCode_Check(code))
        return true;
    if (guards.has_untrusted_unmarshal && !is_trusted_caller())
        return pr_rpc_raise_refusal("a sealed test cannot execute code after it has used marshal");
    PyObject *path = ((PyCodeObject *)code)->co_filename;
    return has_prefix(path, PY_NAME("<")) || pr_guards_is_library_path(path) ||
           classify_caller() == CALLER_RUNTIME ||
           call_checker("check_executed_file", PyTuple_Pack(1, path));
}

static bool check_descriptor(PyObject *file) {
    long fd = PyLong_Check(file) ? PyLong_AsLongAndOverflow(file, &(int){0}) : -1;
    return fd < PR_FD_CHANNEL || fd > PR_FD_SANDBOX_STDERR ||
           pr_rpc_raise_refusal("a sealed test cannot open the reserved descriptor %ld", fd);
}

static bool is_allowed_event(const char *event, PyObject *args) {
    static const char *const checked_events[] = {"pickle.find_class", "subprocess.Popen",
                                                 "os.system",         "os.posix_spawn",
                                                 "os.exec",           "ctypes.dlopen"};
    Py_ssize_t count = PyTuple_GET_SIZE(args);
    PyObject *first = count > 0 ? PyTuple_GET_ITEM(args, 0) : Py_None;
    if (strcmp(event, "exec") == 0)
        return check_code_object(first);
    if (strcmp(event, "open") == 0)
        return check_descriptor(first);
    if (strcmp(event, "import") == 0) {
        /* Only the event for an extension module has a path. */
        PyObject *path = count > 1 ? PyTuple_GET_ITEM(args, 1) : Py_None;
        return path == Py_None || pr_guards_is_library_path(path) ||
               call_checker("check_executed_file", PyTuple_Pack(1, path));
    }
    if (strcmp(event, "marshal.load") == 0 || strcmp(event, "marshal.loads") == 0)
        guards.has_untrusted_unmarshal |= !is_trusted_caller();
    PR_FOR_EACH(checked_event, checked_events) {
        if (strcmp(event, *checked_event) == 0)
            return call_checker("check_audit_event", Py_BuildValue("sO", event, args));
    }
    return true;
}

static int on_audit_event(const char *event, PyObject *args, void *) {
    return is_allowed_event(event, args) ? 0 : -1;
}

bool pr_guards_init(const struct pr_test_request *request) {
    static PyMethodDef definition = {
        .ml_name = "create_path_finder", .ml_meth = create_path_finder, .ml_flags = METH_O};
    bool receives_untrusted_data = request->sandbox_pid ||
                                   request->kind == PR_TEST_REQUEST_CHECKER ||
                                   request->kind == PR_TEST_REQUEST_VALIDATOR;
    if (request->unsealed || !receives_untrusted_data)
        return true;
    guards.request = request;
    guards.library_roots = PyList_AsTuple(PyDict_GetItem(pr_get_sys_dict(), PY_NAME("path")));
    cleanup_pyobject PyObject *hook =
        guards.library_roots ? PyCFunction_New(&definition, nullptr) : nullptr;
    return hook &&
           PyList_Insert(PyDict_GetItem(pr_get_sys_dict(), PY_NAME("path_hooks")), 0, hook) == 0;
}

bool pr_guards_enable_checks(PyObject *submission, PyObject *checker) {
    if (!guards.library_roots || evaluators[0])
        return true;
    guards.submission = Py_XNewRef(submission);
    guards.checker = Py_XNewRef(checker);
    return guard_builtins() && PySys_AddAuditHook(on_audit_event, nullptr) == 0;
}
