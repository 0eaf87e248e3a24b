#include "host/assignment/test.h"

void pr_test_settings_apply_overrides(struct pr_test_settings *settings,
                                      const struct pr_test_settings *overrides) {
    pr_limits_apply_overrides(&settings->limits, &overrides->limits);
    if (overrides->has_points)
        settings->points = overrides->points;
    if (overrides->hidden)
        settings->hidden = overrides->hidden;
    if (overrides->sealed)
        settings->sealed = overrides->sealed;
    if (overrides->all_or_nothing_id)
        settings->all_or_nothing_id = overrides->all_or_nothing_id;
    if (overrides->has_tolerance)
        settings->tolerance = overrides->tolerance;
    if (overrides->compare)
        settings->compare = overrides->compare;
    /* Setting `compare` or `tolerance` removes an inherited checker, which would ignore them. */
    if (overrides->checker || overrides->compare || overrides->has_tolerance)
        settings->checker = overrides->checker;
}

void pr_test_run_clear(struct pr_test_run *run) {
    pr_result_unref(TAKE_PTR(run->result));
    pr_result_unref(TAKE_PTR(run->unchecked_result));
    pr_buffer_free(&run->checker_input);
}

void pr_set_test_runner_request(struct pr_job *job, struct pr_test_request request) {
    static const struct pr_test_case empty_case;
    request.cases = &empty_case;
    request.case_count = 1;
    job->kind = PR_JOB_TEST_RUNNER_ONLY;
    job->tests = (struct pr_test_options){.request = request};
}
