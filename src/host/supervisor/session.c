#include "host/supervisor/session.h"

#include "common/base/os.h"
#include "host/linux/process_tree.h"
#include "host/supervisor/artifacts.h"
#include "host/supervisor/checkpoint.h"
#include "host/supervisor/disk_quota.h"
#include "host/supervisor/preload_set.h"
#include "host/supervisor/session_machine.h"
#include "host/supervisor/supervisor.h"
#include "host/supervisor/zygote_pool.h"
#include "host/util/file_reader.h"

#include <event2/event.h>
#include <fcntl.h>
#include <signal.h>

constexpr size_t INPUT_CHUNK_SIZE = 1 << 20;
constexpr size_t HOST_REQUEST_OVERHEAD = 1024;
constexpr size_t MAX_BACKGROUND_OUTPUT_SIZE = 64 << 10;
/* A sandbox is replaced if a failed execution leaves more than this multiple of the file limit. */
constexpr int64_t MAX_FILE_EXCESS_FACTOR = 100;

struct pr_session {
    struct pr_job job; /* `job.limits` includes the overrides of the current execution */
    struct pr_limits default_limits;
    GString *bindings, *extra_files;
    struct pr_zygote_pool *zygotes;

    struct event *timer;
    struct pr_session_machine *machine;
    struct pr_supervisor *supervisor;
    struct pr_sandbox_process *sandbox; /* borrowed from `supervisor` */
    struct pr_limit_monitor *monitor;   /* borrowed from `supervisor` */
    struct pr_output_capture *capture;  /* borrowed from `supervisor` */
    struct pr_checkpoint *checkpoint;

    /* These members describe the current sandbox. */
    struct pr_artifacts *previous_artifacts;
    bool has_run_code, has_bindings;
    int executor_wait_status;

    /* These members describe the current execution. */
    struct pr_execution execution;
    struct pr_buffer unsent_request;
    GString *data, *host_request;
    enum pr_host_request_type host_request_type;
    int exit_code; /* the argument of exit(), or -1 */
};

static const struct pr_process_state *get_sandbox_state(const struct pr_session *session) {
    return pr_sandbox_process_get_state(session->sandbox);
}

static const struct pr_checkpoint_state *get_checkpoint_state(const struct pr_session *session) {
    return pr_checkpoint_get_state(session->checkpoint);
}

static const struct pr_session_progress *get_progress(const struct pr_session *session) {
    return pr_session_machine_get_progress(session->machine);
}

static struct pr_session_status get_status(const struct pr_session *session) {
    return (struct pr_session_status){
        .sandbox = get_sandbox_state(session),
        .checkpoint = get_checkpoint_state(session),
        .exceeded_limit = pr_limit_monitor_get_violation(session->monitor),
        .has_internal_error = pr_supervisor_get_error(session->supervisor) != nullptr,
        .is_forwarding_ports = pr_supervisor_is_forwarding_ports(session->supervisor),
    };
}

/* Kills all processes of the session, without waiting for them. */
static void reset_sandbox(struct pr_session *session) {
    /* If the zygote has failed, no other process would kill the forks of the first executor. */
    pid_t process_group = get_checkpoint_state(session)->process_group;
    if (get_sandbox_state(session)->exit.error.kind && process_group)
        kill(-process_group, SIGKILL);
    pr_checkpoint_reset(session->checkpoint);
    pr_supervisor_reset(session->supervisor);
    pr_session_machine_reset_sandbox(session->machine);
    pr_artifacts_unref(TAKE_PTR(session->previous_artifacts));
    session->has_bindings = session->has_run_code = false;
}

static void start_sandbox(struct pr_session *session) {
    session->job.limits = session->default_limits;
    struct pr_error err;
    struct pr_zygote *zygote = pr_zygote_pool_select_zygote(session->zygotes, &session->job, &err);
    if (zygote && pr_supervisor_start_sandbox(session->supervisor, zygote, nullptr, 0, &err))
        return;
    reset_sandbox(session);
    pr_supervisor_record_error(session->supervisor, &err);
}

static void record_internal_error(struct pr_session *session, const char *message) {
    struct pr_error err;
    pr_error_set(&err, PR_SYSTEM, "%s", message);
    pr_supervisor_record_error(session->supervisor, &err);
}

