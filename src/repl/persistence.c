#include "repl/persistence.h"

#include "host/util/file_reader.h"
#include "repl/console.h"

constexpr int64_t EXTRA_CPU_TIME_MS = 60'000;

struct pr_persistence {
    struct pr_executor *executor;
    const struct pr_session_file *file;
    uint64_t saved_revision;
    bool has_skipped_variables; /* The file holds variables that could not be restored. */
};

struct pr_persistence *pr_persistence_new(struct pr_executor *executor,
                                          const struct pr_session_file *file) {
    struct pr_persistence *persistence = g_new(struct pr_persistence, 1);
    *persistence = (struct pr_persistence){.executor = executor, .file = file};
    return persistence;
}

void pr_persistence_free(struct pr_persistence *persistence) {
    g_free(persistence);
}

/* Runs `command` with raised limits, because the user's limits are sized for a single entry. */
static struct pr_executor_outcome run_session_command(struct pr_executor *executor,
                                                      const char *command, struct pr_span input) {
    const struct pr_limits *limits = &pr_executor_get_job(executor)->limits;
    struct pr_execution execution = {
        .request.command = command,
        .limits = {.time_ms = limits->time_ms + EXTRA_CPU_TIME_MS,
                   .wall_ms = 2 * (limits->time_ms + EXTRA_CPU_TIME_MS),
                   .memory = 4 * limits->memory + limits->disk,
                   .output = PR_MAX_SESSION_STATE_SIZE},
        .max_data_size = PR_MAX_SESSION_STATE_SIZE,
        .input = input,
    };
    return pr_executor_run_execution(executor, execution);
}

static bool check_result(const struct pr_result *result, const char *context,
                         struct pr_error *err) {
    return (result->verdict == PR_PASS && result->exit_code < 0) ||
           pr_error_set(err, result->verdict == PR_INTERNAL_ERROR ? PR_SYSTEM : PR_BAD_INPUT,
                        "%s: %s", context, result->message);
}

bool pr_persistence_restore_session(struct pr_persistence *persistence, struct pr_error *err) {
    struct pr_executor *executor = persistence->executor;
    int entry_count;
    g_autoptr(GString) state = pr_session_file_read_state(persistence->file, &entry_count, err);
    if (!state)
        return false;
    cleanup_executor_outcome struct pr_executor_outcome outcome =
        run_session_command(executor, PR_SESSION_COMMAND_RESTORE, pr_string_to_span(state));
    if (!check_result(outcome.result, "the session could not be resumed, and its file is unchanged",
                      err))
        return false;
    pr_executor_record_restore(executor, entry_count, outcome.result->memory_kb);
    persistence->saved_revision = pr_executor_get_statistics(executor)->revision;
    persistence->has_skipped_variables = outcome.data->len > 0;
    return true;
}

static bool back_up_skipped_variables(struct pr_persistence *persistence, struct pr_error *err) {
    g_autofree char *backup_name = pr_session_file_create_backup(persistence->file, err);
    if (!backup_name)
        return false;
    pr_console_print_message("The variables that were not restored remain in the session '%s'.",
                             backup_name);
    persistence->has_skipped_variables = false;
    return true;
}

bool pr_persistence_save_session(struct pr_persistence *persistence, struct pr_error *err) {
    struct pr_executor *executor = persistence->executor;
    const struct pr_executor_statistics *statistics = pr_executor_get_statistics(executor);
    if (statistics->revision == persistence->saved_revision)
        return true;
    cleanup_executor_outcome struct pr_executor_outcome outcome =
        run_session_command(executor, PR_SESSION_COMMAND_SAVE, (struct pr_span){});
    if (!check_result(outcome.result, "the session could not be saved", err) ||
        (persistence->has_skipped_variables && !back_up_skipped_variables(persistence, err)) ||
        !pr_session_file_write_state(persistence->file, pr_executor_get_job(executor)->policy->name,
                                     statistics->last_entry_number, pr_string_to_span(outcome.data),
                                     err))
        return false;
    persistence->saved_revision = statistics->revision;
    return true;
}
