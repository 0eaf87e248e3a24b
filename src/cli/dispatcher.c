#include "cli/dispatcher.h"

#include "cli/exit_status.h"
#include "config.h"
#include "host/supervisor/pool.h"
#include "host/supervisor/zygote.h"
#include "host/util/install_paths.h"

#include <fcntl.h>
#include <signal.h>

constexpr unsigned FOREGROUND_OPTIONS =
    PR_OPTIONS_POLICY | PR_OPTIONS_LIMITS | PR_OPTIONS_ARTIFACTS | PR_OPTIONS_PORTS;
constexpr unsigned CONCURRENT_OPTIONS = PR_OPTIONS_POLICY | PR_OPTIONS_LIMITS | PR_OPTIONS_JOBS;

#define GRADING_PROGRAM "proctor-grading"
#define REPL_PROGRAM "proctor-repl"
#define SERVICE_PROGRAM "proctor-service"

static const struct command {
    struct pr_command_syntax syntax;
    const char *helper_program; /* The executable that has the handler, or null for `proctor`. */
    int error_exit_status;      /* If nonzero, replaces the statuses 2 and 3. */
    bool prelaunches_zygote;    /* The zygote starts while the options and policy are read. */
} commands[PR_COMMAND_COUNT] = {
    [PR_COMMAND_RUN] = {.syntax = {.name = "run",
                                   .operand_usage = "FILE|- [-- ARG...]",
                                   .summary =
                                       "Run one program in a sandbox, on the standard streams",
                                   .option_groups = FOREGROUND_OPTIONS,
                                   .min_operand_count = 1,
                                   .max_operand_count = SIZE_MAX},
                        .prelaunches_zygote = true},
    [PR_COMMAND_SCREEN] = {.syntax = {.name = "screen",
                                      .operand_usage = "FILE...",
                                      .summary =
                                          "Check files against a policy without running them",
                                      .option_groups = PR_OPTIONS_POLICY | PR_OPTIONS_JOBS,
                                      .min_operand_count = 1,
                                      .max_operand_count = SIZE_MAX}},
    [PR_COMMAND_GRADE] = {.syntax = {.name = "grade",
                                     .operand_usage = "ASSIGNMENT SUBMISSION",
                                     .summary = "Grade one file, notebook, directory or zip",
                                     .option_groups = CONCURRENT_OPTIONS | PR_OPTIONS_VIEW |
                                                      PR_OPTIONS_FORMAT | PR_OPTIONS_ARTIFACTS,
                                     .min_operand_count = 2,
                                     .max_operand_count = 2},
                          .helper_program = GRADING_PROGRAM},
    [PR_COMMAND_BATCH] =
        {.syntax = {.name = "batch",
                    .operand_usage = "ASSIGNMENT DIR|ZIP",
                    .summary = "Grade a directory of submissions, or a Canvas or Moodle download",
                    .option_groups = CONCURRENT_OPTIONS | PR_OPTIONS_VIEW | PR_OPTIONS_OUT |
                                     PR_OPTIONS_GRADEBOOK | PR_OPTIONS_ARTIFACTS,
                    .min_operand_count = 2,
                    .max_operand_count = 2},
         .helper_program = GRADING_PROGRAM},
    [PR_COMMAND_INIT] = {.syntax = {.name = "init",
                                    .operand_usage = "DIR",
                                    .summary = "Create an example assignment",
                                    .min_operand_count = 1,
                                    .max_operand_count = 1}},
    [PR_COMMAND_VERIFY] = {.syntax = {.name = "verify",
                                      .operand_usage = "ASSIGNMENT",
                                      .summary =
                                          "Check an assignment against its example solutions",
                                      .option_groups = CONCURRENT_OPTIONS,
                                      .min_operand_count = 1,
                                      .max_operand_count = 1},
                           .helper_program = GRADING_PROGRAM},
    [PR_COMMAND_EVAL] = {.syntax = {.name = "eval",
                                    .operand_usage = "PROBLEMS SAMPLES",
                                    .summary = "Grade HumanEval or MBPP samples, with pass@k",
                                    .option_groups =
                                        CONCURRENT_OPTIONS | PR_OPTIONS_OUT | PR_OPTIONS_PASS_AT_K,
                                    .min_operand_count = 2,
                                    .max_operand_count = 2}},
    [PR_COMMAND_REPL] = {.syntax = {.name = "repl",
                                    .operand_usage = "",
                                    .summary = "Start an interactive Python prompt in a sandbox",
                                    .option_groups = FOREGROUND_OPTIONS | PR_OPTIONS_SESSION_NAME},
                         .helper_program = REPL_PROGRAM,
                         .prelaunches_zygote = true},
    [PR_COMMAND_SESSIONS] = {.syntax = {.name = "sessions",
                                        .operand_usage = "[remove NAME...|clean AGE]",
                                        .summary =
                                            "List or remove the sessions that `repl` has saved",
                                        .max_operand_count = SIZE_MAX},
                             .helper_program = REPL_PROGRAM},
    [PR_COMMAND_EXEC] = {.syntax = {.name = "exec",
                                    .operand_usage = "-- COMMAND [ARG...]",
                                    .summary = "Run any program in a sandbox, with the same limits",
                                    .option_groups = FOREGROUND_OPTIONS | PR_OPTIONS_EXEC,
                                    .min_operand_count = 1,
                                    .max_operand_count = SIZE_MAX},
                         .error_exit_status = PR_EXEC_EXIT_ERROR,
                         .prelaunches_zygote = true},
    [PR_COMMAND_SERVE] = {.syntax = {.name = "serve",
                                     .operand_usage = "",
                                     .summary =
                                         "Accept jobs over HTTP, or as JSON Lines with --stdio",
                                     .option_groups = CONCURRENT_OPTIONS | PR_OPTIONS_STORE |
                                                      PR_OPTIONS_FRONTEND |
                                                      PR_OPTIONS_SESSION_LIMITS | PR_OPTIONS_PORTS},
                          .helper_program = SERVICE_PROGRAM},
    [PR_COMMAND_WORKER] = {.syntax = {.name = "worker",
                                      .operand_usage = "--store FILE|URL",
                                      .summary = "Run the jobs that servers have queued",
                                      .option_groups = PR_OPTIONS_JOBS | PR_OPTIONS_STORE},
                           .helper_program = SERVICE_PROGRAM},
    [PR_COMMAND_MCP] = {.syntax = {.name = "mcp",
                                   .operand_usage = "",
                                   .summary =
                                       "Serve Python sessions over the Model Context Protocol",
                                   .option_groups = CONCURRENT_OPTIONS | PR_OPTIONS_SESSION_LIMITS |
                                                    PR_OPTIONS_PORTS},
                        .helper_program = SERVICE_PROGRAM},
    [PR_COMMAND_POLICY] = {.syntax = {.name = "policy",
                                      .operand_usage = "list | show NAME|FILE",
                                      .summary = "Show what a policy allows",
                                      .min_operand_count = 1,
                                      .max_operand_count = 2}},
    [PR_COMMAND_DOCTOR] = {.syntax = {.name = "doctor",
                                      .operand_usage = "",
                                      .summary =
                                          "Report the available isolation features, and test them",
                                      .option_groups = PR_OPTIONS_POLICY}},
};