/* Returns the sandbox's CPU time, or 0 on failure. A failure here is not an internal error. */
static int64_t measure_cpu_us(const struct pr_session *session) {
    pid_t pid = get_sandbox_state(session)->ready.pid;
    if (!get_checkpoint_state(session)->has_namespace_monitor)
        return pr_get_process_cpu_us(pid);
    struct pr_usage usage;
    return pr_usage_measure_process(pid, 0, &session->default_limits, &usage) ? usage.cpu_us : 0;
}

static void start_step(struct pr_session *session) {
    struct pr_usage usage = {};
    pr_sandbox_process_measure_usage(session->sandbox, &usage);
    pr_limit_monitor_start_execution(session->monitor, &usage, pr_get_monotonic_us());
}

static void stop_sandbox(struct pr_session *session) {
    pr_sandbox_process_send_signal(session->sandbox, SIGSTOP);
    pr_limit_monitor_suspend_sampling(session->monitor);
    int64_t now_us = pr_get_monotonic_us();
    pr_session_machine_record_stop(session->machine, measure_cpu_us(session), now_us);
    pr_schedule_timer(session->timer, PR_STOPPED_INTERVAL_US);
}

static void resume_sandbox(struct pr_session *session) {
    int64_t now_us = pr_get_monotonic_us();
    if (pr_session_machine_is_stopped(session->machine))
        pr_sandbox_process_send_signal(session->sandbox, SIGCONT);
    pr_limit_monitor_resume_sampling(
        session->monitor, pr_session_machine_record_resume(session->machine, now_us), now_us);
    pr_schedule_timer(session->timer, PR_SAMPLE_INTERVAL_US);
}

static void send_response(struct pr_session *session, bool is_interrupt, struct pr_span text) {
    struct pr_buffer frames = {};
    pr_tagged_message_encode(&frames, PR_MSG_HOST_RESPONSE, is_interrupt, text);
    pr_sandbox_process_send_frames(session->sandbox, &frames);
}

static void send_execution(struct pr_session *session) {
    resume_sandbox(session);
    start_step(session);
    struct pr_error err;
    if (!pr_checkpoint_request_fork(session->checkpoint, &err))
        pr_supervisor_record_error(session->supervisor, &err);
    else if (!get_sandbox_state(session)->has_protocol_error)
        pr_sandbox_process_send_frames(session->sandbox, &session->unsent_request);
}

static void enter_idle_state(struct pr_session *session) {
    session->job.limits = session->default_limits;
    if (!pr_supervisor_is_forwarding_ports(session->supervisor)) {
        stop_sandbox(session);
        return;
    }
    /* A server behind an exposed port keeps running, and a rollback may have stopped it. */
    pr_session_machine_record_resume(session->machine, pr_get_monotonic_us());
    pr_sandbox_process_send_signal(session->sandbox, SIGCONT);
    start_step(session);
    pr_schedule_timer(session->timer, PR_SAMPLE_INTERVAL_US);
}

static void collect_changed_artifacts(struct pr_session *session, struct pr_result *result) {
    cleanup_artifacts struct pr_artifacts *previous = session->previous_artifacts;
    struct pr_artifacts *current = session->previous_artifacts = pr_session_list_artifacts(session);
    if (pr_artifacts_get_count(current) > 0)
        result->artifacts = pr_artifacts_select_changed(current, previous);
}

/* Ends the execution and calls `on_outcome`, which may free `session`. */
static void deliver_outcome(struct pr_session *session, enum pr_variables_state variables) {
    cleanup_result struct pr_result *result = pr_supervisor_take_result(session->supervisor);
    g_autoptr(GString) data = TAKE_PTR(session->data);
    if (pr_limit_monitor_get_violation(session->monitor))
        pr_output_capture_discard_pipes(session->capture);
    pr_limit_monitor_clear_violation(session->monitor);
    pr_supervisor_clear_report(session->supervisor);
    pr_buffer_free(&session->unsent_request);
    pr_string_free(TAKE_PTR(session->host_request));
    pr_session_machine_finish_execution(session->machine);
    session->has_bindings |= variables == PR_VARIABLES_KEPT;
    if (get_sandbox_state(session)->phase == PR_CHANNEL_RUNNING)
        enter_idle_state(session);
    if (!session->execution.is_read_only)
        collect_changed_artifacts(session, result);
    if (variables != PR_VARIABLES_KEPT)
        g_string_truncate(data, 0);
    struct pr_execution_outcome outcome = {.result = result, .variables = variables, .data = data};
    session->execution.on_outcome(session->execution.context, &outcome);
}

