#include "host/supervisor/run.h"

#include "common/base/os.h"
#include "host/supervisor/artifacts.h"
#include "host/supervisor/disk_quota.h"
#include "host/supervisor/run_machine.h"
#include "host/supervisor/spawn.h"
#include "host/supervisor/supervisor.h"
#include "host/supervisor/zygote_pool.h"

#include <event2/event.h>
#include <signal.h>

struct pr_run {
    struct pr_job job;
    struct pr_zygote_pool *zygotes;
    void (*on_finish)(void *context, struct pr_run *run);
    void *context;

    struct event *timer;
    struct pr_run_machine *machine;
    struct pr_supervisor *supervisor;
    struct pr_sandbox_process *sandbox; /* borrowed from `supervisor` */
    struct pr_limit_monitor *monitor;   /* borrowed from `supervisor` */
    struct pr_sandbox_process *test_runner;
    uint64_t workspace_key;

    struct pr_limits load_limits;     /* `job.limits` holds the limits of the current step */
    int64_t test_runner_start_cpu_us; /* at the start of the current step */
};

static const struct pr_process_state *get_sandbox_state(const struct pr_run *run) {
    return pr_sandbox_process_get_state(run->sandbox);
}

static const struct pr_process_state *get_test_runner_state(const struct pr_run *run) {
    return pr_sandbox_process_get_state(run->test_runner);
}

static const struct pr_attempt_progress *get_progress(const struct pr_run *run) {
    return pr_run_machine_get_progress(run->machine);
}

static struct pr_run_status get_status(const struct pr_run *run) {
    return (struct pr_run_status){
        .sandbox = get_sandbox_state(run),
        .test_runner = get_test_runner_state(run),
        .has_internal_error =
            pr_supervisor_get_error(run->supervisor) || get_test_runner_state(run)->error.kind,
        .has_exceeded_limit = pr_limit_monitor_get_violation(run->monitor) != nullptr,
        .needs_exactness = run->job.kind == PR_JOB_TEST && !run->job.tests.request.unsealed &&
                           !pr_limit_monitor_is_test_runner_violation(run->monitor) &&
                           pr_run_machine_can_await_report(run->machine),
    };
}

/* Returns the usage of the working directory when the last process of `run` exited. */
static struct pr_directory_usage get_final_disk_usage(const struct pr_run *run) {
    const struct pr_exit_event *sandbox = &get_sandbox_state(run)->exit;
    const struct pr_exit_event *test_runner = &get_test_runner_state(run)->exit;
    return (struct pr_directory_usage){.bytes = sandbox->disk_bytes + test_runner->disk_bytes,
                                       .files = sandbox->disk_files + test_runner->disk_files};
}

static struct pr_run_summary get_summary(const struct pr_run *run) {
    const struct pr_process_state *test_runner = get_test_runner_state(run);
    const struct pr_attempt_progress *progress = get_progress(run);
    struct pr_run_summary summary = pr_supervisor_get_summary(run->supervisor);
    if (!summary.internal_error && test_runner->error.kind)
        summary.internal_error = &test_runner->error;
    if (run->job.kind == PR_JOB_TEST_RUNNER_ONLY)
        summary.has_begun = test_runner->phase == PR_CHANNEL_RUNNING;
    summary.is_test_report_missing = test_runner->is_started && !progress->has_final_report;
    summary.has_test_outcome = progress->has_final_report && !progress->is_sandbox_lost;
    summary.file_count = get_final_disk_usage(run).files;
    summary.disk_size = get_final_disk_usage(run).bytes;
    pr_run_summary_set_wait_status(&summary, get_sandbox_state(run)->exit.status);
    return summary;
}

static void apply_case_limits(struct pr_run *run) {
    struct pr_limits case_limits = pr_job_get_case_limits(&run->job, get_progress(run)->next_case);
    struct pr_limits *limits = &run->job.limits;
    limits->time_ms = case_limits.time_ms;
    limits->wall_ms = case_limits.wall_ms;
    limits->memory = case_limits.memory;
    limits->output = case_limits.output;
    limits->threads = case_limits.threads;
}

static void start_step(struct pr_run *run) {
    int64_t now_us = pr_get_monotonic_us();
    if (!get_progress(run)->is_loaded) {
        pr_limit_monitor_start_step(run->monitor, now_us);
        return;
    }
    int64_t sandbox_cpu_us = pr_sandbox_process_measure_cpu_us(run->sandbox);
    run->test_runner_start_cpu_us = pr_sandbox_process_measure_cpu_us(run->test_runner);
    apply_case_limits(run);
    pr_limit_monitor_start_case(run->monitor, sandbox_cpu_us, run->test_runner_start_cpu_us,
                                now_us);
}

