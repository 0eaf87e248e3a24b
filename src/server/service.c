#include "server/service.h"

#include "host/supervisor/ports.h"
#include "host/util/file_reader.h"
#include "host/util/install_paths.h"
#include "server/core/artifact_cache.h"
#include "server/core/assignment_loader.h"
#include "server/core/callback_sender.h"
#include "server/core/grade_handler.h"
#include "server/core/metrics.h"
#include "server/core/request_constraints.h"
#include "server/core/run_handler.h"
#include "server/core/scheduler.h"
#include "server/core/session_table.h"
#include "server/core/snapshot_cache.h"
#include "server/frontends/compat/judge0_handler.h"
#include "server/frontends/compat/judge0_info_routes.h"
#include "server/frontends/compat/judge0_serializer.h"
#include "server/frontends/compat/judge0_submission_routes.h"
#include "server/frontends/compat/sandbox_fusion.h"
#include "server/frontends/http/listen_socket.h"
#include "server/frontends/mcp/mcp_protocol.h"
#include "server/frontends/mcp/mcp_tools.h"
#include "server/frontends/rest/artifact_routes.h"
#include "server/frontends/rest/job_routes.h"
#include "server/frontends/rest/session_routes.h"
#include "server/frontends/rest/status_routes.h"
#include "server/frontends/stdio/job_protocol.h"
#include "server/store/store.h"
#include "server/store/worker.h"

#include <signal.h>

static const int drain_signals[] = {SIGTERM, SIGINT};

static const struct pr_http_route *const route_tables[] = {
    pr_job_routes,
    pr_artifact_routes,
    pr_session_routes,
    pr_status_routes,
    pr_sandbox_fusion_routes,
    pr_judge0_submission_routes,
    pr_judge0_info_routes,
    nullptr,
};

static const struct pr_queued_job_kind queued_job_kinds[] = {
    {.handler = &pr_run_handler},
    {.handler = &pr_grade_handler},
    {.handler = &pr_judge0_handler, .send_callback = pr_judge0_send_callback},
    {},
};

struct service {
    struct pr_server_context context;
    struct event *signal_events[PR_COUNT(drain_signals)];
    bool has_received_signal;

    /* Each of these is null in a service that does not use it. */
    struct pr_store *store;
    struct pr_worker *worker;
    struct pr_http_server *http_server;
    struct pr_json_lines *json_lines;
};

static void on_events_processed(void *scheduler) {
    pr_scheduler_start_tasks(scheduler);
}

static void on_signal(evutil_socket_t signal_number, short, void *context) {
    struct service *service = context;
    if (service->has_received_signal)
        pr_pool_handle_fatal_signal(signal_number);
    service->has_received_signal = true;
    pr_log_message(service->context.metrics,
                   "finishing the running jobs; a second signal aborts them");
    pr_scheduler_begin_drain(service->context.scheduler);
    if (service->http_server)
        pr_http_server_stop_listening(service->http_server);
    if (service->json_lines)
        pr_json_lines_update_backpressure(service->json_lines);
}

/* Takes ownership of `pool`, and creates the parts of the service that cannot fail. */
static struct service *create_service(struct pr_pool *pool,
                                      const struct pr_service_config *config) {
    struct pr_scheduler *scheduler =
        pr_scheduler_new(pr_pool_get_slot_count(pool), config->queue_limit);
    struct event_base *loop = pr_pool_share_event_loop(pool, on_events_processed, scheduler);
    struct pr_metrics *metrics = pr_metrics_new(config->quiet);
    struct service *service = g_new0(struct service, 1);
    service->context = (struct pr_server_context){
        .pool = pool,
        .loop = loop,
        .scheduler = scheduler,
        .metrics = metrics,
        .callback_sender = pr_callback_sender_new(loop, metrics, config->callback_hosts),
        .assignment_cache = pr_assignment_loader_create_cache(&service->context),
        .snapshot_cache = pr_snapshot_cache_new(),
        .artifact_cache = pr_artifact_cache_new(loop),
        .session_table = pr_session_table_new(config->session_limit),
        .exposed_ports = config->exposed_ports,
        .session_idle_timeout_ms = config->session_idle_timeout_ms,
    };
    for (size_t i = 0; i < PR_COUNT(drain_signals); i++) {
        service->signal_events[i] = evsignal_new(loop, drain_signals[i], on_signal, service);
        event_add(service->signal_events[i], nullptr);
    }
    return service;
}

