#include "host/supervisor/spawn.h"

#include "host/linux/memfd.h"

#include <fcntl.h>
#include <sys/socket.h>

constexpr int64_t SESSION_EXTRA_TIME_MS = 24 * 3600 * 1000;

/* Passes `fd` as `target_fd`, or fails with the current errno if `fd` is negative. */
static bool pass_opened_fd(struct pr_sandbox_process *process, int target_fd, int fd,
                           struct pr_error *err) {
    if (fd < 0)
        return pr_error_set_system(err, "cannot open descriptor %d for a sandboxed process",
                                   target_fd);
    pr_sandbox_process_pass_fd(process, target_fd, fd);
    return true;
}

static bool pass_duplicate_fd(struct pr_sandbox_process *process, int target_fd, int fd,
                              struct pr_error *err) {
    return pass_opened_fd(process, target_fd, fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0), err);
}

static bool pass_null_device(struct pr_sandbox_process *process, int target_fd,
                             struct pr_error *err) {
    int mode = target_fd == STDIN_FILENO ? O_RDONLY : O_WRONLY;
    return pass_opened_fd(process, target_fd, open("/dev/null", mode | O_CLOEXEC), err);
}

static bool pass_stdin(struct pr_sandbox_process *sandbox, const struct pr_spawn_options *options,
                       struct pr_error *err) {
    struct pr_job_input input = pr_job_get_input(options->job);
    if (input.fd)
        return pass_opened_fd(sandbox, STDIN_FILENO, fcntl(*input.fd, F_DUPFD_CLOEXEC, 0), err);
    if (input.data.size == 0)
        return pass_null_device(sandbox, STDIN_FILENO, err);
    if (options->deferred_input_fd) {
        *options->deferred_input_fd = pr_memfd_create_file();
        return pass_duplicate_fd(sandbox, STDIN_FILENO, *options->deferred_input_fd, err);
    }
    cleanup_fd int fd = pr_memfd_create_file();
    return pr_memfd_write_and_seal(fd, input.data, err) &&
           pass_opened_fd(sandbox, STDIN_FILENO, pr_take_fd(&fd), err);
}

static bool pass_output_pipe(struct pr_sandbox_process *sandbox,
                             const struct pr_spawn_options *options, int stream,
                             struct pr_error *err) {
    const struct pr_job *job = options->job;
    if (job->output.discard)
        return pass_null_device(sandbox, stream, err);
    int pipe_fds[2];
    if (pipe2(pipe_fds, O_CLOEXEC) != 0)
        return pr_error_set_system(err, "cannot create a pipe for %s",
                                   stream == STDOUT_FILENO ? "stdout" : "stderr");
    cleanup_fd int read_fd = pipe_fds[0];
    pr_sandbox_process_pass_fd(sandbox, stream, pipe_fds[1]);
    if (job->output.merge_stderr && !pass_duplicate_fd(sandbox, STDERR_FILENO, pipe_fds[1], err))
        return false;
    if (job->kind != PR_JOB_TEST)
        return pr_output_capture_add_pipe(options->capture, stream, pr_take_fd(&read_fd), err);
    int target_fd = stream == STDOUT_FILENO ? PR_FD_SANDBOX_STDOUT : PR_FD_SANDBOX_STDERR;
    pr_sandbox_process_pass_fd(options->test_runner, target_fd, pr_take_fd(&read_fd));
    return true;
}

static bool pass_rpc_sockets(struct pr_sandbox_process *sandbox,
                             struct pr_sandbox_process *test_runner, struct pr_error *err) {
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
        return pr_error_set_system(err, "cannot create the RPC socket pair for the test runner");
    pr_sandbox_process_pass_fd(sandbox, PR_FD_RPC, sockets[0]);
    pr_sandbox_process_pass_fd(test_runner, PR_FD_RPC, sockets[1]);
    return true;
}

/* Returns the CPU time at which the kernel kills the process if the host stalls. */
static int64_t compute_hard_cpu_limit_ms(const struct pr_job *job, enum pr_process_role role,
                                         int64_t step_time_ms) {
    int64_t case_count = (int64_t)pr_job_get_case_count(job);
    /* Setup and loading are one step each, in addition to the cases. */
    int64_t limit_ms = step_time_ms * (case_count + 2);
    /* RPC overhead is not charged, and can be as large as the test runner's time limit. */
    if (role == PR_ROLE_SANDBOX && job->kind == PR_JOB_TEST)
        limit_ms += pr_limits_get_test_runner_limits(&job->limits).time_ms * case_count;
    return role == PR_ROLE_SESSION ? limit_ms + SESSION_EXTRA_TIME_MS : limit_ms;
}

