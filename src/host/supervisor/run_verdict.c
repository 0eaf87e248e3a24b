#include "host/supervisor/run_verdict.h"

#include "host/supervisor/disk_space.h"
#include "host/supervisor/readable_paths.h"

#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>

/* The message for a row is "the program PREFIX AMOUNT" followed by `suffix`. */
static const struct violation_format {
    enum pr_verdict verdict;
    const char *prefix, *suffix;
} violation_formats[PR_LIMIT_COUNT] = {
    [PR_LIMIT_TIME] = {.verdict = PR_TIME_LIMIT,
                       .prefix = "used more than",
                       .suffix = " of CPU time"},
    [PR_LIMIT_WALL_TIME] = {.verdict = PR_TIME_LIMIT,
                            .prefix = "had not finished after",
                            .suffix = " of wall time"},
    [PR_LIMIT_MEMORY] = {.verdict = PR_MEMORY_LIMIT,
                         .prefix = "needed more than",
                         .suffix = " of memory"},
    [PR_LIMIT_OUTPUT] = {.verdict = PR_OUTPUT_LIMIT, .prefix = "printed more than", .suffix = ""},
    [PR_LIMIT_DISK] = {.verdict = PR_FILE_LIMIT,
                       .prefix = "wrote more than",
                       .suffix = " to files"},
    [PR_LIMIT_FILES] = {.verdict = PR_FILE_LIMIT,
                        .prefix = "created more than",
                        .suffix = " files and directories"},
    [PR_LIMIT_THREADS] = {.verdict = PR_THREAD_LIMIT,
                          .prefix = "needed more than",
                          .suffix = " threads at once"},
    [PR_LIMIT_PROCESSES] = {.verdict = PR_PROCESS_LIMIT,
                            .prefix = "needed more than",
                            .suffix = " processes at once"},
};

static void set_limit_verdict(struct pr_result *result, const struct pr_run_summary *summary,
                              const struct pr_limit *limit) {
    struct pr_limits limits = summary->job->limits;
    limits.wall_ms = pr_limits_get_wall_ms(&limits);
    g_autofree char *amount = pr_limit_format_value(limit, pr_limit_get_value(limit, &limits));
    const struct violation_format *format = &violation_formats[limit - pr_limit_table];
    result->limit = limit;
    result->has_partial_credit = result->skipped = false;
    result->is_test_runner_violation = summary->is_test_runner_violation;
    if (summary->is_test_runner_violation)
        pr_result_set_verdict(result, format->verdict,
                              "the test exceeded its %s limit while checking the program's result",
                              limit->key);
    else
        pr_result_set_verdict(result, format->verdict, "the program %s %s%s", format->prefix,
                              amount, format->suffix);
}

/* Names the limit that the kernel enforced with an error that the program did not catch. */
static void describe_reported_limit(struct pr_result *result,
                                    const struct pr_run_summary *summary) {
    if (result->verdict == PR_MEMORY_LIMIT) {
        set_limit_verdict(result, summary, &pr_limit_table[PR_LIMIT_MEMORY]);
    } else if (result->error.errnum != EMFILE) {
        bool is_file_count = summary->file_count >= summary->job->limits.files;
        set_limit_verdict(result, summary,
                          &pr_limit_table[is_file_count ? PR_LIMIT_FILES : PR_LIMIT_DISK]);
    }
}

static char *format_line_prefix(int line) {
    return line ? g_strdup_printf("line %d: ", line) : g_strdup("");
}

static void describe_exception(struct pr_result *result) {
    const struct pr_exception *error = &result->error;
    g_autofree char *prefix = format_line_prefix(error->line);
    pr_result_set_verdict(result, result->verdict, "%s%s%s%s", prefix, error->type,
                          *error->message ? ": " : "", error->message);
}

static void describe_policy_violation(struct pr_result *result) {
    const struct pr_violation *first = &g_array_index(result->violations, struct pr_violation, 0);
    g_autofree char *prefix = format_line_prefix(first->line);
    pr_result_set_verdict(result, result->verdict, "%s%s. %s", prefix, first->message, first->hint);
}

static void append_denial_hint(struct pr_result *result) {
    int errnum = result->error.errnum;
    if (result->denials->len > 0 && (errnum == EPERM || !*result->error.type)) {
        const struct pr_denial *last =
            &g_array_index(result->denials, struct pr_denial, result->denials->len - 1);
        pr_result_set_verdict(result, result->verdict,
                              "%s (the system call %s was denied: a run may not %s)",
                              result->message, last->syscall_name, last->reason);
    } else if (errnum == ENOSYS) {
        pr_result_set_verdict(result, result->verdict,
                              "%s (a system call was denied: it is not on the sandbox's allowlist)",
                              result->message);
    }
}

static void append_install_hint(struct pr_result *result, const struct pr_policy *policy) {
    /* These standard modules exist only in newer versions of Python, and cannot be installed. */
    static const char *const newer_standard_modules[] = {"annotationlib", "compression", nullptr};
    char module[64];
    if (strcmp(result->error.type, "ModuleNotFoundError") != 0 ||
        sscanf(result->error.message, "No module named '%63[A-Za-z0-9_]", module) != 1 ||
        g_strv_contains(newer_standard_modules, module))
        return;
    const char *package = g_tree_lookup(policy->libraries, module);
    if ((!package && g_tree_lookup(policy->rules[PR_RULE_IMPORTS], module) != PR_ALLOWED) ||
        pr_is_module_installed(policy, module) || (!package && strchr(result->error.message, '.')))
        return;
    g_autofree char *hint = pr_format_install_hint(package ? package : module);
    result->needs_review = true;
    result->review_reason = PR_REVIEW_MISSING_LIBRARY;
    pr_result_set_verdict(result, result->verdict,
                          "%s. The policy allows it, but it is not installed. %s", result->message,
                          hint);
}

