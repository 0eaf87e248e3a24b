#include "host/grading/preparation.h"

#include "host/assignment/test_plan.h"
#include "host/grading/calibration.h"
#include "host/grading/grade.h"
#include "host/grading/test_discovery.h"
#include "host/grading/validation.h"

/* At any time, a preparation waits for exactly one of: the zygote, the discovery job, a validation
 * job or a calibration grade. */
struct pr_preparation {
    struct pr_grader *grader;
    GPtrArray *sealing_mismatches;
    pr_preparation_callback *on_done;
    void *context;
    bool cancelled;
    struct pr_error error; /* the first error; its kind is 0 until there is one */

    struct pr_test_source *discovery_sources;
    GArray *validation_steps; /* of struct pr_validation_step */
    size_t validation_index, pending_result_count;
    struct pr_calibration *calibration;
    struct pr_grade *pending_grade;
};

void pr_preparation_free(struct pr_preparation *preparation) {
    if (!preparation)
        return;
    g_free(preparation->discovery_sources);
    g_clear_pointer(&preparation->validation_steps, g_array_unref);
    pr_grade_free(preparation->pending_grade);
    pr_calibration_free(preparation->calibration);
    g_free(preparation);
}

/* Calls the completion callback and frees `preparation`. */
static void finish_preparation(struct pr_preparation *preparation) {
    preparation->on_done(preparation->context,
                         preparation->error.kind ? &preparation->error : nullptr);
    pr_preparation_free(preparation);
}

static void submit_job(struct pr_preparation *preparation, struct pr_job job,
                       typeof(job.on_result) on_result) {
    job.on_result = on_result;
    job.context = preparation;
    job.cancelled = &preparation->cancelled;
    pr_pool_submit_job(preparation->grader->pool, &job);
}

/* Passes `grade`, which is null on the first call, to the calibration, and starts the grade that
 * the calibration requests next. */
static void advance_calibration(void *context, const struct pr_grade *grade) {
    struct pr_preparation *preparation = context;
    preparation->pending_grade = nullptr;
    struct pr_calibration_request request = {};
    if (preparation->error.kind ||
        !pr_calibration_advance(preparation->calibration, grade, &request, &preparation->error) ||
        !request.solution) {
        finish_preparation(preparation);
        return;
    }
    /* A null grade has completed already, and its callback may have freed `preparation`. */
    struct pr_grade *next_grade =
        pr_grade_start(request.grader, request.solution, advance_calibration, preparation);
    if (next_grade)
        preparation->pending_grade = next_grade;
}

static const struct pr_validation_step *get_current_step(const struct pr_preparation *preparation) {
    return &g_array_index(preparation->validation_steps, struct pr_validation_step,
                          preparation->validation_index);
}

static void on_validation_result(void *context, size_t case_index, struct pr_result *result);

static void advance_validation(struct pr_preparation *preparation) {
    if (preparation->error.kind) {
        finish_preparation(preparation);
    } else if (preparation->validation_index < preparation->validation_steps->len) {
        const struct pr_job *job = &get_current_step(preparation)->job;
        preparation->pending_result_count = MAX(pr_job_get_case_count(job), 1);
        submit_job(preparation, *job, on_validation_result);
    } else {
        preparation->calibration =
            pr_calibration_new(preparation->grader, preparation->sealing_mismatches);
        advance_calibration(preparation, nullptr);
    }
}

static void on_validation_result(void *context, size_t case_index, struct pr_result *result) {
    struct pr_preparation *preparation = context;
    if (!preparation->error.kind)
        pr_validation_check_result(preparation->grader->assignment, get_current_step(preparation),
                                   case_index, result, &preparation->error);
    pr_result_unref(result);
    if (--preparation->pending_result_count > 0)
        return;
    preparation->validation_index++;
    advance_validation(preparation);
}

/* Builds the test plan, which requires the complete list of tests, and starts validating it. */
static void start_validation(struct pr_preparation *preparation) {
    const struct pr_grader *grader = preparation->grader;
    if (!preparation->error.kind && pr_test_plan_create(grader->assignment, &preparation->error))
        preparation->validation_steps = pr_validation_list_steps(grader, &preparation->error);
    advance_validation(preparation);
}

static void on_discovery_result(void *context, size_t, struct pr_result *result) {
    struct pr_preparation *preparation = context;
    bool discovered =
        !preparation->error.kind &&
        pr_test_discovery_add_tests(preparation->grader->assignment, result, &preparation->error);
    pr_result_unref(result);
    if (discovered)
        start_validation(preparation);
    else
        finish_preparation(preparation);
}

static void on_zygote_started(void *context, const struct pr_isolation_features *features,
                              const struct pr_error *error) {
    struct pr_preparation *preparation = context;
    struct pr_grader *grader = preparation->grader;
    if (error && !preparation->error.kind)
        preparation->error = *error;
    if (preparation->error.kind) {
        finish_preparation(preparation);
        return;
    }
    grader->zygote_info = *features;
    if (!pr_assignment_has_python_tests(grader->assignment)) {
        start_validation(preparation);
        return;
    }
    preparation->discovery_sources = pr_test_discovery_list_sources(grader->assignment);
    submit_job(preparation, pr_test_discovery_make_job(grader, preparation->discovery_sources),
               on_discovery_result);
}

struct pr_preparation *pr_preparation_start(struct pr_grader *grader, struct pr_pool *pool,
                                            struct pr_assignment *assignment,
                                            pr_preparation_callback *on_done, void *context) {
    *grader =
        (struct pr_grader){.pool = pool, .assignment = assignment, .policy = assignment->policy};
    struct pr_preparation *preparation = g_new(struct pr_preparation, 1);
    *preparation =
        (struct pr_preparation){.grader = grader, .on_done = on_done, .context = context};
    struct pr_limits limits = pr_assignment_get_default_limits(assignment);
    struct pr_job empty_job = pr_grader_make_job(grader, &limits);
    pr_pool_start_zygote(pool, &empty_job, on_zygote_started, preparation);
    return preparation;
}

void pr_preparation_cancel(struct pr_preparation *preparation) {
    preparation->cancelled = true;
    if (!preparation->error.kind)
        pr_error_set(&preparation->error, PR_SYSTEM,
                     "the preparation of the assignment was cancelled");
    if (preparation->pending_grade)
        pr_grade_cancel(preparation->pending_grade);
    else
        pr_pool_check_cancellations(preparation->grader->pool);
}

struct blocking_call {
    bool is_done, succeeded;
    struct pr_error *err;
};

static void on_blocking_call_done(void *context, const struct pr_error *error) {
    struct blocking_call *call = context;
    call->is_done = true;
    call->succeeded = !error;
    if (error)
        *call->err = *error;
}

bool pr_preparation_run(struct pr_grader *grader, struct pr_pool *pool,
                        struct pr_assignment *assignment, GPtrArray *sealing_mismatches,
                        struct pr_error *err) {
    struct blocking_call call = {.err = err};
    struct pr_preparation *preparation =
        pr_preparation_start(grader, pool, assignment, on_blocking_call_done, &call);
    preparation->sealing_mismatches = sealing_mismatches;
    while (!call.is_done)
        pr_pool_process_events(pool);
    return call.succeeded;
}
