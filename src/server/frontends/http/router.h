/* router.h: matches HTTP requests against route tables, and enforces the access checks. */
#pragma once

#include "server/frontends/http/access.h"
#include "server/frontends/http/http_server.h"

enum pr_auth_scheme {
    PR_AUTH_BEARER, /* the default: a token in Authorization or X-Auth-Token */
    PR_AUTH_JUDGE0, /* also accepts a query parameter, and sends 401 with an empty body */
    PR_AUTH_NONE,
};

/* A route table is an array of these that ends with a zeroed element. */
struct pr_http_route {
    const char *method;
    /* In the pattern, `*` matches one path segment, and `**` matches the non-empty remainder. */
    const char *pattern;
    pr_http_handler *handler;
    enum pr_auth_scheme auth_scheme;
};

struct pr_router_config {
    const struct pr_http_route *const *tables; /* null-terminated */
    const struct pr_access *access;
};

/* Returns the first route in `tables` for `method` and `path`, which may have a trailing slash.
 * HEAD matches GET. If there is none, returns null, and `allowed_methods` lists the methods for
 * `path`. */
const struct pr_http_route *pr_router_find_route(const struct pr_http_route *const *tables,
                                                 const char *method, const char *path,
                                                 GString *allowed_methods);
/* Implements pr_http_route_function. `config` points to a struct pr_router_config. */
pr_http_handler *pr_router_select_handler(void *config, struct pr_http_exchange *exchange);
