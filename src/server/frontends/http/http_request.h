/* http_request.h: connects an HTTP exchange to a request of the service. */
#pragma once

#include "server/core/request.h"
#include "server/frontends/http/http_server.h"

/* Returns a new unparsed request for the JSON object `body`. Returns null and sets `err` if `body`
 * is invalid or the service has no capacity. */
struct pr_server_request *pr_http_create_request(const struct pr_http_exchange *exchange,
                                                 const struct pr_request_handler *handler,
                                                 struct pr_span body, struct pr_error *err);
/* Takes ownership of `request` and submits it, with `exchange` as the context of `on_complete`.
 * Cancels `request` if the client disconnects. */
void pr_http_submit_request(struct pr_http_exchange *exchange, struct pr_server_request *request,
                            pr_request_callback *on_complete);
