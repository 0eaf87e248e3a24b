/* sandbox.h: the main routine of a sandbox, the confined process that runs one submission. */
#pragma once

#include "guest/python/python.h"

/* Initializes this module. Call it in the zygote. */
[[nodiscard]] bool pr_sandbox_init();
/* Executes the submission of a PR_TASK_SERVE_LAZILY task in its initial module, and adds that to
 * sys.modules as `module_name`. `within_test` is true if a test case, not a test file's top level,
 * requested the load. Returns None, or null if the submission raises. */
PyObject *pr_sandbox_load_submission(PyObject *module_name, bool within_test);
/* Returns the borrowed dict of the globals that the setup code defined for the submission, or null
 * if there is no setup code or this process is not a sandbox. */
PyObject *pr_sandbox_get_setup_globals();
/* Receives the task from the host, checks and runs its source, and exits. */
[[noreturn]] void pr_sandbox_run_task(const char *working_directory);
