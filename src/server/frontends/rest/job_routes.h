/* job_routes.h: the routes /v1/run, /v1/grade and /v1/jobs/ID. */
#pragma once

#include "server/frontends/http/router.h"

extern const struct pr_http_route pr_job_routes[];
