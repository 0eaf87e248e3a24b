#include "guest/input_files/module_finder.h"

#include "common/ipc/file_list.h"
#include "guest/policy/rules.h"
#include "guest/rpc/assignment_objects.h"
#include "guest/rpc/identity_scan.h"
#include "guest/rpc/library.h"

/* Dicts from a module's name to its source. Both are null until the finder is installed. */
static PyObject *assignment_modules, *submission_modules;
static PyObject *working_directory;
/* The submission's modules, while they are hidden. */
static struct {
    PyObject *sources, *loaded_modules;
} hidden;

bool pr_module_finder_is_assignment_module(PyObject *module_name) {
    return assignment_modules && PyDict_GetItem(assignment_modules, module_name);
}

PyObject *pr_module_finder_get_submission_modules() {
    return submission_modules;
}

/* Returns the source of `module_name`, borrowed, or null if no input file defines that module. */
static PyObject *find_source(PyObject *module_name) {
    return PyDict_GetItem(pr_module_finder_is_assignment_module(module_name) ? assignment_modules
                                                                             : submission_modules,
                          module_name);
}

bool pr_module_finder_has_module(PyObject *module_name) {
    return assignment_modules && find_source(module_name);
}

/* Removes each module of `names` from sys.modules, and returns a new dict of those modules. */
static PyObject *unload_modules(PyObject *names) {
    cleanup_pyobject PyObject *unloaded = PyDict_New();
    PyObject *name;
    for (Py_ssize_t position = 0; unloaded && PyDict_Next(names, &position, &name, nullptr);) {
        PyObject *module = pr_get_loaded_module(name);
        if (module && (PyDict_SetItem(unloaded, name, module) != 0 ||
                       PyDict_DelItem(PyImport_GetModuleDict(), name) != 0))
            return nullptr;
    }
    return TAKE_PTR(unloaded);
}

bool pr_module_finder_hide_submission_modules() {
    if (!submission_modules)
        return true;
    hidden.sources = submission_modules;
    hidden.loaded_modules = unload_modules(hidden.sources);
    submission_modules = PyDict_New();
    return hidden.loaded_modules && submission_modules;
}

bool pr_module_finder_restore_submission_modules() {
    if (!hidden.sources)
        return true;
    Py_SETREF(submission_modules, TAKE_PTR(hidden.sources));
    cleanup_pyobject PyObject *loaded_modules = TAKE_PTR(hidden.loaded_modules);
    cleanup_pyobject PyObject *libraries = unload_modules(submission_modules);
    return libraries && PyDict_Update(PyImport_GetModuleDict(), loaded_modules) == 0;
}

static PyObject *find_spec(PyObject *finder, PyObject *const *args, Py_ssize_t arg_count) {
    if (arg_count < 1 || !find_source(args[0]))
        Py_RETURN_NONE;
    cleanup_pyobject PyObject *spec_class = pr_import_attribute("_frozen_importlib", "ModuleSpec");
    cleanup_pyobject PyObject *spec =
        spec_class ? PyObject_CallFunctionObjArgs(spec_class, args[0], finder, nullptr) : nullptr;
    cleanup_pyobject PyObject *path =
        spec ? PyUnicode_FromFormat("%U/%U.py", working_directory, args[0]) : nullptr;
    bool ok = path && PyObject_SetAttrString(spec, "origin", path) == 0 &&
              PyObject_SetAttrString(spec, "has_location", Py_True) == 0;
    return ok ? TAKE_PTR(spec) : nullptr;
}

static PyObject *create_module(PyObject *, PyObject *) {
    Py_RETURN_NONE;
}

PyObject *pr_module_finder_compile_module(PyObject *module_name, PyObject *globals) {
    cleanup_pyobject PyObject *file_name = PyUnicode_FromFormat("%U.py", module_name);
    PyObject *source = file_name ? find_source(module_name) : nullptr;
    if (!source)
        return PyErr_Format(PyExc_ImportError, "no input file defines the module %R", module_name);
    if (!pr_module_finder_is_assignment_module(module_name))
        return pr_rules_install_builtins(globals)
                   ? pr_rules_compile_source(source, file_name, globals)
                   : nullptr;
    if (PyDict_SetItem(globals, PY_NAME("__builtins__"), pr_get_real_builtins()) != 0)
        return nullptr;
    return PyObject_CallFunction(pr_get_builtin("compile"), "OOsii", source, file_name, "exec", 0,
                                 1);
}

