#include "host/grading/validation.h"

#include "host/assignment/test_kinds.h"

static void clear_step(void *step) {
    g_free(((struct pr_validation_step *)step)->location);
}

static void add_checker_steps(GArray *steps, const struct pr_assignment *assignment,
                              const struct pr_job *empty_job) {
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, assignment->checkers);
    for (void *value; g_hash_table_iter_next(&iterator, nullptr, &value);) {
        const struct pr_assignment_file *checker = value;
        struct pr_validation_step step = {
            .job = *empty_job,
            .location = g_build_filename(assignment->path, checker->name, nullptr)};
        pr_set_test_runner_request(&step.job,
                                   (struct pr_test_request){.kind = PR_TEST_REQUEST_CHECKER,
                                                            .checker = checker->text->str,
                                                            .checker_run.load_only = true});
        g_array_append_val(steps, step);
    }
}

/* Returns whether any step was added. */
static bool add_group_steps(GArray *steps, const struct pr_grader *grader) {
    const GPtrArray *groups = grader->assignment->groups;
    size_t initial_step_count = steps->len;
    for (size_t i = 0; i < groups->len; i++) {
        struct pr_test_group *group = groups->pdata[i];
        if (!pr_test_get_handler(group->first_test)->validates_cases)
            continue;
        struct pr_validation_step step = {.job = pr_grader_make_group_job(grader, group),
                                          .group = group};
        step.job.kind = PR_JOB_TEST_RUNNER_ONLY;
        step.job.tests.request.unsealed = false;
        g_array_append_val(steps, step);
    }
    return steps->len > initial_step_count;
}

GArray *pr_validation_list_steps(const struct pr_grader *grader, struct pr_error *err) {
    const struct pr_assignment *assignment = grader->assignment;
    const struct pr_test *first_test = assignment->tests->pdata[0];
    struct pr_job empty_job = pr_grader_make_job(grader, &first_test->settings.limits);
    if (!pr_isolation_features_check_limits(&grader->zygote_info, &empty_job.limits, err))
        return nullptr;
    GArray *steps = g_array_new(false, false, sizeof(struct pr_validation_step));
    g_array_set_clear_func(steps, clear_step);
    add_checker_steps(steps, assignment, &empty_job);
    /* Validating a group also runs the setup code. With no such group, an empty program runs it. */
    if (!add_group_steps(steps, grader) && assignment->setup && *assignment->setup) {
        struct pr_validation_step step = {.job = empty_job,
                                          .location = g_strdup(assignment->setup_location)};
        g_array_append_val(steps, step);
    }
    return steps;
}

bool pr_validation_set_error(struct pr_error *err, const struct pr_result *result,
                             const char *location) {
    if (result->verdict == PR_INTERNAL_ERROR && result->error_kind != PR_BAD_INPUT)
        return pr_error_set(err, PR_SYSTEM, "%s", result->message);
    return pr_error_set(err, PR_BAD_INPUT, "%s: %s", location, result->message);
}

void pr_validation_check_result(const struct pr_assignment *assignment,
                                const struct pr_validation_step *step, size_t case_index,
                                const struct pr_result *result, struct pr_error *err) {
    if (result->verdict == PR_PASS)
        return;
    const char *location = step->location;
    if (step->group) {
        const struct pr_test *test =
            assignment->tests->pdata[g_array_index(step->group->test_indices, size_t, case_index)];
        /* The test runner reports a failure of the setup code as an internal error. */
        bool is_setup_error = result->verdict == PR_INTERNAL_ERROR && assignment->setup_location;
        location = is_setup_error ? assignment->setup_location : test->location;
    }
    pr_validation_set_error(err, result, location);
}
