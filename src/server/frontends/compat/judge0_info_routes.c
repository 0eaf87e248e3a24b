#include "server/frontends/compat/judge0_info_routes.h"

#include "config.h"
#include "host/linux/cpu_affinity.h"
#include "host/util/json_writer.h"
#include "server/core/callback_sender.h"
#include "server/core/metrics.h"
#include "server/core/request_constraints.h"
#include "server/core/scheduler.h"
#include "server/frontends/compat/judge0_fields.h"
#include "server/frontends/compat/judge0_serializer.h"
#include "server/store/worker.h"

#include <sys/utsname.h>

/* The official Judge0 client accepts only a server that reports a Judge0 version. */
static const char JUDGE0_VERSION[] = "1.13.1";

#define DISCLAIMER                                                                                 \
    "This is proctor " PACKAGE_VERSION                                                             \
    ", which implements the Judge0 CE API. It contains no code from Judge0 or isolate."

static void send_languages(struct pr_http_exchange *exchange, bool includes_archived_flag) {
    json_t *languages = json_array();
    PR_FOR_EACH(id, pr_judge0_language_ids) {
        json_t *language = pr_judge0_render_language(*id);
        if (includes_archived_flag)
            pr_json_set_field(language, "is_archived", json_false());
        json_array_append_new(languages, language);
    }
    pr_http_send_json(exchange, 200, languages);
}

static void handle_get_languages(struct pr_http_exchange *exchange) {
    send_languages(exchange, false);
}

static void handle_get_all_languages(struct pr_http_exchange *exchange) {
    send_languages(exchange, true);
}

static void handle_get_language(struct pr_http_exchange *exchange) {
    g_autofree char *requested_id = pr_http_copy_path_parameter(exchange);
    PR_FOR_EACH(id, pr_judge0_language_ids) {
        if (!g_ascii_string_to_signed(requested_id, 10, *id, *id, nullptr, nullptr))
            continue;
        json_t *language = pr_judge0_render_language(*id);
        json_object_update_new(language, json_pack("{sb ss sn ss}", "is_archived", false,
                                                   "source_file", "script.py", "compile_cmd",
                                                   "run_cmd", "python3 script.py"));
        pr_http_send_json(exchange, 200, language);
        return;
    }
    pr_http_send_error_message(exchange, 404, "Not Found");
}

static void handle_get_statuses(struct pr_http_exchange *exchange) {
    json_t *statuses = json_array();
    for (int id = PR_JUDGE0_IN_QUEUE; id <= PR_JUDGE0_MAX_STATUS; id++)
        json_array_append_new(statuses, pr_judge0_render_status(id));
    pr_http_send_json(exchange, 200, statuses);
}

static void handle_get_about(struct pr_http_exchange *exchange) {
    pr_http_send_json(exchange, 200,
                      json_pack("{ss ss ss ss}", "version", JUDGE0_VERSION, "homepage", "",
                                "source_code", "", "maintainer", DISCLAIMER));
}

static void handle_get_version(struct pr_http_exchange *exchange) {
    pr_http_send_body(exchange, 200, "text/plain", g_string_new(JUDGE0_VERSION));
}

static void handle_get_disclaimer(struct pr_http_exchange *exchange) {
    pr_http_send_body(exchange, 200, "text/plain", g_string_new(DISCLAIMER "\n"));
}

static json_t *render_number(const struct pr_judge0_field *field, double value) {
    return field->type == PR_JUDGE0_DECIMAL ? json_real(value) : json_integer((json_int_t)value);
}

/* Adds the default of `field` to `config`, with its maximum or whether it may be enabled. */
static void add_field_config(json_t *config, const struct pr_judge0_field *field) {
    bool is_limit = field->type == PR_JUDGE0_DECIMAL ||
                    (field->type == PR_JUDGE0_INTEGER && field->min_value >= 0);
    if (is_limit) {
        g_autofree char *max_name = g_strconcat("max_", field->name, nullptr);
        pr_json_set_field(config, field->name, render_number(field, field->default_value));
        pr_json_set_field(config, max_name, render_number(field, field->max_value));
    } else if (field->type == PR_JUDGE0_BOOLEAN) {
        g_autofree char *allow_name = g_strconcat("allow_", field->name, nullptr);
        pr_json_set_field(config, field->name, json_false());
        if (g_str_has_prefix(field->name, "enable_"))
            pr_json_set_field(config, allow_name,
                              json_boolean(strcmp(field->name, "enable_network") != 0));
    }
}