static void send_test_request(struct pr_run *run) {
    const struct pr_attempt_progress *progress = get_progress(run);
    pr_send_test_request(run->test_runner, &run->job, get_sandbox_state(run)->ready.pid,
                         progress->next_case, progress->end_case - progress->next_case);
}

static bool start_test_runner(struct pr_run *run, struct pr_zygote *zygote, struct pr_error *err) {
    struct pr_spawn_options options = {
        .job = &run->job, .zygote = zygote, .workspace_key = run->workspace_key};
    return pr_spawn_test_runner(run->test_runner, &options, err);
}

static void start_deferred_test_runner(struct pr_run *run) {
    struct pr_zygote *zygote = pr_sandbox_process_get_zygote(run->sandbox);
    if (!zygote)
        return;
    struct pr_error err;
    if (start_test_runner(run, zygote, &err))
        send_test_request(run);
    else
        pr_supervisor_record_error(run->supervisor, &err);
}

static bool start_processes(struct pr_run *run, struct pr_error *err) {
    struct pr_zygote *zygote = pr_zygote_pool_select_zygote(run->zygotes, &run->job, err);
    if (!zygote)
        return false;
    if (run->job.kind == PR_JOB_TEST_RUNNER_ONLY) {
        if (!start_test_runner(run, zygote, err))
            return false;
        send_test_request(run);
        return true;
    }
    /* Tests create files for the submission and read its files, so both share one workspace. */
    if (run->job.kind == PR_JOB_TEST)
        run->workspace_key = pr_zygote_pool_allocate_workspace_key(run->zygotes);
    return pr_supervisor_start_sandbox(run->supervisor, zygote, run->test_runner,
                                       run->workspace_key, err) &&
           (run->job.kind != PR_JOB_TEST || pr_job_defers_test_runner(&run->job) ||
            start_test_runner(run, zygote, err));
}

static void reset_processes(struct pr_run *run) {
    pr_supervisor_reset(run->supervisor);
    pr_sandbox_process_reset(run->test_runner);
}

static bool check_not_cancelled(const struct pr_run *run, struct pr_error *err) {
    return !run->job.cancelled || !*run->job.cancelled ||
           pr_error_set(err, PR_SYSTEM, "the job was cancelled");
}

/* Records `err`, and schedules the timer so that the event loop ends the attempt. */
static void fail_attempt(struct pr_run *run, const struct pr_error *err) {
    if (pr_supervisor_record_error(run->supervisor, err))
        pr_schedule_timer(run->timer, 0);
}

void pr_run_check_cancellation(struct pr_run *run) {
    struct pr_error err;
    if (!check_not_cancelled(run, &err))
        fail_attempt(run, &err);
}

static void start_attempt(struct pr_run *run) {
    run->job.limits = run->load_limits;
    run->test_runner_start_cpu_us = 0;
    start_step(run);
    struct pr_error err;
    if (check_not_cancelled(run, &err) && start_processes(run, &err)) {
        pr_schedule_timer(run->timer, PR_SAMPLE_INTERVAL_US);
        return;
    }
    reset_processes(run);
    fail_attempt(run, &err);
}

static void collect_artifacts(const struct pr_run *run, struct pr_result *result) {
    const struct pr_process_state *sandbox = get_sandbox_state(run);
    int directory_fd = pr_sandbox_process_get_directory_fd(run->sandbox);
    if (directory_fd < 0 || !(sandbox->exit.directory_transferred ||
                              get_test_runner_state(run)->exit.directory_transferred))
        return;
    struct pr_directory_usage usage = get_final_disk_usage(run);
    result->artifacts =
        pr_artifacts_scan_directory(directory_fd, &run->job.program, &run->job.limits);
    pr_artifacts_adopt_directory(
        result->artifacts, sandbox->needs_disk_polling ? sandbox->ready.working_directory : nullptr,
        usage.bytes + usage.files * sysconf(_SC_PAGESIZE));
}

/* Checks the usage in the sandbox's exit event, unless the attempt ended in an internal error. */
static void check_final_usage(struct pr_run *run) {
    const struct pr_process_state *sandbox = get_sandbox_state(run);
    struct pr_run_summary summary = get_summary(run);
    if (pr_run_summary_has_internal_error(&summary) || sandbox->phase != PR_CHANNEL_RUNNING)
        return;
    pr_limit_monitor_check_memory(run->monitor, sandbox->exit.peak_kb);
    /* The test runner has reported the exact CPU time of a completed case. */
    if (!summary.has_test_outcome)
        pr_limit_monitor_check_total_cpu(run->monitor, sandbox->exit.cpu_us);
    struct pr_directory_usage disk_usage = get_final_disk_usage(run);
    pr_limit_monitor_check_disk(run->monitor, &disk_usage);
}

