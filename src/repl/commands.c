#include "repl/commands.h"

#include "common/base/identifier.h"
#include "host/policy/limit_table.h"
#include "host/report/terminal_output.h"
#include "repl/console.h"

typedef void command_handler(const struct pr_repl_command_context *context, GString *out);

static command_handler format_help;

static void format_history(const struct pr_repl_command_context *context, GString *out) {
    const struct pr_executor_statistics *statistics = pr_executor_get_statistics(context->executor);
    int first_number = statistics->last_entry_number - (int)statistics->entries->len + 1;
    for (unsigned i = 0; i < statistics->entries->len; i++) {
        g_auto(GStrv) lines = g_strsplit(statistics->entries->pdata[i], "\n", -1);
        g_string_append_printf(out, "%4d  ", first_number + (int)i);
        for (char **line = lines; *line; line++) {
            g_string_append(out, line == lines ? "" : "      ");
            pr_append_escaped_text(out, pr_span_from_string(*line), "\t");
            pr_end_line(out);
        }
    }
}

static void format_statistics(const struct pr_repl_command_context *context, GString *out) {
    const struct pr_executor_statistics *statistics = pr_executor_get_statistics(context->executor);
    const struct pr_limits *limits = &pr_executor_get_job(context->executor)->limits;
    g_autofree char *time_limit =
        pr_limit_format_value(&pr_limit_table[PR_LIMIT_TIME], limits->time_ms);
    g_autofree char *memory_limit =
        pr_limit_format_value(&pr_limit_table[PR_LIMIT_MEMORY], limits->memory);
    g_string_append_printf(out,
                           "entries     %u\n"
                           "last entry  %.1f ms of CPU time (limit %s), %.1f ms of wall time\n"
                           "total       %.1f ms of CPU time, %.1f ms of wall time\n"
                           "memory      %.1f MB (limit %s)\n",
                           statistics->entries->len, (double)statistics->last.cpu_us / 1000,
                           time_limit, (double)statistics->last.wall_us / 1000,
                           (double)statistics->total.cpu_us / 1000,
                           (double)statistics->total.wall_us / 1000,
                           (double)statistics->memory_kb / 1024, memory_limit);
}

static void format_artifacts(const struct pr_repl_command_context *context, GString *out) {
    cleanup_artifacts struct pr_artifacts *artifacts =
        pr_executor_list_artifacts(context->executor);
    pr_format_artifact_list(out, artifacts);
    if (out->len == 0)
        g_string_append(out, "The session has written no files.\n");
    else if (!context->copies_artifacts)
        g_string_append(out, "Pass --artifacts DIR to copy these files to a directory.\n");
}

static void format_policy(const struct pr_repl_command_context *context, GString *out) {
    const struct pr_job *job = pr_executor_get_job(context->executor);
    struct pr_policy effective_policy = *job->policy;
    effective_policy.limits = job->limits;
    pr_format_policy_text(out, &effective_policy);
}

static void reset_session(const struct pr_repl_command_context *context, GString *out) {
    pr_executor_reset_session(context->executor);
    g_string_append(out, "The variables and files were deleted.\n");
}

static void save_session(const struct pr_repl_command_context *context, GString *out) {
    struct pr_error err;
    if (!context->persistence)
        g_string_append(out, "Only a session that was started with --session NAME can be saved.\n");
    else if (pr_persistence_save_session(context->persistence, &err))
        g_string_append(out, "Saved.\n");
    else
        pr_console_print_message("proctor: %s", err.message);
}

static const struct command {
    const char *name;
    const char *help;         /* Null omits the command from the list. */
    command_handler *handler; /* Null exits the REPL. */
} commands[] = {
    {.name = "help", .help = "show this list", .handler = format_help},
    {.name = "history", .help = "list the entries so far", .handler = format_history},
    {.name = "stats", .help = "show the time and memory used", .handler = format_statistics},
    {.name = "artifacts", .help = "list the session's files", .handler = format_artifacts},
    {.name = "policy", .help = "show the policy and the limits", .handler = format_policy},
    {.name = "reset", .help = "delete all variables and files", .handler = reset_session},
    {.name = "save", .help = "save a named session now", .handler = save_session},
    {.name = "exit", .help = "exit, like Ctrl-D"},
    {.name = "quit"},
};

static void format_help(const struct pr_repl_command_context *context, GString *out) {
    g_string_append(out,
                    "Type Python code. Tab completes a name, Ctrl-C interrupts an entry, and _ "
                    "is the last value.\nCommands, with or without ():\n");
    PR_FOR_EACH(command, commands) {
        if (command->help)
            g_string_append_printf(out, "  %-11s%s\n", command->name, command->help);
    }
    if (pr_executor_get_job(context->executor)->policy->shell_timeout_ms)
        g_string_append(out, "!COMMAND runs in a shell, in the session's working directory.\n");
}

static const struct command *find_command(const char *entry) {
    entry += strspn(entry, " \t");
    g_autofree char *name = g_strndup(entry, pr_get_identifier_length(entry));
    const char *suffix = entry + strlen(name);
    PR_FOR_EACH(command, commands) {
        if (strcmp(name, command->name) == 0 && (!*suffix || strcmp(suffix, "()") == 0))
            return command;
    }
    return nullptr;
}

static bool has_variable(struct pr_executor *executor, const char *name) {
    cleanup_executor_outcome struct pr_executor_outcome outcome =
        pr_executor_query_session(executor, PR_SESSION_COMMAND_HAS_VARIABLE, name);
    return outcome.data->len > 0;
}

enum pr_repl_command_status pr_repl_run_command(const struct pr_repl_command_context *context,
                                                const char *entry) {
    const struct command *command = find_command(entry);
    if (!command || has_variable(context->executor, command->name))
        return PR_REPL_NOT_A_COMMAND;
    g_autoptr(GString) out = g_string_new(nullptr);
    if (command->handler)
        command->handler(context, out);
    pr_console_write_text(context->output_fd, out);
    return command->handler ? PR_REPL_COMMAND_DONE : PR_REPL_EXIT_REQUESTED;
}
