/* validation.h: the jobs that find errors in an assignment before any submission is graded. They
 * load each checker, compile the call cases and run the setup code. This module submits no job. */
#pragma once

#include "host/grading/grader.h"

struct pr_validation_step {
    struct pr_job job;
    const struct pr_test_group *group; /* the group whose cases `job` validates, or null */
    char *location;                    /* the file and line for errors, if `group` is null */
};

/* Returns a new array of struct pr_validation_step, in execution order. Returns null if this
 * machine cannot enforce the tests' limits. */
GArray *pr_validation_list_steps(const struct pr_grader *grader, struct pr_error *err);
/* Sets `err` if `result`, which is for case `case_index` of `step`, is not a pass. */
void pr_validation_check_result(const struct pr_assignment *assignment,
                                const struct pr_validation_step *step, size_t case_index,
                                const struct pr_result *result, struct pr_error *err);
/* Sets `err` from the failed `result` of a job without a submission. Unless the cause is a system
 * error, the failure is an error in the assignment at `location`. Returns false. */
bool pr_validation_set_error(struct pr_error *err, const struct pr_result *result,
                             const char *location);