static void commit_execution(struct pr_session *session) {
    pr_checkpoint_discard_process(session->checkpoint);
    pr_output_capture_drain_pipes(session->capture);
    struct pr_run_summary summary = pr_supervisor_get_summary(session->supervisor);
    if (session->exit_code >= 0)
        summary.exit_code = session->exit_code & 0xFF;
    pr_verdict_complete_run(pr_supervisor_get_result(session->supervisor), &summary);
    if (!pr_limit_monitor_has_disk_baseline(session->monitor))
        pr_session_machine_clear_disk_violations(session->machine);
    deliver_outcome(session, PR_VARIABLES_KEPT);
}

/* Sets the verdict of an execution whose process exited with `wait_status`. The usage in the exit
 * event is ignored, because it includes earlier executions and reaped checkpoints. */
static void set_lost_execution_verdict(struct pr_session *session, int wait_status) {
    pr_output_capture_drain_pipes(session->capture);
    struct pr_run_summary summary = pr_supervisor_get_summary(session->supervisor);
    pr_run_summary_set_wait_status(&summary, wait_status);
    pr_verdict_complete_lost_execution(pr_supervisor_get_result(session->supervisor), &summary,
                                       get_progress(session)->is_killed,
                                       get_progress(session)->is_aborted);
}

/* Lets the next execution start with the excess files of a failed one, so that it can remove them;
 * a rollback does not restore files. Returns false if the sandbox must be replaced instead. */
static bool tolerate_excess_files(struct pr_session *session) {
    const struct pr_process_state *sandbox = get_sandbox_state(session);
    if (!sandbox->needs_disk_polling ||
        pr_supervisor_get_result(session->supervisor)->verdict != PR_FILE_LIMIT)
        return true;
    int64_t max_file_count = MAX_FILE_EXCESS_FACTOR * session->default_limits.files;
    struct pr_directory_usage usage =
        pr_directory_measure_usage(AT_FDCWD, sandbox->ready.working_directory, max_file_count);
    pr_limit_monitor_set_disk_baseline(session->monitor, &usage);
    return pr_session_machine_record_disk_violation(session->machine) &&
           usage.files <= max_file_count;
}

/* Kills the processes that the failed execution started. Returns whether none remain. */
static bool kill_execution_processes(struct pr_session *session) {
    const struct pr_checkpoint_state *checkpoint = get_checkpoint_state(session);
    if (!checkpoint->has_namespace_monitor)
        return true;
    pr_sandbox_process_send_signal(session->sandbox, SIGSTOP);
    const struct pr_limit *limit = pr_limit_monitor_get_violation(session->monitor);
    return pr_process_tree_kill_processes(get_sandbox_state(session)->ready.pid,
                                          checkpoint->checkpoint_pid,
                                          pr_rollback_includes_older_processes(limit)) == 0;
}

static void roll_back_execution(struct pr_session *session) {
    if (!kill_execution_processes(session)) {
        if (pr_session_machine_is_rollback_overdue(session->machine, pr_get_monotonic_us()))
            pr_sandbox_process_kill(session->sandbox);
        pr_schedule_timer(session->timer, PR_SAMPLE_INTERVAL_US);
        return;
    }
    set_lost_execution_verdict(session, session->executor_wait_status);
    if (tolerate_excess_files(session) && pr_checkpoint_promote_process(session->checkpoint)) {
        pr_session_machine_record_rollback(session->machine);
        deliver_outcome(session, PR_VARIABLES_ROLLED_BACK);
        return;
    }
    reset_sandbox(session);
    deliver_outcome(session, PR_VARIABLES_LOST);
}

