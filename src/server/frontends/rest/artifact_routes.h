/* artifact_routes.h: the routes that list and download the artifacts of jobs and sessions. */
#pragma once

#include "server/frontends/http/router.h"

extern const struct pr_http_route pr_artifact_routes[];
