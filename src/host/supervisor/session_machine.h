/* session_machine.h: the state machine of a session. Does no I/O and reads no clock; timestamps are
 * positive microseconds, and session.c performs the actions.
 *
 * An execution ends in one of three ways. It completes and its variables are kept. Or the executor
 * exits or is killed, and the checkpoint replaces it, which rolls the variables back. Or, without a
 * checkpoint, the whole sandbox is killed and the next execution starts a new one. */
#pragma once

#include "host/policy/limit_table.h"
#include "host/supervisor/checkpoint.h"
#include "host/supervisor/sandbox_process.h"

/* An interrupted execution has this long to end before it is rolled back. */
constexpr int64_t PR_INTERRUPT_TIMEOUT_US = 1'000'000;
/* This bounds each wait during a rollback: for the checkpoint to appear and for processes to exit.
 */
constexpr int64_t PR_CHECKPOINT_TIMEOUT_US = 3'000'000;
/* This is the timer interval while the sandbox is stopped. */
constexpr int64_t PR_STOPPED_INTERVAL_US = 250'000;

struct pr_session_machine;

enum pr_session_phase {
    PR_SESSION_IDLE,
    PR_SESSION_STARTING, /* an execution is queued until the sandbox has sent PR_MSG_BEGIN */
    PR_SESSION_RUNNING,
    PR_SESSION_AWAITING_RESPONSE, /* the sandbox is stopped until its host request is answered */
};

/* The inputs of a decision. */
struct pr_session_status {
    const struct pr_process_state *sandbox;
    const struct pr_checkpoint_state *checkpoint;
    const struct pr_limit *exceeded_limit; /* may be null */
    bool has_internal_error;
    bool is_forwarding_ports; /* the sandbox keeps running between executions */
};

struct pr_session_progress {
    enum pr_session_phase phase;
    bool has_executor_exited;
    /* The members below describe the current execution. */
    bool has_ended;        /* the executor sent PR_MSG_EXECUTION_END */
    bool has_host_request; /* a host request has not been forwarded yet */
    bool is_interrupted;
    bool is_aborted; /* the execution must be rolled back */
    bool is_killed;  /* the host killed the executor */
};

enum pr_session_action {
    PR_SESSION_WAIT,
    PR_SESSION_KILL_SANDBOX,
    /* Only pr_session_machine_select_action returns these. */
    PR_SESSION_REPORT_LOSS,       /* the sandbox has exited, and the variables are lost */
    PR_SESSION_CANCEL_EXECUTION,  /* the execution was aborted before it was sent */
    PR_SESSION_SEND_EXECUTION,    /* send the execution, and then monitor it */
    PR_SESSION_MONITOR_EXECUTION, /* call pr_session_machine_advance_execution */
    /* Only pr_session_machine_advance_execution returns these. */
    PR_SESSION_COMMIT_EXECUTION,
    PR_SESSION_INTERRUPT_EXECUTION,
    PR_SESSION_KILL_EXECUTOR,
    PR_SESSION_ROLL_BACK,
    PR_SESSION_FORWARD_REQUEST,
    PR_SESSION_REJECT_REQUEST, /* answer the host request with an interrupt */
};

enum pr_interrupt_action {
    PR_INTERRUPT_IGNORE,
    PR_INTERRUPT_ABORT,       /* the execution is now marked as aborted */
    PR_INTERRUPT_SEND_SIGNAL, /* send SIGINT to the executor */
    PR_INTERRUPT_RESPOND,     /* answer the forwarded host request with an interrupt */
};

enum pr_session_sample { PR_SAMPLE_NONE, PR_SAMPLE_EXECUTION, PR_SAMPLE_BACKGROUND };

/* The actions for one expiry of the session's timer, in the order of the members. */
struct pr_session_timer_actions {
    bool resend_kill, kill_sandbox, kill_zygote;
    enum pr_session_sample sample;
    int64_t delay_us; /* the time to the next expiry, unless `sample` is PR_SAMPLE_EXECUTION */
};

