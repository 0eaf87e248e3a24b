#include "server/core/run_handler.h"

#include "common/ipc/file_list.h"
#include "host/report/json_output.h"
#include "host/util/json_writer.h"
#include "server/core/artifact_cache.h"
#include "server/core/job_options.h"
#include "server/core/request_parser.h"

static const char MAIN_FILE_NAME[] = "main.py";

static bool parse_files(struct pr_server_request *request, struct pr_error *err) {
    if (!pr_parse_files_field(request->body, false, &request->files, err))
        return false;
    struct pr_input_file file;
    PR_FOR_EACH_INPUT_FILE(file, pr_buffer_get_span(&request->files)) {
        if (strcmp(file.name, MAIN_FILE_NAME) == 0)
            return pr_error_set(err, PR_BAD_INPUT,
                                "files: %s is reserved as the file name of the source",
                                MAIN_FILE_NAME);
    }
    return true;
}

static bool parse_body(struct pr_server_request *request, struct pr_error *err) {
    static const char *const fields[] = {"source", "stdin",        "args", "files", "policy",
                                         "limits", "callback_url", "data", nullptr};
    struct pr_job *job = &request->job;
    json_t *body = request->body;
    job->program.file_name = MAIN_FILE_NAME;
    job->program.extra_files_are_data = true;
    job->lists_artifacts = true;
    if (!pr_check_known_fields(body, fields, err) ||
        !pr_parse_string_field(body, "source", &job->program.source, err))
        return false;
    if (!job->program.source.data)
        return pr_error_set_missing_field(err, "source");
    return pr_check_source_field(job->program.source, "source", err) &&
           pr_parse_string_field(body, "stdin", &job->run.input.data, err) &&
           pr_parse_string_list_field(body, "args", &job->run.args, err) &&
           pr_job_options_parse_sandbox_fields(request, body, err) && parse_files(request, err) &&
           pr_job_options_parse_callback_url(request, err);
}

static json_t *render_result(struct pr_server_request *request, const struct pr_result *result) {
    json_t *response = pr_run_result_to_json(result);
    if (pr_artifacts_get_count(result->artifacts) == 0)
        return response;
    request->artifacts = pr_artifacts_ref(result->artifacts);
    pr_json_set_field(response, "id", json_string(request->id));
    /* The worker saves a queued job's artifacts in the store instead. */
    if (!request->is_from_store)
        pr_artifact_cache_add_job(request->server->artifact_cache, request->id, request->artifacts);
    return response;
}

static json_t *render_internal_error(const char *message) {
    cleanup_result struct pr_result *result = pr_result_new();
    pr_result_set_verdict(result, PR_INTERNAL_ERROR, "%s", message);
    return pr_run_result_to_json(result);
}

const struct pr_request_handler pr_run_handler = {
    .name = "run",
    .parse_body = parse_body,
    .render_result = render_result,
    .render_internal_error = render_internal_error,
};
