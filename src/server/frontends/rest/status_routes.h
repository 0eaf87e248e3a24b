/* status_routes.h: the routes /healthz, /metrics and /openapi.json. */
#pragma once

#include "server/frontends/http/router.h"

extern const struct pr_http_route pr_status_routes[];
