/* grader.h: a prepared assignment together with grading options, and the jobs that run its tests.
 * preparation.h initializes a grader, and grade.h grades a submission with it. */
#pragma once

#include "host/assignment/assignment.h"
#include "host/grading/score.h"
#include "host/supervisor/pool.h"

/* A plain record that owns nothing. A caller may copy it and change the options of the copy. */
struct pr_grader {
    struct pr_pool *pool;
    struct pr_assignment *assignment;
    struct pr_isolation_features zygote_info;
    const struct pr_policy *policy;
    struct pr_late_penalty late_penalty;
    bool stops_on_fail; /* the tests after the first failing test are skipped */
    bool lists_artifacts;
    /* Input/output tests and code constraints pass without being run. */
    bool runs_grouped_tests_only;
    bool cross_checks_exact_tests;
    bool is_calibrating; /* the submission is the assignment's reference solution */
};

/* Returns a PR_JOB_RUN job with `limits` and the assignment's setup code and files. The job has no
 * source and no callback yet. */
struct pr_job pr_grader_make_job(const struct pr_grader *grader, const struct pr_limits *limits);
/* Returns the job that runs the tests of `group`, without a source or a callback. */
struct pr_job pr_grader_make_group_job(const struct pr_grader *grader, struct pr_test_group *group);
/* Announces the jobs of `submission_count` submissions to the pool, so that it preloads the modules
 * that the tests import. Affects only performance. */
void pr_grader_expect_submissions(const struct pr_grader *grader, size_t submission_count);
/* Returns whether `test`, or its checker, runs without process separation. */
bool pr_is_test_unsealed(const struct pr_test *test);
