#include "host/supervisor/supervisor.h"

#include "common/base/os.h"
#include "host/linux/cgroup.h"
#include "host/linux/memfd.h"
#include "host/supervisor/fd_watcher.h"
#include "host/supervisor/port_forwarder.h"
#include "host/supervisor/spawn.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>

constexpr unsigned MAX_DENIAL_COUNT = 16;
constexpr unsigned MAX_PROMPT_COUNT = 1 << 20;

struct pr_supervisor {
    struct event_base *loop;
    const struct pr_job *job;
    const struct pr_process_handlers *handlers;
    void *context;

    struct pr_sandbox_process *sandbox;
    struct pr_limit_monitor *monitor;
    struct pr_output_capture *capture;
    struct pr_result *result; /* created on first use */

    /* pr_supervisor_reset clears the members below. */
    bool is_preforked; /* the sandbox has no job yet */
    int deferred_input_fd;
    char *cgroup_path;
    struct pr_fd_watcher monitor_socket; /* receives the reports of the namespace monitor */
    struct pr_receive_buffer monitor_reports;
    struct pr_port_forwarder *port_forwarder;
    struct pr_buffer untrusted_report;
    struct pr_error error;
};

struct pr_supervisor *pr_supervisor_new(struct event_base *loop, const struct pr_job *job,
                                        const struct pr_process_handlers *handlers, void *context) {
    struct pr_limit_monitor *monitor = pr_limit_monitor_new(&job->limits);
    struct pr_supervisor *supervisor = g_new(struct pr_supervisor, 1);
    *supervisor = (struct pr_supervisor){
        .loop = loop,
        .job = job,
        .handlers = handlers,
        .context = context,
        .sandbox = pr_sandbox_process_new(loop, handlers, context),
        .monitor = monitor,
        .capture =
            pr_output_capture_new(loop, &job->output, monitor, handlers->on_state_change, context),
        .deferred_input_fd = -1,
    };
    return supervisor;
}

void pr_supervisor_reset(struct pr_supervisor *supervisor) {
    supervisor->is_preforked = false;
    pr_close_fd(&supervisor->deferred_input_fd);
    pr_port_forwarder_free(TAKE_PTR(supervisor->port_forwarder));
    pr_fd_watcher_close(&supervisor->monitor_socket);
    pr_buffer_free(&supervisor->monitor_reports.bytes);
    supervisor->monitor_reports = (struct pr_receive_buffer){};
    pr_sandbox_process_reset(supervisor->sandbox);
    pr_output_capture_reset(supervisor->capture);
    pr_limit_monitor_reset(supervisor->monitor);
    pr_buffer_free(&supervisor->untrusted_report);
    pr_cgroup_remove_group(TAKE_PTR(supervisor->cgroup_path));
    supervisor->error = (struct pr_error){};
}

void pr_supervisor_free(struct pr_supervisor *supervisor) {
    pr_supervisor_reset(supervisor);
    pr_sandbox_process_free(supervisor->sandbox);
    pr_output_capture_free(supervisor->capture);
    pr_limit_monitor_free(supervisor->monitor);
    pr_result_unref(supervisor->result);
    g_free(supervisor);
}

struct pr_sandbox_process *pr_supervisor_get_sandbox(const struct pr_supervisor *supervisor) {
    return supervisor->sandbox;
}

struct pr_limit_monitor *pr_supervisor_get_monitor(const struct pr_supervisor *supervisor) {
    return supervisor->monitor;
}

struct pr_output_capture *pr_supervisor_get_capture(const struct pr_supervisor *supervisor) {
    return supervisor->capture;
}

bool pr_supervisor_is_forwarding_ports(const struct pr_supervisor *supervisor) {
    return supervisor->port_forwarder != nullptr;
}

static const struct pr_process_state *get_sandbox_state(const struct pr_supervisor *supervisor) {
    return pr_sandbox_process_get_state(supervisor->sandbox);
}

