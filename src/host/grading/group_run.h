/* group_run.h: the jobs that run one test group for one submission, and their merged results.
 * Submits no job. */
#pragma once

#include "host/grading/grader.h"

struct pr_group_run;

/* A grade completes each phase for all of its tests before it starts the next, so that no sealed
 * sandbox of the submission coexists with one that can read the tests. */
enum pr_grade_phase {
    PR_PHASE_TESTS,
    PR_PHASE_FEEDBACK,    /* see feedback_run.h */
    PR_PHASE_CROSS_CHECK, /* see cross_check.h */
};

/* Borrows `grader` and `group`. */
struct pr_group_run *pr_group_run_new(const struct pr_grader *grader, struct pr_test_group *group);
/* Ignores null. */
void pr_group_run_free(struct pr_group_run *run);

/* Starts `phase`, which needs to cover only the tests up to `last_test_index`. Returns false if it
 * needs no job, and otherwise stores in `job` one that has no source and no callback yet. */
[[nodiscard]] bool pr_group_run_start_phase(struct pr_group_run *run, enum pr_grade_phase phase,
                                            size_t last_test_index, struct pr_job *job);
/* Takes ownership of `result`, which is for case `index` of the current job. Returns true after
 * that job's last case. */
bool pr_group_run_record_result(struct pr_group_run *run, size_t index, struct pr_result *result);
/* Returns the borrowed current result of the group's case `case_index`, or null if the case has not
 * run or is only a prerequisite. */
struct pr_result *pr_group_run_get_result(const struct pr_group_run *run, size_t case_index);
