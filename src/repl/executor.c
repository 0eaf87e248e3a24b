#include "repl/executor.h"

#include "host/util/file_reader.h"
#include "repl/console.h"

constexpr size_t MAX_INPUT_CHUNK_SIZE = 1 << 20;
constexpr size_t MAX_RESULT_DATA_SIZE = 1 << 20;

struct pr_executor {
    struct pr_pool *pool;
    struct pr_input *input;
    struct pr_job job;
    struct pr_session *session;
    bool is_interactive;
    struct pr_executor_statistics statistics;
};

struct pending_execution {
    struct pr_executor_outcome outcome;
    bool is_input_requested;
};

void pr_executor_outcome_clear(struct pr_executor_outcome *outcome) {
    pr_result_unref(outcome->result);
    pr_string_free(outcome->data);
}

struct pr_executor *pr_executor_new(struct pr_pool *pool, struct pr_input *input,
                                    const struct pr_job *job, bool is_interactive) {
    struct pr_executor *executor = g_new(struct pr_executor, 1);
    *executor = (struct pr_executor){.pool = pool,
                                     .input = input,
                                     .job = *job,
                                     .is_interactive = is_interactive,
                                     .statistics.entries = g_ptr_array_new_with_free_func(g_free)};
    executor->session = pr_session_new(pool, &executor->job, pr_span_from_string(nullptr));
    return executor;
}

void pr_executor_free(struct pr_executor *executor) {
    pr_session_free(executor->session);
    g_ptr_array_unref(executor->statistics.entries);
    g_free(executor);
}

const struct pr_job *pr_executor_get_job(const struct pr_executor *executor) {
    return &executor->job;
}

const struct pr_executor_statistics *
pr_executor_get_statistics(const struct pr_executor *executor) {
    return &executor->statistics;
}

struct pr_artifacts *pr_executor_list_artifacts(const struct pr_executor *executor) {
    return pr_session_list_artifacts(executor->session);
}

/* The REPL defines no tools, so every request is treated as a request for input. */
static void on_host_request(void *context, enum pr_host_request_type, struct pr_span) {
    struct pending_execution *pending = context;
    pending->is_input_requested = true;
}

static void on_outcome(void *context, const struct pr_execution_outcome *outcome) {
    struct pending_execution *pending = context;
    pending->outcome = (struct pr_executor_outcome){
        .result = pr_result_ref(outcome->result),
        .variables = outcome->variables,
        .data = g_string_new_len(outcome->data->str, (gssize)outcome->data->len)};
}

static void send_input_line(struct pr_executor *executor) {
    g_autoptr(GString) line = g_string_new(nullptr);
    enum pr_read_status status = pr_input_read_line(executor->input, line, MAX_INPUT_CHUNK_SIZE);
    if (pr_input_is_terminal(executor->input) && status == PR_READ_LINE)
        pr_console_set_partial_line(false);
    if (status == PR_READ_INTERRUPTED || pr_input_is_terminating(executor->input))
        pr_session_interrupt_execution(executor->session);
    else
        pr_session_send_response(executor->session, pr_string_to_span(line));
}

struct pr_executor_outcome pr_executor_run_execution(struct pr_executor *executor,
                                                     struct pr_execution execution) {
    struct pending_execution pending = {};
    execution.on_host_request = on_host_request;
    execution.on_outcome = on_outcome;
    execution.context = &pending;
    pr_session_start_execution(executor->session, &execution);
    /* SIGHUP and SIGTERM cause a save, so they interrupt every execution except that one. */
    bool stops_on_termination = g_strcmp0(execution.request.command, PR_SESSION_COMMAND_SAVE) != 0;
    while (!pending.outcome.result) {
        if (pending.is_input_requested) {
            pending.is_input_requested = false;
            send_input_line(executor);
        } else if (pr_input_take_signal(executor->input, PR_INPUT_SIGINT)) {
            if (executor->is_interactive)
                pr_console_set_partial_line(true); /* The terminal has echoed "^C". */
            pr_session_interrupt_execution(executor->session);
        } else if (stops_on_termination && pr_input_is_terminating(executor->input)) {
            stops_on_termination = false;
            pr_session_interrupt_execution(executor->session);
        } else {
            pr_pool_process_events(executor->pool);
        }
    }
    /* Ignore Ctrl-Z during an execution, because a stopped host could not enforce the limits. */
    pr_input_take_signal(executor->input, PR_INPUT_SIGTSTP);
    return pending.outcome;
}

struct pr_executor_outcome pr_executor_query_session(struct pr_executor *executor,
                                                     const char *command, const char *argument) {
    struct pr_execution execution = {
        .request = {.command = command, .text = pr_span_from_string(argument)},
        .max_data_size = MAX_RESULT_DATA_SIZE,
        .is_read_only = true};
    return pr_executor_run_execution(executor, execution);
}

static void record_outcome(struct pr_executor_statistics *statistics,
                           const struct pr_executor_outcome *outcome) {
    statistics->total.cpu_us += statistics->last.cpu_us = outcome->result->cpu_us;
    statistics->total.wall_us += statistics->last.wall_us = outcome->result->wall_us;
    if (outcome->variables != PR_VARIABLES_KEPT)
        return;
    statistics->memory_kb = outcome->result->memory_kb;
    statistics->revision++;
}

struct pr_executor_outcome pr_executor_run_entry(struct pr_executor *executor, const GString *entry,
                                                 const char *shell_command) {
    g_ptr_array_add(executor->statistics.entries, g_strdup(entry->str));
    struct pr_execution execution = {.request = {.number = ++executor->statistics.last_entry_number,
                                                 .text = shell_command
                                                             ? pr_span_from_string(shell_command)
                                                             : pr_string_to_span(entry),
                                                 .options = pr_span_from_string("{\"echo\":true}")},
                                     .max_data_size = MAX_RESULT_DATA_SIZE,
                                     .requests_input = true};
    struct pr_error err;
    if (shell_command && !pr_session_make_shell_command(executor->session, &execution, &err)) {
        struct pr_result *result = pr_result_new();
        pr_result_set_verdict(result, PR_POLICY_VIOLATION, "%s", err.message);
        return (struct pr_executor_outcome){.result = result, .variables = PR_VARIABLES_KEPT};
    }
    struct pr_executor_outcome outcome = pr_executor_run_execution(executor, execution);
    record_outcome(&executor->statistics, &outcome);
    return outcome;
}

void pr_executor_record_restore(struct pr_executor *executor, int entry_count, int64_t memory_kb) {
    struct pr_executor_statistics *statistics = &executor->statistics;
    statistics->last_entry_number = MAX(statistics->last_entry_number, entry_count);
    statistics->memory_kb = memory_kb;
}

void pr_executor_reset_session(struct pr_executor *executor) {
    pr_session_restart_sandbox(executor->session);
    executor->statistics.memory_kb = 0;
    executor->statistics.revision++;
}