static void complete_message(struct pr_result *result, const struct pr_run_summary *summary) {
    if (!*result->message && result->violations->len > 0)
        describe_policy_violation(result);
    if (!*result->message && *result->error.type)
        describe_exception(result);
    if (!result->limit && (result->verdict == PR_MEMORY_LIMIT || result->verdict == PR_FILE_LIMIT))
        describe_reported_limit(result, summary);
    if (result->verdict != PR_RUNTIME_ERROR)
        return;
    append_denial_hint(result);
    append_install_hint(result, summary->job->policy);
}

void pr_verdict_complete_case(struct pr_result *result, const struct pr_run_summary *summary) {
    result->wall_us = summary->usage.wall_us;
    result->memory_kb = summary->usage.memory_kb;
    complete_message(result, summary);
    if (summary->host_directory && !summary->exceeded_limit)
        pr_check_disk_space(
            result, summary->host_directory,
            (struct pr_directory_usage){.bytes = summary->disk_size, .files = summary->file_count},
            &summary->job->limits);
}

void pr_run_summary_set_wait_status(struct pr_run_summary *summary, int wait_status) {
    summary->signal = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0;
    summary->exit_code = summary->signal ? 128 + summary->signal : WEXITSTATUS(wait_status);
}

static void set_exit_verdict(struct pr_result *result, const struct pr_run_summary *summary) {
    if (summary->signal == SIGXFSZ)
        set_limit_verdict(result, summary, &pr_limit_table[PR_LIMIT_DISK]);
    else if (summary->signal)
        pr_result_set_verdict(result, PR_RUNTIME_ERROR,
                              "the program was terminated by signal %d (%s)", summary->signal,
                              g_strsignal(summary->signal));
    else if (summary->job->kind == PR_JOB_TEST)
        pr_result_set_verdict(result, PR_RUNTIME_ERROR,
                              "the program exited before it returned a result to the test");
    else if (summary->exit_code > 0)
        pr_result_set_verdict(result, PR_RUNTIME_ERROR, "the program exited with status %d",
                              summary->exit_code);
}

bool pr_run_summary_has_internal_error(const struct pr_run_summary *summary) {
    return summary->internal_error || !summary->has_begun ||
           (summary->is_test_report_missing && !summary->exceeded_limit &&
            !summary->has_protocol_error);
}

static void set_internal_error_verdict(struct pr_result *result,
                                       const struct pr_run_summary *summary) {
    const char *setup = summary->job->program.setup;
    struct pr_error err;
    if (summary->internal_error)
        err = *summary->internal_error;
    else if (summary->has_begun)
        pr_error_set(&err, PR_SYSTEM, "the test runner exited without a result");
    else if (summary->exceeded_limit && setup && *setup)
        pr_error_set(&err, PR_BAD_INPUT, "the assignment's setup exceeded the %s limit",
                     summary->exceeded_limit->key);
    else
        pr_error_set(&err, PR_SYSTEM, "the sandboxed process exited during setup");
    pr_result_set_internal_error(result, &err);
}

/* Applies the sandbox's report in `fields`, without the members that only a test runner may set.
 * Returns false if there is no report. */
static bool apply_untrusted_report(struct pr_result *result, struct pr_span fields) {
    struct pr_reader reader = {.remaining = fields};
    struct pr_report report;
    if (!pr_report_decode(&reader, &report))
        return false;
    report.expected = report.actual = report.judge_message = report.leaderboard_value = nullptr;
    report.call = result->call;
    report.is_exact = result->is_exact;
    report.needs_review = report.skipped = report.has_partial_credit = false;
    report.has_unknown_sides = false;
    pr_result_apply_report(result, &report);
    return true;
}

void pr_verdict_complete_run(struct pr_result *result, const struct pr_run_summary *summary) {
    if (pr_run_summary_has_internal_error(summary)) {
        set_internal_error_verdict(result, summary);
        return;
    }
    bool has_report = summary->has_test_outcome;
    if (!summary->has_test_outcome) {
        result->cpu_us = summary->usage.cpu_us;
        result->signal = summary->signal;
        result->exit_code = summary->exit_code;
        has_report = apply_untrusted_report(result, summary->untrusted_report);
    }
    if (summary->exceeded_limit)
        set_limit_verdict(result, summary, summary->exceeded_limit);
    else if (summary->has_protocol_error)
        pr_result_set_verdict(result, PR_RUNTIME_ERROR,
                              "the program wrote to a file descriptor that proctor reserves");
    else if (!has_report && !*result->message)
        set_exit_verdict(result, summary);
    pr_verdict_complete_case(result, summary);
}

void pr_verdict_mark_interrupted(struct pr_result *result) {
    pr_result_set_verdict(result, PR_RUNTIME_ERROR, "the program was interrupted");
}

void pr_verdict_complete_lost_execution(struct pr_result *result,
                                        const struct pr_run_summary *summary, bool is_killed,
                                        bool is_aborted) {
    pr_verdict_complete_run(result, summary);
    if (is_killed) {
        result->exit_code = -1;
        result->signal = 0;
    }
    if (summary->exceeded_limit || result->verdict == PR_INTERNAL_ERROR)
        return;
    if (is_aborted)
        pr_verdict_mark_interrupted(result);
    else if (result->verdict == PR_PASS)
        pr_result_set_verdict(result, PR_RUNTIME_ERROR,
                              "the program terminated the session's Python process");
}
