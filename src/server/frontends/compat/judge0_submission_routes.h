/* judge0_submission_routes.h: the Judge0 routes that create and read submissions. The error
 * messages are Judge0's, verbatim. */
#pragma once

#include "server/frontends/http/router.h"

extern const struct pr_http_route pr_judge0_submission_routes[];
