/* grade_handler.h: the operation behind POST /v1/grade, which grades one submission. */
#pragma once

#include "server/core/request.h"

extern const struct pr_request_handler pr_grade_handler;