/* Delivers the last result of an attempt whose processes have exited. May free `run`. */
static void finish_attempt(struct pr_run *run) {
    pr_output_capture_drain_pipes(pr_supervisor_get_capture(run->supervisor));
    check_final_usage(run);
    cleanup_result struct pr_result *result = pr_supervisor_take_result(run->supervisor);
    struct pr_run_summary summary = get_summary(run);
    pr_verdict_complete_run(result, &summary);
    result->is_last_in_sandbox = true;
    result->is_load_failure = pr_job_has_tests(&run->job) && !get_progress(run)->is_loaded;
    result->test_runner_cpu_us =
        pr_max(get_test_runner_state(run)->exit.cpu_us - run->test_runner_start_cpu_us, 0);
    collect_artifacts(run, result);
    reset_processes(run);
    struct pr_attempt_outcome outcome =
        pr_run_machine_finish_attempt(run->machine, result->verdict);
    for (size_t i = 0; i < outcome.result_count; i++)
        run->job.on_result(run->job.context, outcome.first_index + i, pr_result_ref(result));
    if (outcome.has_next_attempt)
        start_attempt(run);
    else
        run->on_finish(run->context, run);
}

static void advance_state(void *context) {
    struct pr_run *run = context;
    struct pr_run_status status = get_status(run);
    switch (pr_run_status_select_action(&status)) {
    case PR_RUN_WAIT:
        break;
    case PR_RUN_KILL_SANDBOX:
        pr_sandbox_process_kill(run->sandbox);
        break;
    case PR_RUN_KILL_PROCESSES:
        pr_sandbox_process_kill(run->sandbox);
        pr_sandbox_process_kill(run->test_runner);
        break;
    case PR_RUN_FINISH_ATTEMPT:
        finish_attempt(run);
        break;
    }
}

static void on_timer(int, short, void *context) {
    struct pr_run *run = context;
    pr_sandbox_process_drain_messages(run->sandbox);
    pr_sandbox_process_drain_messages(run->test_runner);
    struct pr_run_status status = get_status(run);
    struct pr_run_timer_actions actions = pr_run_machine_handle_timer(run->machine, &status);
    if (actions.kill_sandbox)
        pr_sandbox_process_kill(run->sandbox);
    if (actions.resend_kill) {
        pr_sandbox_process_send_signal(run->sandbox, SIGKILL);
        if (pr_run_status_select_action(&status) != PR_RUN_KILL_SANDBOX)
            pr_sandbox_process_send_signal(run->test_runner, SIGKILL);
    }
    if (actions.kill_zygote)
        pr_sandbox_process_kill_zygote(pr_process_is_alive(status.sandbox) ? run->sandbox
                                                                           : run->test_runner);
    pr_schedule_timer(run->timer, actions.resend_kill ? PR_SAMPLE_INTERVAL_US
                                                      : pr_supervisor_sample_usage(
                                                            run->supervisor, run->test_runner));
    advance_state(run);
}

static void on_ready(void *context, struct pr_sandbox_process *process) {
    struct pr_run *run = context;
    if (process != run->sandbox)
        return;
    pr_supervisor_handle_ready(run->supervisor);
    pr_run_machine_record_ready(run->machine, pr_get_monotonic_us());
    if (pr_job_has_tests(&run->job) && !pr_job_defers_test_runner(&run->job))
        send_test_request(run);
}

static void on_begin(void *context, struct pr_sandbox_process *process) {
    struct pr_run *run = context;
    if (process == run->sandbox || run->job.kind == PR_JOB_TEST_RUNNER_ONLY)
        start_step(run);
    if (process == run->sandbox)
        pr_supervisor_handle_begin(run->supervisor);
}

/* Checks the CPU time in `report` and the peak memory, so that a violation is attributed to the
 * case that caused it. */
static enum pr_case_violation check_case_limits(struct pr_run *run,
                                                const struct pr_report *report) {
    pr_limit_monitor_check_case_cpu(run->monitor, report->cpu_us);
    if (pr_limit_monitor_get_violation(run->monitor))
        return PR_CASE_EXCEEDED_LIMIT;
    struct pr_usage usage;
    if (pr_run_machine_request_peak_sample(run->machine, pr_get_monotonic_us()) &&
        pr_sandbox_process_measure_usage(run->sandbox, &usage))
        pr_limit_monitor_check_memory(run->monitor, usage.memory_kb);
    return pr_limit_monitor_get_violation(run->monitor) ? PR_CASE_LATE_MEMORY_PEAK
                                                        : PR_CASE_WITHIN_LIMITS;
}

