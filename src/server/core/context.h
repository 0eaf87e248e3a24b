/* context.h: the services that request handlers and frontends depend on. service.c creates them
 * and fills in the struct once; all other code receives it read-only. */
#pragma once

#include <stdint.h>

struct pr_server_context {
    struct pr_pool *pool;
    struct event_base *loop;
    struct pr_scheduler *scheduler;
    struct pr_request_constraints *constraints;
    struct pr_metrics *metrics;
    struct pr_callback_sender *callback_sender;
    struct pr_assignment_cache *assignment_cache;
    struct pr_snapshot_cache *snapshot_cache;
    struct pr_artifact_cache *artifact_cache;
    struct pr_session_table *session_table;

    char *assignments_directory;     /* the absolute path of --assignments, or null */
    char *const *exposed_ports;      /* the null-terminated values of --expose, or null */
    int64_t session_idle_timeout_ms; /* the default, and the maximum for an untrusted client */
};
