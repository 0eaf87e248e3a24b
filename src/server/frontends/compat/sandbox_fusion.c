#include "server/frontends/compat/sandbox_fusion.h"

#include "common/base/os.h"
#include "common/ipc/file_list.h"
#include "host/supervisor/artifacts.h"
#include "host/util/file_reader.h"
#include "host/util/json_writer.h"
#include "server/core/encoding.h"
#include "server/core/job_options.h"
#include "server/core/request_error.h"
#include "server/core/request_parser.h"
#include "server/frontends/compat/judge0_fields.h"
#include "server/frontends/http/http_request.h"

#define MAIN_FILE_NAME "sandbox_main.py"
#define TEST_FILE_NAME "test_sandbox.py"

constexpr double DEFAULT_TIMEOUT_SECONDS = 10;
constexpr double BYTES_PER_MB = 1 << 20;

struct run_code_state {
    char **fetch_paths; /* the field `fetch_files`; null if it is absent or empty */
};

/* Leaves `number` unchanged if the field `name` is absent. */
static bool parse_number_field(const json_t *body, const char *name, double *number,
                               struct pr_error *err) {
    json_t *value = pr_json_get_field(body, name);
    if (!value)
        return true;
    *number = json_number_value(value);
    return json_is_number(value) || pr_error_set(err, PR_BAD_INPUT, "%s: expected a number", name);
}

static int64_t clamp_limit(enum pr_limit_id limit_id, double value, int64_t max_value) {
    return (int64_t)CLAMP(value, (double)pr_limit_table[limit_id].min_value, (double)max_value);
}

/* SandboxFusion clients request high limits and do not expect an error, so the limits are clamped.
 */
static bool parse_limits(struct pr_server_request *request, struct pr_error *err) {
    double timeout_seconds = DEFAULT_TIMEOUT_SECONDS, memory_mb = -1;
    if (!parse_number_field(request->body, "run_timeout", &timeout_seconds, err) ||
        !parse_number_field(request->body, "memory_limit_MB", &memory_mb, err))
        return false;
    struct pr_limits max_limits = pr_judge0_get_max_limits(&request->server_limits);
    struct pr_limits *limits = &request->job.limits;
    limits->wall_ms = clamp_limit(PR_LIMIT_WALL_TIME, timeout_seconds * 1000, max_limits.wall_ms);
    limits->time_ms = pr_min(limits->wall_ms, max_limits.time_ms);
    limits->memory = memory_mb > 0
                         ? clamp_limit(PR_LIMIT_MEMORY, memory_mb * BYTES_PER_MB, max_limits.memory)
                         : max_limits.memory;
    return true;
}

static bool parse_code(struct pr_server_request *request, struct pr_error *err) {
    struct pr_program *program = &request->job.program;
    const char *language = "";
    if (!pr_parse_c_string_field(request->body, "language", &language, err) ||
        !pr_parse_string_field(request->body, "code", &program->source, err))
        return false;
    bool is_pytest = strcmp(language, "pytest") == 0;
    if (!is_pytest && strcmp(language, "python") != 0)
        return pr_error_set(err, PR_BAD_INPUT, "language: Input should be 'python' or 'pytest'");
    if (!program->source.data)
        return pr_error_set(err, PR_BAD_INPUT, "code: Field required");
    if (!pr_check_source_field(program->source, "code", err))
        return false;
    program->file_name = MAIN_FILE_NAME;
    if (is_pytest) {
        pr_input_file_encode(&request->files, (struct pr_input_file){.name = TEST_FILE_NAME,
                                                                     .bytes = program->source});
        program->source = pr_span_from_string(
            "import pytest\n"
            "raise SystemExit(pytest.main(['-pno:cacheprovider', '" TEST_FILE_NAME "']))\n");
    }
    return true;
}

/* Every error has the form "FIELD: description", which send_validation_error splits. */
static bool parse_body(struct pr_server_request *request, struct pr_error *err) {
    struct run_code_state *state = request->state;
    if (!pr_job_options_select_policy(request, nullptr, err) || !parse_code(request, err) ||
        !parse_limits(request, err) ||
        !pr_parse_string_field(request->body, "stdin", &request->job.run.input.data, err) ||
        !pr_parse_files_field(request->body, true, &request->files, err) ||
        !pr_parse_string_list_field(request->body, "fetch_files", &state->fetch_paths, err))
        return false;
    request->job.lists_artifacts = state->fetch_paths != nullptr;
    for (char **path = state->fetch_paths; path && *path; path++)
        if (!pr_check_file_name(*path, err))
            return pr_error_add_context(err, "fetch_files");
    return true;
}

