/* calibration.h: adjusts an assignment's tests to the results of its solutions. The reference
 * solution determines which tests use data-only mode and which are skipped, and reveals tests whose
 * verdict depends on sealing. For a problem package, the accepted solutions determine the time
 * limit. This state machine requests grades from its caller and submits no job. */
#pragma once

#include "host/grading/grade.h"

struct pr_calibration;

/* The next grade to compute. Both members are borrowed from the calibration, and `solution` is null
 * when the calibration is complete. */
struct pr_calibration_request {
    const struct pr_grader *grader;
    struct pr_submission *solution;
};

/* Returns a calibration for the assignment of `grader`. A sealing mismatch is a test whose
 * cross-check differs for the reference solution. If `sealing_mismatches` is null, a mismatch is an
 * error. Otherwise exact tests are cross-checked too, and the array receives a newly allocated
 * message for each mismatch. */
struct pr_calibration *pr_calibration_new(const struct pr_grader *grader,
                                          GPtrArray *sealing_mismatches);
/* Ignores null. */
void pr_calibration_free(struct pr_calibration *calibration);
/* Consumes `grade`, which is null on the first call and afterwards answers the previous request,
 * and stores the next request in `request`. */
[[nodiscard]] bool pr_calibration_advance(struct pr_calibration *calibration,
                                          const struct pr_grade *grade,
                                          struct pr_calibration_request *request,
                                          struct pr_error *err);
