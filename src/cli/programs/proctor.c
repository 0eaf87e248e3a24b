/* The executable that users run. */
#include "cli/commands/doctor.h"
#include "cli/commands/eval.h"
#include "cli/commands/exec.h"
#include "cli/commands/init.h"
#include "cli/commands/policy.h"
#include "cli/commands/run.h"
#include "cli/commands/screen.h"
#include "cli/dispatcher.h"

static pr_command_handler *const handlers[PR_COMMAND_COUNT] = {
    [PR_COMMAND_RUN] = pr_handle_run_command,       [PR_COMMAND_SCREEN] = pr_handle_screen_command,
    [PR_COMMAND_INIT] = pr_handle_init_command,     [PR_COMMAND_EVAL] = pr_handle_eval_command,
    [PR_COMMAND_EXEC] = pr_handle_exec_command,     [PR_COMMAND_POLICY] = pr_handle_policy_command,
    [PR_COMMAND_DOCTOR] = pr_handle_doctor_command,
};

int main(int argc, char **argv) {
    return pr_dispatch_command(argc, argv, handlers);
}