static void on_monitor_report(void *context) {
    struct pr_supervisor *supervisor = context;
    cleanup_fds struct pr_fds fds = {};
    struct pr_frame frame;
    if (!pr_await_frame(supervisor->monitor_socket.fd, &supervisor->monitor_reports, &frame,
                        &fds)) {
        pr_fd_watcher_close(&supervisor->monitor_socket);
        return;
    }
    struct pr_monitor_report report;
    pr_get_struct(&frame.fields, &report);
    if (!report.pid && supervisor->port_forwarder)
        pr_port_forwarder_connect_client(supervisor->port_forwarder,
                                         fds.count ? fds.fd[--fds.count] : -1);
    else if (report.pid && supervisor->handlers->on_member_exit)
        supervisor->handlers->on_member_exit(supervisor->context, report.pid, report.status);
}

static bool open_monitor_socket(struct pr_supervisor *supervisor, struct pr_error *err) {
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) != 0)
        return pr_error_set_system(err, "cannot create a socket pair for the namespace monitor");
    pr_sandbox_process_pass_fd(supervisor->sandbox, PR_FD_MONITOR, sockets[1]);
    supervisor->monitor_reports.max_frame_size = sizeof(struct pr_monitor_report);
    return pr_fd_watcher_open(&supervisor->monitor_socket, supervisor->loop, sockets[0], EV_READ,
                              on_monitor_report, supervisor, err);
}

bool pr_supervisor_start_sandbox(struct pr_supervisor *supervisor, struct pr_zygote *zygote,
                                 struct pr_sandbox_process *test_runner, uint64_t workspace_key,
                                 struct pr_error *err) {
    const struct pr_job *job = supervisor->job;
    struct pr_spawn_options options = {
        .job = job,
        .zygote = zygote,
        .workspace_key = workspace_key,
        .capture = supervisor->capture,
        .test_runner = test_runner,
        .deferred_input_fd = supervisor->is_preforked ? &supervisor->deferred_input_fd : nullptr,
        .has_monitor_socket =
            job->limits.processes != 1 && (pr_job_has_ports(job) || job->kind == PR_JOB_SESSION),
    };
    if ((options.has_monitor_socket && !open_monitor_socket(supervisor, err)) ||
        !pr_spawn_sandbox(supervisor->sandbox, &options, err))
        return false;
    /* A sandbox with a CPU share gets its task after READY, when the share is enforced. */
    if (!job->limits.millicpus && !supervisor->is_preforked)
        pr_send_task(supervisor->sandbox, job);
    return true;
}

bool pr_supervisor_prefork_sandbox(struct pr_supervisor *supervisor, struct pr_zygote *zygote,
                                   struct pr_error *err) {
    supervisor->is_preforked = true;
    return pr_supervisor_start_sandbox(supervisor, zygote, nullptr, 0, err);
}

bool pr_supervisor_assign_job(struct pr_supervisor *supervisor, struct pr_error *err) {
    const struct pr_job *job = supervisor->job;
    if (supervisor->deferred_input_fd >= 0 &&
        !pr_memfd_write_and_seal(supervisor->deferred_input_fd, pr_job_get_input(job).data, err))
        return false;
    supervisor->is_preforked = false;
    if (!job->limits.millicpus || get_sandbox_state(supervisor)->phase == PR_CHANNEL_CONFINED)
        pr_send_task(supervisor->sandbox, job);
    return true;
}

void pr_supervisor_handle_ready(struct pr_supervisor *supervisor) {
    const struct pr_job *job = supervisor->job;
    const struct pr_process_state *sandbox = get_sandbox_state(supervisor);
    const char *parent_cgroup = job->limits.millicpus ? getenv("PROCTOR_CGROUP") : nullptr;
    if (parent_cgroup && *parent_cgroup && !sandbox->has_exited)
        supervisor->cgroup_path =
            pr_cgroup_create_group(parent_cgroup, sandbox->ready.pid, &job->limits);
    pr_limit_monitor_record_ready(supervisor->monitor, sandbox->ready.cpu_us,
                                  pr_get_monotonic_us());
    if (pr_job_has_ports(job))
        supervisor->port_forwarder =
            pr_port_forwarder_new(supervisor->loop, job->ports, supervisor->sandbox);
    if (job->limits.millicpus && !supervisor->is_preforked)
        pr_send_task(supervisor->sandbox, job);
}

