#include "repl/repl.h"

#include "config.h"
#include "host/report/json_output.h"
#include "host/report/text_format.h"
#include "host/util/json_writer.h"
#include "repl/commands.h"
#include "repl/console.h"
#include "repl/entry_reader.h"
#include "repl/executor.h"
#include "repl/outcome_text.h"
#include "repl/persistence.h"

#include <signal.h>

constexpr int EXIT_STATUS_BAD_INPUT = 2;
constexpr int EXIT_STATUS_SIGNAL_BASE = 128;

struct repl {
    const struct pr_repl_config *config;
    struct pr_input *input;
    struct pr_executor *executor;
    struct pr_persistence *persistence; /* Null for an unnamed session. */
    struct pr_line_editor *editor;      /* Null unless the REPL is interactive. */
    bool is_exiting;
    int exit_status;
};

static int get_entry_number(const struct repl *repl) {
    return pr_executor_get_statistics(repl->executor)->last_entry_number;
}

static bool has_saved_session(const struct repl *repl) {
    return repl->persistence && pr_session_file_is_present(repl->config->session_file);
}

static void print_outcome(const struct repl *repl, const struct pr_executor_outcome *outcome) {
    g_autoptr(GString) text = g_string_new(nullptr);
    if (repl->config->prints_json) {
        pr_json_append_line(text, pr_execution_result_to_json(outcome->result, outcome->variables));
        pr_console_write_text(STDOUT_FILENO, text);
        return;
    }
    pr_configure_color(stderr);
    pr_format_entry_outcome(text, outcome, get_entry_number(repl), repl->editor != nullptr);
    pr_configure_color(stdout);
    pr_console_write_text(STDERR_FILENO, text);
}

static bool execute_entry(struct repl *repl, const GString *entry, struct pr_error *err) {
    const char *shell_command = pr_get_shell_command(entry->str);
    cleanup_executor_outcome struct pr_executor_outcome outcome =
        pr_executor_run_entry(repl->executor, entry, shell_command);
    const struct pr_result *result = outcome.result;
    if (!shell_command && outcome.variables == PR_VARIABLES_KEPT && result->exit_code >= 0) {
        repl->is_exiting = true;
        repl->exit_status = result->exit_code;
    }
    const char *directory = repl->config->artifacts_directory;
    struct pr_error copy_error;
    if (directory && !pr_artifacts_save_files(result->artifacts, directory, &copy_error))
        pr_console_print_message("proctor: %s", copy_error.message);
    if (result->error_kind == PR_UNSUPPORTED)
        return pr_error_set(err, PR_UNSUPPORTED, "%s", result->message);
    print_outcome(repl, &outcome);
    if (outcome.variables != PR_VARIABLES_LOST || !has_saved_session(repl))
        return true;
    pr_console_print_message("Restoring the last saved state.");
    return pr_persistence_restore_session(repl->persistence, err);
}

/* Reads and runs one entry. Returns false after an error that makes the session unsafe to save. */
static bool process_next_entry(struct repl *repl, struct pr_error *err) {
    g_autoptr(GString) entry = g_string_new(nullptr);
    enum pr_read_status read_status = pr_read_entry(repl->input, repl->editor, entry);
    repl->is_exiting |= read_status == PR_READ_EOF;
    if (read_status == PR_READ_INTERRUPTED)
        pr_console_print_message("KeyboardInterrupt");
    if (read_status != PR_READ_LINE || entry->len == 0)
        return true;
    if (entry->len > PR_MAX_SOURCE_SIZE) {
        pr_console_print_message("proctor: the entry is larger than the limit of 1 MB");
        /* In piped input, the remainder of the entry would run as separate entries. */
        repl->is_exiting = !repl->editor;
        repl->exit_status = repl->is_exiting ? EXIT_STATUS_BAD_INPUT : 0;
        return true;
    }
    if (repl->editor)
        pr_line_editor_add_history(repl->editor, entry->str);
    const struct pr_repl_command_context context = {
        .executor = repl->executor,
        .persistence = repl->persistence,
        .copies_artifacts = repl->config->artifacts_directory != nullptr,
        .output_fd = repl->config->prints_json ? STDERR_FILENO : STDOUT_FILENO};
    enum pr_repl_command_status command_status = pr_repl_run_command(&context, entry->str);
    repl->is_exiting |= command_status == PR_REPL_EXIT_REQUESTED;
    return command_status != PR_REPL_NOT_A_COMMAND || execute_entry(repl, entry, err);
}

static GString *get_completions(void *context, const char *text_before_cursor) {
    const struct repl *repl = context;
    cleanup_executor_outcome struct pr_executor_outcome outcome =
        pr_executor_query_session(repl->executor, PR_SESSION_COMMAND_COMPLETE, text_before_cursor);
    if (outcome.variables == PR_VARIABLES_LOST)
        print_outcome(repl, &outcome);
    return TAKE_PTR(outcome.data);
}

/* Runs entries, then saves the session. If the save fails at a terminal, returns to the prompt,
 * unless it has also failed before with no entry in between. */
static bool process_entries(struct repl *repl, struct pr_error *err) {
    for (int failed_entry_number = -1;; failed_entry_number = get_entry_number(repl)) {
        while (!repl->is_exiting && !pr_input_is_terminating(repl->input) &&
               !pr_console_has_write_failed())
            if (!process_next_entry(repl, err))
                return false;
        if (!repl->persistence || pr_persistence_save_session(repl->persistence, err))
            return true;
        if (!repl->editor || pr_input_is_terminating(repl->input) ||
            failed_entry_number == get_entry_number(repl))
            return false;
        pr_console_print_message("proctor: %s. Fix the cause, or exit again without saving.",
                                 err->message);
        repl->is_exiting = false;
    }
}

int pr_repl_run_loop(const struct pr_repl_config *config, struct pr_pool *pool,
                     struct pr_error *err) {
    struct pr_job job = config->job;
    job.output.on_output = config->prints_json ? nullptr : pr_console_forward_output;
    job.output.max_stdout_size = job.output.max_stderr_size = config->prints_json ? SIZE_MAX : 0;
    struct repl repl = {.config = config, .input = pr_input_new(pool)};
    bool is_interactive =
        !config->prints_json && pr_input_is_terminal(repl.input) && isatty(STDOUT_FILENO);
    repl.executor = pr_executor_new(pool, repl.input, &job, is_interactive);
    if (config->session_file)
        repl.persistence = pr_persistence_new(repl.executor, config->session_file);
    if (pr_input_is_terminal(repl.input))
        pr_console_print_message("proctor " PACKAGE_VERSION
                                 ", under the policy %s. Type help for more.",
                                 job.policy->name);
    bool succeeded =
        !has_saved_session(&repl) || pr_persistence_restore_session(repl.persistence, err);
    if (succeeded && is_interactive)
        repl.editor = pr_line_editor_new(repl.input, get_completions, &repl);
    succeeded = succeeded && process_entries(&repl, err);
    if (pr_input_is_terminating(repl.input))
        repl.exit_status =
            EXIT_STATUS_SIGNAL_BASE +
            (pr_input_is_signal_pending(repl.input, PR_INPUT_SIGHUP) ? SIGHUP : SIGTERM);
    pr_line_editor_free(repl.editor);
    pr_persistence_free(repl.persistence);
    pr_executor_free(repl.executor);
    pr_input_free(repl.input);
    return succeeded ? repl.exit_status : -1;
}
