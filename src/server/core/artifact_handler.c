#include "server/core/artifact_handler.h"

#include "host/report/json_output.h"
#include "server/core/artifact_cache.h"
#include "server/core/request_error.h"
#include "server/core/request_parser.h"
#include "server/core/server_session.h"

bool pr_error_set_artifact_not_found(struct pr_error *err) {
    return pr_request_error_set(err, PR_REQUEST_NOT_FOUND,
                                "no such artifact: the path is unknown, or the job has expired");
}

static bool parse_body(struct pr_server_request *request, struct pr_error *err) {
    static const char *const job_fields[] = {"job", "path", nullptr};
    static const char *const session_fields[] = {"path", nullptr};
    const char *unused_string;
    return pr_check_known_fields(request->body, request->session ? session_fields : job_fields,
                                 err) &&
           pr_parse_c_string_field(request->body, "job", &unused_string, err) &&
           pr_parse_c_string_field(request->body, "path", &unused_string, err);
}

/* Returns a new reference to the artifacts that `request` selects, or null if there are none. */
static struct pr_artifacts *acquire_artifacts(const struct pr_server_request *request) {
    if (request->session)
        return pr_server_session_list_artifacts(request->session);
    struct pr_artifacts *artifacts = pr_artifact_cache_find_job(
        request->server->artifact_cache, pr_json_get_field_span(request->body, "job").data);
    return artifacts ? pr_artifacts_ref(artifacts) : nullptr;
}

static void fetch_artifacts(struct pr_server_request *request) {
    cleanup_artifacts struct pr_artifacts *artifacts = acquire_artifacts(request);
    const char *path = json_string_value(pr_json_get_field(request->body, "path"));
    if (!path) {
        pr_request_send_result(request, PR_PASS,
                               json_pack("{so}", "artifacts", pr_artifacts_to_json(artifacts)));
        return;
    }
    struct pr_error err;
    const struct pr_artifact *file = pr_artifacts_find_file(artifacts, path);
    if (file)
        request->artifact_contents =
            pr_artifacts_read_file(artifacts, file->name, (size_t)file->size, &err);
    else
        pr_error_set_artifact_not_found(&err);
    if (request->artifact_contents)
        pr_request_send_result(request, PR_PASS, pr_artifact_to_json(file));
    else
        pr_request_send_error(request, &err);
}

const struct pr_request_handler pr_artifact_handler = {
    .name = "artifact",
    .parse_body = parse_body,
    .start = fetch_artifacts,
    .clear_state = pr_server_session_detach_request,
};
