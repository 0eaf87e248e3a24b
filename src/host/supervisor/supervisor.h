/* supervisor.h: the part of supervising a sandbox that runs and sessions have in common. A
 * supervisor connects one sandbox process to a limit monitor, an output capture, a cgroup and a
 * port forwarder, and collects the current result. It never kills a process: its owner's state
 * machine decides that.
 *
 * The owner receives the sandbox's events and forwards them to the pr_supervisor_handle_*
 * functions. A `test_runner` parameter is the owner's test runner, and may be null or not started.
 */
#pragma once

#include "host/supervisor/job.h"
#include "host/supervisor/limit_monitor.h"
#include "host/supervisor/output_capture.h"
#include "host/supervisor/run_verdict.h"
#include "host/supervisor/sandbox_process.h"

struct event;
struct pr_supervisor;

/* Returns a supervisor whose sandbox is not started. It borrows `job`, which the owner may modify.
 */
struct pr_supervisor *pr_supervisor_new(struct event_base *loop, const struct pr_job *job,
                                        const struct pr_process_handlers *handlers, void *context);
/* Kills the sandbox without waiting for it, and clears all state except the current result. */
void pr_supervisor_reset(struct pr_supervisor *supervisor);
void pr_supervisor_free(struct pr_supervisor *supervisor);

/* These components are valid until the supervisor is freed. */
struct pr_sandbox_process *pr_supervisor_get_sandbox(const struct pr_supervisor *supervisor);
struct pr_limit_monitor *pr_supervisor_get_monitor(const struct pr_supervisor *supervisor);
struct pr_output_capture *pr_supervisor_get_capture(const struct pr_supervisor *supervisor);
bool pr_supervisor_is_forwarding_ports(const struct pr_supervisor *supervisor);

/* Forks the sandbox from `zygote` and sends it the task. See `struct pr_spawn_options` for
 * `test_runner` and `workspace_key`. After a failure, the owner must reset the supervisor. */
[[nodiscard]] bool pr_supervisor_start_sandbox(struct pr_supervisor *supervisor,
                                               struct pr_zygote *zygote,
                                               struct pr_sandbox_process *test_runner,
                                               uint64_t workspace_key, struct pr_error *err);
/* Forks the sandbox from `zygote`, but sends no input and no task. */
[[nodiscard]] bool pr_supervisor_prefork_sandbox(struct pr_supervisor *supervisor,
                                                 struct pr_zygote *zygote, struct pr_error *err);
/* Sends the input and the task of the current job to a preforked sandbox. */
[[nodiscard]] bool pr_supervisor_assign_job(struct pr_supervisor *supervisor, struct pr_error *err);

void pr_supervisor_handle_ready(struct pr_supervisor *supervisor);
/* Handles PR_MSG_BEGIN. The owner starts a step in the limit monitor first. */
void pr_supervisor_handle_begin(struct pr_supervisor *supervisor);
/* Handles a prompt or the sandbox's report. Returns false for any other or an invalid `frame`. */
[[nodiscard]] bool pr_supervisor_handle_message(struct pr_supervisor *supervisor,
                                                struct pr_frame *frame);
/* Applies the thread limit to `notification` or records it as a denial. Returns false if a limit is
 * exceeded. */
bool pr_supervisor_handle_syscall(struct pr_supervisor *supervisor,
                                  const struct pr_seccomp_notification *notification);

/* Measures the processes, checks the limits and throttles the sandbox. Returns the delay in
 * microseconds before the next sample. */
int64_t pr_supervisor_sample_usage(struct pr_supervisor *supervisor,
                                   struct pr_sandbox_process *test_runner);
/* Schedules the owner's one-shot `timer` to fire after `delay_us`. */
void pr_schedule_timer(struct event *timer, int64_t delay_us);

/* Records `err` as an internal error. Returns false if an earlier call has recorded one. */
bool pr_supervisor_record_error(struct pr_supervisor *supervisor, const struct pr_error *err);
/* Returns the recorded error, or else that of the output capture or the sandbox, or null. */
const struct pr_error *pr_supervisor_get_error(const struct pr_supervisor *supervisor);

/* Returns the facts about the sandbox and the current step, with an exit code of -1. */
struct pr_run_summary pr_supervisor_get_summary(const struct pr_supervisor *supervisor);
/* Discards the sandbox's report, so that the sandbox can send another. */
void pr_supervisor_clear_report(struct pr_supervisor *supervisor);
/* Returns the result that is being collected, as a borrowed pointer. */
struct pr_result *pr_supervisor_get_result(struct pr_supervisor *supervisor);
/* Returns that result with the captured output, and starts a new one. The caller owns the result.
 */
struct pr_result *pr_supervisor_take_result(struct pr_supervisor *supervisor);
