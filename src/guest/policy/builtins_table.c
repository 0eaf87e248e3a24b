#include "guest/policy/builtins_table.h"

#include "common/base/os.h"
#include "common/ipc/zygote_protocol.h"
#include "guest/isolation/dataset_paths.h"
#include "guest/policy/compiled_policy.h"
#include "guest/policy/compiler.h"
#include "guest/policy/import_guard.h"
#include "guest/policy/rule_checks.h"
#include "guest/policy/violations.h"

static PyObject *table;
static const char *working_directory;

/* Guards getattr, setattr, delattr and hasattr. Like every guard, it receives the real `builtin` as
 * its first parameter. */
static PyObject *guard_attribute_access(PyObject *builtin, PyObject *const *args,
                                        Py_ssize_t count) {
    if (count < 2 || count > 3 || !PyUnicode_Check(args[1]))
        return PyObject_Vectorcall(builtin, args, (size_t)count, nullptr);
    /* A subclass of str could match one name in the check and another in the lookup. */
    cleanup_pyobject PyObject *name = PyUnicode_FromObject(args[1]);
    if (!name || !pr_violation_enforce_check(pr_rule_check_attribute(name), PyExc_AttributeError))
        return nullptr;
    PyObject *checked_args[] = {args[0], name, count == 3 ? args[2] : nullptr};
    return PyObject_Vectorcall(builtin, checked_args, (size_t)count, nullptr);
}

/* Returns a copy of vars() without the denied attributes. If there are none, returns the live dict,
 * because programs modify vars(self). */
static PyObject *guard_vars(PyObject *builtin, PyObject *const *args, Py_ssize_t count) {
    cleanup_pyobject PyObject *attributes =
        PyObject_Vectorcall(builtin, args, (size_t)count, nullptr);
    if (!attributes || count == 0)
        return TAKE_PTR(attributes);
    cleanup_pyobject PyObject *filtered = PyDict_New(), *names = PyMapping_Keys(attributes);
    if (!filtered || !names || PyDict_Update(filtered, attributes) != 0)
        return nullptr;
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(names); i++) {
        PyObject *name = PyList_GET_ITEM(names, i);
        if (PyUnicode_CheckExact(name) &&
            !pr_compiled_policy_allows_name(PR_RULE_ATTRIBUTES, name) &&
            PyDict_DelItem(filtered, name) != 0)
            return nullptr;
    }
    return PyDict_GET_SIZE(filtered) == PyList_GET_SIZE(names) ? TAKE_PTR(attributes)
                                                               : TAKE_PTR(filtered);
}

static PyObject *guard_compile(PyObject *, PyObject *args, PyObject *keywords) {
    static char *parameters[] = {"source",       "filename", "mode", "flags",
                                 "dont_inherit", "optimize", nullptr};
    PyObject *source;
    struct pr_compile_options options = {.optimize = -1};
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "OOO|ipi:compile", parameters, &source,
                                     &options.file_name, &options.mode, &options.flags,
                                     &options.dont_inherit, &options.optimize))
        return nullptr;
    return pr_compiler_compile_source(source, &options);
}

/* Strips the leading spaces and tabs of `source`, which eval accepts and compile does not. */
static PyObject *strip_indentation(PyObject *source) {
    if (PyUnicode_Check(source))
        return PyObject_CallMethod(source, "lstrip", "s", " \t");
    if (PyBytes_Check(source) || PyByteArray_Check(source))
        return PyObject_CallMethod(source, "lstrip", "y", " \t");
    return Py_NewRef(source);
}

/* Returns a checked code object for the first argument of `mode`, which is "eval" or "exec". */
static PyObject *compile_argument(PyObject *argument, PyObject *mode) {
    if (PyCode_Check(argument))
        return Py_NewRef(argument);
    cleanup_pyobject PyObject *source =
        pr_str_equals_ascii(mode, "eval") ? strip_indentation(argument) : Py_NewRef(argument);
    struct pr_compile_options options = {
        .file_name = PY_NAME("<string>"), .mode = mode, .optimize = -1};
    return source ? pr_compiler_compile_source(source, &options) : nullptr;
}

/* Guards eval and exec. */
static PyObject *guard_evaluation(PyObject *builtin, PyObject *args, PyObject *keywords) {
    if (PyTuple_GET_SIZE(args) == 0)
        return PyObject_Call(builtin, args, keywords);
    cleanup_pyobject PyObject *mode = PyObject_GetAttr(builtin, PY_NAME("__name__"));
    cleanup_pyobject PyObject *arg_list = mode ? PySequence_List(args) : nullptr;
    PyObject *code = arg_list ? compile_argument(PyTuple_GET_ITEM(args, 0), mode) : nullptr;
    if (!code || PyList_SetItem(arg_list, 0, code) != 0)
        return nullptr;
    /* Python would insert the caller's builtins, which are the real ones if a library calls. */
    PyObject *globals = PyTuple_GET_SIZE(args) > 1 ? PyTuple_GET_ITEM(args, 1) : Py_None;
    if (PyDict_Check(globals) && !PyDict_SetDefault(globals, PY_NAME("__builtins__"), table))
        return nullptr;
    cleanup_pyobject PyObject *checked_args = PyList_AsTuple(arg_list);
    return checked_args ? PyObject_Call(builtin, checked_args, keywords) : nullptr;
}