static void handle_get_config_info(struct pr_http_exchange *exchange) {
    const struct pr_server_context *server = exchange->services->server;
    json_t *config =
        json_pack("{sb sb sb s[] sb sb sb si sf sb sI sb si si sf sb}", "maintenance_mode", false,
                  "enable_wait_result", true, "enable_compiler_options", true,
                  "allowed_languages_for_compile_options", "enable_command_line_arguments", true,
                  "enable_submission_delete", false, "enable_callbacks",
                  pr_callback_sender_has_allowed_hosts(server->callback_sender),
                  "callbacks_max_tries", PR_CALLBACK_MAX_ATTEMPTS, "callbacks_timeout",
                  (double)PR_CALLBACK_TIMEOUT_SECONDS, "enable_additional_files", true,
                  "max_queue_size", (json_int_t)pr_scheduler_get_queue_limit(server->scheduler),
                  "enable_batched_submissions", true, "max_submission_batch_size",
                  PR_JUDGE0_MAX_BATCH_SIZE, "max_extract_size", PR_JUDGE0_MAX_EXTRACTED_FILE_KB,
                  "submission_cache_duration", 0.0, "use_docs_as_homepage", false);
    for (size_t i = 0; i < PR_JUDGE0_FIELD_COUNT; i++) {
        struct pr_judge0_field field =
            pr_judge0_get_field(i, pr_request_constraints_get_limits(server->constraints));
        add_field_config(config, &field);
    }
    pr_http_send_json(exchange, 200, config);
}

static void handle_get_workers(struct pr_http_exchange *exchange) {
    const struct pr_scheduler *scheduler = exchange->services->server->scheduler;
    int slot_count = (int)pr_scheduler_get_slot_count(scheduler);
    int running_count = (int)pr_scheduler_get_running_count(scheduler);
    pr_http_send_json(exchange, 200,
                      json_pack("[{ss sI si si si si si}]", "queue", JUDGE0_VERSION, "size",
                                (json_int_t)pr_worker_get_queue_length(exchange->services->worker),
                                "available", slot_count, "idle", slot_count - running_count,
                                "working", running_count, "paused", 0, "failed", 0));
}

static void handle_get_system_info(struct pr_http_exchange *exchange) {
    struct utsname system_info = {};
    uname(&system_info);
    pr_http_send_json(exchange, 200,
                      json_pack("{ss so}", "Architecture", system_info.machine, "CPU(s)",
                                json_sprintf("%d", pr_get_cpu_count())));
}

static void handle_get_statistics(struct pr_http_exchange *exchange) {
    uint64_t job_count = pr_metrics_get_job_count(exchange->services->server->metrics);
    pr_http_send_json(exchange, 200,
                      json_pack("{s{sI}}", "submissions", "total", (json_int_t)job_count));
}

/* The router has already checked the token. */
static void handle_post_authenticate(struct pr_http_exchange *exchange) {
    pr_http_send_body(exchange, 200, PR_JSON_MIME_TYPE, nullptr);
}

#define GET_ROUTE(route_pattern, route_handler)                                                    \
    {.method = "GET",                                                                              \
     .pattern = (route_pattern),                                                                   \
     .handler = (route_handler),                                                                   \
     .auth_scheme = PR_AUTH_JUDGE0}

const struct pr_http_route pr_judge0_info_routes[] = {
    GET_ROUTE("/languages", handle_get_languages),
    GET_ROUTE("/languages/all", handle_get_all_languages),
    GET_ROUTE("/languages/*", handle_get_language),
    GET_ROUTE("/statuses", handle_get_statuses),
    GET_ROUTE("/about", handle_get_about),
    GET_ROUTE("/version", handle_get_version),
    GET_ROUTE("/license", handle_get_disclaimer),
    GET_ROUTE("/isolate", handle_get_disclaimer),
    GET_ROUTE("/config_info", handle_get_config_info),
    GET_ROUTE("/workers", handle_get_workers),
    GET_ROUTE("/system_info", handle_get_system_info),
    GET_ROUTE("/statistics", handle_get_statistics),
    {.method = "POST",
     .pattern = "/authenticate",
     .handler = handle_post_authenticate,
     .auth_scheme = PR_AUTH_JUDGE0},
    {},
};
