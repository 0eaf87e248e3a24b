/* assignment.h: the model of an assignment, into which every format loads. loader.h creates one,
 * and preparation adds the tests of its Python files and builds its test plan. The expected answers
 * in it never reach a submission's sandbox, unless a test is unsealed. */
#pragma once

#include "host/assignment/code_constraints.h"
#include "host/assignment/points.h"
#include "host/assignment/score_tree.h"
#include "host/assignment/test.h"
#include "host/submission/submission.h"

constexpr int PR_MAX_TEST_COUNT = 100'000;

/* An entry of `tests:` in assignment.yaml. */
struct pr_test_override {
    char *pattern, *location;
    struct pr_test_settings settings;
};

/* Tests that run as the cases of one job, in one sandbox and in the assignment's order. */
struct pr_test_group {
    const struct pr_test *first_test; /* has the kind and the settings that the group shares */
    struct pr_limits limits;          /* the maximum of `case_limits` */
    /* These arrays are indexed by case. */
    GArray *cases;        /* of struct pr_test_case */
    GArray *case_limits;  /* of struct pr_limits */
    GArray *test_indices; /* of size_t: the index in the assignment's tests */
    GArray *is_hidden;    /* of bool */
    /* Of bool: another group grades the test, and it runs here because later tests of its file may
     * depend on it. */
    GArray *is_prerequisite;
    GPtrArray *hidden_test_ids; /* null-terminated; those of the group's whole test file */
    GBytes *code_cache;
};

/* A file or a directory tree that `provide:` must not expose. */
struct pr_confidential_path {
    char *path;
    const char *description; /* a string literal, such as "a checker" */
};

/* The settings that only a problem package has. */
struct pr_package_settings {
    struct pr_output_validator validator;
    GHashTable *constants; /* see formats/icpc/constants.h; may be null */
    /* A time limit that is derived from the accepted solutions is their CPU time multiplied by
     * `time_multiplier`, rounded up to a multiple of `time_step_ms`. */
    double time_multiplier;
    int64_t time_step_ms;
};

struct pr_assignment {
    char *path;               /* the directory, or a placeholder for messages if there is none */
    bool has_directory;       /* false if a request defined the assignment inline */
    bool restricts_paths;     /* settings may name only files inside the directory */
    char *title;              /* may be null */
    char *module;             /* the name under which tests import the submission */
    bool has_explicit_module; /* if false, test discovery infers `module` */
    char *setup, *setup_location;
    char *policy_reference, *policy_location;
    struct pr_policy *policy;
    enum pr_load_mode load_mode;
    struct pr_test_settings defaults;
    /* The assignment's limits override `base_limits`, and `forced_limits` override both. */
    struct pr_limits base_limits, forced_limits;
    struct pr_code_constraints code_constraints;

    GPtrArray *tests;                         /* of struct pr_test */
    GPtrArray *test_overrides;                /* of struct pr_test_override */
    GPtrArray *python_files;                  /* of struct pr_python_file */
    GHashTable *checkers;                     /* file name -> struct pr_assignment_file */
    char *test_imports;                       /* the import statements of the Python files */
    struct pr_submission *reference_solution; /* may be null */
    struct pr_buffer provided_files;          /* see common/ipc/file_list.h */
    GHashTable *provide_locations; /* name of a file of `provide:` -> location of its entry */
    GArray *confidential_paths;    /* of struct pr_confidential_path */
    /* The private files followed by the provided files, or empty if `private` is not set. */
    struct pr_buffer test_runner_files;
    struct pr_package_settings package;
    struct pr_score_node *score_tree; /* null unless the assignment is a problem package */

    /* The test plan; see test_plan.h. */
    char *file_name; /* `module` with the extension .py */
    char *hash;
    GPtrArray *groups;            /* of struct pr_test_group */
    GHashTable *test_identifiers; /* the identifiers in the tests' code; null if there are none */
    int64_t max_score;
    bool allows_subprocesses; /* for at least one test */
};

/* Returns an assignment with default settings, no path and no tests. */
struct pr_assignment *pr_assignment_new();
/* Ignores null. */
void pr_assignment_free(struct pr_assignment *assignment);

static inline void pr_assignment_freep(struct pr_assignment **assignment) {
    pr_assignment_free(*assignment);
}

#define cleanup_assignment [[gnu::cleanup(pr_assignment_freep)]]

/* Appends and returns a new test, which takes ownership of `name` and `location`. */
struct pr_test *pr_assignment_add_test(struct pr_assignment *assignment, enum pr_test_kind kind,
                                       char *name, char *location);

/* Records that `provide:` must not expose `path`, or anything under it. Copies `path`. */
void pr_assignment_add_confidential_path(struct pr_assignment *assignment, const char *path,
                                         const char *description);

/* Returns the newly allocated title, which defaults to the directory name. */
char *pr_assignment_get_title(const struct pr_assignment *assignment);
/* Returns the newly allocated base name of the assignment's directory, as valid UTF-8. */
char *pr_assignment_get_directory_name(const struct pr_assignment *assignment);
/* Returns the limits of a test that sets none. */
struct pr_limits pr_assignment_get_default_limits(const struct pr_assignment *assignment);
/* Returns the criteria that select a submission's main file. They point into `assignment`. */
struct pr_file_selector pr_assignment_get_file_selector(const struct pr_assignment *assignment);
/* Returns whether any Python file of `assignment` is a test file or a doctest file. */
bool pr_assignment_has_python_tests(const struct pr_assignment *assignment);
