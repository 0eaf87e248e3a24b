#include "cli/options.h"

#include "host/policy/limit_table.h"
#include "host/supervisor/pool.h"

static gboolean reject_value(GError **error, const char *option, const char *reason) {
    g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE, "%s: %s", option, reason);
    return false;
}

static gboolean parse_limit(const char *option, const char *value, void *context, GError **error) {
    struct pr_cli_options *options = context;
    struct pr_error err = {};
    PR_FOR_EACH(limit, pr_limit_table) {
        if (strcmp(option + strlen("--"), limit->option) == 0 &&
            pr_limit_parse_value(limit, value, &options->overrides.limits, &err))
            return true;
    }
    return reject_value(error, option, err.message);
}

static gboolean parse_job_count(const char *option, const char *value, void *context,
                                GError **error) {
    struct pr_cli_options *options = context;
    gint64 job_count;
    if (!g_ascii_string_to_signed(value, 10, 1, PR_MAX_SLOT_COUNT, &job_count, nullptr)) {
        g_autofree char *reason =
            g_strdup_printf("expected a number from 1 to %d", PR_MAX_SLOT_COUNT);
        return reject_value(error, option, reason);
    }
    options->job_count = (int)job_count;
    return true;
}

static gboolean parse_view(const char *option, const char *value, void *context, GError **error) {
    struct pr_cli_options *options = context;
    bool is_student = g_ascii_strcasecmp(value, "student") == 0;
    options->audience = is_student ? PR_AUDIENCE_STUDENT : PR_AUDIENCE_TEACHER;
    return is_student || g_ascii_strcasecmp(value, "teacher") == 0 ||
           reject_value(error, option, "expected teacher or student");
}

/* Values have GLib's filename types, which it passes through without converting their encoding. */
#define FIELD(member) .offset = offsetof(struct pr_cli_options, member)
#define FLAG(member) .type = G_OPTION_ARG_NONE, FIELD(member)
#define STRING(member, name) .type = G_OPTION_ARG_FILENAME, FIELD(member), .value_name = (name)
#define LIST(member, name) .type = G_OPTION_ARG_FILENAME_ARRAY, FIELD(member), .value_name = (name)
#define CALLBACK(function, name)                                                                   \
    .type = G_OPTION_ARG_CALLBACK, .parse_value = (function), .value_name = (name)

