#include "host/supervisor/session_machine.h"

#include "host/supervisor/limit_monitor.h"

#include <glib.h>

constexpr int64_t BACKGROUND_INTERVAL_US = 50'000;
/* Measuring a process tree reads all of /proc, so an idle tree is checked less often. */
constexpr int64_t STOPPED_TREE_INTERVAL_US = 1'000'000;
constexpr int64_t MAX_STOPPED_CPU_US = 100'000;
constexpr int MAX_DISK_VIOLATION_COUNT = 2;

struct pr_session_machine {
    struct pr_session_progress progress;
    int64_t interrupt_us; /* valid if `progress.is_interrupted` */
    int64_t failure_us;   /* when the execution first had to be killed, or 0 */

    int64_t stop_us, stop_cpu_us; /* `stop_us` is 0 unless the sandbox is stopped */
    /* This counts timer intervals, not clock time, so a stalled host cannot cause a timeout. */
    int64_t kill_wait_us;
    int disk_violation_count;
};

struct pr_session_machine *pr_session_machine_new() {
    return g_new0(struct pr_session_machine, 1);
}

void pr_session_machine_free(struct pr_session_machine *machine) {
    g_free(machine);
}

const struct pr_session_progress *
pr_session_machine_get_progress(const struct pr_session_machine *machine) {
    return &machine->progress;
}

void pr_session_machine_reset_sandbox(struct pr_session_machine *machine) {
    machine->progress.has_executor_exited = false;
    machine->stop_us = machine->kill_wait_us = 0;
    machine->disk_violation_count = 0;
}

void pr_session_machine_start_execution(struct pr_session_machine *machine) {
    machine->progress = (struct pr_session_progress){
        .phase = PR_SESSION_STARTING, .has_executor_exited = machine->progress.has_executor_exited};
    machine->failure_us = 0;
}

void pr_session_machine_finish_execution(struct pr_session_machine *machine) {
    machine->progress.phase = PR_SESSION_IDLE;
    machine->progress.has_host_request = false;
}

enum pr_interrupt_action pr_session_machine_interrupt_execution(struct pr_session_machine *machine,
                                                                int64_t now_us) {
    struct pr_session_progress *progress = &machine->progress;
    if (progress->phase == PR_SESSION_IDLE)
        return PR_INTERRUPT_IGNORE;
    if (progress->is_interrupted || progress->phase == PR_SESSION_STARTING) {
        progress->is_aborted = true;
        return PR_INTERRUPT_ABORT;
    }
    progress->is_interrupted = true;
    machine->interrupt_us = now_us;
    return progress->phase == PR_SESSION_RUNNING ? PR_INTERRUPT_SEND_SIGNAL : PR_INTERRUPT_RESPOND;
}

bool pr_session_machine_abort_execution(struct pr_session_machine *machine) {
    if (machine->progress.phase == PR_SESSION_IDLE)
        return false;
    machine->progress.is_aborted = true;
    return true;
}

bool pr_session_machine_record_response(struct pr_session_machine *machine) {
    if (machine->progress.phase != PR_SESSION_AWAITING_RESPONSE)
        return false;
    machine->progress.phase = PR_SESSION_RUNNING;
    return true;
}

void pr_session_machine_record_host_request(struct pr_session_machine *machine) {
    machine->progress.has_host_request = true;
}

void pr_session_machine_record_execution_end(struct pr_session_machine *machine) {
    machine->progress.has_ended = true;
}

void pr_session_machine_record_executor_exit(struct pr_session_machine *machine) {
    machine->progress.has_executor_exited = true;
}

static bool is_between_executions(const struct pr_session_progress *progress) {
    return progress->phase == PR_SESSION_IDLE || progress->phase == PR_SESSION_STARTING;
}

static bool has_sandbox_failure(const struct pr_session_progress *progress,
                                const struct pr_session_status *status) {
    return status->exceeded_limit || status->sandbox->has_protocol_error ||
           progress->has_executor_exited;
}

static bool must_kill_execution(const struct pr_session_progress *progress,
                                const struct pr_session_status *status) {
    return has_sandbox_failure(progress, status) || progress->is_aborted;
}

static bool has_exceeded_memory(const struct pr_session_status *status) {
    return status->exceeded_limit == &pr_limit_table[PR_LIMIT_MEMORY];
}

bool pr_session_machine_has_background_violation(const struct pr_session_machine *machine,
                                                 const struct pr_session_status *status) {
    return is_between_executions(&machine->progress) && status->exceeded_limit &&
           status->is_forwarding_ports;
}

