/* test_kinds.h: the operations that depend on a test's kind. To add a kind, add an enumerator and a
 * union member to test.h, a module under kinds/, and a row to the table in test_kinds.c. */
#pragma once

#include "host/assignment/test.h"

/* A kind is either grouped (its tests share a sandbox and run as the cases of one job) or
 * standalone (each test runs its own jobs). Members marked "optional" may be null. */
struct pr_test_handler {
    /* Frees the contents of the test's union member. */
    void (*clear)(struct pr_test *test);
    struct pr_test_definition (*get_definition)(const struct pr_test *test);
    struct pr_test_description (*describe_result)(const struct pr_test *test,
                                                  const struct pr_result *result);
    /* Optional. Replaces matching a `tests:` pattern against the test's name. */
    bool (*match_pattern)(const struct pr_test *test, const char *pattern);
    /* Optional. Called once, when the test's settings are final. */
    bool (*apply_settings)(struct pr_test *test, struct pr_error *err);
    /* Optional. Names the tests of this kind among `tests`, after `apply_settings`. */
    void (*assign_names)(GPtrArray *tests);
    /* Optional. Adds the identifiers that the test expects of a submission to a set of strings. */
    void (*collect_identifiers)(const struct pr_test *test, GHashTable *identifiers);

    /* For a grouped kind. Completes the options of the job of the group that `test` begins. */
    void (*configure_group_job)(const struct pr_test *test, struct pr_test_options *options);
    /* Optional, for a grouped kind. Further restricts which tests share a group. */
    bool (*can_share_group)(const struct pr_test *a, const struct pr_test *b);
    /* For a grouped kind. Preparation runs the group's job without a submission, to find errors. */
    bool validates_cases;

    /* For a standalone kind. Takes ownership of `result`, which is that of the previous job, or
     * null on the first call. `job` comes from pr_grader_make_job. Returns true after completing
     * `job` as the next job, which the first call always does; returns false when `run->result` is
     * final. */
    bool (*advance_run)(struct pr_test_run *run, struct pr_result *result, struct pr_job *job);
};

const struct pr_test_handler *pr_test_get_handler(const struct pr_test *test);

/* Returns a new test, which takes ownership of `name` and `location`. */
struct pr_test *pr_test_new(enum pr_test_kind kind, char *name, char *location);
void pr_test_free(struct pr_test *test);

bool pr_test_is_grouped(const struct pr_test *test);
struct pr_test_definition pr_test_get_definition(const struct pr_test *test);
struct pr_test_description pr_test_describe_result(const struct pr_test *test,
                                                   const struct pr_result *result);
/* Returns whether `pattern`, a key of `tests:` with the wildcards * and ?, selects `test`. */
bool pr_test_match_pattern(const struct pr_test *test, const char *pattern);
/* Names each element of `tests` whose name depends on the other tests. */
void pr_assign_test_names(GPtrArray *tests);
