/* result.h: the reference-counted result of a run, a test case or a session's execution. */
#pragma once

#include "common/base/error.h"
#include "common/ipc/sandbox_protocol.h"
#include "common/model/verdict.h"
#include "host/policy/limit_table.h"

#include <glib.h>

struct pr_artifacts;

/* A system call that the seccomp filter denied. */
struct pr_denial {
    char syscall_name[32];
    const char *reason; /* a verb phrase for the denied operation, such as "use the network" */
};

/* The outcome of repeating a test in one process. The journal stores these values. */
enum pr_cross_check_outcome {
    PR_CROSS_CHECK_NOT_RUN,
    PR_CROSS_CHECK_AGREES,
    PR_CROSS_CHECK_DIFFERS,
};

/* Why a result needs review. The journal stores these values. */
enum pr_review_reason {
    PR_REVIEW_NOT_EVALUATED, /* an operation was refused, or the checker failed */
    PR_REVIEW_MISSING_LIBRARY,
    PR_REVIEW_PASSES_ONLY_SEALED,
    PR_REVIEW_PASSES_ONLY_UNSEALED,
    PR_REVIEW_CREDIT_DIFFERS,
    PR_REVIEW_REASON_COUNT
};

/* Strings are never null. They can come from the submission, so they may be invalid UTF-8. */
struct pr_result {
    enum pr_verdict verdict;
    const char *message;
    const char *judge_message;     /* an output validator's message, which no student sees */
    const struct pr_limit *limit;  /* the limit that was exceeded, or null */
    enum pr_error_kind error_kind; /* set if `verdict` is PR_INTERNAL_ERROR */
    bool needs_review;
    enum pr_review_reason review_reason; /* has a meaning only if `needs_review` */
    enum pr_cross_check_outcome cross_check;
    bool has_detailed_message; /* `message` has information beyond `expected` and `actual` */
    bool skipped, used_object_operations, has_partial_credit; /* see `struct pr_report` */
    bool is_exact, has_unknown_sides;                         /* see `struct pr_report` */
    double credit;

    /* These describe the processes of a test case, and the journal does not store them. */
    bool is_last_in_sandbox;       /* any later case ran in a new sandbox */
    bool is_load_failure;          /* the sandbox ended before its first case started */
    bool is_test_runner_violation; /* the test runner exceeded `limit` */
    int64_t test_runner_cpu_us;

    GString *stdout_text, *stderr_text;
    GArray *prompts; /* `struct pr_prompt` ranges, reported by the sandbox and not validated */
    int exit_code;   /* 128 + `signal` after a signal; -1 if the process did not exit */
    int signal;
    int64_t cpu_us, wall_us, memory_kb;

    struct pr_exception error; /* `error.type` is empty if there was no exception */
    GArray *violations;        /* elements are `struct pr_violation` */
    GArray *denials;           /* elements are `struct pr_denial`, one for each system call */
    const char *call, *expected, *actual;
    const char *leaderboard_value; /* see `struct pr_report` */
    /* The 1-based number of the first wrong output line, which `expected` and `actual` then quote.
     * The value is 0 if no output was compared. */
    size_t differing_line;

    struct pr_artifacts *artifacts; /* see artifacts.h; may be null */

    /* If not null, a student sees this result instead, because the text of the outer one may reveal
     * hidden data. It has the same verdict, and is owned by the outer result. */
    struct pr_result *student_result;

    GStringChunk *strings; /* owns the strings of this result */
};

/* The state of a session's variables after an execution. */
enum pr_variables_state { PR_VARIABLES_KEPT, PR_VARIABLES_ROLLED_BACK, PR_VARIABLES_LOST };

/* Returns an empty result whose verdict is PR_PASS. */
struct pr_result *pr_result_new();
/* Returns a new reference to `result`. A shared result must not be modified. */
struct pr_result *pr_result_ref(struct pr_result *result);
/* Returns a copy of `result` that may be modified. It shares `artifacts` and `student_result`. */
struct pr_result *pr_result_copy(const struct pr_result *result);
/* Releases a reference to `result`, which may be null. */
void pr_result_unref(struct pr_result *result);

static inline void pr_result_unrefp(struct pr_result **result) {
    pr_result_unref(*result);
}

#define cleanup_result [[gnu::cleanup(pr_result_unrefp)]]

/* Sets `verdict` and formats the message. The arguments may include `result->message`. */
PR_PRINTF(3, 4)
void pr_result_set_verdict(struct pr_result *result, enum pr_verdict verdict, const char *format,
                           ...);
/* Sets the verdict to PR_INTERNAL_ERROR, with the kind and message of `err`. */
void pr_result_set_internal_error(struct pr_result *result, const struct pr_error *err);

/* Returns a NUL-terminated copy of `text` that `result` owns. */
const char *pr_result_copy_string(struct pr_result *result, struct pr_span text);
/* Copies the verdict, flags, strings, exception and violations of `report` into `result`. */
void pr_result_apply_report(struct pr_result *result, const struct pr_report *report);

/* Returns the fraction of its test's points that `result` earns. */
static inline double pr_result_get_credit(const struct pr_result *result) {
    return result->has_partial_credit ? result->credit : result->verdict == PR_PASS;
}

/* Returns a fixed sentence, which contains no data of the test or the submission. */
const char *pr_review_reason_get_text(enum pr_review_reason reason);
