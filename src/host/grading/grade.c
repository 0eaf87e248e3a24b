#include "host/grading/grade.h"

#include "host/assignment/test_kinds.h"
#include "host/grading/group_run.h"

constexpr size_t NO_TEST_INDEX = SIZE_MAX;

/* A unit of scheduling, which has at most one job in the pool at a time: a test group, one
 * standalone test, or the check of the code constraints. */
struct task {
    struct grade_state *state;
    struct pr_test_group *group; /* null unless the task is a group */
    size_t first_test_index;     /* the lowest index of its tests; NO_TEST_INDEX for constraints */
    struct pr_group_run *group_run; /* null until the group starts */
    struct pr_test_run run;         /* used for a standalone test */
    bool cancelled;
};

struct grade_state {
    struct pr_grade grade; /* first, so that a grade pointer converts to a state pointer */
    struct task *tasks;
    enum pr_grade_phase phase; /* each phase starts the tasks again */
    size_t task_count, started_task_count, running_task_count;
    size_t first_failure_index; /* NO_TEST_INDEX until a test fails under `stops_on_fail` */
    bool cancelled;
    pr_grade_callback *on_done; /* null for a blocking call */
    void *context;
};

struct pr_grade *pr_grade_new(const struct pr_grader *grader, struct pr_submission *submission) {
    size_t test_count = grader->assignment->tests->len;
    struct grade_state *state = g_new(struct grade_state, 1);
    *state = (struct grade_state){.grade = {.grader = grader,
                                            .submission = pr_submission_ref(submission),
                                            .test_count = test_count,
                                            .results = g_new0(struct pr_result *, test_count),
                                            .scores = g_new0(int64_t, test_count),
                                            .verdict = PR_PASS},
                                  .first_failure_index = NO_TEST_INDEX};
    return &state->grade;
}

void pr_grade_free(struct pr_grade *grade) {
    if (!grade)
        return;
    struct grade_state *state = (struct grade_state *)grade;
    for (size_t i = 0; i < grade->test_count; i++)
        pr_result_unref(grade->results[i]);
    for (size_t i = 0; i < state->task_count; i++) {
        pr_test_run_clear(&state->tasks[i].run);
        pr_group_run_free(state->tasks[i].group_run);
    }
    pr_result_unref(grade->constraint_violation);
    pr_submission_unref(grade->submission);
    g_free(grade->results);
    g_free(grade->scores);
    g_free(state->tasks);
    g_free(state);
}

/* Replaces the results from `first_index` onward with references to `result`. */
static void replace_results(struct pr_grade *grade, size_t first_index, struct pr_result *result) {
    for (size_t i = first_index; i < grade->test_count; i++) {
        pr_result_unref(grade->results[i]);
        grade->results[i] = pr_result_ref(result);
    }
}

/* Gives the tests from `first_index` onward one shared result with `verdict` and `message`. */
static void replace_verdicts(struct pr_grade *grade, size_t first_index, enum pr_verdict verdict,
                             const char *message) {
    cleanup_result struct pr_result *result = pr_result_new();
    pr_result_set_verdict(result, verdict, "%s", message);
    replace_results(grade, first_index, result);
}

void pr_grade_compute_score(struct pr_grade *grade) {
    const struct pr_grader *grader = grade->grader;
    struct pr_result *violation = grade->constraint_violation;
    /* If the check itself failed, the constraints count as unmet and every test gets its result. */
    bool check_failed = violation && violation->verdict != PR_POLICY_VIOLATION;
    if (check_failed ||
        (violation && grader->assignment->code_constraints.action == PR_VIOLATION_ZERO_SCORE))
        replace_results(grade, 0, violation);
    if (check_failed)
        pr_result_unref(TAKE_PTR(grade->constraint_violation));
    struct pr_score score = pr_compute_score(
        grader->assignment, grade->results, grade->constraint_violation != nullptr,
        grade->submission->author.is_late ? &grader->late_penalty : nullptr, grade->scores);
    grade->verdict = score.verdict;
    grade->score = score.total;
    grade->penalty = score.constraint_penalty;
    grade->late_penalty = score.late_penalty;
}

/* Adds the submission to `job` and submits it on behalf of `task`. */
static void submit_job(struct task *task, struct pr_job *job, typeof(job->on_result) on_result) {
    const struct pr_grade *grade = &task->state->grade;
    const struct pr_submission *submission = grade->submission;
    job->program.source = pr_string_to_span(submission->source);
    job->program.extra_files = pr_buffer_get_span(&submission->extra_files);
    job->program.is_notebook = submission->is_notebook;
    if (submission->is_notebook && job->program.load_mode == PR_LOAD_AUTO)
        job->program.load_mode = PR_LOAD_LENIENT;
    if (job->kind == PR_JOB_TEST && job->tests.request.kind == PR_TEST_REQUEST_FILE)
        job->tests.request.test_file.submitted_paths = pr_string_to_span(submission->file_paths);
    job->on_result = on_result;
    job->context = task;
    job->cancelled = &task->cancelled;
    pr_pool_submit_job(grade->grader->pool, job);
}

