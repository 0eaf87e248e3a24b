/* verify.h: checks an assignment's tests against the solutions that come with the assignment. */
#pragma once

#include "host/assignment/assignment.h"
#include "host/supervisor/pool.h"

enum pr_verification_status {
    PR_VERIFICATION_PASSED,
    PR_VERIFICATION_WARNING,
    PR_VERIFICATION_FAILED
};

struct pr_verification_check {
    const char *kind; /* "pass", "fail", "sealing", "hash_seeds" or "always_equal" */
    char *subject;    /* the property that was checked */
    enum pr_verification_status status;
    GPtrArray *findings; /* of strings; a finding about a test begins with the test's name */
};

/* Prepares `assignment` and runs every check, processing the events of `pool` until the end.
 * Returns a new array of struct pr_verification_check, or null if the checks could not run. */
GPtrArray *pr_verify_assignment(struct pr_pool *pool, struct pr_assignment *assignment,
                                struct pr_error *err);