static void report_lost_sandbox(struct pr_session *session) {
    const struct pr_process_state *sandbox = get_sandbox_state(session);
    const struct pr_session_progress *progress = get_progress(session);
    if (progress->phase == PR_SESSION_STARTING && sandbox->phase == PR_CHANNEL_RUNNING)
        record_internal_error(session, "the session's process exited between two executions");
    set_lost_execution_verdict(session, progress->has_executor_exited
                                            ? session->executor_wait_status
                                            : sandbox->exit.status);
    reset_sandbox(session);
    deliver_outcome(session, PR_VARIABLES_LOST);
}

static void forward_host_request(struct pr_session *session) {
    g_autoptr(GString) request = TAKE_PTR(session->host_request);
    stop_sandbox(session);
    session->execution.on_host_request(session->execution.context, session->host_request_type,
                                       pr_string_to_span(request));
}

/* Kills the background processes after a limit violation between executions. If there were any, the
 * violation is attributed to them and the executor survives. */
static void kill_background_processes(struct pr_session *session, const struct pr_limit *limit) {
    if (pr_process_tree_kill_processes(get_sandbox_state(session)->ready.pid,
                                       get_checkpoint_state(session)->executor_pid, true) == 0)
        return;
    g_autofree char *note = g_strdup_printf(
        PR_NOTE_PREFIX "the background processes were killed for exceeding the %s limit\n",
        limit->key);
    pr_limit_monitor_clear_violation(session->monitor);
    start_step(session);
    pr_output_capture_append_bytes(session->capture, STDERR_FILENO, pr_span_from_string(note));
}

static enum pr_session_action monitor_execution(struct pr_session *session) {
    struct pr_session_status status = get_status(session);
    if (pr_session_machine_needs_final_sample(session->machine, &status)) {
        pr_output_capture_drain_pipes(session->capture);
        pr_supervisor_sample_usage(session->supervisor, nullptr);
        status = get_status(session);
    }
    return pr_session_machine_advance_execution(session->machine, &status, pr_get_monotonic_us());
}

/* Performs `action`, which may free `session`. */
static void perform_action(struct pr_session *session, enum pr_session_action action) {
    switch (action) {
    case PR_SESSION_WAIT:
        break;
    case PR_SESSION_KILL_SANDBOX:
        pr_sandbox_process_kill(session->sandbox);
        break;
    case PR_SESSION_REPORT_LOSS:
        report_lost_sandbox(session);
        break;
    case PR_SESSION_CANCEL_EXECUTION:
        pr_verdict_mark_interrupted(pr_supervisor_get_result(session->supervisor));
        deliver_outcome(session, PR_VARIABLES_ROLLED_BACK);
        break;
    case PR_SESSION_SEND_EXECUTION:
        send_execution(session);
        [[fallthrough]];
    case PR_SESSION_MONITOR_EXECUTION:
        perform_action(session, monitor_execution(session));
        break;
    case PR_SESSION_COMMIT_EXECUTION:
        commit_execution(session);
        break;
    case PR_SESSION_INTERRUPT_EXECUTION:
        pr_session_interrupt_execution(session);
        break;
    case PR_SESSION_KILL_EXECUTOR:
        pr_sandbox_process_signal_member(session->sandbox,
                                         get_checkpoint_state(session)->executor_pid, SIGKILL);
        break;
    case PR_SESSION_ROLL_BACK:
        roll_back_execution(session);
        break;
    case PR_SESSION_FORWARD_REQUEST:
        forward_host_request(session);
        break;
    case PR_SESSION_REJECT_REQUEST:
        pr_string_free(TAKE_PTR(session->host_request));
        send_response(session, true, pr_span_from_string(nullptr));
        break;
    }
}

static void advance_state(void *context) {
    struct pr_session *session = context;
    struct pr_session_status status = get_status(session);
    if (pr_session_machine_has_background_violation(session->machine, &status)) {
        kill_background_processes(session, status.exceeded_limit);
        status = get_status(session);
    }
    perform_action(session, pr_session_machine_select_action(session->machine, &status));
}

