/* json_lines.h: the JSON Lines transport. Reads one message per line of stdin, and writes responses
 * to stdout in completion order. A protocol interprets the messages. The transport drains the
 * scheduler when stdin ends or stdout breaks. */
#pragma once

#include "server/core/request.h"

struct pr_json_lines;

/* Receives a borrowed `message` whose serialized size is `size`. If the line is invalid, `message`
 * is null and `err` gives the cause. */
typedef void pr_json_line_callback(void *context, struct pr_json_lines *transport, json_t *message,
                                   size_t size, const struct pr_error *err);

/* Starts reading stdin. Returns null and sets `err` on failure. */
struct pr_json_lines *pr_json_lines_new(const struct pr_server_context *server,
                                        pr_json_line_callback *on_message, void *context,
                                        struct pr_error *err);
void pr_json_lines_free(struct pr_json_lines *transport);

/* Pauses or resumes reading to match the scheduler's capacity. Call this when a drain begins. */
void pr_json_lines_update_backpressure(struct pr_json_lines *transport);
/* Returns whether every response has been written. */
bool pr_json_lines_is_idle(const struct pr_json_lines *transport);
/* Fails if a write to stdout has failed. */
[[nodiscard]] bool pr_json_lines_check_output(const struct pr_json_lines *transport,
                                              struct pr_error *err);

/* Takes ownership of `message` and queues it. If `has_exact_numbers`, no number is rounded. */
void pr_json_lines_send_message(struct pr_json_lines *transport, json_t *message,
                                bool has_exact_numbers);
/* Like pr_request_submit_async, but registers `request` under the client's `id` for cancellation.
 */
void pr_json_lines_submit_request(struct pr_json_lines *transport, json_t *id,
                                  struct pr_server_request *request,
                                  pr_request_callback *on_complete, void *context);
/* Cancels the pending requests that have `id`, or all pending requests if `id` is null. */
void pr_json_lines_cancel_requests(struct pr_json_lines *transport, const json_t *id);
