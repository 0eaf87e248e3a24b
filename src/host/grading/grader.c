#include "host/grading/grader.h"

#include "host/assignment/test_kinds.h"

/* Announcing more submissions than this does not change which modules the pool preloads. */
constexpr size_t MAX_ANNOUNCED_SUBMISSION_COUNT = 100;

struct pr_job pr_grader_make_job(const struct pr_grader *grader, const struct pr_limits *limits) {
    const struct pr_assignment *assignment = grader->assignment;
    return (struct pr_job){
        .policy = grader->policy,
        .limits = *limits,
        .program = {.file_name = assignment->file_name,
                    .setup = assignment->setup,
                    .assignment_files = pr_buffer_get_span(&assignment->provided_files),
                    .load_mode = assignment->load_mode},
        .lists_artifacts = grader->lists_artifacts,
        /* The extra byte lets a report detect that the output was truncated. */
        .output = {.max_stdout_size = PR_MAX_EXCERPT_SIZE + 1,
                   .max_stderr_size = PR_MAX_EXCERPT_SIZE + 1}};
}

bool pr_is_test_unsealed(const struct pr_test *test) {
    bool uses_test_runner = pr_test_is_grouped(test) || test->settings.checker;
    return uses_test_runner && test->settings.sealed == PR_TRISTATE_FALSE;
}

struct pr_job pr_grader_make_group_job(const struct pr_grader *grader,
                                       struct pr_test_group *group) {
    const struct pr_assignment *assignment = grader->assignment;
    const struct pr_test *test = group->first_test;
    struct pr_job job = pr_grader_make_job(grader, &group->limits);
    job.kind = PR_JOB_TEST;
    job.tests = (struct pr_test_options){
        .request = {.unsealed = pr_is_test_unsealed(test),
                    .module_name = assignment->module,
                    .checker = test->settings.checker ? test->settings.checker->text->str : nullptr,
                    .assignment_files = pr_buffer_get_span(&assignment->test_runner_files),
                    .case_count = group->cases->len,
                    .cases = (const void *)group->cases->data},
        .case_limits = (const void *)group->case_limits->data,
        .code_cache = &group->code_cache};
    pr_test_get_handler(test)->configure_group_job(test, &job.tests);
    if (job.tests.request.kind == PR_TEST_REQUEST_FILE)
        job.tests.request.test_file.hidden_test_ids = (char **)group->hidden_test_ids->pdata;
    return job;
}

void pr_grader_expect_submissions(const struct pr_grader *grader, size_t submission_count) {
    const GPtrArray *groups = grader->assignment->groups;
    size_t job_count = groups->len * MIN(submission_count, MAX_ANNOUNCED_SUBMISSION_COUNT);
    for (size_t i = 0; i < job_count; i++) {
        struct pr_job job = pr_grader_make_group_job(grader, groups->pdata[i % groups->len]);
        pr_pool_announce_job(grader->pool, &job);
    }
}
