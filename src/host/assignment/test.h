/* test.h: the data of one test of an assignment. test_kinds.h has the operations that depend on the
 * test's kind. */
#pragma once

#include "host/assignment/compare.h"
#include "host/supervisor/job.h"

/* The number of bytes of a long input, output or value that a grade retains. */
constexpr size_t PR_MAX_EXCERPT_SIZE = 4096;

/* A text file of the assignment. */
struct pr_assignment_file {
    char *name; /* relative to the assignment's directory */
    GString *text;
};

struct pr_python_file {
    struct pr_assignment_file file;
    const char *role;                /* see struct pr_test_source */
    struct pr_buffer compiled_suite; /* set by test discovery */
};

/* The custom output validator of a problem package. */
struct pr_output_validator {
    char *file_name;        /* the main file; null if the package uses the default validator */
    struct pr_buffer files; /* see common/ipc/file_list.h */
};

enum pr_tristate { PR_TRISTATE_UNSET, PR_TRISTATE_FALSE, PR_TRISTATE_TRUE };

/* A member that is zero is unset, so that one set of settings can override part of another. */
struct pr_test_settings {
    bool has_points, has_tolerance;
    int64_t points;
    enum pr_tristate hidden, sealed;
    struct pr_limits limits;
    enum pr_compare_mode compare;
    double tolerance;
    const struct pr_assignment_file *checker;
    size_t all_or_nothing_id; /* tests with the same ID earn points only if all of them pass */
};

constexpr size_t PR_MAX_INPUT_VARIANT_COUNT = 2;

struct pr_io_test {
    GString *input, *expected_output;
    GRegex *pattern; /* compiled from `expected_output` for PR_COMPARE_REGEX */
    /* Trailing whitespace in `input` may be data or may come from an editor. A failing program is
     * then retried with each variant: without trailing spaces, then without trailing empty lines.
     */
    bool allows_input_variants;
    GString *input_variants[PR_MAX_INPUT_VARIANT_COUNT]; /* unused elements are null */

    /* The remaining members are set only for a problem package. */
    char **args, **validator_flags;
    struct pr_token_rules token_rules;
    const struct pr_output_validator *validator;
    struct pr_buffer provided_files; /* if not empty, replaces the assignment's provided files */
};

struct pr_call_test {
    char *expression;
    char *expected_value, *expected_exception; /* exactly one is not null */
};

/* What a test's docstring and Gradescope's decorators say about it. Absent members are null. */
struct pr_python_metadata {
    char *title, *number;
    char **tags;
    char *leaderboard_column, *leaderboard_order;
};

struct pr_python_test {
    const struct pr_python_file *file;
    char *id;                 /* "Class::method[parameters]" */
    const char *import_hints; /* the imports of all test files; owned by the assignment */
    struct pr_python_metadata metadata;
};

/* The comments name the member of the union in `struct pr_test` that each kind uses. */
enum pr_test_kind {
    PR_TEST_IO,     /* `io` */
    PR_TEST_CALL,   /* `call_case` */
    PR_TEST_PYTHON, /* `python` */
    PR_TEST_KIND_COUNT
};

struct pr_test {
    enum pr_test_kind kind;
    char *name;
    char *location; /* "FILE:LINE" or "FILE", for error messages */
    struct pr_test_settings settings;
    bool data_only;         /* the reference solution passes with plain values only */
    const char *visibility; /* the Gradescope visibility of a hidden test; may be null */
    /* In a problem package, the test's points before its group's score is distributed. */
    int64_t nominal_points;
    union {
        struct pr_io_test io;
        struct pr_call_test call_case;
        struct pr_python_test python;
    };
};

/* The content of a test in a form that is common to all kinds. Unused members are null. */
struct pr_test_definition {
    const char *call, *expect, *raises; /* see struct pr_test_case */
    const GString *input, *expected_output;
};

/* What a report shows about a test and its result. The members are borrowed from those two. */
struct pr_test_description {
    bool is_call;       /* `input` is a call, and `expected` and `actual` are Python values */
    const char *raises; /* the name of the expected exception, or null */
    struct pr_span input, expected, actual;
};

/* One execution of a standalone test, which is a sequence of jobs. */
struct pr_test_run {
    const struct pr_test *test;
    bool unsealed;
    struct pr_result *result; /* the test's result so far */
    size_t attempt_index;
    struct pr_result *unchecked_result; /* a program's result while its checker runs */
    struct pr_buffer checker_input;
};

static inline bool pr_test_is_hidden(const struct pr_test *test) {
    return test->settings.hidden == PR_TRISTATE_TRUE;
}

/* Copies each member that `overrides` sets into `settings`. */
void pr_test_settings_apply_overrides(struct pr_test_settings *settings,
                                      const struct pr_test_settings *overrides);
/* Frees the results and the buffer that `run` owns. */
void pr_test_run_clear(struct pr_test_run *run);
/* Makes `job` execute `request` once, in a test runner without a submission. */
void pr_set_test_runner_request(struct pr_job *job, struct pr_test_request request);