enum pr_session_action pr_session_machine_select_action(struct pr_session_machine *machine,
                                                        const struct pr_session_status *status) {
    struct pr_session_progress *progress = &machine->progress;
    if (!pr_process_is_alive(status->sandbox))
        return progress->phase == PR_SESSION_IDLE ? PR_SESSION_WAIT : PR_SESSION_REPORT_LOSS;
    if (status->sandbox->is_killed)
        return PR_SESSION_WAIT;
    if (status->has_internal_error ||
        (is_between_executions(progress) && has_sandbox_failure(progress, status)))
        return PR_SESSION_KILL_SANDBOX;
    if (progress->phase == PR_SESSION_STARTING && progress->is_aborted)
        return PR_SESSION_CANCEL_EXECUTION;
    if (progress->phase == PR_SESSION_IDLE || status->sandbox->phase != PR_CHANNEL_RUNNING)
        return PR_SESSION_WAIT;
    if (progress->phase != PR_SESSION_STARTING)
        return PR_SESSION_MONITOR_EXECUTION;
    progress->phase = PR_SESSION_RUNNING;
    return PR_SESSION_SEND_EXECUTION;
}

bool pr_session_machine_needs_final_sample(const struct pr_session_machine *machine,
                                           const struct pr_session_status *status) {
    const struct pr_session_progress *progress = &machine->progress;
    return (progress->has_ended || progress->has_host_request) &&
           !status->checkpoint->is_fork_pending && !must_kill_execution(progress, status);
}

/* Returns whether to postpone the kill, `waited_us` after the failure. Without a checkpoint, a kill
 * loses all variables, so the machine waits for one or tries an interrupt first. */
static bool can_postpone_kill(const struct pr_session_progress *progress,
                              const struct pr_session_status *status, int64_t waited_us) {
    if (progress->is_killed || (has_exceeded_memory(status) && !progress->has_executor_exited))
        return false;
    if (status->checkpoint->phase == PR_CHECKPOINT_REQUESTED)
        return waited_us < PR_CHECKPOINT_TIMEOUT_US;
    return status->checkpoint->phase == PR_CHECKPOINT_ABSENT && !progress->has_executor_exited &&
           !status->sandbox->has_protocol_error && waited_us < PR_INTERRUPT_TIMEOUT_US;
}

static enum pr_session_action terminate_execution(struct pr_session_machine *machine,
                                                  const struct pr_session_status *status,
                                                  int64_t now_us) {
    struct pr_session_progress *progress = &machine->progress;
    enum pr_checkpoint_phase checkpoint_phase = status->checkpoint->phase;
    if (!machine->failure_us)
        machine->failure_us = now_us;
    if (can_postpone_kill(progress, status, now_us - machine->failure_us))
        return checkpoint_phase == PR_CHECKPOINT_ABSENT && !progress->is_interrupted
                   ? PR_SESSION_INTERRUPT_EXECUTION
                   : PR_SESSION_WAIT;
    if (progress->has_executor_exited)
        return checkpoint_phase == PR_CHECKPOINT_READY ? PR_SESSION_ROLL_BACK
                                                       : PR_SESSION_KILL_SANDBOX;
    bool was_killed = progress->is_killed;
    progress->is_killed = true;
    if (checkpoint_phase != PR_CHECKPOINT_READY)
        return PR_SESSION_KILL_SANDBOX;
    return was_killed ? PR_SESSION_WAIT : PR_SESSION_KILL_EXECUTOR;
}

/* Returns whether a failed execution that has no checkpoint ended before it was killed. Its
 * variables are then kept as they are. */
static bool has_ended_without_checkpoint(const struct pr_session_progress *progress,
                                         const struct pr_session_status *status) {
    return progress->has_ended && status->checkpoint->phase == PR_CHECKPOINT_ABSENT &&
           !progress->has_executor_exited && !progress->is_killed &&
           !status->sandbox->has_protocol_error && !has_exceeded_memory(status);
}

