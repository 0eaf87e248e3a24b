/* executor.h: runs executions synchronously in the REPL's session, and keeps their statistics.
 * While an execution runs, the executor forwards Ctrl-C and supplies standard input. */
#pragma once

#include "host/supervisor/session.h"
#include "repl/input.h"

struct pr_executor;

/* An owned copy of a struct pr_execution_outcome. */
struct pr_executor_outcome {
    struct pr_result *result;
    enum pr_variables_state variables;
    GString *data; /* Untrusted bytes from the sandbox. */
};

void pr_executor_outcome_clear(struct pr_executor_outcome *outcome);

#define cleanup_executor_outcome [[gnu::cleanup(pr_executor_outcome_clear)]]

struct pr_executor_statistics {
    GPtrArray *entries;    /* The text of each entry that this process has run. */
    int last_entry_number; /* Also counts the entries of a restored session. */
    struct {
        int64_t cpu_us, wall_us;
    } last, total;
    int64_t memory_kb;
    uint64_t revision; /* Increases whenever the variables or files may have changed. */
};

/* Copies `job`. `is_interactive` means that the terminal echoes Ctrl-C among the output. Free the
 * result before `pool` and `input`. */
struct pr_executor *pr_executor_new(struct pr_pool *pool, struct pr_input *input,
                                    const struct pr_job *job, bool is_interactive);
void pr_executor_free(struct pr_executor *executor);

const struct pr_job *pr_executor_get_job(const struct pr_executor *executor);
const struct pr_executor_statistics *pr_executor_get_statistics(const struct pr_executor *executor);
/* Returns all files of the session, or null. The caller owns the result. */
struct pr_artifacts *pr_executor_list_artifacts(const struct pr_executor *executor);

/* Runs the user's `entry` as Python code, or runs `shell_command` if that is not null. */
struct pr_executor_outcome pr_executor_run_entry(struct pr_executor *executor, const GString *entry,
                                                 const char *shell_command);
/* Runs the read-only session `command` with `argument`. */
struct pr_executor_outcome pr_executor_query_session(struct pr_executor *executor,
                                                     const char *command, const char *argument);
/* Runs `execution` without counting it in the statistics. Replaces its callbacks. */
struct pr_executor_outcome pr_executor_run_execution(struct pr_executor *executor,
                                                     struct pr_execution execution);

/* Updates the statistics after a saved session with `entry_count` entries has been restored. */
void pr_executor_record_restore(struct pr_executor *executor, int entry_count, int64_t memory_kb);
/* Deletes all variables and files. */
void pr_executor_reset_session(struct pr_executor *executor);
