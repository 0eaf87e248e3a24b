#include "cli/foreground.h"

#include "cli/job_setup.h"
#include "cli/print.h"
#include "common/base/os.h"
#include "host/linux/memfd.h"
#include "host/linux/pipe.h"
#include "host/policy/limit_table.h"
#include "host/report/json_output.h"
#include "host/report/terminal_output.h"
#include "host/report/text_format.h"
#include "host/supervisor/artifacts.h"
#include "host/util/json_writer.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

constexpr off_t MAX_MEMFD_INPUT_SIZE = 256 << 20;
constexpr useconds_t DRAIN_POLL_INTERVAL_US = 500;
constexpr int MAX_DRAIN_POLL_COUNT = 20;

/* Waits briefly until `pipe_fd` is half empty. If this thread blocked on a full pipe instead, each
 * small read by the sandbox would wake it. */
static void wait_for_pipe_to_drain(int pipe_fd) {
    int queued_size;
    for (int poll_count = 0;
         poll_count < MAX_DRAIN_POLL_COUNT && ioctl(pipe_fd, FIONREAD, &queued_size) == 0 &&
         queued_size > PR_LARGE_PIPE_SIZE / 2;
         poll_count++)
        usleep(DRAIN_POLL_INTERVAL_US);
}

static bool copy_input_chunk(int pipe_fd, bool is_stdin_pipe) {
    static char bytes[64 * 1024];
    if (is_stdin_pipe)
        return TEMP_FAILURE_RETRY(
                   splice(STDIN_FILENO, nullptr, pipe_fd, nullptr, PR_LARGE_PIPE_SIZE / 4, 0)) > 0;
    ssize_t size = TEMP_FAILURE_RETRY(read(STDIN_FILENO, bytes, sizeof bytes));
    return size > 0 && pr_write_all(pipe_fd, (struct pr_span){bytes, (size_t)size});
}

/* Copies standard input until end of file. This runs in a thread, because standard input may not
 * support polling, and must stay blocking for other processes that share it. */
static void *copy_input(void *fd_pointer) {
    cleanup_fd int pipe_fd = GPOINTER_TO_INT(fd_pointer);
    pr_pipe_enlarge_buffer(pipe_fd);
    for (bool is_stdin_pipe = pr_pipe_enlarge_buffer(STDIN_FILENO);
         copy_input_chunk(pipe_fd, is_stdin_pipe);)
        wait_for_pipe_to_drain(pipe_fd);
    return nullptr;
}

/* Returns the read end of a pipe that a new thread fills from standard input, or -1. */
static int start_input_thread(struct pr_error *err) {
    int pipe_fds[2];
    if (pipe2(pipe_fds, O_CLOEXEC) != 0) {
        pr_error_set_system(err, "cannot create a pipe for standard input");
        return -1;
    }
    /* With SIGTTIN blocked, a background process gets no input instead of being stopped. */
    sigset_t all_signals, saved_mask;
    sigfillset(&all_signals);
    pthread_sigmask(SIG_SETMASK, &all_signals, &saved_mask);
    pthread_t thread;
    errno = pthread_create(&thread, nullptr, copy_input, GINT_TO_POINTER(pipe_fds[1]));
    if (errno) {
        pr_error_set_system(err, "cannot start the thread that copies standard input");
        pr_close_fd(&pipe_fds[0]);
        pr_close_fd(&pipe_fds[1]);
    } else {
        pthread_detach(thread);
    }
    pthread_sigmask(SIG_SETMASK, &saved_mask, nullptr);
    return pipe_fds[0];
}

/* Dies of SIGPIPE if the reader has closed the pipe, as any filter does before `| head`. */
static bool on_output(int stream, struct pr_span bytes) {
    if (pr_forward_output(stream, bytes))
        return true;
    if (errno == EPIPE)
        pr_pool_handle_fatal_signal(SIGPIPE);
    return false;
}

static bool is_stdin_small_file() {
    struct stat input;
    return fstat(STDIN_FILENO, &input) == 0 && S_ISREG(input.st_mode) && input.st_size > 0 &&
           input.st_size <= MAX_MEMFD_INPUT_SIZE;
}

/* Returns a descriptor from which the sandbox reads a copy of standard input, or -1. */
static int open_job_input(struct pr_error *err) {
    return is_stdin_small_file() ? pr_memfd_copy_file(STDIN_FILENO, err) : start_input_thread(err);
}

static bool print_result(const struct pr_result *result, const struct pr_job *job, bool json,
                         struct pr_error *err) {
    g_autoptr(GString) text = g_string_new(nullptr);
    pr_configure_color(stderr);
    bool is_ordinary_exit = job->kind == PR_JOB_COMMAND && result->verdict == PR_RUNTIME_ERROR &&
                            result->denials->len == 0 && !result->signal;
    if (json)
        pr_json_append_line(text, pr_run_result_to_json(result));
    else if (!is_ordinary_exit)
        pr_format_run_result(
            text, job->kind == PR_JOB_COMMAND ? job->command.argv[0] : job->program.file_name,
            result);
    return pr_print_text(json ? STDOUT_FILENO : STDERR_FILENO, text, err);
}

struct pr_result *pr_run_foreground_job(struct pr_pool *pool, struct pr_job job,
                                        const struct pr_cli_options *options, bool forwards_stdin,
                                        struct pr_error *err) {
    g_autoptr(GArray) ports = pr_cli_open_ports(options, &job, err);
    if (!ports)
        return nullptr;
    job.ports = ports;
    job.lists_artifacts = options->json || options->artifacts_directory;
    cleanup_fd int input_fd = forwards_stdin ? open_job_input(err) : -1;
    if (forwards_stdin && input_fd < 0)
        return nullptr;
    struct pr_job_input *job_input =
        job.kind == PR_JOB_COMMAND ? &job.command.input : &job.run.input;
    job_input->fd = forwards_stdin ? &input_fd : nullptr;
    job.output.max_stdout_size = job.output.max_stderr_size = options->json ? SIZE_MAX : 0;
    job.output.on_output = options->json ? nullptr : on_output;
    job.output.interactive = !options->json && isatty(STDOUT_FILENO);
    /* Interactive use has no default wall time limit, because the user can press Ctrl-C. */
    if ((ports->len > 0 || (job.output.interactive && forwards_stdin && isatty(STDIN_FILENO))) &&
        !job.limits.wall_ms)
        job.limits.wall_ms = pr_limit_table[PR_LIMIT_WALL_TIME].max_value;
    cleanup_result struct pr_result *result = pr_pool_run_job(pool, job);
    return print_result(result, &job, options->json, err) &&
                   (!options->artifacts_directory ||
                    pr_artifacts_save_files(result->artifacts, options->artifacts_directory, err))
               ? TAKE_PTR(result)
               : nullptr;
}
