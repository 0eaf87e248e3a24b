#include "host/supervisor/run_machine.h"

#include "host/supervisor/limit_monitor.h"

#include <glib.h>

constexpr int64_t MIN_PEAK_SAMPLE_INTERVAL_US = 2'000;
constexpr int64_t LATE_REPORT_TIMEOUT_US = 300'000;

struct pr_run_machine {
    size_t result_count;
    struct pr_attempt_progress progress;
    bool must_rerun_case, has_late_report;
    int64_t last_peak_sample_us;
    /* This counts timer intervals, not clock time, so a stalled host cannot cause a timeout. */
    int64_t kill_wait_us;
};

struct pr_run_machine *pr_run_machine_new(size_t case_count) {
    struct pr_run_machine *machine = g_new(struct pr_run_machine, 1);
    *machine = (struct pr_run_machine){.result_count = MAX(case_count, 1),
                                       .progress.end_case = case_count};
    return machine;
}

void pr_run_machine_free(struct pr_run_machine *machine) {
    g_free(machine);
}

const struct pr_attempt_progress *
pr_run_machine_get_progress(const struct pr_run_machine *machine) {
    return &machine->progress;
}

static bool has_error(const struct pr_run_status *status) {
    return status->has_internal_error || status->sandbox->has_protocol_error ||
           status->test_runner->has_protocol_error;
}

bool pr_run_status_has_failure(const struct pr_run_status *status) {
    return status->has_exceeded_limit || has_error(status);
}

enum pr_run_action pr_run_status_select_action(const struct pr_run_status *status) {
    if (!pr_process_is_alive(status->sandbox) && !pr_process_is_alive(status->test_runner))
        return PR_RUN_FINISH_ATTEMPT;
    if (status->has_exceeded_limit && status->needs_exactness && !has_error(status) &&
        status->sandbox->phase == PR_CHANNEL_RUNNING)
        return PR_RUN_KILL_SANDBOX;
    bool has_exited_during_setup =
        status->sandbox->has_exited && status->sandbox->phase != PR_CHANNEL_RUNNING;
    return pr_run_status_has_failure(status) || has_exited_during_setup ? PR_RUN_KILL_PROCESSES
                                                                        : PR_RUN_WAIT;
}

struct pr_run_timer_actions pr_run_machine_handle_timer(struct pr_run_machine *machine,
                                                        const struct pr_run_status *status) {
    /* A sandbox that outlives its test runner has no more work. A lost sandbox is already exiting,
     * and its exit status is needed for the verdict. */
    struct pr_run_timer_actions actions = {
        .kill_sandbox = status->test_runner->has_exited && !machine->progress.is_sandbox_lost &&
                        pr_process_is_alive(status->sandbox),
    };
    if (actions.kill_sandbox || status->sandbox->is_killed || status->test_runner->is_killed) {
        machine->kill_wait_us += PR_SAMPLE_INTERVAL_US;
        /* A zygote that is still starting drops the first kill request. */
        actions.resend_kill = true;
        actions.kill_zygote = machine->kill_wait_us > PR_KILL_TIMEOUT_US;
    }
    return actions;
}

void pr_run_machine_record_ready(struct pr_run_machine *machine, int64_t now_us) {
    machine->last_peak_sample_us = now_us;
}

void pr_run_machine_record_loaded(struct pr_run_machine *machine) {
    machine->progress.is_loaded = true;
}

bool pr_run_machine_request_peak_sample(struct pr_run_machine *machine, int64_t now_us) {
    if (now_us - machine->last_peak_sample_us <= MIN_PEAK_SAMPLE_INTERVAL_US)
        return false;
    machine->last_peak_sample_us = now_us;
    return true;
}

bool pr_run_machine_finish_case(struct pr_run_machine *machine, enum pr_case_violation violation,
                                bool is_sandbox_lost) {
    struct pr_attempt_progress *progress = &machine->progress;
    bool is_last_case = progress->next_case + 1 == progress->end_case;
    machine->must_rerun_case =
        violation == PR_CASE_LATE_MEMORY_PEAK && !is_last_case && !is_sandbox_lost;
    progress->is_sandbox_lost = is_sandbox_lost;
    progress->has_final_report =
        is_sandbox_lost || violation != PR_CASE_WITHIN_LIMITS || is_last_case;
    if (progress->has_final_report)
        return false;
    progress->next_case++;
    return true;
}

bool pr_run_machine_can_await_report(const struct pr_run_machine *machine) {
    return !machine->progress.has_final_report && !machine->has_late_report &&
           machine->kill_wait_us < LATE_REPORT_TIMEOUT_US;
}

bool pr_run_machine_record_late_report(struct pr_run_machine *machine) {
    bool is_first = !machine->has_late_report;
    machine->has_late_report = true;
    return is_first;
}

struct pr_attempt_outcome pr_run_machine_finish_attempt(struct pr_run_machine *machine,
                                                        enum pr_verdict verdict) {
    size_t first_index = machine->progress.next_case;
    size_t next_case = first_index + 1, end_case = machine->result_count;
    if (machine->must_rerun_case) {
        /* The case runs again alone, where no later case can cause the memory peak. */
        next_case = first_index;
        end_case = first_index + 1;
    } else if (!machine->progress.is_loaded || verdict == PR_INTERNAL_ERROR) {
        /* A load failure or an internal error applies to every remaining case. */
        next_case = machine->result_count;
    }
    *machine = (struct pr_run_machine){.result_count = machine->result_count,
                                       .progress = {.next_case = next_case, .end_case = end_case}};
    return (struct pr_attempt_outcome){.first_index = first_index,
                                       .result_count = next_case - first_index,
                                       .has_next_attempt = next_case < machine->result_count};
}
