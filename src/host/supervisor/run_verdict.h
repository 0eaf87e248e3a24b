/* run_verdict.h: turns the observed facts about a run into a verdict and a message. The order of
 * precedence is: an internal error, an exceeded limit, a protocol error, the test runner's report,
 * the sandbox's untrusted report, and the exit status.
 *
 * The only I/O is a check whether a module is installed, after a ModuleNotFoundError. */
#pragma once

#include "host/supervisor/job.h"
#include "host/supervisor/limit_monitor.h"

/* The facts that decide a verdict. */
struct pr_run_summary {
    const struct pr_job *job;
    const struct pr_error *internal_error; /* may be null */
    bool has_begun; /* the sandbox, or else the job's only process, sent PR_MSG_BEGIN */
    const struct pr_limit *exceeded_limit; /* may be null */
    bool is_test_runner_violation;         /* the test runner exceeded `exceeded_limit` */
    bool has_protocol_error;               /* caused by the sandbox */
    bool is_test_report_missing;           /* a test runner was started but sent no final report */
    bool has_test_outcome; /* the result holds the report of a test that the sandbox completed */
    struct pr_span untrusted_report; /* the fields of the sandbox's PR_MSG_REPORT, or empty */
    int exit_code, signal;           /* as in `struct pr_result` */
    struct pr_step_usage usage;
    int64_t file_count;         /* the number of files in the working directory at exit */
    int64_t disk_size;          /* the space that those files occupied */
    const char *host_directory; /* the working directory if it is on the host's disk, or null */
};

/* Sets the exit code and signal of `summary` from `wait_status`, as returned by waitpid. */
void pr_run_summary_set_wait_status(struct pr_run_summary *summary, int wait_status);
/* Returns whether the verdict for `summary` is PR_INTERNAL_ERROR. */
bool pr_run_summary_has_internal_error(const struct pr_run_summary *summary);

/* Completes `result`, which holds the report of a test case after which the sandbox continues. */
void pr_verdict_complete_case(struct pr_result *result, const struct pr_run_summary *summary);
/* Completes `result` for a program, an execution or the last test case of a sandbox. */
void pr_verdict_complete_run(struct pr_result *result, const struct pr_run_summary *summary);
/* Completes `result` for an execution whose process exited before the execution ended. `is_killed`
 * means that the host killed that process, and `is_aborted` that the user requested a rollback. */
void pr_verdict_complete_lost_execution(struct pr_result *result,
                                        const struct pr_run_summary *summary, bool is_killed,
                                        bool is_aborted);
/* Gives `result` the verdict of an execution that the user aborted. */
void pr_verdict_mark_interrupted(struct pr_result *result);
