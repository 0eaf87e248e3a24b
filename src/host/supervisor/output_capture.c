#include "host/supervisor/output_capture.h"

#include "host/linux/pipe.h"
#include "host/linux/timerfd.h"
#include "host/supervisor/fd_watcher.h"

#include <fcntl.h>

constexpr size_t READ_SIZE = 64 << 10;
constexpr size_t LARGE_PIPE_SIZE = PR_LARGE_PIPE_SIZE;
/* Reads are batched after a stream has produced this many bytes. */
constexpr size_t BATCHING_THRESHOLD = 256 << 10;
constexpr long BATCHING_DELAY_US = 400;

struct output_stream {
    struct pr_output_capture *capture;
    int number;
    struct pr_fd_watcher pipe, batching_timer;
    size_t total_size;
    GString *text;
};

struct pr_output_capture {
    struct event_base *loop;
    const struct pr_job_output *options;
    struct pr_limit_monitor *monitor;
    void (*on_read)(void *context);
    void *context;
    struct output_stream streams[2];
    struct pr_error error;
};

static struct output_stream *get_stream(struct pr_output_capture *capture, int number) {
    return &capture->streams[number - STDOUT_FILENO];
}

static const char *get_stream_name(int number) {
    return number == STDOUT_FILENO ? "stdout" : "stderr";
}

void pr_output_capture_append_bytes(struct pr_output_capture *capture, int stream,
                                    struct pr_span bytes) {
    const struct pr_job_output *options = capture->options;
    bytes.size = pr_limit_monitor_charge_output(capture->monitor, bytes.size);
    if (options->on_output && !capture->error.kind && !options->on_output(stream, bytes))
        pr_error_set_system(&capture->error, "cannot forward the program's output to %s",
                            get_stream_name(stream));
    GString *text = get_stream(capture, stream)->text;
    size_t max_size = stream == STDOUT_FILENO ? options->max_stdout_size : options->max_stderr_size;
    if (text->len < max_size)
        g_string_append_len(text, bytes.data, (gssize)MIN(bytes.size, max_size - text->len));
}

/* Reads the pipe of `stream` once, and returns the number of bytes read. */
static size_t read_pipe(struct output_stream *stream) {
    char bytes[READ_SIZE];
    ssize_t size = read(stream->pipe.fd, bytes, sizeof bytes);
    if (size > 0) {
        pr_output_capture_append_bytes(stream->capture, stream->number,
                                       (struct pr_span){bytes, (size_t)size});
        stream->total_size += (size_t)size;
        return (size_t)size;
    }
    if (size < 0 && errno == EAGAIN)
        return 0;
    if (size < 0)
        pr_error_set_system(&stream->capture->error, "cannot read the program's %s",
                            get_stream_name(stream->number));
    pr_fd_watcher_close(&stream->pipe);
    return 0;
}

void pr_output_capture_drain_pipes(struct pr_output_capture *capture) {
    PR_FOR_EACH(stream, capture->streams) {
        while (pr_fd_watcher_is_open(&stream->pipe) &&
               !pr_limit_monitor_get_violation(capture->monitor) && read_pipe(stream))
            continue;
    }
}

void pr_output_capture_discard_pipes(struct pr_output_capture *capture) {
    char bytes[READ_SIZE];
    PR_FOR_EACH(stream, capture->streams) {
        /* The bound is the capacity of a pipe, because the program may still be writing. */
        for (size_t read_count = 0; read_count <= LARGE_PIPE_SIZE / READ_SIZE; read_count++)
            if (!pr_fd_watcher_is_open(&stream->pipe) ||
                read(stream->pipe.fd, bytes, sizeof bytes) <= 0)
                break;
    }
}

static void on_batching_timeout(void *context) {
    struct output_stream *stream = context;
    pr_timerfd_set_timeout(stream->batching_timer.fd, 0);
    if (pr_fd_watcher_is_open(&stream->pipe))
        event_add(stream->pipe.event, nullptr);
}

/* Gives a high-volume `stream` a large pipe, and lets the pipe fill briefly after a read of
 * `read_size` bytes. Waking the host for every 8 KB would slow the program by a third. */