void pr_supervisor_handle_begin(struct pr_supervisor *supervisor) {
    const struct pr_begin_message *begin = &get_sandbox_state(supervisor)->begin;
    /* An interpreter inherits memory from the zygote, whereas exec replaces that of a command. */
    int64_t baseline_kb = supervisor->job->kind == PR_JOB_COMMAND ? 0 : begin->resident_kb;
    pr_limit_monitor_record_begin(supervisor->monitor, begin, baseline_kb);
}

static bool record_prompt(GArray *prompts, struct pr_reader *fields) {
    struct pr_prompt prompt;
    pr_get_struct(fields, &prompt);
    if (prompts->len < MAX_PROMPT_COUNT)
        g_array_append_val(prompts, prompt);
    return pr_reader_is_complete(fields);
}

bool pr_supervisor_handle_message(struct pr_supervisor *supervisor, struct pr_frame *frame) {
    if (frame->type == PR_MSG_PROMPT && pr_job_records_prompts(supervisor->job))
        return record_prompt(pr_supervisor_get_result(supervisor)->prompts, &frame->fields);
    struct pr_report report;
    struct pr_span fields = frame->fields.remaining;
    if (frame->type != PR_MSG_REPORT || supervisor->untrusted_report.size > 0 ||
        !pr_report_decode(&frame->fields, &report) ||
        !pr_verdict_is_self_reportable(report.verdict))
        return false;
    pr_buffer_append(&supervisor->untrusted_report, fields.data, fields.size);
    return true;
}

static void record_denial(GArray *denials, const struct pr_seccomp_notification *notification) {
    for (size_t i = 0; i < denials->len; i++)
        if (g_str_equal(g_array_index(denials, struct pr_denial, i).syscall_name,
                        notification->syscall_name))
            return;
    struct pr_denial denial = {.reason = notification->denial_reason};
    g_strlcpy(denial.syscall_name, notification->syscall_name, sizeof denial.syscall_name);
    if (denials->len < MAX_DENIAL_COUNT)
        g_array_append_val(denials, denial);
}

bool pr_supervisor_handle_syscall(struct pr_supervisor *supervisor,
                                  const struct pr_seccomp_notification *notification) {
    bool is_user_lookup =
        notification->creates_unix_socket && supervisor->job->kind == PR_JOB_COMMAND;
    struct pr_usage usage;
    if (notification->creates_thread) {
        if (pr_sandbox_process_measure_usage(supervisor->sandbox, &usage))
            pr_limit_monitor_check_new_thread(supervisor->monitor, usage.thread_count);
    } else if (!notification->is_allowed && !is_user_lookup) {
        record_denial(pr_supervisor_get_result(supervisor)->denials, notification);
    }
    return !pr_limit_monitor_get_violation(supervisor->monitor);
}

static struct pr_directory_usage measure_disk_usage(const struct pr_supervisor *supervisor) {
    const struct pr_ready_message *ready = &get_sandbox_state(supervisor)->ready;
    struct pr_directory_usage usage =
        pr_directory_measure_usage(AT_FDCWD, ready->working_directory,
                                   pr_limit_monitor_get_max_file_count(supervisor->monitor));
    pr_usage_add_unlinked_files(ready->pid, &usage);
    return usage;
}

/* Merges the startup progress of `process` into `sample` and measures the process into `usage`.
 * Returns `usage`, or null if the process cannot be measured. */
static const struct pr_usage *sample_process(struct pr_sandbox_process *process,
                                             struct pr_usage_sample *sample,
                                             struct pr_usage *usage) {
    const struct pr_process_state *state = pr_sandbox_process_get_state(process);
    sample->is_starting |= state->is_started && state->phase == PR_CHANNEL_STARTING;
    sample->is_zygote_ready |= pr_sandbox_process_is_zygote_ready(process);
    return pr_sandbox_process_measure_usage(process, usage) ? usage : nullptr;
}