static void kill_sandbox_unless_idle(struct pr_session *session) {
    if (pr_checkpoint_verify_idle(session->checkpoint) &&
        !(pr_session_machine_is_stopped(session->machine) &&
          pr_session_machine_has_run_while_stopped(session->machine, measure_cpu_us(session))))
        return;
    record_internal_error(session, "a suspended process of the session kept using CPU time");
    pr_sandbox_process_kill(session->sandbox);
}

/* Performs the periodic checks of a live sandbox, and returns the delay before the next ones. */
static int64_t poll_sandbox(struct pr_session *session) {
    kill_sandbox_unless_idle(session);
    struct pr_session_status status = get_status(session);
    struct pr_session_timer_actions actions =
        pr_session_machine_handle_timer(session->machine, &status, pr_get_monotonic_us());
    if (actions.resend_kill)
        pr_sandbox_process_send_signal(session->sandbox, SIGKILL);
    if (actions.kill_sandbox)
        pr_sandbox_process_kill(session->sandbox);
    if (actions.kill_zygote)
        pr_sandbox_process_kill_zygote(session->sandbox);
    if (actions.sample == PR_SAMPLE_EXECUTION)
        return pr_supervisor_sample_usage(session->supervisor, nullptr);
    if (actions.sample == PR_SAMPLE_BACKGROUND) {
        /* Each sample starts a new step, so only the CPU share limits background time. The next
         * execution receives the end of the background output. */
        pr_supervisor_sample_usage(session->supervisor, nullptr);
        start_step(session);
        pr_output_capture_trim_text(session->capture, MAX_BACKGROUND_OUTPUT_SIZE);
    }
    return actions.delay_us;
}

static void on_timer(int, short, void *context) {
    struct pr_session *session = context;
    pr_sandbox_process_drain_messages(session->sandbox);
    if (pr_process_is_alive(get_sandbox_state(session)))
        pr_schedule_timer(session->timer, poll_sandbox(session));
    advance_state(session);
}

static bool handle_host_request(struct pr_session *session, struct pr_reader *fields) {
    int type;
    struct pr_span text, *input = &session->execution.input;
    if (!pr_tagged_message_decode(fields, PR_HOST_REQUEST_TOOL_CALLS, &type, &text) ||
        session->host_request || pr_sandbox_process_has_unsent_frames(session->sandbox))
        return false;
    if (type == PR_HOST_REQUEST_INPUT && !session->execution.requests_input) {
        size_t size = MIN(input->size, INPUT_CHUNK_SIZE);
        send_response(session, false, (struct pr_span){input->data, size});
        *input = (struct pr_span){input->data + size, input->size - size};
        return true;
    }
    if (get_progress(session)->is_interrupted) {
        send_response(session, true, pr_span_from_string(nullptr));
        return true;
    }
    if (!session->execution.on_host_request)
        return false;
    session->host_request_type = (enum pr_host_request_type)type;
    session->host_request = g_string_new_len(text.data, (gssize)text.size);
    pr_session_machine_record_host_request(session->machine);
    return true;
}

static void append_execution_data(struct pr_session *session, struct pr_span bytes) {
    if (session->data->len + bytes.size > session->execution.max_data_size)
        pr_limit_monitor_record_violation(session->monitor, PR_LIMIT_OUTPUT);
    else
        g_string_append_len(session->data, bytes.data, (gssize)bytes.size);
}

static bool on_message(void *context, struct pr_sandbox_process *, struct pr_frame *frame) {
    struct pr_session *session = context;
    /* A promoted checkpoint's first message is still unread on its channel. */
    if (frame->type == PR_MSG_CHECKPOINT_READY)
        return pr_reader_is_complete(&frame->fields);
    if (get_progress(session)->phase != PR_SESSION_RUNNING || get_progress(session)->has_ended)
        return false;
    switch (frame->type) {
    case PR_MSG_HOST_REQUEST:
        return handle_host_request(session, &frame->fields);
    case PR_MSG_EXECUTION_DATA:
        append_execution_data(session, frame->fields.remaining);
        return true;
    case PR_MSG_EXECUTION_END:
        pr_get_struct(&frame->fields, &session->exit_code);
        if (!pr_reader_is_complete(&frame->fields))
            return false;
        pr_session_machine_record_execution_end(session->machine);
        return true;
    default:
        return pr_supervisor_handle_message(session->supervisor, frame);
    }
}

