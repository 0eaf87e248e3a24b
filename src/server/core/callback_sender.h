/* callback_sender.h: sends the HTTP callbacks that report finished jobs to clients. */
#pragma once

#include "common/base/error.h"
#include "server/core/metrics.h"

#include <event2/event.h>

constexpr int PR_CALLBACK_MAX_ATTEMPTS = 3;
constexpr int PR_CALLBACK_TIMEOUT_SECONDS = 5;

struct pr_callback_sender;

/* Borrows `allowed_hosts`, a null-terminated list of HOST or HOST:PORT, which may be null. */
struct pr_callback_sender *pr_callback_sender_new(struct event_base *loop,
                                                  struct pr_metrics *metrics,
                                                  char *const *allowed_hosts);
void pr_callback_sender_free(struct pr_callback_sender *sender);

bool pr_callback_sender_has_allowed_hosts(const struct pr_callback_sender *sender);
bool pr_callback_sender_is_idle(const struct pr_callback_sender *sender);
/* Fails unless `url` is an http or https URL on an allowed host. Does no I/O. */
[[nodiscard]] bool pr_callback_sender_check_url(const struct pr_callback_sender *sender,
                                                const char *url, struct pr_error *err);
/* Sends `body` to `url` in the background, and logs a failure under `job_id`. Takes ownership of
 * `body`; `method` must be a static string. Follows no redirect, and retries only if no response
 * arrives. */
void pr_callback_sender_send_json(struct pr_callback_sender *sender, const char *job_id,
                                  const char *method, const char *url, GString *body);