static PyObject *exec_module(PyObject *, PyObject *module) {
    cleanup_pyobject PyObject *module_name = PyModule_GetNameObject(module);
    if (!module_name || !pr_library_exclude_module(module))
        return nullptr;
    PyObject *globals = PyModule_GetDict(module);
    cleanup_pyobject PyObject *code = pr_module_finder_compile_module(module_name, globals);
    if (code)
        pr_identity_scan_check_code(code);
    cleanup_pyobject PyObject *result = code ? PyEval_EvalCode(code, globals, globals) : nullptr;
    if (result && pr_module_finder_is_assignment_module(module_name) &&
        !pr_assignment_objects_add_namespace(globals, module_name))
        return nullptr;
    return TAKE_PTR(result);
}

static bool install_finder() {
    static PyMethodDef methods[] = {
        {.ml_name = "find_spec", .ml_meth = PY_FUNCTION(find_spec), .ml_flags = METH_FASTCALL},
        {.ml_name = "create_module", .ml_meth = create_module, .ml_flags = METH_O},
        {.ml_name = "exec_module", .ml_meth = exec_module, .ml_flags = METH_O},
        {},
    };
    static PyType_Slot slots[] = {{Py_tp_methods, methods}, {}};
    static PyType_Spec spec = {.name = "proctor.InputFileFinder", .slots = slots};
    char path[PATH_MAX];
    assignment_modules = PyDict_New();
    submission_modules = PyDict_New();
    working_directory = getcwd(path, sizeof path) ? PyUnicode_DecodeFSDefault(path)
                                                  : PyErr_SetFromErrno(PyExc_OSError);
    cleanup_pyobject PyObject *type = assignment_modules && submission_modules && working_directory
                                          ? PyType_FromSpec(&spec)
                                          : nullptr;
    cleanup_pyobject PyObject *finder = type ? PyObject_CallNoArgs(type) : nullptr;
    return finder && PyList_Insert(PySys_GetObject("meta_path"), 0, finder) == 0;
}

/* Returns whether `module_name` is a built-in, frozen or dunder module. A file cannot shadow such a
 * module under python3 either. */
static bool is_reserved_module_name(PyObject *module_name) {
    cleanup_pyobject PyObject *is_frozen = pr_import_attribute("_imp", "is_frozen");
    cleanup_pyobject PyObject *frozen =
        is_frozen ? PyObject_CallOneArg(is_frozen, module_name) : nullptr;
    PyErr_Clear();
    return frozen != Py_False || pr_is_dunder(module_name) ||
           PySequence_Contains(PySys_GetObject("builtin_module_names"), module_name) != 0;
}

/* Registers `file` as the module named by the first `stem_length` bytes of its name. */
static bool add_module(const struct pr_input_file *file, size_t stem_length) {
    cleanup_pyobject PyObject *module_name =
        PyUnicode_DecodeFSDefaultAndSize(file->name, (Py_ssize_t)stem_length);
    cleanup_pyobject PyObject *source = module_name ? pr_span_to_bytes(file->bytes) : nullptr;
    if (!source || (!assignment_modules && !install_finder()))
        return false;
    if (is_reserved_module_name(module_name) || find_source(module_name))
        return true;
    /* A student's queue.py must shadow the library module, even if the zygote has preloaded it. */
    if (pr_get_loaded_module(module_name) &&
        PyDict_DelItem(PyImport_GetModuleDict(), module_name) != 0)
        return false;
    return PyDict_SetItem(file->from_assignment ? assignment_modules : submission_modules,
                          module_name, source) == 0 &&
           pr_rules_allow_module(module_name);
}

bool pr_module_finder_add_files(struct pr_span file_list) {
    struct pr_input_file file;
    PR_FOR_EACH_INPUT_FILE(file, file_list) {
        size_t stem_length = strcspn(file.name, "./");
        if (stem_length > 0 && strcmp(file.name + stem_length, ".py") == 0 &&
            !add_module(&file, stem_length))
            return false;
    }
    return true;
}