enum pr_session_action pr_session_machine_advance_execution(struct pr_session_machine *machine,
                                                            const struct pr_session_status *status,
                                                            int64_t now_us) {
    struct pr_session_progress *progress = &machine->progress;
    if (status->has_internal_error)
        return PR_SESSION_KILL_SANDBOX;
    if (must_kill_execution(progress, status) && !has_ended_without_checkpoint(progress, status))
        return terminate_execution(machine, status, now_us);
    if (status->checkpoint->is_fork_pending)
        return PR_SESSION_WAIT;
    if (progress->has_ended)
        return PR_SESSION_COMMIT_EXECUTION;
    if (!progress->has_host_request)
        return PR_SESSION_WAIT;
    progress->has_host_request = false;
    if (progress->is_interrupted)
        return PR_SESSION_REJECT_REQUEST;
    progress->phase = PR_SESSION_AWAITING_RESPONSE;
    return PR_SESSION_FORWARD_REQUEST;
}

static struct pr_session_timer_actions
await_killed_process(struct pr_session_machine *machine, const struct pr_session_status *status) {
    int64_t waited_us = machine->kill_wait_us;
    machine->kill_wait_us += PR_SAMPLE_INTERVAL_US;
    return (struct pr_session_timer_actions){
        /* A zygote that is still starting drops the first kill request. */
        .resend_kill = status->sandbox->is_killed,
        .kill_sandbox = waited_us > PR_CHECKPOINT_TIMEOUT_US,
        .kill_zygote = machine->kill_wait_us > PR_KILL_TIMEOUT_US,
        .delay_us = PR_SAMPLE_INTERVAL_US,
    };
}

struct pr_session_timer_actions
pr_session_machine_handle_timer(struct pr_session_machine *machine,
                                const struct pr_session_status *status, int64_t now_us) {
    struct pr_session_progress *progress = &machine->progress;
    bool is_idle = progress->phase == PR_SESSION_IDLE;
    if (!is_idle && progress->is_interrupted &&
        now_us - machine->interrupt_us > PR_INTERRUPT_TIMEOUT_US)
        progress->is_aborted = true;
    if (status->sandbox->is_killed || (!is_idle && progress->is_killed))
        return await_killed_process(machine, status);
    machine->kill_wait_us = 0;
    struct pr_session_timer_actions actions = {.delay_us = PR_STOPPED_INTERVAL_US};
    if (is_idle && status->is_forwarding_ports) {
        actions.sample = PR_SAMPLE_BACKGROUND;
        actions.delay_us = BACKGROUND_INTERVAL_US;
    } else if (is_idle) {
        if (status->checkpoint->has_namespace_monitor)
            actions.delay_us = STOPPED_TREE_INTERVAL_US;
    } else if (!machine->stop_us && !progress->has_executor_exited) {
        actions.sample = PR_SAMPLE_EXECUTION;
    } else if (machine->failure_us) {
        actions.delay_us = PR_SAMPLE_INTERVAL_US;
    }
    return actions;
}

bool pr_rollback_includes_older_processes(const struct pr_limit *limit) {
    return limit && limit != &pr_limit_table[PR_LIMIT_TIME] &&
           limit != &pr_limit_table[PR_LIMIT_WALL_TIME] &&
           limit != &pr_limit_table[PR_LIMIT_OUTPUT];
}

bool pr_session_machine_is_rollback_overdue(const struct pr_session_machine *machine,
                                            int64_t now_us) {
    return now_us - machine->failure_us > PR_CHECKPOINT_TIMEOUT_US;
}

void pr_session_machine_record_rollback(struct pr_session_machine *machine) {
    machine->progress.has_executor_exited = false;
}

bool pr_session_machine_record_disk_violation(struct pr_session_machine *machine) {
    return ++machine->disk_violation_count <= MAX_DISK_VIOLATION_COUNT;
}

void pr_session_machine_clear_disk_violations(struct pr_session_machine *machine) {
    machine->disk_violation_count = 0;
}

void pr_session_machine_record_stop(struct pr_session_machine *machine, int64_t cpu_us,
                                    int64_t now_us) {
    machine->stop_us = now_us;
    machine->stop_cpu_us = cpu_us;
}

int64_t pr_session_machine_record_resume(struct pr_session_machine *machine, int64_t now_us) {
    int64_t stopped_duration_us = machine->stop_us ? now_us - machine->stop_us : 0;
    machine->stop_us = 0;
    return stopped_duration_us;
}

bool pr_session_machine_is_stopped(const struct pr_session_machine *machine) {
    return machine->stop_us != 0;
}

bool pr_session_machine_has_run_while_stopped(const struct pr_session_machine *machine,
                                              int64_t cpu_us) {
    return cpu_us - machine->stop_cpu_us >= MAX_STOPPED_CPU_US;
}
