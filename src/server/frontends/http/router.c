#include "server/frontends/http/router.h"

static bool match_path(const char *pattern, const char *path) {
    size_t prefix_length = strcspn(pattern, "*");
    if (strncmp(pattern, path, prefix_length) != 0)
        return false;
    pattern += prefix_length;
    path += prefix_length;
    if (!*pattern)
        return !*path || strcmp(path, "/") == 0;
    if (strcmp(pattern, "**") == 0)
        return *path != '\0';
    size_t segment_length = strcspn(path, "/");
    return segment_length > 0 && match_path(pattern + 1, path + segment_length);
}

const struct pr_http_route *pr_router_find_route(const struct pr_http_route *const *tables,
                                                 const char *method, const char *path,
                                                 GString *allowed_methods) {
    if (strcmp(method, "HEAD") == 0)
        method = "GET";
    for (; *tables; tables++) {
        for (const struct pr_http_route *route = *tables; route->method; route++) {
            if (!match_path(route->pattern, path))
                continue;
            if (strcmp(route->method, method) == 0)
                return route;
            if (!strstr(allowed_methods->str, route->method))
                g_string_append_printf(allowed_methods, allowed_methods->len ? ", %s" : "%s",
                                       route->method);
        }
    }
    return nullptr;
}

static bool is_authorized(const struct pr_http_exchange *exchange, const struct pr_access *access,
                          enum pr_auth_scheme scheme) {
    static const char bearer_prefix[] = "Bearer ";
    if (scheme == PR_AUTH_NONE ||
        pr_access_is_token_accepted(access, pr_http_get_header(exchange, "X-Auth-Token")))
        return true;
    const char *authorization = pr_http_get_header(exchange, "Authorization");
    if (authorization &&
        g_ascii_strncasecmp(authorization, bearer_prefix, strlen(bearer_prefix)) == 0 &&
        pr_access_is_token_accepted(access, authorization + strlen(bearer_prefix)))
        return true;
    return scheme == PR_AUTH_JUDGE0 &&
           pr_access_is_token_accepted(access,
                                       pr_http_get_query_parameter(exchange, "X-Auth-Token"));
}

pr_http_handler *pr_router_select_handler(void *config, struct pr_http_exchange *exchange) {
    const struct pr_router_config *router = config;
    g_autoptr(GString) allowed_methods = g_string_new(nullptr);
    const struct pr_http_route *route =
        pr_router_find_route(router->tables, exchange->method, exchange->path, allowed_methods);
    const char *origin_error =
        pr_access_find_origin_error(router->access, pr_http_get_header(exchange, "Host"),
                                    pr_http_get_header(exchange, "Origin"));
    if (origin_error) {
        pr_http_send_error_message(exchange, 403, "%s", origin_error);
    } else if (route && is_authorized(exchange, router->access, route->auth_scheme)) {
        exchange->parameter_offset = strcspn(route->pattern, "*");
        return route->handler;
    } else if (route && route->auth_scheme == PR_AUTH_JUDGE0) {
        pr_http_send_body(exchange, 401, PR_JSON_MIME_TYPE, nullptr);
    } else if (route) {
        pr_http_add_header(exchange, "WWW-Authenticate", "Bearer");
        pr_http_send_error_message(
            exchange, 401, "missing or invalid token; send the header Authorization: Bearer TOKEN");
    } else if (allowed_methods->len > 0) {
        pr_http_add_header(exchange, "Allow", allowed_methods->str);
        pr_http_send_error_message(exchange, 405, "unsupported method; this route accepts %s",
                                   allowed_methods->str);
    } else {
        pr_http_send_error_message(exchange, 404, "no such route; /openapi.json lists all routes");
    }
    return nullptr;
}