static bool on_syscall(void *context, struct pr_sandbox_process *,
                       struct pr_seccomp_notification *notification) {
    struct pr_session *session = context;
    pid_t thread_id = notification->thread_id;
    if (notification->is_plain_fork &&
        get_checkpoint_state(session)->phase == PR_CHECKPOINT_REQUESTED) {
        notification->is_allowed = pr_checkpoint_permit_fork(session->checkpoint, thread_id);
        return true;
    }
    /* The thread limit counts only the executor's threads, so no other process may create one. */
    if (notification->creates_thread &&
        !pr_is_thread_in_process(thread_id, get_sandbox_state(session)->ready.pid)) {
        notification->is_allowed = false;
        return true;
    }
    return pr_supervisor_handle_syscall(session->supervisor, notification);
}

static void on_ready(void *context, struct pr_sandbox_process *sandbox) {
    struct pr_session *session = context;
    pr_checkpoint_identify_executor(session->checkpoint);
    pr_sandbox_process_set_max_frame_size(sandbox,
                                          PR_MAX_HOST_REQUEST_SIZE + HOST_REQUEST_OVERHEAD);
    pr_supervisor_handle_ready(session->supervisor);
}

static void on_begin(void *context, struct pr_sandbox_process *) {
    struct pr_session *session = context;
    pr_limit_monitor_start_step(session->monitor, pr_get_monotonic_us());
    pr_supervisor_handle_begin(session->supervisor);
}

static void on_member_exit(void *context, pid_t pid, int wait_status) {
    struct pr_session *session = context;
    if (pid != get_checkpoint_state(session)->executor_pid)
        return;
    session->executor_wait_status = wait_status;
    pr_session_machine_record_executor_exit(session->machine);
    advance_state(session);
}

static const struct pr_process_handlers process_handlers = {
    .on_ready = on_ready,
    .on_begin = on_begin,
    .on_message = on_message,
    .on_syscall = on_syscall,
    .on_member_exit = on_member_exit,
    .on_state_change = advance_state,
};

struct pr_session *pr_session_new(struct pr_pool *pool, const struct pr_job *job,
                                  struct pr_span bindings) {
    struct pr_zygote_pool *zygotes = pr_pool_get_zygote_pool(pool);
    struct event_base *loop = pr_zygote_pool_get_event_loop(zygotes);
    struct pr_span extra_files = job->program.extra_files;
    struct pr_session *session = g_new(struct pr_session, 1);
    *session = (struct pr_session){
        .job = *job,
        .bindings = g_string_new_len(bindings.data, (gssize)bindings.size),
        .extra_files = g_string_new_len(extra_files.data, (gssize)extra_files.size),
        .zygotes = zygotes,
        .timer = evtimer_new(loop, on_timer, session),
        .machine = pr_session_machine_new(),
    };
    session->job.kind = PR_JOB_SESSION;
    session->job.session = (struct pr_session_options){};
    /* Output is line-buffered, so that killing an execution does not lose what it printed. */
    session->job.output.interactive = true;
    session->job.lists_artifacts = session->job.program.extra_files_are_data = true;
    session->job.program.extra_files = pr_string_to_span(session->extra_files);
    pr_job_reserve_input_file_quota(&session->job);
    session->default_limits = session->job.limits;

    session->supervisor = pr_supervisor_new(loop, &session->job, &process_handlers, session);
    session->sandbox = pr_supervisor_get_sandbox(session->supervisor);
    session->monitor = pr_supervisor_get_monitor(session->supervisor);
    session->capture = pr_supervisor_get_capture(session->supervisor);
    session->checkpoint = pr_checkpoint_new(loop, session->sandbox, advance_state, session);
    start_sandbox(session);
    return session;
}

void pr_session_free(struct pr_session *session) {
    if (!session)
        return;
    reset_sandbox(session);
    pr_checkpoint_free(session->checkpoint);
    pr_supervisor_free(session->supervisor);
    pr_session_machine_free(session->machine);
    event_free(session->timer);
    pr_buffer_free(&session->unsent_request);
    pr_string_free(session->bindings);
    pr_string_free(session->extra_files);
    pr_string_free(session->data);
    pr_string_free(session->host_request);
    g_free(session);
}

