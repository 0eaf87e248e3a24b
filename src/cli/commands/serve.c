#include "cli/commands/serve.h"

#include "cli/exit_status.h"
#include "cli/job_setup.h"
#include "cli/option_values.h"
#include "server/service.h"

#define DEFAULT_LISTEN_ADDRESS "127.0.0.1:2358"

constexpr size_t DEFAULT_QUEUE_LIMIT = 10'000;
constexpr size_t DEFAULT_SESSION_LIMIT = 256;
constexpr int64_t HOUR_MS = 3'600'000;
constexpr int64_t DEFAULT_IDLE_TIMEOUT_MS = HOUR_MS;
constexpr int64_t DEFAULT_RETENTION_MS = 24 * HOUR_MS;

/* Fills in `config` and returns the service's pool, or null with `err` set. */
static struct pr_pool *prepare_service(const struct pr_cli_options *options,
                                       struct pr_service_config *config, struct pr_error *err) {
    auto service = &options->service;
    *config = (struct pr_service_config){.overrides = &options->overrides,
                                         .allowed_policies = service->allowed_policies,
                                         .callback_hosts = service->callback_hosts,
                                         .exposed_ports = options->exposed_ports,
                                         .assignments_directory = service->assignments_directory,
                                         .queue_limit = DEFAULT_QUEUE_LIMIT,
                                         .session_limit = DEFAULT_SESSION_LIMIT,
                                         .session_idle_timeout_ms = DEFAULT_IDLE_TIMEOUT_MS,
                                         .trusted = service->trusted,
                                         .quiet = service->quiet};
    if (!pr_parse_count_option("--queue-limit", service->queue_limit, &config->queue_limit, err) ||
        !pr_parse_count_option("--session-limit", service->session_limit, &config->session_limit,
                               err) ||
        !pr_parse_duration_option("--idle-timeout", service->idle_timeout,
                                  &config->session_idle_timeout_ms, err))
        return nullptr;
    return pr_cli_create_pool(options, err);
}

/* Falls back to PROCTOR_STORE, which keeps a Redis password off the command line. */
static bool parse_store_config(const struct pr_cli_options *options, struct pr_store_config *config,
                               struct pr_error *err) {
    const char *variable = getenv("PROCTOR_STORE");
    *config = (struct pr_store_config){.location = options->service.store,
                                       .retention_ms = DEFAULT_RETENTION_MS};
    if (!config->location && variable && *variable)
        config->location = variable;
    return pr_parse_duration_option("--retain", options->service.retention, &config->retention_ms,
                                    err);
}

static bool serve_http(const struct pr_cli_options *options, struct pr_error *err) {
    auto service = &options->service;
    if (service->trusted)
        return pr_error_set(err, PR_BAD_INPUT, "--trusted is only for --stdio");
    struct pr_http_config http_config = {.listen_address = service->listen_address
                                                               ? service->listen_address
                                                               : DEFAULT_LISTEN_ADDRESS,
                                         .token_file = service->token_file,
                                         .runs_queued_jobs = !service->no_worker};
    if (!parse_store_config(options, &http_config.store, err))
        return false;
    struct pr_service_config config;
    struct pr_pool *pool = prepare_service(options, &config, err);
    return pool && pr_service_serve_http(pool, &config, &http_config, err);
}

static bool serve_stdio(const struct pr_cli_options *options, struct pr_error *err) {
    auto service = &options->service;
    if (service->listen_address || service->token_file || service->store || service->retention ||
        service->callback_hosts || service->no_worker)
        return pr_error_set(err, PR_BAD_INPUT,
                            "--stdio cannot be combined with --listen, --token-file, --store, "
                            "--retain, --allow-callback or --no-worker");
    struct pr_service_config config;
    struct pr_pool *pool = prepare_service(options, &config, err);
    return pool && pr_service_serve_stdio(pool, &config, err);
}

int pr_handle_serve_command(const struct pr_cli_options *options, struct pr_error *err) {
    bool succeeded = options->service.stdio ? serve_stdio(options, err) : serve_http(options, err);
    return succeeded ? PR_EXIT_PASS : -1;
}

int pr_handle_worker_command(const struct pr_cli_options *options, struct pr_error *err) {
    struct pr_store_config store_config;
    if (!parse_store_config(options, &store_config, err))
        return -1;
    if (!store_config.location) {
        pr_error_set(err, PR_BAD_INPUT,
                     "a worker needs --store, with the same value as its server");
        return -1;
    }
    struct pr_service_config config;
    struct pr_pool *pool = prepare_service(options, &config, err);
    return pool && pr_service_run_worker(pool, &config, &store_config, err) ? PR_EXIT_PASS : -1;
}

int pr_handle_mcp_command(const struct pr_cli_options *options, struct pr_error *err) {
    struct pr_service_config config;
    struct pr_pool *pool = prepare_service(options, &config, err);
    return pool && pr_service_serve_mcp(pool, &config, err) ? PR_EXIT_PASS : -1;
}
