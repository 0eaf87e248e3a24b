/* output_capture.h: reads a sandbox's stdout and stderr, charges the bytes to the output limit,
 * streams them to the job's callback and retains a prefix of each stream for the result. */
#pragma once

#include "host/supervisor/job.h"
#include "host/supervisor/limit_monitor.h"

struct event_base;
struct pr_output_capture;

/* Returns a capture with no open pipe. It borrows `options` and `monitor`. `on_read` runs after
 * each read from the event loop, and may reset or free the capture. */
struct pr_output_capture *pr_output_capture_new(struct event_base *loop,
                                                const struct pr_job_output *options,
                                                struct pr_limit_monitor *monitor,
                                                void (*on_read)(void *context), void *context);
/* Closes the pipes and clears the error. The retained text stays. */
void pr_output_capture_reset(struct pr_output_capture *capture);
void pr_output_capture_free(struct pr_output_capture *capture);

/* Reads `stream` (STDOUT_FILENO or STDERR_FILENO) from the pipe `fd`. Takes ownership of `fd`. */
[[nodiscard]] bool pr_output_capture_add_pipe(struct pr_output_capture *capture, int stream, int fd,
                                              struct pr_error *err);
/* Handles `bytes` as if they had been read from the pipe of `stream`. */
void pr_output_capture_append_bytes(struct pr_output_capture *capture, int stream,
                                    struct pr_span bytes);
/* Reads the pipes until they are empty or a limit is exceeded. */
void pr_output_capture_drain_pipes(struct pr_output_capture *capture);
/* Discards what is currently buffered in the pipes, without charging it. */
void pr_output_capture_discard_pipes(struct pr_output_capture *capture);

/* Removes all but the last `max_size` retained bytes of each stream. */
void pr_output_capture_trim_text(struct pr_output_capture *capture, size_t max_size);
/* Moves the retained text to `result`, whose output must be empty. */
void pr_output_capture_move_text(struct pr_output_capture *capture, struct pr_result *result);
/* Returns the error of a failed read or output callback, or null. */
const struct pr_error *pr_output_capture_get_error(const struct pr_output_capture *capture);
