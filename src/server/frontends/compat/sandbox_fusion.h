/* sandbox_fusion.h: SandboxFusion's route POST /run_code, for Python and pytest. */
#pragma once

#include "server/frontends/http/router.h"

extern const struct pr_http_route pr_sandbox_fusion_routes[];
