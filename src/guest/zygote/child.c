#include "guest/zygote/child.h"

#include "guest/python/python.h"

#include "guest/sandbox/command.h"
#include "guest/sandbox/sandbox.h"
#include "guest/test_runner/test_runner.h"
#include "guest/zygote/interpreter.h"

void pr_child_run_role(const struct pr_child_setup *setup, enum pr_interpreter_origin origin) {
    pr_confinement_apply_steps(setup);
    const char *working_directory = setup->workspace->path;
    if (setup->params->role == PR_ROLE_COMMAND)
        pr_command_run_task(working_directory);
    /* This releases the locks that PyOS_BeforeFork acquired, and reseeds `random`. */
    if (origin == PR_INTERPRETER_INHERITED)
        PyOS_AfterFork_Child();
    pr_interpreter_reset_for_child(working_directory);
    if (setup->params->role == PR_ROLE_TEST_RUNNER)
        pr_test_runner_run_request();
    pr_sandbox_run_task(working_directory);
}
