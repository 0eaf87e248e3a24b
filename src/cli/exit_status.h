/* exit_status.h: the exit statuses that all commands except `exec` share. */
#pragma once

#include "common/model/verdict.h"

enum pr_exit_status { PR_EXIT_PASS, PR_EXIT_NOT_PASS, PR_EXIT_BAD_INPUT, PR_EXIT_INTERNAL_ERROR };

/* `exec` returns the program's status, so it reports its own outcomes like timeout(1). */
constexpr int PR_EXEC_EXIT_LIMIT_EXCEEDED = 124;
constexpr int PR_EXEC_EXIT_ERROR = 125;

static inline int pr_get_verdict_exit_status(enum pr_verdict verdict) {
    if (verdict == PR_PASS)
        return PR_EXIT_PASS;
    return verdict == PR_INTERNAL_ERROR ? PR_EXIT_INTERNAL_ERROR : PR_EXIT_NOT_PASS;
}
