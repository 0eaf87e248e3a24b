#include "common/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

PR_PRINTF(2, 0)
static void format_message(struct pr_error *err, const char *format, va_list arguments) {
    vsnprintf(err->message, sizeof err->message, format, arguments);
}

static void append_cause(struct pr_error *err, const char *cause) {
    size_t length = strlen(err->message);
    snprintf(err->message + length, sizeof err->message - length, ": %s", cause);
}

bool pr_error_set(struct pr_error *err, enum pr_error_kind kind, const char *format, ...) {
    err->kind = kind;
    err->errnum = 0;
    va_list arguments;
    va_start(arguments, format);
    format_message(err, format, arguments);
    va_end(arguments);
    return false;
}

bool pr_error_set_errno(struct pr_error *err, enum pr_error_kind kind, const char *format, ...) {
    err->kind = kind;
    err->errnum = errno;
    va_list arguments;
    va_start(arguments, format);
    format_message(err, format, arguments);
    va_end(arguments);
    append_cause(err, strerror(err->errnum));
    return false;
}

bool pr_error_add_context(struct pr_error *err, const char *format, ...) {
    struct pr_error cause = *err;
    va_list arguments;
    va_start(arguments, format);
    format_message(err, format, arguments);
    va_end(arguments);
    append_cause(err, cause.message);
    return false;
}
