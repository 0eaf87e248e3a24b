/* test_discovery.h: lists the tests of an assignment's Python files. A test runner compiles the
 * files, and writes the list as JSON to stdout and the concatenated compiled suites to stderr. This
 * module builds that job and parses its result. */
#pragma once

#include "host/grading/grader.h"

/* Returns a newly allocated array with one element for each Python file of `assignment`. */
struct pr_test_source *pr_test_discovery_list_sources(const struct pr_assignment *assignment);
/* Returns the discovery job, which borrows `sources` until its result is delivered. */
struct pr_job pr_test_discovery_make_job(const struct pr_grader *grader,
                                         const struct pr_test_source *sources);
/* Adds the tests that `result` lists to `assignment`, and stores the inferred module name, the
 * compiled suites and any reference solution that is among the Python files. */
[[nodiscard]] bool pr_test_discovery_add_tests(struct pr_assignment *assignment,
                                               const struct pr_result *result,
                                               struct pr_error *err);
