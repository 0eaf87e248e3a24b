/* service.h: the entry points of `proctor serve`, `proctor mcp` and `proctor worker`. Each function
 * takes ownership of `pool`, also on failure, and runs the event loop until the service has
 * drained. The first SIGTERM or SIGINT begins the drain, and a second one terminates the process.
 */
#pragma once

#include "host/policy/policy.h"
#include "host/supervisor/pool.h"

struct pr_service_config {
    const struct pr_policy_overrides *overrides;
    /* These lists end in null, and each may be null. */
    char **allowed_policies, **callback_hosts, **exposed_ports;
    const char *assignments_directory; /* may be null */
    size_t queue_limit, session_limit;
    int64_t session_idle_timeout_ms;
    bool trusted; /* clients have the operator's permissions */
    bool quiet;   /* finished jobs are not logged */
};

struct pr_store_config {
    /* An SQLite file or a redis:// URL. For an HTTP server, null selects the default file. */
    const char *location;
    int64_t retention_ms;
};

struct pr_http_config {
    const char *listen_address; /* HOST:PORT */
    const char *token_file;     /* may be null for a loopback address */
    struct pr_store_config store;
    bool runs_queued_jobs; /* the server is also a worker */
};

/* Serves the REST, Judge0 and SandboxFusion routes. */
[[nodiscard]] bool pr_service_serve_http(struct pr_pool *pool,
                                         const struct pr_service_config *config,
                                         const struct pr_http_config *http_config,
                                         struct pr_error *err);
/* Serves JSON Lines requests on stdin and stdout. Also drains at the end of stdin. */
[[nodiscard]] bool pr_service_serve_stdio(struct pr_pool *pool,
                                          const struct pr_service_config *config,
                                          struct pr_error *err);
/* Serves the Model Context Protocol on stdin and stdout. Also drains at the end of stdin. */
[[nodiscard]] bool pr_service_serve_mcp(struct pr_pool *pool,
                                        const struct pr_service_config *config,
                                        struct pr_error *err);
/* Runs the queued jobs of the store, with no frontend. */
[[nodiscard]] bool pr_service_run_worker(struct pr_pool *pool,
                                         const struct pr_service_config *config,
                                         const struct pr_store_config *store_config,
                                         struct pr_error *err);
