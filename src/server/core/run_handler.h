/* run_handler.h: the operation behind POST /v1/run, which runs one program. */
#pragma once

#include "server/core/request.h"

extern const struct pr_request_handler pr_run_handler;
