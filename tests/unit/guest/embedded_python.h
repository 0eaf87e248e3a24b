/* embedded_python.h: starts CPython in a test process, and runs Python code in __main__. */
#pragma once

#include "guest/python/python.h"

#include "config.h"

[[gnu::weak]] void __lsan_disable();

/* Starts an isolated interpreter without `site`, and interns the PY_NAME strings. The interpreter
 * is never finalized, as in proctor, so LeakSanitizer is disabled for the calling thread. */
[[nodiscard]] static inline bool pr_test_start_python() {
    if (__lsan_disable)
        __lsan_disable();
    PyPreConfig preconfig;
    PyPreConfig_InitIsolatedConfig(&preconfig);
    preconfig.allocator = PYMEM_ALLOCATOR_MALLOC; /* lets a sanitizer check every object */
    Py_PreInitialize(&preconfig);
    PyConfig config;
    PyConfig_InitIsolatedConfig(&config);
    config.site_import = config.write_bytecode = 0;
    PyConfig_SetBytesString(&config, &config.executable, PYTHON_EXECUTABLE);
    bool succeeded = !PyStatus_Exception(Py_InitializeFromConfig(&config));
    PyConfig_Clear(&config);
    return succeeded && pr_intern_names();
}

/* Returns a borrowed reference to the namespace of __main__. */
static inline PyObject *pr_test_get_globals() {
    return PyModule_GetDict(PyImport_AddModule("__main__"));
}

/* Runs `statements` in __main__. Prints the traceback and returns false if they raise. */
[[nodiscard]] static inline bool pr_test_run_python(const char *statements) {
    return PyRun_SimpleString(statements) == 0;
}

/* Returns a new reference to the value of `expression` in __main__. */
static inline PyObject *pr_test_evaluate_python(const char *expression) {
    return PyRun_String(expression, Py_eval_input, pr_test_get_globals(), pr_test_get_globals());
}