static void print_help(FILE *stream) {
    fputs("proctor runs and grades untrusted Python.\n\nUsage:\n", stream);
    PR_FOR_EACH(command, commands) {
        const struct pr_command_syntax *syntax = &command->syntax;
        fprintf(stream, "  proctor %-8s %-26s %s\n", syntax->name, syntax->operand_usage,
                syntax->summary);
    }
    fputs("\n`proctor COMMAND --help` lists a command's options.\n"
          "Exit status: 0 pass, 1 any other verdict, 2 bad usage or input, 3 internal error.\n",
          stream);
}

/* Prints `err` and returns its exit status. */
static int report_error(const struct pr_error *err) {
    g_autoptr(GString) line = g_string_new("proctor: ");
    pr_append_single_line(line, err->message);
    /* EPIPE means that the reader, such as `head`, closed the output on purpose. */
    if (err->errnum != EPIPE)
        fprintf(stderr, "%s\n", line->str);
    return err->kind == PR_BAD_INPUT ? PR_EXIT_BAD_INPUT : PR_EXIT_INTERNAL_ERROR;
}

static int run_handler(const struct command *command, pr_command_handler *handler, char **argv) {
    cleanup_cli_options struct pr_cli_options options = {};
    struct pr_error err = {};
    if (command->prelaunches_zygote)
        pr_zygote_prelaunch_process();
    int status = pr_cli_options_parse_argv(&options, &command->syntax, argv, &err)
                     ? handler(&options, &err)
                     : -1;
    if (status >= 0)
        return status;
    status = report_error(&err);
    return command->error_exit_status ? command->error_exit_status : status;
}

/* Returns only on failure, with the exit status. */
static int exec_helper(const struct command *command, char **argv) {
    struct pr_error err;
    if (!command->helper_program) {
        pr_error_set(&err, PR_BAD_INPUT,
                     "this helper program has no command '%s'; run `proctor %s`",
                     command->syntax.name, command->syntax.name);
        return report_error(&err);
    }
    g_autofree char *path = pr_get_installed_program_path(command->helper_program);
    execv(path, argv);
    pr_error_set_system(&err, "cannot execute %s", path);
    return report_error(&err);
}

/* Opens /dev/null for each closed standard stream. Otherwise a socket could get that descriptor
 * number and receive the output. */
static bool open_standard_streams() {
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd)
            return false;
    return true;
}

int pr_dispatch_command(int argc, char **argv,
                        pr_command_handler *const handlers[PR_COMMAND_COUNT]) {
    if (!open_standard_streams())
        return PR_EXIT_INTERNAL_ERROR;
    signal(SIGPIPE, SIG_IGN);
    pr_pool_install_signal_handlers();
    pr_configure_color(stdout);
    const char *name = argc > 1 ? argv[1] : "";
    for (size_t id = 0; id < PR_COMMAND_COUNT; id++)
        if (strcmp(name, commands[id].syntax.name) == 0)
            return handlers[id] ? run_handler(&commands[id], handlers[id], argv + 1)
                                : exec_helper(&commands[id], argv);
    if (strcmp(name, "--version") == 0)
        return puts("proctor " PACKAGE_VERSION) < 0 ? PR_EXIT_INTERNAL_ERROR : PR_EXIT_PASS;
    bool is_help =
        strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0;
    if (is_help || argc < 2) {
        print_help(is_help ? stdout : stderr);
        return is_help ? PR_EXIT_PASS : PR_EXIT_BAD_INPUT;
    }
    struct pr_error err;
    pr_error_set(&err, PR_BAD_INPUT,
                 "there is no command '%.40s'; `proctor --help` lists the commands", name);
    return report_error(&err);
}
