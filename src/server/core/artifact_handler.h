/* artifact_handler.h: the operation that lists or reads the artifacts of a run or a session. */
#pragma once

#include "server/core/request.h"

/* The body has `job`, unless the request is attached to a session. If the body has `path`, the
 * result describes that file and `artifact_contents` holds its bytes; otherwise the result lists
 * all files. */
extern const struct pr_request_handler pr_artifact_handler;

/* Sets `err` to the error for an unknown artifact, and returns false. */
bool pr_error_set_artifact_not_found(struct pr_error *err);
