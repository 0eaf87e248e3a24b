/* error.h: the error type of the whole program. An error means that proctor could not do its job; a
 * wrong answer or a timeout is a verdict, not an error. The caller allocates the struct. Every
 * function here returns false, so that a failing function can return the call's result. */
#pragma once

#include "common/base/cleanup.h"

enum pr_error_kind { PR_BAD_INPUT = 1, PR_UNSUPPORTED, PR_SYSTEM };

struct pr_error {
    enum pr_error_kind kind;
    int errnum;
    char message[600];
};

PR_PRINTF(3, 4)
bool pr_error_set(struct pr_error *err, enum pr_error_kind kind, const char *format, ...);
/* Like pr_error_set, but also stores errno in `err` and appends its description to the message. */
PR_PRINTF(3, 4)
bool pr_error_set_errno(struct pr_error *err, enum pr_error_kind kind, const char *format, ...);
#define pr_error_set_system(err, ...) pr_error_set_errno(err, PR_SYSTEM, __VA_ARGS__)
/* Prefixes the message of `err` with the formatted context and ": ". */
PR_PRINTF(2, 3) bool pr_error_add_context(struct pr_error *err, const char *format, ...);
