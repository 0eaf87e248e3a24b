/* module_loader.h: executes a submission's top level. A lenient load skips the statements that
 * fail, so that tests can import a file that was written as a script. Each skipped statement or
 * notebook cell produces a note on stderr. */
#pragma once

#include "guest/python/python.h"

#include "common/ipc/sandbox_protocol.h"

struct pr_module_source {
    enum pr_load_mode load_mode;
    PyObject *source;    /* bytes; the loader executes them without checking the policy again */
    PyObject *file_name; /* str */
    bool within_test;    /* a test case requested the load, so it may be testing the import */
};

/* Evaluates `code`, the compiled source of `module`, in `globals`. Returns None, or null if the
 * load fails. */
PyObject *pr_module_loader_run_code(const struct pr_module_source *module, PyObject *code,
                                    PyObject *globals);
/* Replaces with spaces each notebook cell of `module` that does not compile by itself. Call it with
 * the compile error pending. Returns false, with that error still pending, if no cell or every cell
 * is invalid. */
[[nodiscard]] bool pr_module_loader_remove_invalid_cells(struct pr_module_source *module);
