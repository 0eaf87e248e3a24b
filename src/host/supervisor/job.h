/* job.h: the description of one unit of work for the pool. Every command and frontend builds a
 * `struct pr_job` and renders the `struct pr_result` that the job produces. */
#pragma once

#include "common/ipc/sandbox_protocol.h"
#include "host/policy/policy.h"
#include "host/supervisor/result.h"

/* The comments name the member of the union in `struct pr_job` that each kind uses. */
enum pr_job_kind {
    PR_JOB_RUN,               /* `run`: runs the program as __main__ */
    PR_JOB_STATIC_CHECK,      /* none: checks the program against the policy and compiles it */
    PR_JOB_CHECK_CONSTRAINTS, /* `constraints`: checks the program against an assignment's code
                                 constraints */
    PR_JOB_TEST, /* `tests`: runs the test request against the program, loaded as a module */
    PR_JOB_TEST_RUNNER_ONLY, /* `tests`: runs the test request with no submission */
    PR_JOB_COMMAND,          /* `command`: executes any program */
    PR_JOB_SESSION,          /* `session`: see session.h */
};

/* The source of a sandbox's stdin. */
struct pr_job_input {
    struct pr_span data;
    const int *fd; /* if not null, replaces `data` */
};

/* The destination of a sandbox's stdout and stderr. */
struct pr_job_output {
    bool interactive;  /* a person reads the output as it is written, so stdout is line-buffered */
    bool merge_stderr; /* stderr is redirected to stdout */
    bool discard;      /* both streams are redirected to /dev/null */
    /* Receives `bytes` as they are written to `stream` (1 or 2), and returns false to abort the
     * run. May be null. */
    bool (*on_output)(int stream, struct pr_span bytes);
    size_t max_stdout_size, max_stderr_size; /* the number of bytes that the result retains */
};

struct pr_run_options {
    char **args; /* sys.argv[1:]; may be null */
    struct pr_job_input input;
    bool record_prompts; /* the result lists the ranges of stdout that input() printed */
};

struct pr_constraint_options {
    char **rules; /* "-name" forbids a construct and "+name" requires it */
};

struct pr_test_options {
    /* The supervisor sets the request's setup code from the program, and its assignment files too
     * if the request has none. */
    struct pr_test_request request;
    /* The limits of each case, or null if they are the job's. The job's limits apply to the load,
     * and must be at least as high. Only time, wall time, memory, output and threads can differ. */
    const struct pr_limits *case_limits;
    GBytes **code_cache;      /* shared by requests with the same cases; may be null */
    const char *import_hints; /* import statements that select modules to preload; may be null */
    /* Starts the test runner only after the source has compiled, which saves a process for each
     * benchmark sample that does not compile. */
    bool defer_test_runner;
};

struct pr_command_options {
    char **argv, **env;
    struct pr_job_input input;
};

struct pr_session_options {
    const char *import_hints; /* code whose imports select modules to preload; may be null */
};

/* All memory that a job points to must remain valid until the last result has been delivered. */
struct pr_job {
    enum pr_job_kind kind;
    const struct pr_policy *policy;
    struct pr_limits limits;
    struct pr_program program; /* empty for PR_JOB_COMMAND */
    struct pr_job_output output;
    bool lists_artifacts;
    const GArray *ports; /* see ports.h; may be null */

    /* Selected by `kind`. Code that changes `kind` assigns the whole new member. */
    union {
        struct pr_run_options run;
        struct pr_constraint_options constraints;
        struct pr_test_options tests;
        struct pr_command_options command;
        struct pr_session_options session;
    };

    /* After the owner sets `*cancelled` and calls pr_pool_check_cancellations, all remaining
     * results are internal errors. May be null. */
    const bool *cancelled;

    /* Receives the result of case `index`, in order, or the only result of a job without cases.
     * Takes ownership of `result`. */
    void (*on_result)(void *context, size_t index, struct pr_result *result);
    void *context;
};

static inline bool pr_job_has_tests(const struct pr_job *job) {
    return job->kind == PR_JOB_TEST || job->kind == PR_JOB_TEST_RUNNER_ONLY;
}

/* Returns the number of test cases, or 0 if `job` has no test request. */
static inline size_t pr_job_get_case_count(const struct pr_job *job) {
    return pr_job_has_tests(job) ? job->tests.request.case_count : 0;
}

static inline struct pr_limits pr_job_get_case_limits(const struct pr_job *job, size_t case_index) {
    return job->tests.case_limits ? job->tests.case_limits[case_index] : job->limits;
}

static inline bool pr_job_defers_test_runner(const struct pr_job *job) {
    return job->kind == PR_JOB_TEST && job->tests.defer_test_runner;
}

static inline bool pr_job_records_prompts(const struct pr_job *job) {
    return job->kind == PR_JOB_RUN && job->run.record_prompts;
}

/* Returns the stdin of `job`, which is empty for the kinds that take no input. */
static inline struct pr_job_input pr_job_get_input(const struct pr_job *job) {
    if (job->kind == PR_JOB_RUN)
        return job->run.input;
    return job->kind == PR_JOB_COMMAND ? job->command.input : (struct pr_job_input){};
}

/* Returns the import hints of `job`, or null if it has none. */
static inline const char *pr_job_get_import_hints(const struct pr_job *job) {
    if (pr_job_has_tests(job))
        return job->tests.import_hints;
    return job->kind == PR_JOB_SESSION ? job->session.import_hints : nullptr;
}

static inline bool pr_job_has_ports(const struct pr_job *job) {
    return job->ports && job->ports->len > 0;
}

static inline bool pr_job_has_network(const struct pr_job *job) {
    return job->policy->has_private_network && job->limits.processes > 1;
}