struct pr_session_machine *pr_session_machine_new();
void pr_session_machine_free(struct pr_session_machine *machine);
/* Returns the live progress. The pointer is valid until `machine` is freed. */
const struct pr_session_progress *
pr_session_machine_get_progress(const struct pr_session_machine *machine);
/* Discards the state that describes the sandbox, which the caller is replacing. */
void pr_session_machine_reset_sandbox(struct pr_session_machine *machine);

/* These functions record requests from the session's user. */
void pr_session_machine_start_execution(struct pr_session_machine *machine);
enum pr_interrupt_action pr_session_machine_interrupt_execution(struct pr_session_machine *machine,
                                                                int64_t now_us);
/* Returns false if there is no execution to abort. */
bool pr_session_machine_abort_execution(struct pr_session_machine *machine);
/* Returns false if the execution is not waiting for a response. */
bool pr_session_machine_record_response(struct pr_session_machine *machine);

/* These functions record events from the sandbox. */
void pr_session_machine_record_host_request(struct pr_session_machine *machine);
void pr_session_machine_record_execution_end(struct pr_session_machine *machine);
void pr_session_machine_record_executor_exit(struct pr_session_machine *machine);

/* Returns whether a background process has exceeded a limit between executions. The caller then
 * kills those processes before it selects an action. */
bool pr_session_machine_has_background_violation(const struct pr_session_machine *machine,
                                                 const struct pr_session_status *status);
/* Returns the action to take after any event. */
enum pr_session_action pr_session_machine_select_action(struct pr_session_machine *machine,
                                                        const struct pr_session_status *status);
/* Returns whether the execution has ended or paused. The caller then drains the output and checks
 * the limits before it advances the execution. */
bool pr_session_machine_needs_final_sample(const struct pr_session_machine *machine,
                                           const struct pr_session_status *status);
/* Returns the action to take at `now_us` for an execution that has been sent. */
enum pr_session_action pr_session_machine_advance_execution(struct pr_session_machine *machine,
                                                            const struct pr_session_status *status,
                                                            int64_t now_us);
/* Returns to PR_SESSION_IDLE, because the caller is delivering the outcome. */
void pr_session_machine_finish_execution(struct pr_session_machine *machine);
struct pr_session_timer_actions
pr_session_machine_handle_timer(struct pr_session_machine *machine,
                                const struct pr_session_status *status, int64_t now_us);

/* Returns whether a rollback after exceeding `limit`, which may be null, must also kill processes
 * of earlier executions. That is so if those processes count against the limit. */
bool pr_rollback_includes_older_processes(const struct pr_limit *limit);
/* Returns whether a rollback has waited too long at `now_us` for processes to exit. */
bool pr_session_machine_is_rollback_overdue(const struct pr_session_machine *machine,
                                            int64_t now_us);
/* Records that the checkpoint has replaced the executor. */
void pr_session_machine_record_rollback(struct pr_session_machine *machine);
/* Counts an execution that left the working directory over its limits. Returns false if that has
 * happened too often in a row to keep the sandbox. */
bool pr_session_machine_record_disk_violation(struct pr_session_machine *machine);
void pr_session_machine_clear_disk_violations(struct pr_session_machine *machine);

/* Records that the sandbox was stopped at `now_us`, after `cpu_us` of CPU time. */
void pr_session_machine_record_stop(struct pr_session_machine *machine, int64_t cpu_us,
                                    int64_t now_us);
/* Records that the sandbox continues at `now_us`. Returns how long it was stopped, or 0. */
int64_t pr_session_machine_record_resume(struct pr_session_machine *machine, int64_t now_us);
bool pr_session_machine_is_stopped(const struct pr_session_machine *machine);
/* Returns whether the current `cpu_us` shows that a stopped sandbox has been running. A timer or
 * the checkpoint could have sent SIGCONT. */
bool pr_session_machine_has_run_while_stopped(const struct pr_session_machine *machine,
                                              int64_t cpu_us);