static bool handle_case_report(struct pr_run *run, struct pr_reader *fields) {
    struct pr_report report;
    if (!pr_report_decode(fields, &report) ||
        !(get_progress(run)->is_loaded || report.sandbox_disconnected))
        return false;
    struct pr_result *result = pr_supervisor_get_result(run->supervisor);
    pr_result_apply_report(result, &report);
    result->cpu_us = report.cpu_us;
    size_t index = get_progress(run)->next_case;
    if (!pr_run_machine_finish_case(run->machine, check_case_limits(run, &report),
                                    report.sandbox_disconnected)) {
        pr_sandbox_process_shut_down_channel(run->test_runner);
        return true;
    }
    struct pr_run_summary summary = get_summary(run);
    pr_verdict_complete_case(result, &summary);
    run->job.on_result(run->job.context, index, pr_supervisor_take_result(run->supervisor));
    start_step(run);
    return true;
}

static bool handle_loaded_message(struct pr_run *run) {
    if (get_progress(run)->is_loaded)
        return false;
    /* The test runner has heard from the sandbox, so the sandbox's BEGIN is ready to be read. */
    if (get_sandbox_state(run)->phase == PR_CHANNEL_CONFINED)
        pr_sandbox_process_drain_messages(run->sandbox);
    pr_run_machine_record_loaded(run->machine);
    start_step(run);
    return true;
}

static bool handle_output_message(struct pr_run *run, struct pr_reader *fields) {
    int stream;
    struct pr_span bytes;
    if (!pr_output_decode(fields, &stream, &bytes))
        return false;
    pr_output_capture_append_bytes(pr_supervisor_get_capture(run->supervisor), stream, bytes);
    return true;
}

/* Handles `frame`, which arrived after a limit was exceeded. The limit decides the verdict, so the
 * report says only whether the case was exact until then. */
static bool handle_late_message(struct pr_run *run, struct pr_frame *frame) {
    struct pr_report report;
    if (frame->type == PR_MSG_REPORT && pr_run_machine_record_late_report(run->machine) &&
        !pr_limit_monitor_is_test_runner_violation(run->monitor) &&
        pr_report_decode(&frame->fields, &report))
        pr_supervisor_get_result(run->supervisor)->is_exact = report.is_exact;
    return true;
}

static bool handle_test_runner_message(struct pr_run *run, struct pr_frame *frame) {
    if (get_progress(run)->has_final_report)
        return true;
    if (pr_limit_monitor_get_violation(run->monitor))
        return handle_late_message(run, frame);
    GBytes **code_cache = run->job.tests.code_cache;
    switch (frame->type) {
    case PR_MSG_OUTPUT:
        return handle_output_message(run, &frame->fields);
    case PR_MSG_CODE_CACHE:
        if (code_cache && !*code_cache)
            *code_cache = g_bytes_new(frame->fields.remaining.data, frame->fields.remaining.size);
        return true;
    case PR_MSG_LOADED:
        return handle_loaded_message(run);
    case PR_MSG_REPORT:
        return handle_case_report(run, &frame->fields);
    default:
        return false;
    }
}

static bool on_message(void *context, struct pr_sandbox_process *process, struct pr_frame *frame) {
    struct pr_run *run = context;
    if (process == run->test_runner)
        return handle_test_runner_message(run, frame);
    if (frame->type == PR_MSG_SOURCE_COMPILED && pr_job_defers_test_runner(&run->job) &&
        !get_test_runner_state(run)->is_started) {
        start_deferred_test_runner(run);
        return true;
    }
    return pr_supervisor_handle_message(run->supervisor, frame);
}

static bool on_syscall(void *context, struct pr_sandbox_process *process,
                       struct pr_seccomp_notification *notification) {
    struct pr_run *run = context;
    if (process != run->sandbox)
        return true;
    /* Pending reports are handled first, so that the system call is attributed to the right case.
     */
    pr_sandbox_process_drain_messages(run->test_runner);
    return pr_supervisor_handle_syscall(run->supervisor, notification);
}

static const struct pr_process_handlers process_handlers = {
    .on_ready = on_ready,
    .on_begin = on_begin,
    .on_message = on_message,
    .on_syscall = on_syscall,
    .on_state_change = advance_state,
};

