/* options.h: parses the options and operands of a command. */
#pragma once

#include "host/policy/policy_file.h"
#include "host/report/text_format.h"

/* The sets of options that a command can accept. Every command accepts --json. */
enum pr_option_group : unsigned {
    PR_OPTIONS_POLICY = 1 << 0,
    PR_OPTIONS_LIMITS = 1 << 1,
    PR_OPTIONS_JOBS = 1 << 2,
    PR_OPTIONS_VIEW = 1 << 3,
    PR_OPTIONS_OUT = 1 << 4,
    PR_OPTIONS_EXEC = 1 << 5,      /* --env and --dir. The first operand ends the options. */
    PR_OPTIONS_PASS_AT_K = 1 << 6, /* --k and --summary */
    PR_OPTIONS_GRADEBOOK = 1 << 7, /* --gradebook, --column, --late-penalty and --against */
    PR_OPTIONS_FORMAT = 1 << 8,
    PR_OPTIONS_STORE = 1 << 9, /* The options that `serve` and `worker` share. */
    PR_OPTIONS_FRONTEND = 1 << 10,
    PR_OPTIONS_SESSION_LIMITS = 1 << 11, /* --session-limit and --idle-timeout */
    PR_OPTIONS_SESSION_NAME = 1 << 12,   /* --session */
    PR_OPTIONS_ARTIFACTS = 1 << 13,
    PR_OPTIONS_PORTS = 1 << 14,
};

struct pr_command_syntax {
    const char *name;
    const char *operand_usage, *summary; /* The texts of --help. */
    unsigned option_groups;
    size_t min_operand_count, max_operand_count;
};

/* A string or list is null if its option is absent. Each list is null-terminated. */
struct pr_cli_options {
    char **operands;
    size_t operand_count;
    struct pr_policy_overrides overrides;
    gboolean json;
    int job_count; /* 0 selects the default. */
    enum pr_audience audience;
    char *output_directory, *artifacts_directory, *format, *session_name;
    char **exposed_ports;
    struct {
        char *gradebook_path, *column, *late_penalty, *previous_results_path;
    } batch;
    struct {
        char *k_values, *summary_path;
    } eval;
    struct {
        char **variables, **directories;
    } exec;
    struct {
        char *listen_address, *token_file, *store, *assignments_directory;
        char *queue_limit, *retention, *session_limit, *idle_timeout;
        char **callback_hosts, **allowed_policies;
        gboolean stdio, trusted, no_worker, quiet;
    } service;
};

/* Parses `argv`, whose first element is the command's name, into the zeroed `options`. For --help,
 * prints the help and exits. Clear `options` even after a failure. */
[[nodiscard]] bool pr_cli_options_parse_argv(struct pr_cli_options *options,
                                             const struct pr_command_syntax *syntax, char **argv,
                                             struct pr_error *err);
void pr_cli_options_clear(struct pr_cli_options *options);

#define cleanup_cli_options [[gnu::cleanup(pr_cli_options_clear)]]