static void free_service(struct service **pointer) {
    struct service *service = *pointer;
    struct pr_server_context *context = &service->context;
    PR_FOR_EACH(event, service->signal_events) {
        event_free(*event);
    }
    pr_store_free(service->store);
    pr_worker_free(service->worker);
    pr_callback_sender_free(context->callback_sender);
    pr_session_table_free(context->session_table);
    pr_artifact_cache_free(context->artifact_cache);
    /* The pool owns the event loop, which the objects above use, and borrows the policies below. */
    pr_pool_free(context->pool);
    pr_assignment_cache_free(context->assignment_cache);
    pr_snapshot_cache_free(context->snapshot_cache);
    pr_request_constraints_free(context->constraints);
    pr_metrics_free(context->metrics);
    pr_scheduler_free(context->scheduler);
    g_free(context->assignments_directory);
    g_free(service);
}

#define cleanup_service [[gnu::cleanup(free_service)]]

static bool check_port_options(char *const *options, struct pr_error *err) {
    for (struct pr_port port; options && *options; options++)
        if (!pr_port_parse_option(*options, &port, err))
            return false;
    return true;
}

static bool set_assignments_directory(struct pr_server_context *context, const char *directory,
                                      struct pr_error *err) {
    g_autoptr(GPtrArray) names = pr_list_directory(directory, err);
    if (!names)
        return pr_error_add_context(err, "--assignments");
    context->assignments_directory = g_canonicalize_filename(directory, nullptr);
    return pr_request_constraints_check_unreadable(context->constraints, directory, err);
}

/* Detects at startup that a machine cannot isolate sandboxes, and makes the first job fast. */
static bool start_default_zygote(const struct pr_server_context *context, struct pr_error *err) {
    struct pr_job job = {.policy = pr_request_constraints_get_default_policy(context->constraints)};
    job.limits = job.policy->limits;
    pr_limits_apply_overrides(&job.limits, pr_request_constraints_get_limits(context->constraints));
    return pr_pool_wait_for_zygote(context->pool, &job, &(struct pr_isolation_features){}, err);
}

static bool configure_service(struct service *service, const struct pr_service_config *config,
                              struct pr_error *err) {
    struct pr_server_context *context = &service->context;
    if (!check_port_options(config->exposed_ports, err))
        return false;
    context->constraints = pr_request_constraints_new(config->overrides, config->allowed_policies,
                                                      config->trusted, err);
    /* Uploaded assignments are unpacked in the temporary directory, so it must be unreadable too.
     */
    return context->constraints &&
           (!config->assignments_directory ||
            set_assignments_directory(context, config->assignments_directory, err)) &&
           pr_request_constraints_check_unreadable(context->constraints, g_get_tmp_dir(), err) &&
           start_default_zygote(context, err);
}

static bool open_store(struct service *service, const char *location, int64_t retention_ms,
                       bool claims_jobs, struct pr_error *err) {
    service->store = pr_store_new(&service->context, location, retention_ms, err);
    if (!service->store ||
        !pr_request_constraints_check_unreadable(service->context.constraints, location, err))
        return false;
    service->worker =
        pr_worker_new(&service->context, service->store, queued_job_kinds, claims_jobs);
    return true;
}

static bool is_drained(const struct service *service) {
    const struct pr_server_context *context = &service->context;
    return pr_scheduler_is_draining(context->scheduler) &&
           pr_scheduler_is_idle(context->scheduler) &&
           pr_callback_sender_is_idle(context->callback_sender) &&
           (!service->worker || pr_worker_is_idle(service->worker)) &&
           (!service->http_server || pr_http_server_is_idle(service->http_server)) &&
           (!service->json_lines || pr_json_lines_is_idle(service->json_lines));
}