/* Resolves `path` lexically, so that the result is the same on every machine. */
static bool is_in_working_directory(const char *path) {
    char absolute_path[PR_ABSOLUTE_PATH_SIZE];
    return pr_make_absolute_path(path, absolute_path) &&
           (pr_path_is_within(absolute_path, working_directory) ||
            pr_is_dataset_or_artifact_path(absolute_path));
}

/* Returns true if the submission may open `file`, a path or a file descriptor. */
static bool is_allowed_file(PyObject *file) {
    static const char *const devices[] = {"/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/null"};
    if (PyLong_Check(file)) {
        int overflow;
        long fd = PyLong_AsLongAndOverflow(file, &overflow);
        return fd < PR_FD_CHANNEL || fd >= PR_FD_END;
    }
    cleanup_pyobject PyObject *path = nullptr;
    if (!PyUnicode_FSConverter(file, &path)) {
        PyErr_Clear();
        return true; /* The real open() raises the appropriate error. */
    }
    PR_FOR_EACH(device, devices) {
        if (strcmp(PyBytes_AS_STRING(path), *device) == 0)
            return true;
    }
    return is_in_working_directory(PyBytes_AS_STRING(path));
}

/* Raises FileNotFoundError for a denied file, so that the file appears not to exist. */
static PyObject *guard_open(PyObject *builtin, PyObject *args, PyObject *keywords) {
    PyObject *file = PyTuple_GET_SIZE(args) > 0 ? PyTuple_GET_ITEM(args, 0)
                     : keywords                 ? PyDict_GetItemString(keywords, "file")
                                                : nullptr;
    if (file && !is_allowed_file(file) &&
        !pr_violation_enforce_check(
            pr_violation_new("file", "Use a relative path to a file in the working directory.",
                             "opening %R, outside the working directory,", file),
            PyExc_FileNotFoundError))
        return nullptr;
    return PyObject_Call(builtin, args, keywords);
}

#define POSITIONAL(name, guard)                                                                    \
    {.ml_name = (name), .ml_meth = PY_FUNCTION(guard), .ml_flags = METH_FASTCALL}
#define WITH_KEYWORDS(name, guard)                                                                 \
    {.ml_name = (name), .ml_meth = PY_FUNCTION(guard), .ml_flags = METH_VARARGS | METH_KEYWORDS}

static PyMethodDef guards[] = {
    POSITIONAL("getattr", guard_attribute_access),
    POSITIONAL("setattr", guard_attribute_access),
    POSITIONAL("delattr", guard_attribute_access),
    POSITIONAL("hasattr", guard_attribute_access),
    POSITIONAL("vars", guard_vars),
    WITH_KEYWORDS("eval", guard_evaluation),
    WITH_KEYWORDS("exec", guard_evaluation),
    WITH_KEYWORDS("compile", guard_compile),
    WITH_KEYWORDS("open", guard_open),
    WITH_KEYWORDS("__import__", pr_import_guard_handle_import),
    WITH_KEYWORDS("__lazy_import__", pr_import_guard_handle_lazy_import),
};

/* Adds `builtin` to the table as `name`, wrapped in its guard if it has one. */
static bool add_builtin(PyObject *name, PyObject *builtin) {
    PR_FOR_EACH(guard, guards) {
        if (pr_str_equals_ascii(name, guard->ml_name)) {
            cleanup_pyobject PyObject *guarded = PyCFunction_New(guard, builtin);
            return guarded && PyDict_SetItem(table, name, guarded) == 0;
        }
    }
    return PyDict_SetItem(table, name, builtin) == 0;
}

bool pr_builtins_table_init() {
    table = PyDict_New();
    PyObject *builtins = pr_get_real_builtins(), *name, *builtin;
    for (Py_ssize_t position = 0; table && PyDict_Next(builtins, &position, &name, &builtin);) {
        /* C code imports through the submission's frame, so every policy needs __import__. */
        bool is_included =
            !pr_compiled_policy_denies_builtin(name) || pr_str_equals_ascii(name, "__import__");
        if (is_included && !add_builtin(name, builtin))
            return false;
    }
    return table != nullptr;
}

PyObject *pr_builtins_table_get_dict() {
    return table;
}

void pr_builtins_table_set_working_directory(const char *path) {
    working_directory = path;
}
