/* sandbox_protocol.h: the messages between the host and a sandbox or a test runner.
 *
 * The host sends one PR_MSG_TASK or PR_MSG_TEST_REQUEST. The child sends PR_MSG_READY when it is
 * confined and PR_MSG_BEGIN when its setup is complete, or PR_MSG_SETUP_ERROR in place of either.
 * The submission can forge any message that a sandbox sends after PR_MSG_BEGIN, so those messages
 * can only make the submission's verdict worse. message_table.h says who may send each type.
 *
 * Each decoder returns false if its input is malformed. Decoded strings and spans point into the
 * frame, and a null string is decoded as "". */
#pragma once

#include "common/base/error.h"
#include "common/ipc/frame.h"
#include "common/ipc/zygote_protocol.h"
#include "common/model/verdict.h"

enum pr_sandbox_message_type : uint8_t {
    PR_MSG_TASK = 16,       /* struct pr_task */
    PR_MSG_TEST_REQUEST,    /* struct pr_test_request */
    PR_MSG_READY,           /* struct pr_ready_message */
    PR_MSG_BEGIN,           /* struct pr_begin_message */
    PR_MSG_SETUP_ERROR,     /* struct pr_error */
    PR_MSG_REPORT,          /* struct pr_report */
    PR_MSG_LOADED,          /* empty: the submission is loaded, and the first case starts */
    PR_MSG_OUTPUT,          /* see pr_output_encode */
    PR_MSG_PROMPT,          /* struct pr_prompt */
    PR_MSG_CODE_CACHE,      /* the `code_cache` for later requests with the same cases */
    PR_MSG_SOURCE_COMPILED, /* empty: the source has compiled and is about to be loaded */
};

constexpr size_t PR_MAX_REQUEST_FRAME_SIZE = 1 << 30;
constexpr size_t PR_MAX_REPORT_SIZE = 256 << 10;
constexpr size_t PR_MAX_REPORT_TEXT_LENGTH = 16 << 10;
constexpr int PR_MAX_VIOLATION_COUNT = 50;

/* The prefix of a line of a sandbox's stderr that is a note from proctor. */
#define PR_NOTE_PREFIX "proctor: "
/* The prefix of the line that starts each cell in the source extracted from a notebook. */
#define PR_NOTEBOOK_CELL_PREFIX "# %% cell "

enum pr_task_mode : uint8_t {
    PR_TASK_RUN,               /* runs the program as __main__, or executes the command in `args` */
    PR_TASK_STATIC_CHECK,      /* checks the program against the policy and compiles it */
    PR_TASK_CHECK_CONSTRAINTS, /* checks the code constraints in `args`: "-name" or "+name" */
    PR_TASK_SESSION,           /* see session_protocol.h */
    PR_TASK_SERVE,             /* loads the program as a module and serves a test runner's RPCs */
    PR_TASK_SERVE_LAZILY,      /* like PR_TASK_SERVE, but loads the module when a test imports it */
};

/* What a sandbox does after a top-level statement of a module raises an exception. */
enum pr_load_mode : uint8_t {
    PR_LOAD_STRICT,  /* the load fails */
    PR_LOAD_LENIENT, /* the load continues with the next statement */
    PR_LOAD_AUTO,    /* lenient if the top level calls input() or exit(), otherwise strict */
};

/* The Python program that a sandbox loads, and its input files. */
struct pr_program {
    const char *file_name;
    const char *setup; /* the assignment's setup code, which runs first; may be null */
    struct pr_span source;
    struct pr_span assignment_files, extra_files; /* see file_list.h */
    bool extra_files_are_data; /* `extra_files` are read-only, and count against no limit */
    enum pr_load_mode load_mode;
    bool is_notebook;
    bool omit_source_file; /* `source` is not written to the working directory */
    bool omit_traceback;   /* an uncaught exception is reported without a traceback */
};

