/* session_routes.h: the routes that open, use and close sessions under /v1/sessions. */
#pragma once

#include "server/frontends/http/router.h"

extern const struct pr_http_route pr_session_routes[];
