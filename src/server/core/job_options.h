/* job_options.h: parses the request fields that several handlers share, and applies the request
 * constraints to them. */
#pragma once

#include "server/core/request.h"

/* Gives the job of `request` the policy `name`, or the request's default policy if `name` is null.
 * The job gets the policy's limits, overridden by the server's, and retains all of its output. */
[[nodiscard]] bool pr_job_options_select_policy(struct pr_server_request *request, const char *name,
                                                struct pr_error *err);
/* Applies the field `limits` of `object` to the job of `request`. An untrusted client can only
 * lower the job's current limits. */
[[nodiscard]] bool pr_job_options_parse_limits(struct pr_server_request *request,
                                               const json_t *object, struct pr_error *err);
/* Applies the fields `policy`, `data` and `limits` of `object` to the job of `request`. Only a
 * trusted client may set `data`. */
[[nodiscard]] bool pr_job_options_parse_sandbox_fields(struct pr_server_request *request,
                                                       const json_t *object, struct pr_error *err);
/* Sets `request->callback_url` from the request's body. Checks the host unless the request comes
 * from the store, in which case the accepting server has checked it. */
[[nodiscard]] bool pr_job_options_parse_callback_url(struct pr_server_request *request,
                                                     struct pr_error *err);