static const struct option_spec {
    const char *name;
    unsigned groups; /* 0 for an option of every command. */
    GOptionArg type;
    size_t offset;
    GOptionArgFunc parse_value;
    const char *value_name, *help;
} option_specs[] = {
    {.name = "json", FLAG(json), .help = "Print only JSON"},
    {.name = "policy",
     .groups = PR_OPTIONS_POLICY,
     STRING(overrides.policy, "NAME|FILE"),
     .help = "The policy to apply; see `proctor policy list`"},
    {.name = "allow-import",
     .groups = PR_OPTIONS_POLICY,
     LIST(overrides.allowed_imports, "NAME"),
     .help = "Also allow this module; may be repeated"},
    {.name = "data",
     .groups = PR_OPTIONS_LIMITS | PR_OPTIONS_STORE,
     LIST(overrides.datasets, "PATH[:NAME]"),
     .help = "Add this path to the working directory, read-only; may be repeated"},
    {.name = "artifacts",
     .groups = PR_OPTIONS_ARTIFACTS,
     STRING(artifacts_directory, "DIR"),
     .help = "Copy the files that the program writes to DIR"},
    {.name = "expose",
     .groups = PR_OPTIONS_PORTS,
     LIST(exposed_ports, "[HOSTPORT:]PORT"),
     .help = "Forward this port of 127.0.0.1 into the sandbox; may be repeated"},
    {.name = "jobs",
     .groups = PR_OPTIONS_JOBS,
     CALLBACK(parse_job_count, "N"),
     .help = "The number of concurrent runs; by default two per core"},
    {.name = "view",
     .groups = PR_OPTIONS_VIEW,
     CALLBACK(parse_view, "student"),
     .help = "Show only the name, verdict and score of a hidden test"},
    {.name = "out",
     .groups = PR_OPTIONS_OUT,
     STRING(output_directory, "DIR"),
     .help = "Write the results to DIR"},
    {.name = "format",
     .groups = PR_OPTIONS_FORMAT,
     STRING(format, "NAME"),
     .help = "The output format: text, json, gradescope or junit"},
    {.name = "gradebook",
     .groups = PR_OPTIONS_GRADEBOOK,
     STRING(batch.gradebook_path, "FILE"),
     .help = "Fill in a copy of this Canvas gradebook or Moodle worksheet"},
    {.name = "column",
     .groups = PR_OPTIONS_GRADEBOOK,
     STRING(batch.column, "HEADING"),
     .help = "The gradebook column to fill in; by default the assignment's title"},
    {.name = "late-penalty",
     .groups = PR_OPTIONS_GRADEBOOK,
     STRING(batch.late_penalty, "10%|POINTS"),
     .help = "Subtract this from the score of a late submission"},
    {.name = "against",
     .groups = PR_OPTIONS_GRADEBOOK,
     STRING(batch.previous_results_path, "OLD.jsonl"),
     .help = "List the scores that differ from these results"},
    {.name = "k",
     .groups = PR_OPTIONS_PASS_AT_K,
     STRING(eval.k_values, "1,10"),
     .help = "Report pass@k for these values of k; by default 1,10,100"},
    {.name = "summary",
     .groups = PR_OPTIONS_PASS_AT_K,
     STRING(eval.summary_path, "FILE"),
     .help = "Write pass@k to FILE, as JSON"},
    {.name = "env",
     .groups = PR_OPTIONS_EXEC,
     LIST(exec.variables, "NAME[=VALUE]"),
     .help = "Set or pass through an environment variable; may be repeated"},
    {.name = "dir",
     .groups = PR_OPTIONS_EXEC,
     LIST(exec.directories, "PATH[:rw]"),
     .help = "Allow access to this path, read-only unless :rw; may be repeated"},
    {.name = "listen",
     .groups = PR_OPTIONS_FRONTEND,
     STRING(service.listen_address, "HOST:PORT"),
     .help = "The address to listen on; by default 127.0.0.1:2358"},
    {.name = "token-file",
     .groups = PR_OPTIONS_FRONTEND,
     STRING(service.token_file, "FILE"),
     .help = "The accepted bearer tokens, one per line"},
    {.name = "assignments",
     .groups = PR_OPTIONS_FRONTEND,
     STRING(service.assignments_directory, "DIR"),
     .help = "Serve each subdirectory of DIR as a named assignment"},
    {.name = "queue-limit",
     .groups = PR_OPTIONS_FRONTEND,
     STRING(service.queue_limit, "N"),
     .help = "Reject jobs while N are queued; by default 10000"},
    {.name = "allow-callback",
     .groups = PR_OPTIONS_FRONTEND,
     LIST(service.callback_hosts, "HOST[:PORT]"),
     .help = "Allow callbacks to this host; may be repeated"},
    {.name = "no-worker",
     .groups = PR_OPTIONS_FRONTEND,
     FLAG(service.no_worker),
     .help = "Leave queued jobs to `proctor worker`"},
    {.name = "stdio",
     .groups = PR_OPTIONS_FRONTEND,
     FLAG(service.stdio),
     .help = "Read JSON Lines requests from standard input"},
    {.name = "trusted",
     .groups = PR_OPTIONS_FRONTEND,
     FLAG(service.trusted),
     .help = "With --stdio: let requests name local files and raise limits"},
    {.name = "session-limit",
     .groups = PR_OPTIONS_SESSION_LIMITS,
     STRING(service.session_limit, "N"),
     .help = "The maximum number of open sessions; by default 256"},
    {.name = "idle-timeout",
     .groups = PR_OPTIONS_SESSION_LIMITS,
     STRING(service.idle_timeout, "1h"),
     .help = "Close a session that has been idle for this duration"},
    {.name = "session",
     .groups = PR_OPTIONS_SESSION_NAME,
     STRING(session_name, "NAME"),
     .help = "Resume this session, and save it on exit"},
    {.name = "store",
     .groups = PR_OPTIONS_STORE,
     STRING(service.store, "FILE|redis://HOST"),
     .help = "The location of the job store"},
    {.name = "retain",
     .groups = PR_OPTIONS_STORE,
     STRING(service.retention, "24h"),
     .help = "Keep each result for this duration"},
    {.name = "allow-policy",
     .groups = PR_OPTIONS_STORE,
     LIST(service.allowed_policies, "NAME|FILE"),
     .help = "Allow this policy instead of the built-in ones; may be repeated"},
    {.name = "quiet",
     .groups = PR_OPTIONS_STORE,
     FLAG(service.quiet),
     .help = "Do not log each job"},
};