static bool is_task_skippable(const struct task *task) {
    return task->state->cancelled || (task->first_test_index != NO_TEST_INDEX &&
                                      task->first_test_index > task->state->first_failure_index);
}

static void cancel_skippable_tasks(struct grade_state *state) {
    for (size_t i = 0; i < state->started_task_count; i++)
        state->tasks[i].cancelled |= is_task_skippable(&state->tasks[i]);
    pr_pool_check_cancellations(state->grade.grader->pool);
}

void pr_grade_cancel(struct pr_grade *grade) {
    struct grade_state *state = (struct grade_state *)grade;
    state->cancelled = true;
    cancel_skippable_tasks(state);
}

/* Takes ownership of `result`. Under `stops_on_fail`, a failure cancels the later tests. */
static void record_result(struct task *task, size_t test_index, struct pr_result *result) {
    struct grade_state *state = task->state;
    pr_result_unref(state->grade.results[test_index]);
    state->grade.results[test_index] = result;
    if (!state->grade.grader->stops_on_fail || result->verdict == PR_PASS ||
        test_index >= state->first_failure_index)
        return;
    state->first_failure_index = test_index;
    task->cancelled = true;
    cancel_skippable_tasks(state);
}

static bool advance_grade(struct grade_state *state);

/* Ends `task`. This may complete the grade and free `task`. */
static void finish_task(struct task *task) {
    task->state->running_task_count--;
    advance_grade(task->state);
}

/* Records the current result of case `case_index` of the group of `task`, if it has one. */
static void record_case_result(struct task *task, size_t case_index) {
    struct pr_result *result = pr_group_run_get_result(task->group_run, case_index);
    if (result)
        record_result(task, g_array_index(task->group->test_indices, size_t, case_index),
                      pr_result_ref(result));
}

static void record_group_results(struct task *task) {
    for (size_t i = 0; i < task->group->cases->len; i++)
        record_case_result(task, i);
}

static void on_group_result(void *context, size_t index, struct pr_result *result) {
    struct task *task = context;
    bool is_job_done = pr_group_run_record_result(task->group_run, index, result);
    if (task->state->phase == PR_PHASE_TESTS)
        record_case_result(task, index);
    else if (is_job_done)
        record_group_results(task);
    if (is_job_done)
        finish_task(task);
}

/* Submits the group's job for the current phase. Returns false if the phase needs none. */
static bool submit_group_job(struct task *task) {
    const struct grade_state *state = task->state;
    if (!task->group_run)
        task->group_run = pr_group_run_new(state->grade.grader, task->group);
    struct pr_job job;
    if (!pr_group_run_start_phase(task->group_run, state->phase, state->first_failure_index,
                                  &job)) {
        record_group_results(task);
        return false;
    }
    task->cancelled = false;
    submit_job(task, &job, on_group_result);
    return true;
}

static void on_standalone_result(void *context, size_t, struct pr_result *result);

/* Passes `result`, which is null at the start, to the run of a standalone test. Returns whether the
 * run needed another job, which is then submitted. */
static bool submit_next_job(struct task *task, struct pr_result *result) {
    const struct pr_test *test = task->run.test;
    struct pr_job job = pr_grader_make_job(task->state->grade.grader, &test->settings.limits);
    if (!pr_test_get_handler(test)->advance_run(&task->run, result, &job))
        return false;
    submit_job(task, &job, on_standalone_result);
    return true;
}

static void on_standalone_result(void *context, size_t, struct pr_result *result) {
    struct task *task = context;
    if (submit_next_job(task, result))
        return;
    record_result(task, task->first_test_index, TAKE_PTR(task->run.result));
    finish_task(task);
}

static void on_constraints_result(void *context, size_t, struct pr_result *result) {
    struct task *task = context;
    if (result->verdict == PR_PASS)
        pr_result_unref(result);
    else
        task->state->grade.constraint_violation = result;
    finish_task(task);
}

static struct pr_job make_constraints_job(const struct pr_grader *grader) {
    /* The policy's limits apply, because parsing a long source can exceed a test's limits. */
    struct pr_limits limits = grader->policy->limits;
    limits.processes = 1;
    struct pr_job job = pr_grader_make_job(grader, &limits);
    job.kind = PR_JOB_CHECK_CONSTRAINTS;
    job.program.setup = nullptr;
    job.constraints = (struct pr_constraint_options){
        .rules = (char **)grader->assignment->code_constraints.entries->pdata};
    return job;
}

static void start_task(struct task *task) {
    const struct pr_grader *grader = task->state->grade.grader;
    if (task->group) {
        task->state->running_task_count += submit_group_job(task);
        return;
    }
    if (task->state->phase != PR_PHASE_TESTS)
        return;
    task->state->running_task_count++;
    if (task->first_test_index == NO_TEST_INDEX) {
        struct pr_job job = make_constraints_job(grader);
        submit_job(task, &job, on_constraints_result);
    } else {
        const struct pr_test *test = grader->assignment->tests->pdata[task->first_test_index];
        task->run = (struct pr_test_run){.test = test, .unsealed = pr_is_test_unsealed(test)};
        submit_next_job(task, nullptr);
    }
}

