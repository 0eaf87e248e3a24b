/* verdict.h: how a run or a test ended. */
#pragma once

enum pr_verdict {
    PR_PASS,
    PR_WRONG_ANSWER,
    PR_RUNTIME_ERROR,
    PR_SYNTAX_ERROR,
    PR_POLICY_VIOLATION,
    PR_TIME_LIMIT,
    PR_MEMORY_LIMIT,
    PR_OUTPUT_LIMIT,
    PR_FILE_LIMIT,
    PR_THREAD_LIMIT,
    PR_PROCESS_LIMIT,
    PR_NO_SUBMISSION,
    PR_INTERNAL_ERROR,
    PR_SKIPPED,
    PR_VERDICT_COUNT
};

const char *pr_verdict_get_name(enum pr_verdict verdict);
/* Whether a submission's process may report this of itself. None of these earns or voids a score.
 */
bool pr_verdict_is_self_reportable(enum pr_verdict verdict);
