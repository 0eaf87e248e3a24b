#include "guest/policy/import_guard.h"

#include "guest/policy/compiled_policy.h"
#include "guest/policy/deferred_violations.h"
#include "guest/policy/restricted_module.h"
#include "guest/policy/rule_checks.h"
#include "guest/policy/violations.h"

/* The arguments of __import__. */
struct import_request {
    /* An exact str and a tuple, both owned, so that they cannot change after the check. */
    PyObject *name, *members;
    PyObject *globals, *fromlist; /* borrowed */
    int level;
};

static PyObject *submission_builtins;
/* While a checked import runs, the finder allows every module that it loads as a dependency. */
static thread_local int checked_import_depth;

static void clear_request(struct import_request *request) {
    Py_CLEAR(request->name);
    Py_CLEAR(request->members);
}

#define cleanup_import_request [[gnu::cleanup(clear_request)]]

static bool parse_request(PyObject *args, PyObject *keywords, struct import_request *request) {
    static char *parameters[] = {"name", "globals", "locals", "fromlist", "level", nullptr};
    PyObject *name, *locals;
    *request = (struct import_request){.globals = Py_None, .fromlist = Py_None};
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "U|OOOi:__import__", parameters, &name,
                                     &request->globals, &locals, &request->fromlist,
                                     &request->level))
        return false;
    request->name = PyUnicode_FromObject(name);
    if (!request->name)
        return false;
    request->members =
        request->fromlist == Py_None ? PyTuple_New(0) : PySequence_Tuple(request->fromlist);
    return request->members != nullptr;
}

static PyObject *check_request(const struct import_request *request) {
    if (request->level != 0)
        return pr_violation_new("import", "A submission is not part of a package.",
                                "a relative import");
    if (PyTuple_GET_SIZE(request->members) == 0)
        return pr_rule_check_import(request->name, nullptr);
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(request->members); i++) {
        cleanup_pyobject PyObject *member =
            PyUnicode_FromObject(PyTuple_GET_ITEM(request->members, i));
        cleanup_pyobject PyObject *violation =
            member ? pr_rule_check_import(request->name, member) : nullptr;
        if (violation != Py_None)
            return TAKE_PTR(violation);
    }
    Py_RETURN_NONE;
}

static PyObject *load_module(const struct import_request *request) {
    checked_import_depth++;
    PyObject *module =
        PyImport_ImportModuleLevelObject(request->name, nullptr, nullptr, request->members, 0);
    checked_import_depth--;
    return module;
}

PyObject *pr_import_guard_handle_import(PyObject *, PyObject *args, PyObject *keywords) {
    cleanup_import_request struct import_request request = {};
    if (!parse_request(args, keywords, &request))
        return nullptr;
    PyObject *deferred_violation = pr_find_deferred_violation(request.name);
    if (deferred_violation &&
        !pr_violation_enforce_check(Py_NewRef(deferred_violation), PyExc_PermissionError))
        return nullptr;
    bool has_members = PyTuple_GET_SIZE(request.members) > 0;
    /* C code such as strptime passes an empty list, ignores the result and reads sys.modules. Such
     * a request may load a denied module, but gets None. */
    if (!has_members && PyList_CheckExact(request.fromlist) && request.level == 0 &&
        !pr_compiled_policy_allows_module(request.name)) {
        cleanup_pyobject PyObject *module = load_module(&request);
        return module ? Py_NewRef(Py_None) : nullptr;
    }
    if (!pr_violation_enforce_check(check_request(&request), PyExc_ModuleNotFoundError))
        return nullptr;
    cleanup_pyobject PyObject *module = load_module(&request);
    if (!module)
        return nullptr;
    /* Without members, __import__ returns the top-level package. */
    cleanup_pyobject PyObject *module_name =
        has_members ? Py_NewRef(request.name) : pr_get_first_name_part(request.name);
    return module_name ? pr_restricted_module_wrap(module_name, module) : nullptr;
}

PyObject *pr_import_guard_handle_lazy_import(PyObject *builtin, PyObject *args,
                                             PyObject *keywords) {
    cleanup_import_request struct import_request request = {};
    if (!parse_request(args, keywords, &request) ||
        !pr_violation_enforce_check(check_request(&request), PyExc_ModuleNotFoundError))
        return nullptr;
    cleanup_pyobject PyObject *package = pr_get_first_name_part(request.name);
    if (!package)
        return nullptr;
    /* A deferred import goes through __import__ later, but `builtin` may return a loaded module
     * immediately and unwrapped. Restricted modules are therefore imported eagerly. */
    if (pr_compiled_policy_get_module_attributes(request.name) ||
        pr_compiled_policy_get_module_attributes(package))
        return pr_import_guard_handle_import(nullptr, args, keywords);
    return PyObject_CallFunction(builtin, "OOOOi", request.name, request.globals, Py_None,
                                 PyTuple_GET_SIZE(request.members) ? request.members : Py_None, 0);
}

static bool is_importlib_frame(PyFrameObject *frame) {
    cleanup_pyobject PyObject *globals = PyFrame_GetGlobals(frame);
    PyObject *name = PyDict_GetItem(globals, PY_NAME("__name__"));
    const char *utf8_name = name && PyUnicode_Check(name) ? PyUnicode_AsUTF8(name) : nullptr;
    PyErr_Clear();
    return utf8_name && (strncmp(utf8_name, "importlib", strlen("importlib")) == 0 ||
                         strncmp(utf8_name, "_frozen_importlib", strlen("_frozen_importlib")) == 0);
}

/* Returns true if the nearest caller outside importlib is submission code. Libraries may import
 * freely, because no list of their dependencies would be correct for every version. */
static bool is_called_by_submission() {
    cleanup_pyobject PyObject *frame = Py_XNewRef((PyObject *)PyEval_GetFrame());
    while (frame) {
        cleanup_pyobject PyObject *builtins = PyFrame_GetBuiltins((PyFrameObject *)frame);
        if (builtins == submission_builtins)
            return true;
        if (!is_importlib_frame((PyFrameObject *)frame))
            return false;
        Py_SETREF(frame, (PyObject *)PyFrame_GetBack((PyFrameObject *)frame));
    }
    return false;
}

/* Implements the finder: raises for a denied module, and otherwise defers to the next finder. */
static PyObject *find_spec(PyObject *, PyObject *const *args, Py_ssize_t count) {
    if (checked_import_depth > 0 || count < 1 || !is_called_by_submission())
        Py_RETURN_NONE;
    cleanup_pyobject PyObject *name = PyUnicode_FromObject(args[0]);
    if (!name ||
        !pr_violation_enforce_check(pr_rule_check_import(name, nullptr), PyExc_ModuleNotFoundError))
        return nullptr;
    Py_RETURN_NONE;
}

bool pr_import_guard_init(PyObject *builtins_table) {
    static PyMethodDef methods[] = {
        {.ml_name = "find_spec", .ml_meth = PY_FUNCTION(find_spec), .ml_flags = METH_FASTCALL}, {}};
    static PyType_Slot slots[] = {{Py_tp_methods, methods}, {}};
    static PyType_Spec spec = {.name = "proctor.Allowlist", .slots = slots};
    submission_builtins = builtins_table;
    cleanup_pyobject PyObject *finder_type = PyType_FromSpec(&spec);
    cleanup_pyobject PyObject *finder = finder_type ? PyObject_CallNoArgs(finder_type) : nullptr;
    return finder && PyList_Insert(PySys_GetObject("meta_path"), 0, finder) == 0;
}