/* The number of running tasks is bounded, so that a long grade shares the pool with other jobs. */
static void start_pending_tasks(struct grade_state *state) {
    while (state->started_task_count < state->task_count &&
           state->running_task_count <= pr_pool_get_slot_count(state->grade.grader->pool)) {
        struct task *task = &state->tasks[state->started_task_count++];
        if (!is_task_skippable(task))
            start_task(task);
    }
}

/* Starts further tasks, or completes the grade if none is left. Returns whether it is unfinished.
 */
static bool advance_grade(struct grade_state *state) {
    struct pr_grade *grade = &state->grade;
    start_pending_tasks(state);
    while (state->running_task_count == 0 && state->phase < PR_PHASE_CROSS_CHECK) {
        state->phase++;
        state->started_task_count = 0;
        start_pending_tasks(state);
    }
    if (state->running_task_count > 0)
        return true;
    if (state->cancelled)
        replace_verdicts(grade, 0, PR_INTERNAL_ERROR, "the job was cancelled");
    else if (state->first_failure_index != NO_TEST_INDEX)
        replace_verdicts(grade, state->first_failure_index + 1, PR_SKIPPED,
                         "an earlier test did not pass");
    pr_grade_compute_score(grade);
    if (state->on_done) {
        state->on_done(state->context, grade);
        pr_grade_free(grade);
    }
    return false;
}

static size_t find_first_test_index(const struct pr_test_group *group) {
    size_t case_index = 0;
    while (g_array_index(group->is_prerequisite, bool, case_index))
        case_index++;
    return g_array_index(group->test_indices, size_t, case_index);
}

static void add_task(struct grade_state *state, struct pr_test_group *group, size_t test_index) {
    state->tasks[state->task_count++] =
        (struct task){.state = state, .group = group, .first_test_index = test_index};
}

static void create_tasks(struct grade_state *state) {
    const struct pr_grader *grader = state->grade.grader;
    const struct pr_assignment *assignment = grader->assignment;
    state->tasks = g_new(struct task, state->grade.test_count + 1);
    if (assignment->code_constraints.entries->len > 0 && !grader->runs_grouped_tests_only)
        add_task(state, nullptr, NO_TEST_INDEX);
    for (size_t i = 0; i < assignment->groups->len; i++)
        add_task(state, assignment->groups->pdata[i],
                 find_first_test_index(assignment->groups->pdata[i]));
    for (size_t i = 0; i < state->grade.test_count; i++) {
        if (pr_test_is_grouped(assignment->tests->pdata[i]))
            continue;
        if (grader->runs_grouped_tests_only)
            state->grade.results[i] = pr_result_new();
        else
            add_task(state, nullptr, i);
    }
}

static enum pr_verdict get_load_error_verdict(const struct pr_error *error) {
    /* The student is not responsible for a failing disk or for a file that proctor cannot open. */
    bool is_host_error = error->kind != PR_BAD_INPUT || error->errnum == EIO ||
                         error->errnum == EACCES || error->errnum == ENOMEM;
    return is_host_error ? PR_INTERNAL_ERROR : PR_NO_SUBMISSION;
}

static struct grade_state *create_grade_state(const struct pr_grader *grader,
                                              struct pr_submission *submission) {
    struct grade_state *state = (struct grade_state *)pr_grade_new(grader, submission);
    const struct pr_error *error = submission->load_error;
    if (error)
        replace_verdicts(&state->grade, 0, get_load_error_verdict(error), error->message);
    else
        create_tasks(state);
    return state;
}

struct pr_grade *pr_grade_start(const struct pr_grader *grader, struct pr_submission *submission,
                                pr_grade_callback *on_done, void *context) {
    struct grade_state *state = create_grade_state(grader, submission);
    state->on_done = on_done;
    state->context = context;
    return advance_grade(state) ? &state->grade : nullptr;
}

struct pr_grade *pr_grade_submission(const struct pr_grader *grader,
                                     struct pr_submission *submission) {
    struct grade_state *state = create_grade_state(grader, submission);
    advance_grade(state);
    while (state->running_task_count > 0)
        pr_pool_process_events(grader->pool);
    return &state->grade;
}

bool pr_grade_needs_review(const struct pr_grade *grade) {
    for (size_t i = 0; i < grade->test_count; i++)
        if (grade->results[i]->needs_review)
            return true;
    return false;
}

bool pr_grade_check_internal_errors(const struct pr_grade *grade, struct pr_error *err) {
    for (size_t i = 0; i < grade->test_count; i++)
        if (grade->results[i]->verdict == PR_INTERNAL_ERROR)
            return pr_error_set(err, PR_SYSTEM, "grading %s: %s",
                                grade->submission->author.submission_name,
                                grade->results[i]->message);
    return true;
}

struct pr_grade *pr_grade_submission_checked(const struct pr_grader *grader,
                                             struct pr_submission *submission,
                                             struct pr_error *err) {
    cleanup_grade struct pr_grade *grade = pr_grade_submission(grader, submission);
    return pr_grade_check_internal_errors(grade, err) ? TAKE_PTR(grade) : nullptr;
}
