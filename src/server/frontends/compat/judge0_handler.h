/* judge0_handler.h: the operation that runs a Judge0 submission. */
#pragma once

#include "server/core/request.h"

/* The body is the output of pr_judge0_normalize_submission. Every parse error has the form
 * "FIELD: description". The result is the input of pr_judge0_render_submission. */
extern const struct pr_request_handler pr_judge0_handler;
