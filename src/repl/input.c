#include "repl/input.h"

#include "common/base/os.h"

#include <event2/event.h>
#include <poll.h>
#include <signal.h>

static const int signal_numbers[PR_INPUT_SIGNAL_COUNT] = {
    [PR_INPUT_SIGINT] = SIGINT, [PR_INPUT_SIGWINCH] = SIGWINCH, [PR_INPUT_SIGTSTP] = SIGTSTP,
    [PR_INPUT_SIGHUP] = SIGHUP, [PR_INPUT_SIGTERM] = SIGTERM,
};

struct pr_input {
    struct pr_pool *pool;
    bool is_terminal, is_at_eof;
    bool is_after_carriage_return;
    GString *buffer;
    size_t consumed_size;
    bool is_pending[PR_INPUT_SIGNAL_COUNT];
    struct event *readable_event, *signal_events[PR_INPUT_SIGNAL_COUNT];
};

static void on_signal(int, short, void *is_pending) {
    *(bool *)is_pending = true;
}

/* The event only has to make pr_pool_process_events return. */
static void on_readable(int, short, void *) {}

static void on_events_processed(void *) {}

struct pr_input *pr_input_new(struct pr_pool *pool) {
    struct event_base *loop = pr_pool_share_event_loop(pool, on_events_processed, nullptr);
    struct pr_input *input = g_new(struct pr_input, 1);
    *input = (struct pr_input){
        .pool = pool,
        .is_terminal = isatty(STDIN_FILENO),
        .buffer = g_string_new(nullptr),
        .readable_event = event_new(loop, STDIN_FILENO, EV_READ, on_readable, nullptr),
    };
    for (size_t i = 0; i < PR_INPUT_SIGNAL_COUNT; i++) {
        struct sigaction inherited;
        input->signal_events[i] =
            evsignal_new(loop, signal_numbers[i], on_signal, &input->is_pending[i]);
        if (sigaction(signal_numbers[i], nullptr, &inherited) == 0 &&
            inherited.sa_handler != SIG_IGN)
            evsignal_add(input->signal_events[i], nullptr);
    }
    return input;
}

void pr_input_free(struct pr_input *input) {
    PR_FOR_EACH(event, input->signal_events) {
        event_free(*event);
    }
    event_free(input->readable_event);
    g_string_free(input->buffer, true);
    g_free(input);
}

bool pr_input_is_terminal(const struct pr_input *input) {
    return input->is_terminal;
}

bool pr_input_is_at_eof(const struct pr_input *input) {
    return input->is_at_eof;
}

bool pr_input_is_signal_pending(const struct pr_input *input, enum pr_input_signal signal) {
    return input->is_pending[signal];
}

bool pr_input_take_signal(struct pr_input *input, enum pr_input_signal signal) {
    bool was_pending = input->is_pending[signal];
    input->is_pending[signal] = false;
    return was_pending;
}

bool pr_input_is_terminating(const struct pr_input *input) {
    return input->is_pending[PR_INPUT_SIGHUP] || input->is_pending[PR_INPUT_SIGTERM];
}

/* A regular file always polls as readable, so it is never added to epoll, which would reject it. */
static bool wait_until_readable(struct pr_input *input, int timeout_ms) {
    int64_t deadline_us = pr_get_monotonic_us() + 1000LL * timeout_ms;
    while (!memchr(input->is_pending, true, sizeof input->is_pending)) {
        if (poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, 0) > 0)
            return true;
        int64_t remaining_us = deadline_us - pr_get_monotonic_us();
        if (timeout_ms >= 0 && remaining_us <= 0)
            break;
        struct timeval remaining = {remaining_us / 1'000'000, remaining_us % 1'000'000};
        event_add(input->readable_event, timeout_ms < 0 ? nullptr : &remaining);
        pr_pool_process_events(input->pool);
        event_del(input->readable_event);
    }
    return false;
}

bool pr_input_fill_buffer(struct pr_input *input, int timeout_ms) {
    input->is_at_eof = false;
    if (!wait_until_readable(input, timeout_ms))
        return false;
    char bytes[64 * 1024];
    ssize_t size = TEMP_FAILURE_RETRY(read(STDIN_FILENO, bytes, sizeof bytes));
    input->is_at_eof = size == 0 || (size < 0 && errno != EAGAIN);
    g_string_erase(input->buffer, 0, (gssize)input->consumed_size);
    input->consumed_size = 0;
    g_string_append_len(input->buffer, bytes, MAX(size, 0));
    return size > 0;
}

struct pr_span pr_input_peek_buffer(const struct pr_input *input) {
    return (struct pr_span){input->buffer->str + input->consumed_size,
                            input->buffer->len - input->consumed_size};
}

void pr_input_consume_bytes(struct pr_input *input, size_t size) {
    input->consumed_size += size;
}

/* Moves buffered bytes to `line`, and returns true once it is complete or has `max_size` bytes.
 * LF, CR and CRLF each become one newline. */
static bool extract_line(struct pr_input *input, GString *line, size_t max_size) {
    struct pr_span buffered = pr_input_peek_buffer(input);
    for (size_t i = 0; i < buffered.size && line->len < max_size; i++) {
        char byte = buffered.data[i];
        bool is_line_end = byte == '\n' || byte == '\r';
        bool is_end_of_crlf = byte == '\n' && input->is_after_carriage_return;
        input->is_after_carriage_return = byte == '\r' && !input->is_terminal;
        input->consumed_size++;
        if (is_end_of_crlf)
            continue;
        g_string_append_c(line, is_line_end ? '\n' : byte);
        if (is_line_end)
            return true;
    }
    return line->len >= max_size;
}

enum pr_read_status pr_input_read_line(struct pr_input *input, GString *line, size_t max_size) {
    size_t initial_size = line->len;
    while (!pr_input_is_terminating(input)) {
        if (pr_input_take_signal(input, PR_INPUT_SIGINT))
            return PR_READ_INTERRUPTED;
        input->is_pending[PR_INPUT_SIGWINCH] = input->is_pending[PR_INPUT_SIGTSTP] = false;
        if (extract_line(input, line, initial_size + max_size))
            return PR_READ_LINE;
        if (!pr_input_fill_buffer(input, -1) && input->is_at_eof)
            return line->len > initial_size ? PR_READ_LINE : PR_READ_EOF;
    }
    return PR_READ_EOF;
}
