#include "guest/exit/shutdown.h"

#include "guest/python/streams.h"

/* The exit status of python3 when it cannot flush stdout. */
constexpr int EXIT_FLUSH_FAILED = 120;

int pr_handle_system_exit(PyObject *exception) {
    cleanup_pyobject PyObject *code = pr_get_optional_attribute(exception, "code");
    if (!code || code == Py_None)
        return EXIT_SUCCESS;
    int status = EXIT_FAILURE;
    if (PyLong_Check(code))
        status = (int)PyLong_AsLong(code);
    else
        PySys_FormatStderr("%S\n", code);
    PyErr_Clear();
    return status;
}

void pr_print_uncaught_exception(PyObject *exception, const char *traceback) {
    cleanup_pyobject PyObject *hook = Py_XNewRef(PySys_GetObject("excepthook"));
    if (hook && hook != PySys_GetObject("__excepthook__")) {
        cleanup_pyobject PyObject *traceback_object = PyException_GetTraceback(exception);
        Py_XDECREF(PyObject_CallFunctionObjArgs(hook, Py_TYPE(exception), exception,
                                                traceback_object ? traceback_object : Py_None,
                                                nullptr));
        PyErr_Clear();
    } else if (traceback) {
        PySys_FormatStderr("%s", traceback);
    }
}

/* Calls `function_name` of the module `module_name`, if that module has been imported. */
static void call_module_function(PyObject *module_name, const char *function_name) {
    PyObject *module = pr_get_loaded_module(module_name);
    cleanup_pyobject PyObject *result =
        module ? PyObject_CallMethod(module, function_name, nullptr) : nullptr;
    if (module && !result)
        PyErr_WriteUnraisable(module);
}

static void restore_stream(PyObject *name, PyObject *original_name) {
    PyObject *stream = PyDict_GetItem(pr_get_sys_dict(), original_name);
    if (stream && stream != PyDict_GetItem(pr_get_sys_dict(), name))
        PyDict_SetItem(pr_get_sys_dict(), name, stream);
}

static PyObject *gc_get_objects, *stream_base_class;

bool pr_shutdown_init() {
    gc_get_objects = pr_import_attribute("gc", "get_objects");
    stream_base_class = gc_get_objects ? pr_import_attribute("_io", "_IOBase") : nullptr;
    return stream_base_class != nullptr;
}

/* Returns whether any object has a finalizer or a weak reference callback. The zygote's objects are
 * frozen, so gc.get_objects() lists only the program's. Deallocating those writes to many
 * copy-on-write pages, so it is done only if the program could observe it. */
static bool has_observable_finalizers() {
    PyObject *objects = PyObject_CallNoArgs(gc_get_objects);
    bool has_finalizer = !objects;
    for (Py_ssize_t i = 0; !has_finalizer && i < PyList_GET_SIZE(objects); i++) {
        PyObject *object = PyList_GET_ITEM(objects, i);
        has_finalizer = Py_TYPE(object)->tp_finalize || (PyWeakref_CheckRefExact(object) &&
                                                         ((PyWeakReference *)object)->wr_callback);
    }
    /* Otherwise the list is leaked, because releasing it would write to every object. */
    if (has_finalizer)
        Py_XDECREF(objects);
    PyErr_Clear();
    return has_finalizer;
}

/* Returns whether `object` is a module whose file is under `directory`, which ends in a slash. */
static bool is_module_in_directory(PyObject *object, struct pr_span directory) {
    cleanup_pyobject PyObject *file =
        PyModule_Check(object) ? PyModule_GetFilenameObject(object) : nullptr;
    const char *path = file ? PyUnicode_AsUTF8(file) : nullptr;
    PyErr_Clear();
    return path && strncmp(path, directory.data, directory.size) == 0;
}

/* Removes `main_module`, and the program's other modules next to it, from sys.modules. Returns a
 * list that keeps them alive, in the order in which they were imported. */
static PyObject *unregister_program_modules(PyObject *main_module) {
    cleanup_pyobject PyObject *main_file = PyModule_GetFilenameObject(main_module);
    const char *main_path = main_file ? PyUnicode_AsUTF8(main_file) : nullptr;
    const char *slash = main_path ? strrchr(main_path, '/') : nullptr;
    PyErr_Clear();
    cleanup_pyobject PyObject *items = PyDict_Items(PyImport_GetModuleDict());
    PyObject *modules = items ? PyList_New(0) : nullptr;
    for (Py_ssize_t i = 0; modules && i < PyList_GET_SIZE(items); i++) {
        PyObject *item = PyList_GET_ITEM(items, i), *module = PyTuple_GET_ITEM(item, 1);
        bool is_program_module =
            module == main_module ||
            (slash && is_module_in_directory(
                          module, (struct pr_span){main_path, (size_t)(slash - main_path) + 1}));
        if (is_program_module && PyList_Append(modules, module) == 0)
            PyDict_DelItem(PyImport_GetModuleDict(), PyTuple_GET_ITEM(item, 0));
    }
    PyErr_Clear();
    return modules;
}

/* Flushes the streams that an object of the zygote or of a library still references. python3 would
 * close them while it finalizes those objects. */
static void flush_remaining_streams() {
    cleanup_pyobject PyObject *objects = PyObject_CallNoArgs(gc_get_objects);
    for (Py_ssize_t i = 0; objects && i < PyList_GET_SIZE(objects); i++) {
        PyObject *object = PyList_GET_ITEM(objects, i);
        if (PyObject_TypeCheck(object, (PyTypeObject *)stream_base_class)) {
            Py_XDECREF(PyObject_CallMethodNoArgs(object, PY_NAME("flush")));
            PyErr_Clear();
        }
    }
    PyErr_Clear();
}

/* Releases `module` and the program's other modules, and collects their objects. The finalizers
 * flush the files that the program did not close. */
static void finalize_program(PyObject *module) {
    /* The module's dict was created in the zygote, and stays frozen until it is tracked again. */
    PyObject_GC_UnTrack(PyModule_GetDict(module));
    PyObject_GC_Track(PyModule_GetDict(module));
    /* python3 also collects while the modules are alive. That orders each object before those that
     * only it references, so a text stream is later finalized before its buffer and its file. */
    PyGC_Enable();
    PyGC_Collect();
    PyObject *modules = unregister_program_modules(module);
    restore_stream(PY_NAME("stdout"), PY_NAME("__stdout__"));
    restore_stream(PY_NAME("stderr"), PY_NAME("__stderr__"));
    Py_DECREF(module);
    if (modules)
        PyList_Reverse(modules); /* a list releases its last item first */
    Py_XDECREF(modules);
    PyGC_Collect();
    pr_streams_flush();
    flush_remaining_streams();
}

/* Flushes the stream `original_name` of sys, if the program has replaced it as `name`. */
static void flush_replaced_stream(PyObject *name, PyObject *original_name) {
    if (PyDict_GetItem(pr_get_sys_dict(), name) != PyDict_GetItem(pr_get_sys_dict(), original_name))
        pr_stream_flush(original_name);
}

void pr_shut_down_interpreter(PyObject *module, int status) {
    call_module_function(PY_NAME("threading"), "_shutdown");
    call_module_function(PY_NAME("atexit"), "_run_exitfuncs");
    if (!pr_streams_flush())
        status = EXIT_FLUSH_FAILED;
    if (has_observable_finalizers())
        finalize_program(module);
    flush_replaced_stream(PY_NAME("stdout"), PY_NAME("__stdout__"));
    flush_replaced_stream(PY_NAME("stderr"), PY_NAME("__stderr__"));
    fflush(nullptr);

    _exit(status);
}
