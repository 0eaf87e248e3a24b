/* The helper program for the commands that read assignments and submissions. */
#include "cli/commands/batch.h"
#include "cli/commands/grade.h"
#include "cli/commands/verify.h"
#include "cli/dispatcher.h"

static pr_command_handler *const handlers[PR_COMMAND_COUNT] = {
    [PR_COMMAND_GRADE] = pr_handle_grade_command,
    [PR_COMMAND_BATCH] = pr_handle_batch_command,
    [PR_COMMAND_VERIFY] = pr_handle_verify_command,
};

int main(int argc, char **argv) {
    return pr_dispatch_command(argc, argv, handlers);
}