static struct pr_run *create_run(struct pr_zygote_pool *zygotes, const struct pr_job *job) {
    struct event_base *loop = pr_zygote_pool_get_event_loop(zygotes);
    struct pr_run *run = g_new(struct pr_run, 1);
    *run = (struct pr_run){
        .job = *job,
        .zygotes = zygotes,
        .timer = evtimer_new(loop, on_timer, run),
        .machine = pr_run_machine_new(pr_job_get_case_count(job)),
        .test_runner = pr_sandbox_process_new(loop, &process_handlers, run),
    };
    run->supervisor = pr_supervisor_new(loop, &run->job, &process_handlers, run);
    run->sandbox = pr_supervisor_get_sandbox(run->supervisor);
    run->monitor = pr_supervisor_get_monitor(run->supervisor);
    return run;
}

void pr_run_free(struct pr_run *run) {
    pr_supervisor_free(run->supervisor);
    pr_sandbox_process_free(run->test_runner);
    pr_run_machine_free(run->machine);
    event_free(run->timer);
    g_free(run);
}

static bool supports_prefork(const struct pr_job *job) {
    return job->kind == PR_JOB_RUN && !job->run.input.fd && !job->ports && !job->output.discard;
}

static void discard_result(void *, size_t, struct pr_result *result) {
    pr_result_unref(result);
}

static void free_preforked_run(void *preforked_run, struct pr_run *run) {
    *(struct pr_run **)preforked_run = nullptr;
    pr_run_free(run);
}

void pr_run_prefork_sandbox(const struct pr_run *model, struct pr_run **preforked_run) {
    struct pr_zygote *zygote = pr_sandbox_process_get_zygote(model->sandbox);
    if (!supports_prefork(&model->job) || !zygote)
        return;
    /* The placeholder has only the members that determine descriptors and confinement. */
    struct pr_job placeholder = {
        .kind = PR_JOB_RUN,
        .policy = model->job.policy,
        .limits = model->job.limits,
        .output.merge_stderr = model->job.output.merge_stderr,
        .lists_artifacts = model->job.lists_artifacts,
        .run.input.data.size = model->job.run.input.data.size > 0,
        .on_result = discard_result,
    };
    struct pr_run *run = *preforked_run = create_run(model->zygotes, &placeholder);
    run->on_finish = free_preforked_run;
    run->context = preforked_run;
    if (!pr_supervisor_prefork_sandbox(run->supervisor, zygote, &(struct pr_error){}))
        free_preforked_run(preforked_run, run);
}

static bool can_reuse_preforked_run(const struct pr_run *run, const struct pr_job *job) {
    const struct pr_job *placeholder = &run->job;
    struct pr_run_status status = get_status(run);
    return supports_prefork(job) && placeholder->policy == job->policy &&
           memcmp(&placeholder->limits, &job->limits, sizeof job->limits) == 0 &&
           (placeholder->run.input.data.size > 0) == (job->run.input.data.size > 0) &&
           placeholder->output.merge_stderr == job->output.merge_stderr &&
           placeholder->lists_artifacts == job->lists_artifacts &&
           pr_sandbox_process_has_job_preloads(run->sandbox, job) &&
           !pr_run_status_has_failure(&status);
}

static void start_preforked_attempt(struct pr_run *run) {
    pr_limit_monitor_resume_sampling(run->monitor, 0, pr_get_monotonic_us());
    start_step(run);
    struct pr_error err;
    if (check_not_cancelled(run, &err) && pr_supervisor_assign_job(run->supervisor, &err))
        pr_schedule_timer(run->timer, PR_SAMPLE_INTERVAL_US);
    else
        fail_attempt(run, &err);
}

struct pr_run *pr_run_start_job(struct pr_zygote_pool *zygotes, const struct pr_job *job,
                                struct pr_run **preforked_run,
                                void (*on_finish)(void *context, struct pr_run *run),
                                void *context) {
    struct pr_job adjusted_job = *job;
    pr_job_reserve_input_file_quota(&adjusted_job);
    if (*preforked_run && !can_reuse_preforked_run(*preforked_run, &adjusted_job))
        free_preforked_run(preforked_run, *preforked_run);
    bool is_preforked = *preforked_run != nullptr;
    struct pr_run *run = is_preforked ? TAKE_PTR(*preforked_run) : create_run(zygotes, job);
    run->job = adjusted_job;
    run->load_limits = adjusted_job.limits;
    run->on_finish = on_finish;
    run->context = context;
    if (is_preforked)
        start_preforked_attempt(run);
    else
        start_attempt(run);
    return run;
}
