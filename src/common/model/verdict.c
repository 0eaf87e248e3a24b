#include "common/model/verdict.h"

const char *pr_verdict_get_name(enum pr_verdict verdict) {
    static const char *const names[PR_VERDICT_COUNT] = {
        [PR_PASS] = "pass",
        [PR_WRONG_ANSWER] = "wrong_answer",
        [PR_RUNTIME_ERROR] = "runtime_error",
        [PR_SYNTAX_ERROR] = "syntax_error",
        [PR_POLICY_VIOLATION] = "policy_violation",
        [PR_TIME_LIMIT] = "time_limit",
        [PR_MEMORY_LIMIT] = "memory_limit",
        [PR_OUTPUT_LIMIT] = "output_limit",
        [PR_FILE_LIMIT] = "file_limit",
        [PR_THREAD_LIMIT] = "thread_limit",
        [PR_PROCESS_LIMIT] = "process_limit",
        [PR_NO_SUBMISSION] = "no_submission",
        [PR_INTERNAL_ERROR] = "internal_error",
        [PR_SKIPPED] = "skipped",
    };
    return names[verdict];
}

bool pr_verdict_is_self_reportable(enum pr_verdict verdict) {
    return verdict == PR_RUNTIME_ERROR || verdict == PR_SYNTAX_ERROR ||
           verdict == PR_POLICY_VIOLATION || verdict == PR_MEMORY_LIMIT || verdict == PR_FILE_LIMIT;
}
