/* judge0_info_routes.h: the Judge0 routes that describe the server. */
#pragma once

#include "server/frontends/http/router.h"

extern const struct pr_http_route pr_judge0_info_routes[];