struct pr_task {
    enum pr_task_mode mode;
    struct pr_program program;
    bool interactive;     /* stdout is line-buffered */
    bool record_prompts;  /* the sandbox sends PR_MSG_PROMPT for each input() prompt */
    bool notify_compiled; /* the sandbox sends PR_MSG_SOURCE_COMPILED */
    char **args, **env;
};

void pr_task_encode(struct pr_buffer *out, const struct pr_task *task);
/* Allocates the arrays `task->args` and `task->env`, which the caller owns even on failure. */
[[nodiscard]] bool pr_task_decode(struct pr_reader *in, struct pr_task *task);

/* To add a kind, add a member to the union in `struct pr_test_request`, a row to `payload_codecs`
 * in sandbox_protocol.c, and a row to `test_kinds` in guest/test_runner/test_kinds.c. */
enum pr_test_request_kind : uint8_t {
    /* Each case's `call` is an expression. With no sandbox, the cases are only validated. */
    PR_TEST_REQUEST_CALLS,
    /* Uses `test_file`. Each case's `call` is a test ID. */
    PR_TEST_REQUEST_FILE,
    /* Uses `benchmark`. Each case's `call` is a sequence of statements. */
    PR_TEST_REQUEST_BENCHMARK,
    /* Uses `discovery`, and has one empty case. */
    PR_TEST_REQUEST_DISCOVERY,
    /* Uses `checker_run`, and has one empty case. */
    PR_TEST_REQUEST_CHECKER,
    /* Uses `validator_run`, and has one empty case. */
    PR_TEST_REQUEST_VALIDATOR,
};

constexpr int PR_TEST_REQUEST_KIND_COUNT = PR_TEST_REQUEST_VALIDATOR + 1;

struct pr_test_case {
    const char *call;
    const char *expect, *raises; /* a call case has exactly one of these */
    double tolerance;
    bool data_only; /* the case may not compare, operate on or pass arguments to remote objects */
};

struct pr_test_file_request {
    struct pr_span compiled_suite; /* produced by test discovery; opaque to the host */
    /* The IDs of all hidden tests of the file, including those that the request does not run. */
    char **hidden_test_ids;
    struct pr_span submitted_paths; /* the paths of all submitted files */
};

struct pr_benchmark_request {
    const char *trusted_code;
    const char *entry_point; /* the name under test, or "" for all that `trusted_code` defines */
};

/* One Python file of an assignment. */
struct pr_test_source {
    const char *role; /* "test", "helper" or "doctests" */
    const char *path;
    struct pr_span source;
};

struct pr_discovery_request {
    struct pr_span reference_source; /* empty if there is no reference solution */
    struct pr_span reference_files;  /* the reference solution's extra files; see file_list.h */
    size_t file_count;
    const struct pr_test_source *files;
};

/* The data of one input/output test, which a checker or a validator evaluates. */
struct pr_io_data {
    struct pr_span input, expected, actual;
};

struct pr_checker_request {
    bool load_only; /* the checker is loaded but not called, and `io` is empty */
    struct pr_io_data io;
};

struct pr_validator_request {
    struct pr_io_data io;
    double max_points;
    const char *file_name; /* the validator's main file */
    char **flags;
};

struct pr_test_request {
    enum pr_test_request_kind kind;
    bool unsealed; /* the tests run in the sandbox, and the test runner only relays the reports */
    const char *module_name;         /* the name under which tests import the submission */
    const char *setup, *checker;     /* Python source; may be null */
    struct pr_span assignment_files; /* see file_list.h */
    size_t case_count;
    const struct pr_test_case *cases;

    /* Selected by `kind`. */
    union {
        struct pr_test_file_request test_file;
        struct pr_benchmark_request benchmark;
        struct pr_discovery_request discovery;
        struct pr_checker_request checker_run;
        struct pr_validator_request validator_run;
    };