int64_t pr_supervisor_sample_usage(struct pr_supervisor *supervisor,
                                   struct pr_sandbox_process *test_runner) {
    int64_t start_us = pr_get_monotonic_us();
    struct pr_usage_sample sample = {.has_cpu_cgroup = supervisor->cgroup_path != nullptr};
    struct pr_usage sandbox_usage, test_runner_usage;
    struct pr_directory_usage disk_usage;
    sample.sandbox = sample_process(supervisor->sandbox, &sample, &sandbox_usage);
    if (test_runner) {
        sample.test_runner = sample_process(test_runner, &sample, &test_runner_usage);
        sample.test_runner_limits = pr_sandbox_process_get_limits(test_runner);
        sample.test_runner_setup_cpu_us = pr_sandbox_process_get_state(test_runner)->begin.cpu_us;
    }
    if (sample.sandbox && get_sandbox_state(supervisor)->needs_disk_polling) {
        disk_usage = measure_disk_usage(supervisor);
        sample.disk = &disk_usage;
    }
    enum pr_throttle_action action =
        pr_limit_monitor_check_sample(supervisor->monitor, &sample, start_us);
    if (action != PR_THROTTLE_NONE)
        pr_sandbox_process_send_signal(supervisor->sandbox,
                                       action == PR_THROTTLE_STOP ? SIGSTOP : SIGCONT);
    return pr_compute_sample_delay_us(pr_get_monotonic_us() - start_us);
}

void pr_schedule_timer(struct event *timer, int64_t delay_us) {
    event_add(timer,
              &(struct timeval){.tv_sec = delay_us / 1'000'000, .tv_usec = delay_us % 1'000'000});
}

bool pr_supervisor_record_error(struct pr_supervisor *supervisor, const struct pr_error *err) {
    if (supervisor->error.kind)
        return false;
    supervisor->error = *err;
    return true;
}

const struct pr_error *pr_supervisor_get_error(const struct pr_supervisor *supervisor) {
    if (supervisor->error.kind)
        return &supervisor->error;
    const struct pr_error *capture_error = pr_output_capture_get_error(supervisor->capture);
    if (capture_error)
        return capture_error;
    const struct pr_error *process_error = &get_sandbox_state(supervisor)->error;
    return process_error->kind ? process_error : nullptr;
}

struct pr_run_summary pr_supervisor_get_summary(const struct pr_supervisor *supervisor) {
    const struct pr_process_state *sandbox = get_sandbox_state(supervisor);
    return (struct pr_run_summary){
        .job = supervisor->job,
        .internal_error = pr_supervisor_get_error(supervisor),
        .has_begun = sandbox->phase == PR_CHANNEL_RUNNING,
        .exceeded_limit = pr_limit_monitor_get_violation(supervisor->monitor),
        .is_test_runner_violation = pr_limit_monitor_is_test_runner_violation(supervisor->monitor),
        .has_protocol_error = sandbox->has_protocol_error,
        .untrusted_report = pr_buffer_get_span(&supervisor->untrusted_report),
        .exit_code = -1,
        .host_directory = sandbox->needs_disk_polling ? sandbox->ready.working_directory : nullptr,
        .usage = pr_limit_monitor_get_step_usage(supervisor->monitor, pr_get_monotonic_us()),
    };
}

void pr_supervisor_clear_report(struct pr_supervisor *supervisor) {
    pr_buffer_free(&supervisor->untrusted_report);
}

struct pr_result *pr_supervisor_get_result(struct pr_supervisor *supervisor) {
    if (!supervisor->result)
        supervisor->result = pr_result_new();
    return supervisor->result;
}

struct pr_result *pr_supervisor_take_result(struct pr_supervisor *supervisor) {
    pr_output_capture_move_text(supervisor->capture, pr_supervisor_get_result(supervisor));
    return TAKE_PTR(supervisor->result);
}
