/* input.h: reads standard input and receives the user's signals while the pool's event loop runs.
 * Standard input may be a terminal, a pipe or a file. */
#pragma once

#include "host/supervisor/pool.h"

struct pr_input;

enum pr_input_signal {
    PR_INPUT_SIGINT,
    PR_INPUT_SIGWINCH,
    PR_INPUT_SIGTSTP,
    PR_INPUT_SIGHUP,
    PR_INPUT_SIGTERM,
    PR_INPUT_SIGNAL_COUNT
};

enum pr_read_status { PR_READ_LINE, PR_READ_EOF, PR_READ_INTERRUPTED };

/* Adds events to the loop of `pool`. Free the result before `pool`. */
struct pr_input *pr_input_new(struct pr_pool *pool);
void pr_input_free(struct pr_input *input);

bool pr_input_is_terminal(const struct pr_input *input);
/* Returns whether the last pr_input_fill_buffer reached end of file or failed. */
bool pr_input_is_at_eof(const struct pr_input *input);

bool pr_input_is_signal_pending(const struct pr_input *input, enum pr_input_signal signal);
/* Returns whether `signal` is pending, and clears it. */
bool pr_input_take_signal(struct pr_input *input, enum pr_input_signal signal);
/* Returns whether SIGHUP or SIGTERM has arrived. */
bool pr_input_is_terminating(const struct pr_input *input);

/* Waits for more input and appends it to the buffer. Returns false at end of file, if a signal is
 * pending, or after `timeout_ms`. A `timeout_ms` of -1 waits indefinitely. */
bool pr_input_fill_buffer(struct pr_input *input, int timeout_ms);
/* Returns the unconsumed bytes, which are null-terminated and valid until the buffer is filled. */
struct pr_span pr_input_peek_buffer(const struct pr_input *input);
void pr_input_consume_bytes(struct pr_input *input, size_t size);

/* Appends the next line and its newline to `line`, up to `max_size` bytes, without line editing. */
enum pr_read_status pr_input_read_line(struct pr_input *input, GString *line, size_t max_size);