static void batch_reads(struct output_stream *stream, size_t read_size) {
    if (stream->total_size < BATCHING_THRESHOLD || !pr_fd_watcher_is_open(&stream->pipe))
        return;
    if (stream->total_size - read_size < BATCHING_THRESHOLD &&
        pr_pipe_enlarge_buffer(stream->pipe.fd))
        (void)pr_fd_watcher_open(&stream->batching_timer, stream->capture->loop,
                                 pr_timerfd_create_timer(), EV_READ, on_batching_timeout, stream,
                                 &(struct pr_error){});
    if (pr_fd_watcher_is_open(&stream->batching_timer) && read_size < LARGE_PIPE_SIZE / 2 &&
        pr_timerfd_set_timeout(stream->batching_timer.fd, BATCHING_DELAY_US))
        event_del(stream->pipe.event);
}

static void on_pipe_readable(void *context) {
    struct output_stream *stream = context;
    struct pr_output_capture *capture = stream->capture;
    size_t previous_size = stream->total_size;
    while (read_pipe(stream) == READ_SIZE && stream->total_size - previous_size < LARGE_PIPE_SIZE &&
           !pr_limit_monitor_get_violation(capture->monitor))
        continue;
    batch_reads(stream, stream->total_size - previous_size);
    capture->on_read(capture->context);
}

bool pr_output_capture_add_pipe(struct pr_output_capture *capture, int stream, int fd,
                                struct pr_error *err) {
    struct output_stream *source = get_stream(capture, stream);
    return pr_fd_watcher_open(&source->pipe, capture->loop, fd, EV_READ, on_pipe_readable, source,
                              err) &&
           (fcntl(fd, F_SETFL, O_NONBLOCK) == 0 ||
            pr_error_set_system(err, "cannot set O_NONBLOCK on the pipe for %s",
                                get_stream_name(stream)));
}

void pr_output_capture_trim_text(struct pr_output_capture *capture, size_t max_size) {
    PR_FOR_EACH(stream, capture->streams) {
        if (stream->text->len > max_size)
            g_string_erase(stream->text, 0, (gssize)(stream->text->len - max_size));
    }
}

static void swap_strings(GString **left, GString **right) {
    GString *saved = *left;
    *left = *right;
    *right = saved;
}

void pr_output_capture_move_text(struct pr_output_capture *capture, struct pr_result *result) {
    swap_strings(&get_stream(capture, STDOUT_FILENO)->text, &result->stdout_text);
    swap_strings(&get_stream(capture, STDERR_FILENO)->text, &result->stderr_text);
}

const struct pr_error *pr_output_capture_get_error(const struct pr_output_capture *capture) {
    return capture->error.kind ? &capture->error : nullptr;
}

struct pr_output_capture *pr_output_capture_new(struct event_base *loop,
                                                const struct pr_job_output *options,
                                                struct pr_limit_monitor *monitor,
                                                void (*on_read)(void *context), void *context) {
    struct pr_output_capture *capture = g_new(struct pr_output_capture, 1);
    *capture = (struct pr_output_capture){.loop = loop,
                                          .options = options,
                                          .monitor = monitor,
                                          .on_read = on_read,
                                          .context = context};
    for (int number = STDOUT_FILENO; number <= STDERR_FILENO; number++)
        *get_stream(capture, number) = (struct output_stream){
            .capture = capture, .number = number, .text = g_string_new(nullptr)};
    return capture;
}

void pr_output_capture_reset(struct pr_output_capture *capture) {
    PR_FOR_EACH(stream, capture->streams) {
        pr_fd_watcher_close(&stream->pipe);
        pr_fd_watcher_close(&stream->batching_timer);
        stream->total_size = 0;
    }
    capture->error = (struct pr_error){};
}

void pr_output_capture_free(struct pr_output_capture *capture) {
    pr_output_capture_reset(capture);
    PR_FOR_EACH(stream, capture->streams) {
        g_string_free(stream->text, true);
    }
    g_free(capture);
}