static void *get_field(struct pr_cli_options *options, const struct option_spec *spec) {
    return (char *)options + spec->offset;
}

static void add_option(GOptionGroup *group, const struct option_spec *spec,
                       struct pr_cli_options *options) {
    const GOptionEntry entries[] = {
        {.long_name = spec->name,
         .flags = spec->parse_value ? G_OPTION_FLAG_FILENAME : 0,
         .arg = spec->type,
         .arg_data = spec->parse_value ? (void *)spec->parse_value : get_field(options, spec),
         .description = spec->help,
         .arg_description = spec->value_name},
        {},
    };
    g_option_group_add_entries(group, entries);
}

static GOptionGroup *create_option_group(unsigned groups, struct pr_cli_options *options) {
    GOptionGroup *group = g_option_group_new(nullptr, nullptr, nullptr, options, nullptr);
    PR_FOR_EACH(spec, option_specs) {
        if (!spec->groups || groups & spec->groups)
            add_option(group, spec, options);
    }
    PR_FOR_EACH(limit, pr_limit_table) {
        const struct option_spec spec = {
            .name = limit->option, CALLBACK(parse_limit, limit->example), .help = limit->help};
        if (groups & PR_OPTIONS_LIMITS)
            add_option(group, &spec, options);
    }
    return group;
}

/* GLib's default handler would print its ellipsis as a question mark outside a UTF-8 locale. */
static void print_unconverted_text(const char *text) {
    fputs(text, stdout);
}

/* Copies `arguments` without the first "--", which GLib leaves in place if a later operand looks
 * like an option. With `is_posix`, a "--" after the first operand is an operand too. */
static void store_operands(struct pr_cli_options *options, char **arguments, bool is_posix) {
    bool is_after_separator = is_posix && g_strcmp0(arguments[0], "--") != 0;
    options->operands = g_new0(char *, g_strv_length(arguments) + 1);
    for (char **argument = arguments; *argument; argument++) {
        bool is_separator = strcmp(*argument, "--") == 0;
        if (is_after_separator || !is_separator)
            options->operands[options->operand_count++] = g_strdup(*argument);
        is_after_separator |= is_separator;
    }
}

bool pr_cli_options_parse_argv(struct pr_cli_options *options,
                               const struct pr_command_syntax *syntax, char **argv,
                               struct pr_error *err) {
    g_autofree char *name = g_strconcat("proctor ", syntax->name, nullptr);
    bool is_posix = (syntax->option_groups & PR_OPTIONS_EXEC) != 0;
    g_set_prgname(name);
    g_set_print_handler(print_unconverted_text);
    g_autoptr(GOptionContext) context = g_option_context_new(syntax->operand_usage);
    g_option_context_set_summary(context, syntax->summary);
    g_option_context_set_main_group(context, create_option_group(syntax->option_groups, options));
    g_option_context_set_strict_posix(context, is_posix);
    g_auto(GStrv) arguments = g_strdupv(argv);
    g_autoptr(GError) error = nullptr;
    if (!g_option_context_parse_strv(context, &arguments, &error))
        return pr_error_set(err, PR_BAD_INPUT, "%s; see `%s --help`", error->message, name);
    store_operands(options, arguments + 1, is_posix);
    return (options->operand_count >= syntax->min_operand_count &&
            options->operand_count <= syntax->max_operand_count) ||
           pr_error_set(err, PR_BAD_INPUT, "usage: %s [OPTION...] %s", name, syntax->operand_usage);
}

void pr_cli_options_clear(struct pr_cli_options *options) {
    g_strfreev(options->operands);
    PR_FOR_EACH(spec, option_specs) {
        if (spec->type == G_OPTION_ARG_FILENAME)
            g_free(*(char **)get_field(options, spec));
        if (spec->type == G_OPTION_ARG_FILENAME_ARRAY)
            g_strfreev(*(char ***)get_field(options, spec));
    }
}
