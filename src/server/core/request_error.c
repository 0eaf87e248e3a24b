#include "server/core/request_error.h"

#include <stdarg.h>
#include <stdio.h>

bool pr_request_error_set(struct pr_error *err, enum pr_request_error code, const char *format,
                          ...) {
    char message[sizeof err->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    pr_error_set(err, PR_BAD_INPUT, "%s", message);
    err->errnum = (int)code;
    return false;
}

int pr_get_http_status(const struct pr_error *err) {
    if (err->kind != PR_BAD_INPUT)
        return 500;
    switch (err->errnum) {
    case PR_REQUEST_TOO_LARGE:
        return 413;
    case PR_REQUEST_NOT_FOUND:
        return 404;
    case PR_REQUEST_CONFLICT:
        return 409;
    case PR_REQUEST_UNAVAILABLE:
        return 503;
    default:
        return 400;
    }
}
