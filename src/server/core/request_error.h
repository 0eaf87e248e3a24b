/* request_error.h: maps errors to HTTP status codes. */
#pragma once

#include "common/base/error.h"

/* The PR_BAD_INPUT errors whose status is not 400. A pr_error stores the value in `errnum`. */
enum pr_request_error {
    PR_REQUEST_TOO_LARGE = E2BIG,
    PR_REQUEST_NOT_FOUND = ESRCH,
    PR_REQUEST_CONFLICT = EALREADY,
    PR_REQUEST_UNAVAILABLE = EBUSY,
};

/* Sets `err` to a PR_BAD_INPUT error with `code`, and returns false. */
PR_PRINTF(3, 4)
bool pr_request_error_set(struct pr_error *err, enum pr_request_error code, const char *format,
                          ...);
int pr_get_http_status(const struct pr_error *err);