static bool start_process(struct pr_sandbox_process *process,
                          const struct pr_spawn_options *options, enum pr_process_role role,
                          const struct pr_limits *limits, struct pr_error *err) {
    struct pr_spawn_params params = {
        .role = role,
        .limits = *limits,
        .workspace_key = options->workspace_key,
        .hard_cpu_limit_ms = compute_hard_cpu_limit_ms(options->job, role, limits->time_ms),
        .has_monitor_socket = options->has_monitor_socket,
        .sends_directory = options->job->lists_artifacts,
    };
    return pr_sandbox_process_start(process, options->zygote, &params, err);
}

bool pr_spawn_sandbox(struct pr_sandbox_process *sandbox, const struct pr_spawn_options *options,
                      struct pr_error *err) {
    const struct pr_job *job = options->job;
    enum pr_process_role role = job->kind == PR_JOB_COMMAND   ? PR_ROLE_COMMAND
                                : job->kind == PR_JOB_SESSION ? PR_ROLE_SESSION
                                                              : PR_ROLE_SANDBOX;
    return pass_stdin(sandbox, options, err) &&
           pass_output_pipe(sandbox, options, STDOUT_FILENO, err) &&
           (job->output.merge_stderr || pass_output_pipe(sandbox, options, STDERR_FILENO, err)) &&
           (job->kind != PR_JOB_TEST || pass_rpc_sockets(sandbox, options->test_runner, err)) &&
           start_process(sandbox, options, role, &job->limits, err);
}

bool pr_spawn_test_runner(struct pr_sandbox_process *test_runner,
                          const struct pr_spawn_options *options, struct pr_error *err) {
    struct pr_limits limits = pr_limits_get_test_runner_limits(&options->job->limits);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (!pass_null_device(test_runner, fd, err))
            return false;
    return start_process(test_runner, options, PR_ROLE_TEST_RUNNER, &limits, err);
}

static enum pr_task_mode get_task_mode(const struct pr_job *job) {
    switch (job->kind) {
    case PR_JOB_TEST:
        return job->tests.request.kind == PR_TEST_REQUEST_FILE ? PR_TASK_SERVE_LAZILY
                                                               : PR_TASK_SERVE;
    case PR_JOB_STATIC_CHECK:
        return PR_TASK_STATIC_CHECK;
    case PR_JOB_CHECK_CONSTRAINTS:
        return PR_TASK_CHECK_CONSTRAINTS;
    case PR_JOB_SESSION:
        return PR_TASK_SESSION;
    default:
        return PR_TASK_RUN;
    }
}

static char **get_task_args(const struct pr_job *job) {
    if (job->kind == PR_JOB_CHECK_CONSTRAINTS)
        return job->constraints.rules;
    if (job->kind == PR_JOB_COMMAND)
        return job->command.argv;
    return job->kind == PR_JOB_RUN ? job->run.args : nullptr;
}

void pr_send_task(struct pr_sandbox_process *sandbox, const struct pr_job *job) {
    struct pr_task task = {
        .mode = get_task_mode(job),
        .program = job->program,
        .interactive = job->output.interactive,
        .record_prompts = pr_job_records_prompts(job),
        .notify_compiled = pr_job_defers_test_runner(job),
        .args = get_task_args(job),
        .env = job->kind == PR_JOB_COMMAND ? job->command.env : nullptr,
    };
    struct pr_buffer frames = {};
    pr_task_encode(&frames, &task);
    pr_sandbox_process_send_frames(sandbox, &frames);
}

void pr_send_test_request(struct pr_sandbox_process *test_runner, const struct pr_job *job,
                          pid_t sandbox_pid, size_t first_case, size_t case_count) {
    struct pr_test_request request = job->tests.request;
    request.setup = job->program.setup;
    if (request.assignment_files.size == 0)
        request.assignment_files = job->program.assignment_files;
    request.sandbox_pid = sandbox_pid;
    request.time_limit_us = job->limits.time_ms * 1000;
    if (job->tests.code_cache && *job->tests.code_cache)
        request.code_cache.data =
            g_bytes_get_data(*job->tests.code_cache, &request.code_cache.size);
    request.cases += first_case;
    request.case_count = case_count;
    struct pr_buffer frames = {};
    pr_test_request_encode(&frames, &request);
    pr_sandbox_process_send_frames(test_runner, &frames);
}
