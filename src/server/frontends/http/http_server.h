/* http_server.h: manages HTTP connections, with bounds on their count, size and duration. A router
 * selects a handler for each request. The handler sends exactly one response, immediately or later,
 * and the exchange stays valid until then. */
#pragma once

#include "common/base/error.h"
#include "server/core/context.h"

#include <glib.h>
#include <jansson.h>

#define PR_JSON_MIME_TYPE "application/json"

struct pr_http_server;

/* The services that route handlers use. */
struct pr_http_services {
    const struct pr_server_context *server;
    struct pr_store *store;
    struct pr_worker *worker;
};

/* One request and its response. Only the HTTP server allocates this struct. */
struct pr_http_exchange {
    const struct pr_http_services *services;
    const char *method, *path;
    size_t parameter_offset; /* where the route's first wildcard begins in `path` */
    GString *body;           /* emptied when the handler returns */
};

typedef void pr_http_handler(struct pr_http_exchange *exchange);
/* Returns the handler for `exchange`, whose body has not arrived yet. To reject the request, sends
 * a response and returns null. */
typedef pr_http_handler *pr_http_route_function(void *context, struct pr_http_exchange *exchange);

/* Starts serving `listen_fd`, and takes ownership of it. Borrows `services`. Returns null and sets
 * `err` on failure. */
struct pr_http_server *pr_http_server_new(const struct pr_http_services *services, int listen_fd,
                                          pr_http_route_function *route, void *route_context,
                                          struct pr_error *err);
void pr_http_server_free(struct pr_http_server *server);
/* Closes the listening socket. Existing connections continue. */
void pr_http_server_stop_listening(struct pr_http_server *server);
/* Returns whether no exchange is in progress. */
bool pr_http_server_is_idle(const struct pr_http_server *server);

/* Returns the request header `name`, or null if it is absent. */
const char *pr_http_get_header(const struct pr_http_exchange *exchange, const char *name);
/* Returns the query parameter `name`, or null if it is absent. */
const char *pr_http_get_query_parameter(const struct pr_http_exchange *exchange, const char *name);
/* Returns a newly allocated copy of the path segment that matched the route's first wildcard. */
char *pr_http_copy_path_parameter(const struct pr_http_exchange *exchange);
/* Calls `on_disconnect(context)` once if the client disconnects before the response is sent. */
void pr_http_set_disconnect_callback(struct pr_http_exchange *exchange,
                                     void (*on_disconnect)(void *context), void *context);

/* Adds a header to the response, which must not have been sent. */
void pr_http_add_header(struct pr_http_exchange *exchange, const char *name, const char *value);
/* Takes ownership of `body`, which is null for an empty body. */
void pr_http_send_body(struct pr_http_exchange *exchange, int status, const char *mime_type,
                       GString *body);
/* Takes ownership of `value`. */
void pr_http_send_json(struct pr_http_exchange *exchange, int status, json_t *value);
/* Sends {"error": message} with `status`. */
PR_PRINTF(3, 4)
void pr_http_send_error_message(struct pr_http_exchange *exchange, int status, const char *format,
                                ...);
/* Sends the message of `err`, with the status from pr_get_http_status. */
void pr_http_send_error(struct pr_http_exchange *exchange, const struct pr_error *err);
/* Sends `result` with status 200 and takes ownership of it. If `result` is null, sends `err`. */
void pr_http_send_result(struct pr_http_exchange *exchange, json_t *result,
                         const struct pr_error *err);