    /* The supervisor sets the remaining members when it sends the request. */
    pid_t sandbox_pid; /* 0 if the request has no submission */
    int64_t time_limit_us;
    struct pr_span code_cache; /* the payload of an earlier PR_MSG_CODE_CACHE, or empty */
};

void pr_test_request_encode(struct pr_buffer *out, const struct pr_test_request *request);
/* Allocates the arrays `cases`, `test_file.hidden_test_ids`, `discovery.files` and
 * `validator_run.flags` of `request`, as its kind requires. The caller owns them even on failure.
 */
[[nodiscard]] bool pr_test_request_decode(struct pr_reader *in, struct pr_test_request *request);

/* The message carries the descriptor of the seccomp listener, if there is one, followed by that of
 * the working directory, if the spawn request asked for it. */
struct pr_ready_message {
    pid_t pid;
    int64_t cpu_us; /* CPU time so far; for a cold-start sandbox it includes Python's startup */
    char working_directory[256];
};

/* The child's resource usage at the end of its setup, which is not charged to the job. */
struct pr_begin_message {
    int64_t cpu_us, resident_kb;
    int64_t timestamp_us;
};

/* The byte range of stdout that one input() call printed. */
struct pr_prompt {
    uint32_t start, end;
};

struct pr_violation {
    const char *rule, *message, *hint;
    int line, column;
};

struct pr_exception {
    const char *type, *message, *traceback;
    int line, errnum;
};

/* The outcome of a program or a test, according to the child. */
struct pr_report {
    enum pr_verdict verdict;
    bool needs_review;
    bool skipped;
    /* The test runner has proved that one process would give the same outcome. */
    bool is_exact;
    /* `expected` and `actual` are the left and right operands, and either may be the expected one.
     */
    bool has_unknown_sides;
    bool used_object_operations; /* the test did an operation that `data_only` refuses */
    bool has_partial_credit;     /* the test earns `credit`, regardless of `verdict` */
    double credit;               /* a fraction of the test's points, from 0 to 1 */
    bool sandbox_disconnected;   /* the RPC connection is closed, so no further report follows */
    int64_t cpu_us;
    const char *message, *call, *expected, *actual;
    const char *judge_message;     /* an output validator's message for the teacher */
    const char *leaderboard_value; /* JSON text, or empty if the test set none */
    struct pr_exception error;
    size_t violation_count;
    struct pr_violation violations[PR_MAX_VIOLATION_COUNT];
};

/* Truncates the strings of `report`, so that the frame never exceeds PR_MAX_REPORT_SIZE. */
void pr_report_encode(struct pr_buffer *out, const struct pr_report *report);
[[nodiscard]] bool pr_report_decode(struct pr_reader *in, struct pr_report *report);
/* Like pr_report_decode, but `frame` includes the frame's header. */
[[nodiscard]] bool pr_report_decode_frame(struct pr_span frame, struct pr_report *report);

/* Encodes the `bytes` that a sandbox wrote to `stream` (1 or 2). The test runner sends them between
 * its reports, so that the host can attribute output to a case. */
void pr_output_encode(struct pr_buffer *out, int stream, struct pr_span bytes);
[[nodiscard]] bool pr_output_decode(struct pr_reader *in, int *stream, struct pr_span *bytes);

/* The remaining functions are the child's end of PR_FD_CHANNEL. */

/* Blocks for the child's task. The strings and spans of `task` are valid until the child exits. */
[[nodiscard]] bool pr_channel_receive_task(struct pr_task *task, struct pr_error *err);
/* Blocks for the child's test request, and stores its encoded fields in `fields`. Both outputs are
 * valid until the child exits. */
[[nodiscard]] bool pr_channel_receive_test_request(struct pr_test_request *request,
                                                   struct pr_span *fields, struct pr_error *err);
/* Sends PR_MSG_BEGIN, or exits if that fails. */
void pr_channel_send_begin();
/* Sends `err` as PR_MSG_SETUP_ERROR and exits. */
[[noreturn]] void pr_channel_exit_with_error(const struct pr_error *err);