/* Takes ownership of `files` and of `run_result`, which may be null. */
static json_t *create_response(const char *status, const char *message, json_t *run_result,
                               json_t *files) {
    return json_pack("{ss so sn so? sn so}", "status", status, "message",
                     pr_string_to_json(message), "compile_result", "run_result", run_result,
                     "executor_pod_name", "files", files);
}

static json_t *render_internal_error(const char *message) {
    return create_response("SandboxError", message, nullptr, json_object());
}

/* Returns the requested files in base64, or null if their total size exceeds the disk limit, which
 * is possible when several paths name the same file. */
static json_t *fetch_files(const struct pr_server_request *request,
                           const struct pr_result *result) {
    const struct run_code_state *state = request->state;
    json_auto_t *files = json_object();
    size_t max_size = (size_t)request->job.limits.disk, total_size = 0;
    for (char **path = state->fetch_paths; path && *path && total_size <= max_size; path++) {
        g_autoptr(GString) contents =
            pr_artifacts_read_file(result->artifacts, *path, max_size, &(struct pr_error){});
        if (!contents)
            continue;
        total_size += contents->len;
        json_object_set_new(files, *path, pr_base64_encode(pr_string_to_span(contents)));
    }
    return total_size <= max_size ? json_incref(files) : nullptr;
}

static json_t *render_result(struct pr_server_request *request, const struct pr_result *result) {
    if (result->verdict == PR_INTERNAL_ERROR)
        return render_internal_error(result->message);
    json_t *files = fetch_files(request, result);
    if (!files)
        return create_response("Failed", "fetch_files: the program wrote more than the disk limit",
                               nullptr, json_object());
    bool has_passed = result->verdict == PR_PASS, has_timed_out = result->verdict == PR_TIME_LIMIT;
    int return_code = result->signal ? -result->signal : has_passed ? 0 : MAX(result->exit_code, 1);
    json_t *run_result =
        json_pack("{ss sf so so so}", "status", has_timed_out ? "TimeLimitExceeded" : "Finished",
                  "execution_time", (double)result->wall_us / 1e6, "return_code",
                  has_timed_out ? json_null() : json_integer(return_code), "stdout",
                  pr_span_to_json(pr_string_to_span(result->stdout_text)), "stderr",
                  pr_span_to_json(pr_string_to_span(result->stderr_text)));
    return create_response(has_passed ? "Success" : "Failed",
                           result->limit || result->violations->len ? result->message : "",
                           run_result, files);
}

static void clear_state(struct pr_server_request *request) {
    const struct run_code_state *state = request->state;
    g_strfreev(state->fetch_paths);
}

static const struct pr_request_handler run_code_handler = {
    .name = "run_code",
    .is_compat_api = true,
    .state_size = sizeof(struct run_code_state),
    .parse_body = parse_body,
    .render_result = render_result,
    .render_internal_error = render_internal_error,
    .clear_state = clear_state,
};

static void on_request_complete(void *exchange, struct pr_server_request *, json_t *result,
                                const struct pr_error *err) {
    pr_http_send_result(exchange, result, err);
}

/* Sends `err` in FastAPI's format. `is_field_error` means that its message begins with a field. */
static void send_validation_error(struct pr_http_exchange *exchange, const struct pr_error *err,
                                  bool is_field_error) {
    g_auto(GStrv) parts = g_strsplit(err->message, ": ", 2);
    bool has_field = is_field_error && parts[1];
    json_t *location = has_field ? json_pack("[so]", "body", pr_string_to_json(parts[0]))
                                 : json_pack("[s]", "body");
    pr_http_send_json(exchange, 422,
                      json_pack("{s[{ss so so}]}", "detail", "type", "value_error", "loc", location,
                                "msg", pr_string_to_json(has_field ? parts[1] : err->message)));
}

static void handle_post_run_code(struct pr_http_exchange *exchange) {
    struct pr_error err;
    cleanup_request struct pr_server_request *request = pr_http_create_request(
        exchange, &run_code_handler, pr_string_to_span(exchange->body), &err);
    if (request && pr_request_parse_body(request, &err))
        pr_http_submit_request(exchange, TAKE_PTR(request), on_request_complete);
    else if (pr_get_http_status(&err) == 400)
        send_validation_error(exchange, &err, request != nullptr);
    else
        pr_http_send_error(exchange, &err);
}

const struct pr_http_route pr_sandbox_fusion_routes[] = {
    {.method = "POST", .pattern = "/run_code", .handler = handle_post_run_code},
    {},
};