/* This is the only loop driver after startup; no request handler processes events. */
static void run_until_drained(const struct service *service) {
    while (!is_drained(service))
        pr_pool_process_events(service->context.pool);
}

/* Returns a copy of `location` or, if that is null, the default store. Each port has a separate
 * default, so that two servers of one user do not claim each other's jobs. */
static char *resolve_store_location(const char *location, int port, struct pr_error *err) {
    if (location)
        return g_strdup(location);
    g_autofree char *directory = pr_create_state_directory(nullptr, err);
    if (directory)
        return g_strdup_printf("%s/jobs-%d.sqlite", directory, port);
    pr_error_add_context(err,
                         "cannot create the default job store; choose a location with --store");
    return nullptr;
}

bool pr_service_serve_http(struct pr_pool *pool, const struct pr_service_config *config,
                           const struct pr_http_config *http_config, struct pr_error *err) {
    cleanup_service struct service *service = create_service(pool, config);
    const char *token_file = http_config->token_file;
    cleanup_access struct pr_access *access = pr_access_new(token_file, err);
    if (!access)
        return false;
    struct pr_listen_socket socket_info;
    cleanup_fd int listen_fd = pr_listen_socket_open_address(
        http_config->listen_address, pr_access_is_token_required(access), &socket_info, err);
    if (listen_fd < 0)
        return false;
    g_autofree char *store_location =
        resolve_store_location(http_config->store.location, socket_info.port, err);
    if (!store_location || !configure_service(service, config, err) ||
        (token_file &&
         !pr_request_constraints_check_unreadable(service->context.constraints, token_file, err)) ||
        !open_store(service, store_location, http_config->store.retention_ms,
                    http_config->runs_queued_jobs, err))
        return false;

    struct pr_http_services services = {
        .server = &service->context, .store = service->store, .worker = service->worker};
    struct pr_router_config router = {.tables = route_tables, .access = access};
    service->http_server = pr_http_server_new(&services, pr_take_fd(&listen_fd),
                                              pr_router_select_handler, &router, err);
    if (!service->http_server)
        return false;
    pr_log_message(service->context.metrics, "listening on http://%s", socket_info.address);
    run_until_drained(service);
    pr_http_server_free(TAKE_PTR(service->http_server));
    return true;
}

static bool serve_json_lines(struct service *service, pr_json_line_callback *on_message,
                             void *context, struct pr_error *err) {
    service->json_lines = pr_json_lines_new(&service->context, on_message, context, err);
    if (!service->json_lines)
        return false;
    run_until_drained(service);
    bool succeeded = pr_json_lines_check_output(service->json_lines, err);
    pr_json_lines_free(TAKE_PTR(service->json_lines));
    return succeeded;
}

bool pr_service_serve_stdio(struct pr_pool *pool, const struct pr_service_config *config,
                            struct pr_error *err) {
    cleanup_service struct service *service = create_service(pool, config);
    return configure_service(service, config, err) &&
           serve_json_lines(service, pr_job_protocol_handle_message, &service->context, err);
}

bool pr_service_serve_mcp(struct pr_pool *pool, const struct pr_service_config *config,
                          struct pr_error *err) {
    cleanup_service struct service *service = create_service(pool, config);
    struct pr_mcp_tools *tools = pr_mcp_tools_new(&service->context);
    bool succeeded = configure_service(service, config, err) &&
                     serve_json_lines(service, pr_mcp_protocol_handle_message, tools, err);
    pr_mcp_tools_free(tools);
    return succeeded;
}

bool pr_service_run_worker(struct pr_pool *pool, const struct pr_service_config *config,
                           const struct pr_store_config *store_config, struct pr_error *err) {
    cleanup_service struct service *service = create_service(pool, config);
    if (!configure_service(service, config, err) ||
        !open_store(service, store_config->location, store_config->retention_ms, true, err))
        return false;
    pr_log_message(service->context.metrics, "taking jobs from the store, with %u slots",
                   pr_pool_get_slot_count(pool));
    run_until_drained(service);
    return true;
}
