/* served_submission.h: the compiled submission of a PR_TASK_SERVE_LAZILY task, which test files
 * execute on demand, any number of times and in any namespace. */
#pragma once

#include "guest/sandbox/module_loader.h"

struct pr_served_submission {
    PyObject *code;
    struct pr_module_source source;
    struct pr_span original_source; /* differs from `source` for a notebook with invalid cells */
    const char *setup;
};

/* Stores `submission`, whose members must stay valid until the process exits. */
void pr_served_submission_set(struct pr_served_submission submission);
/* Returns the stored submission. Its `code` is null in a process that has none. */
const struct pr_served_submission *pr_served_submission_get();

/* Executes the assignment's `setup` code, which may be empty, in `globals`. */
[[nodiscard]] bool pr_run_setup_code(const char *setup, PyObject *globals);
/* Prepares the new namespace `globals` for the submission: runs the setup code, and installs the
 * policy's builtins. Does nothing in a process that has no submission. */
[[nodiscard]] bool pr_served_submission_prepare_namespace(PyObject *globals);
/* Executes the submission in `globals`. The load is strict if __name__ is "__main__". See struct
 * pr_module_source for `within_test`. Returns None, or null if the submission raises. */
PyObject *pr_served_submission_execute(PyObject *globals, bool within_test);
