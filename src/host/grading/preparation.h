/* preparation.h: makes a loaded assignment ready for grading. The state machine starts a zygote,
 * discovers the tests of the Python files, builds the test plan, validates the setup code, call
 * cases and checkers, and calibrates the tests against the assignment's solutions. */
#pragma once

#include "host/grading/grader.h"

struct pr_preparation;

/* Reports the end of a preparation. `error` is null on success, and is otherwise valid only during
 * the call. The callback may free the grader and the assignment. */
typedef void pr_preparation_callback(void *context, const struct pr_error *error);

/* Initializes `grader` and starts preparing `assignment`; both must stay valid until `on_done` is
 * called. `on_done` is called exactly once, from within pr_pool_process_events, and the returned
 * handle is invalid from then on. Never runs the event loop. */
struct pr_preparation *pr_preparation_start(struct pr_grader *grader, struct pr_pool *pool,
                                            struct pr_assignment *assignment,
                                            pr_preparation_callback *on_done, void *context);
/* Cancels the current job and skips the remaining steps. The callback is still called, later and
 * with an error, because the job refers to the assignment until its last result. */
void pr_preparation_cancel(struct pr_preparation *preparation);
/* Frees an unfinished `preparation` without calling its callback. For shutdown: the pool must
 * process no further events. Ignores null. */
void pr_preparation_free(struct pr_preparation *preparation);

/* Blocking form of pr_preparation_start, which processes the events of `pool` until the end.
 * See pr_calibration_new for `sealing_mismatches`, which may be null. */
[[nodiscard]] bool pr_preparation_run(struct pr_grader *grader, struct pr_pool *pool,
                                      struct pr_assignment *assignment,
                                      GPtrArray *sealing_mismatches, struct pr_error *err);
