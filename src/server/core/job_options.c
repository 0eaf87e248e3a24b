#include "server/core/job_options.h"

#include "host/policy/limit_table.h"
#include "host/util/yaml_reader.h"
#include "server/core/callback_sender.h"
#include "server/core/request_constraints.h"
#include "server/core/request_parser.h"

bool pr_job_options_select_policy(struct pr_server_request *request, const char *name,
                                  struct pr_error *err) {
    struct pr_request_constraints *constraints = request->server->constraints;
    struct pr_job *job = &request->job;
    job->policy = pr_request_constraints_resolve_policy(
        constraints, name ? name : request->default_policy_name,
        pr_request_constraints_is_trusted(constraints), nullptr, err);
    if (!job->policy)
        return false;
    job->limits = job->policy->limits;
    pr_limits_apply_overrides(&job->limits, &request->server_limits);
    job->output.max_stdout_size = job->output.max_stderr_size = SIZE_MAX;
    return true;
}

static bool parse_datasets(struct pr_server_request *request, const json_t *object,
                           const char *policy_name, struct pr_error *err) {
    struct pr_request_constraints *constraints = request->server->constraints;
    g_auto(GStrv) datasets = nullptr;
    if (!pr_parse_string_list_field(object, "data", &datasets, err))
        return false;
    if (!datasets)
        return true;
    if (!pr_request_constraints_is_trusted(constraints))
        return pr_error_set(err, PR_BAD_INPUT,
                            "data: only the operator can name server paths, with --data; upload "
                            "files in `files` instead");
    request->job.policy = pr_request_constraints_load_with_datasets(
        constraints, policy_name ? policy_name : request->default_policy_name, datasets, err);
    return request->job.policy != nullptr;
}

bool pr_job_options_parse_limits(struct pr_server_request *request, const json_t *object,
                                 struct pr_error *err) {
    struct pr_limits requested_limits = {};
    json_t *limits = pr_json_get_field(object, "limits");
    if (limits && !pr_yaml_read_json(limits, "limits", pr_limits_read_yaml, &requested_limits, err))
        return false;
    if (!pr_request_constraints_is_trusted(request->server->constraints) &&
        !pr_check_requested_limits(&requested_limits, &request->job.limits, err))
        return false;
    pr_limits_apply_overrides(&request->job.limits, &requested_limits);
    return true;
}

bool pr_job_options_parse_sandbox_fields(struct pr_server_request *request, const json_t *object,
                                         struct pr_error *err) {
    const char *policy_name = nullptr;
    return pr_parse_c_string_field(object, "policy", &policy_name, err) &&
           pr_job_options_select_policy(request, policy_name, err) &&
           parse_datasets(request, object, policy_name, err) &&
           pr_job_options_parse_limits(request, object, err);
}

bool pr_job_options_parse_callback_url(struct pr_server_request *request, struct pr_error *err) {
    return pr_parse_c_string_field(request->body, "callback_url", &request->callback_url, err) &&
           (!request->callback_url || request->is_from_store ||
            pr_callback_sender_check_url(request->server->callback_sender, request->callback_url,
                                         err));
}