void pr_session_restart_sandbox(struct pr_session *session) {
    reset_sandbox(session);
    start_sandbox(session);
}

/* Replaces an unused sandbox with one whose zygote has preloaded the libraries that `code` imports.
 */
static void preload_imports(struct pr_session *session, struct pr_span code) {
    g_autofree char *import_hints = g_strndup(code.data, code.size);
    session->job.session.import_hints = import_hints;
    if (pr_detect_job_preloads(&session->job))
        pr_session_restart_sandbox(session);
    session->job.session.import_hints = nullptr;
}

/* Makes the event loop advance the state, so that no callback runs inside the caller. */
static void activate_timer(struct pr_session *session) {
    event_active(session->timer, EV_TIMEOUT, 0);
}

void pr_session_start_execution(struct pr_session *session, const struct pr_execution *execution) {
    if (!session->has_run_code && !execution->request.command)
        preload_imports(session, execution->request.text);
    session->has_run_code |= !execution->is_read_only;
    if (!get_sandbox_state(session)->is_started && !pr_supervisor_get_error(session->supervisor))
        start_sandbox(session);
    session->execution = *execution;
    if (!execution->input.data)
        session->execution.input = pr_span_from_string(nullptr);
    session->execution.request.bindings =
        pr_string_to_span(session->has_bindings ? nullptr : session->bindings);
    pr_execute_message_encode(&session->unsent_request, &session->execution.request);
    session->data = g_string_new(nullptr);
    session->exit_code = -1;
    session->job.limits = session->default_limits;
    pr_limits_apply_overrides(&session->job.limits, &execution->limits);
    pr_session_machine_start_execution(session->machine);
    activate_timer(session);
}

bool pr_session_make_shell_command(const struct pr_session *session, struct pr_execution *execution,
                                   struct pr_error *err) {
    const struct pr_policy *policy = session->job.policy;
    if (!policy->shell_timeout_ms)
        return pr_error_set(err, PR_BAD_INPUT,
                            "the policy %s has no shell; use the workbench policy", policy->name);
    if (session->default_limits.processes == 1)
        return pr_error_set(
            err, PR_BAD_INPUT,
            "a shell needs a process limit above 1, which requires user namespaces");
    struct pr_limits limits = session->default_limits;
    pr_limits_apply_overrides(&limits, &execution->limits);
    execution->request.command = PR_SESSION_COMMAND_SHELL;
    execution->limits.wall_ms = pr_min(policy->shell_timeout_ms, pr_limits_get_wall_ms(&limits));
    execution->limits.time_ms = pr_min(policy->shell_timeout_ms, limits.time_ms);
    return true;
}

struct pr_artifacts *pr_session_list_artifacts(const struct pr_session *session) {
    int directory_fd = pr_sandbox_process_get_directory_fd(session->sandbox);
    if (directory_fd < 0)
        return nullptr;
    return pr_artifacts_scan_directory(directory_fd, &session->job.program, &session->job.limits);
}

static void resume_with_response(struct pr_session *session, bool is_interrupt,
                                 struct pr_span text) {
    if (!pr_session_machine_record_response(session->machine))
        return;
    send_response(session, is_interrupt, text);
    resume_sandbox(session);
}

void pr_session_send_response(struct pr_session *session, struct pr_span text) {
    resume_with_response(session, false, text);
}

void pr_session_interrupt_execution(struct pr_session *session) {
    switch (pr_session_machine_interrupt_execution(session->machine, pr_get_monotonic_us())) {
    case PR_INTERRUPT_IGNORE:
        break;
    case PR_INTERRUPT_ABORT:
        activate_timer(session);
        break;
    case PR_INTERRUPT_SEND_SIGNAL:
        pr_sandbox_process_signal_member(session->sandbox,
                                         get_checkpoint_state(session)->executor_pid, SIGINT);
        break;
    case PR_INTERRUPT_RESPOND:
        resume_with_response(session, true, pr_span_from_string(nullptr));
        break;
    }
}

void pr_session_abort_execution(struct pr_session *session) {
    if (pr_session_machine_abort_execution(session->machine))
        activate_timer(session);
}
