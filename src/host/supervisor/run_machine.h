/* run_machine.h: the state machine of a run. It decides when to kill the processes, which cases a
 * result applies to and which cases run next. Does no I/O and reads no clock; run.c performs the
 * actions.
 *
 * An attempt is one sandbox with its test runner, running a range of cases. After a crash or an
 * exceeded limit, the remaining cases get a new attempt. */
#pragma once

#include "common/model/verdict.h"
#include "host/supervisor/sandbox_process.h"

struct pr_run_machine;

/* The inputs of a decision. */
struct pr_run_status {
    const struct pr_process_state *sandbox, *test_runner;
    bool has_internal_error; /* cancellation is an internal error too */
    bool has_exceeded_limit;
    /* After an exceeded limit, the test runner may still report whether the case was exact. */
    bool needs_exactness;
};

struct pr_attempt_progress {
    size_t next_case,
        end_case;          /* the attempt has yet to report the cases in this half-open range */
    bool is_loaded;        /* the test runner has sent PR_MSG_LOADED */
    bool has_final_report; /* the test runner's last report is in the current result */
    bool is_sandbox_lost;  /* that report says that the sandbox disconnected */
};

enum pr_run_action {
    PR_RUN_WAIT,
    PR_RUN_KILL_SANDBOX,
    PR_RUN_KILL_PROCESSES,
    PR_RUN_FINISH_ATTEMPT
};

/* The actions for one expiry of the run's timer, in the order of the members. */
struct pr_run_timer_actions {
    bool kill_sandbox;
    bool
        resend_kill; /* replaces the usage sample; the next expiry is PR_SAMPLE_INTERVAL_US later */
    bool kill_zygote;
};

/* How a limit violation relates to the test case that has just been reported. */
enum pr_case_violation {
    PR_CASE_WITHIN_LIMITS,
    PR_CASE_EXCEEDED_LIMIT,
    PR_CASE_LATE_MEMORY_PEAK, /* found after the report, so a later case may have caused it */
};

struct pr_attempt_outcome {
    size_t first_index, result_count; /* the cases that receive the attempt's last result */
    bool has_next_attempt;
};

/* Returns a machine at the start of the first attempt. `case_count` is 0 for a job without tests.
 */
struct pr_run_machine *pr_run_machine_new(size_t case_count);
void pr_run_machine_free(struct pr_run_machine *machine);
/* Returns the live progress. The pointer is valid until `machine` is freed. */
const struct pr_attempt_progress *pr_run_machine_get_progress(const struct pr_run_machine *machine);

/* Returns whether `status` has an error, an exceeded limit or a protocol error. */
bool pr_run_status_has_failure(const struct pr_run_status *status);
/* Returns the action to take after any event. */
enum pr_run_action pr_run_status_select_action(const struct pr_run_status *status);
struct pr_run_timer_actions pr_run_machine_handle_timer(struct pr_run_machine *machine,
                                                        const struct pr_run_status *status);

/* Records that the sandbox became confined at `now_us`. */
void pr_run_machine_record_ready(struct pr_run_machine *machine, int64_t now_us);
void pr_run_machine_record_loaded(struct pr_run_machine *machine);
/* Returns whether to measure the peak memory for a case that is reported at `now_us`, and if so
 * records the measurement. This limits the rate of measurements for very short cases. */
bool pr_run_machine_request_peak_sample(struct pr_run_machine *machine, int64_t now_us);
/* Records the report of the next case. Returns true if the caller should deliver the result now. A
 * final report returns false, because its result waits for the sandbox's exit event. */
bool pr_run_machine_finish_case(struct pr_run_machine *machine, enum pr_case_violation violation,
                                bool is_sandbox_lost);
/* Returns whether a report of the current case is missing, and the time to wait for it after the
 * sandbox was killed has not passed. */
bool pr_run_machine_can_await_report(const struct pr_run_machine *machine);
/* Records a report that arrived after a limit was exceeded. Returns true for the first one, which
 * is that of the current case. */
bool pr_run_machine_record_late_report(struct pr_run_machine *machine);
/* Ends the attempt, whose last result has `verdict`, and prepares the progress of the next one. */
struct pr_attempt_outcome pr_run_machine_finish_attempt(struct pr_run_machine *machine,
                                                        enum pr_verdict verdict);
