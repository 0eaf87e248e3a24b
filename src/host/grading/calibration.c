#include "host/grading/calibration.h"

#include "common/base/os.h"
#include "host/assignment/solutions.h"
#include "host/assignment/test_plan.h"

/* The time limit under which a package's accepted solutions are measured. */
constexpr int64_t MEASUREMENT_TIME_LIMIT_MS = 60'000;

struct pr_calibration {
    struct pr_grader grader; /* a copy with other options */
    GPtrArray *sealing_mismatches;
    size_t grade_count;       /* the number of grades received so far */
    GPtrArray *first_results; /* of struct pr_result: the reference solution's first grade */

    /* The remaining members are used only for a problem package. */
    GPtrArray *solution_names;
    struct pr_submission *solution;
    bool *has_default_time_limit; /* indexed by test */
    int64_t max_cpu_us;
};

struct pr_calibration *pr_calibration_new(const struct pr_grader *grader,
                                          GPtrArray *sealing_mismatches) {
    struct pr_calibration *calibration = g_new(struct pr_calibration, 1);
    *calibration =
        (struct pr_calibration){.grader = *grader, .sealing_mismatches = sealing_mismatches};
    return calibration;
}

void pr_calibration_free(struct pr_calibration *calibration) {
    if (!calibration)
        return;
    g_clear_pointer(&calibration->first_results, g_ptr_array_unref);
    g_clear_pointer(&calibration->solution_names, g_ptr_array_unref);
    pr_submission_unref(calibration->solution);
    g_free(calibration->has_default_time_limit);
    g_free(calibration);
}

static GPtrArray *copy_results(const struct pr_grade *grade) {
    GPtrArray *results = g_ptr_array_new_full(grade->test_count, (GDestroyNotify)pr_result_unref);
    for (size_t i = 0; i < grade->test_count; i++)
        g_ptr_array_add(results, pr_result_ref(grade->results[i]));
    return results;
}

static bool is_mismatch(const struct pr_result *result) {
    return result->cross_check == PR_CROSS_CHECK_DIFFERS;
}

static bool has_any_mismatch(const struct pr_grade *grade) {
    for (size_t i = 0; i < grade->test_count; i++)
        if (is_mismatch(grade->results[i]))
            return true;
    return false;
}

static char *describe_mismatch(const struct pr_test *test, const struct pr_result *result) {
    if (result->review_reason == PR_REVIEW_PASSES_ONLY_SEALED)
        return g_strdup_printf(
            "%s: the reference solution passes this test sealed, but fails it unsealed: %s",
            test->name, result->message);
    if (result->review_reason == PR_REVIEW_CREDIT_DIFFERS)
        return g_strdup_printf(
            "%s: the reference solution earns different scores sealed and unsealed", test->name);
    return g_strdup_printf("%s: the test needs `sealed: false`; the reference solution passes it "
                           "only unsealed. Sealed: %s",
                           test->name, result->message);
}

/* Appends a message to `mismatches` for each test that mismatched in the first grade and in
 * `last_grade`. One mismatch is not enough, because a test with random data can fail by chance. */
static void list_confirmed_mismatches(const struct pr_calibration *calibration,
                                      const struct pr_grade *last_grade, GPtrArray *mismatches) {
    const GPtrArray *tests = calibration->grader.assignment->tests;
    for (size_t i = 0; i < tests->len; i++)
        if (is_mismatch(calibration->first_results->pdata[i]) &&
            is_mismatch(last_grade->results[i]))
            g_ptr_array_add(mismatches, describe_mismatch(tests->pdata[i], last_grade->results[i]));
}

/* Sets data-only mode and removes skipped tests according to the first grade. */
static bool apply_reference_results(const struct pr_calibration *calibration,
                                    const struct pr_grade *last_grade, struct pr_error *err) {
    struct pr_assignment *assignment = calibration->grader.assignment;
    g_autoptr(GPtrArray) mismatches = g_ptr_array_new_with_free_func(g_free);
    GPtrArray *caller_list = calibration->sealing_mismatches;
    list_confirmed_mismatches(calibration, last_grade, caller_list ? caller_list : mismatches);
    for (size_t i = assignment->tests->len; i-- > 0;) {
        struct pr_test *test = assignment->tests->pdata[i];
        const struct pr_result *result = calibration->first_results->pdata[i];
        bool passes_sealed =
            result->verdict == PR_PASS ||
            (is_mismatch(result) && result->review_reason == PR_REVIEW_PASSES_ONLY_SEALED);
        test->data_only = passes_sealed && !result->used_object_operations;
        if (result->skipped)
            g_ptr_array_remove_index(assignment->tests, (unsigned)i);
    }
    if (!pr_test_plan_update(assignment, err))
        return false;
    if (mismatches->len == 0)
        return true;
    g_autofree char *suffix =
        g_strdup_printf(" (and %u more, which `proctor verify` lists)", mismatches->len - 1);
    return pr_error_set(err, PR_BAD_INPUT, "%s: %.450s%s", assignment->path,
                        (char *)mismatches->pdata[0], mismatches->len > 1 ? suffix : "");
}

static bool advance_reference_grades(struct pr_calibration *calibration,
                                     const struct pr_grade *grade,
                                     struct pr_calibration_request *request, struct pr_error *err) {
    const struct pr_assignment *assignment = calibration->grader.assignment;
    if (!assignment->reference_solution || assignment->groups->len == 0)
        return true;
    if (grade) {
        bool is_first_grade = calibration->grade_count++ == 0;
        if (is_first_grade)
            calibration->first_results = copy_results(grade);
        if (!is_first_grade || !has_any_mismatch(grade))
            return apply_reference_results(calibration, grade, err);
    }
    calibration->grader.runs_grouped_tests_only = true;
    calibration->grader.is_calibrating = true;
    calibration->grader.cross_checks_exact_tests = calibration->sealing_mismatches != nullptr;
    request->solution = assignment->reference_solution;
    return true;
}

/* Sets the time limit of each test that had the policy's default. */
static void set_default_time_limits(const struct pr_calibration *calibration, int64_t time_ms) {
    const GPtrArray *tests = calibration->grader.assignment->tests;
    for (size_t i = 0; i < tests->len; i++)
        if (calibration->has_default_time_limit[i])
            ((struct pr_test *)tests->pdata[i])->settings.limits.time_ms = time_ms;
}

static void relax_default_time_limits(struct pr_calibration *calibration) {
    const struct pr_assignment *assignment = calibration->grader.assignment;
    calibration->has_default_time_limit = g_new(bool, assignment->tests->len);
    for (size_t i = 0; i < assignment->tests->len; i++) {
        const struct pr_test *test = assignment->tests->pdata[i];
        calibration->has_default_time_limit[i] =
            test->settings.limits.time_ms == assignment->policy->limits.time_ms;
    }
    set_default_time_limits(calibration, MEASUREMENT_TIME_LIMIT_MS);
}

static bool apply_measured_time_limit(const struct pr_calibration *calibration,
                                      struct pr_error *err) {
    struct pr_assignment *assignment = calibration->grader.assignment;
    int64_t step_ms = assignment->package.time_step_ms;
    int64_t required_ms =
        (int64_t)((double)calibration->max_cpu_us * assignment->package.time_multiplier / 1000);
    set_default_time_limits(calibration, (required_ms / step_ms + 1) * step_ms);
    return pr_test_plan_update(assignment, err);
}

/* Derives the time limit of a package that states none from its slowest accepted solution. */
static bool advance_time_measurement(struct pr_calibration *calibration,
                                     const struct pr_grade *grade,
                                     struct pr_calibration_request *request, struct pr_error *err) {
    const struct pr_assignment *assignment = calibration->grader.assignment;
    if (grade) {
        for (size_t i = 0; i < grade->test_count; i++)
            if (grade->results[i]->verdict == PR_PASS)
                calibration->max_cpu_us =
                    pr_max(calibration->max_cpu_us, grade->results[i]->cpu_us);
        if (++calibration->grade_count == calibration->solution_names->len)
            return apply_measured_time_limit(calibration, err);
    } else {
        calibration->solution_names = pr_list_solutions(assignment, "accepted", err);
        if (!calibration->solution_names)
            return false;
        if (calibration->solution_names->len == 0 || assignment->defaults.limits.time_ms ||
            assignment->forced_limits.time_ms || assignment->base_limits.time_ms)
            return true;
        relax_default_time_limits(calibration);
    }
    pr_submission_unref(calibration->solution);
    request->solution = calibration->solution = pr_read_solution(
        assignment, calibration->solution_names->pdata[calibration->grade_count], err);
    return request->solution != nullptr;
}

bool pr_calibration_advance(struct pr_calibration *calibration, const struct pr_grade *grade,
                            struct pr_calibration_request *request, struct pr_error *err) {
    *request = (struct pr_calibration_request){.grader = &calibration->grader};
    if (grade && !pr_grade_check_internal_errors(grade, err))
        return false;
    return calibration->grader.assignment->score_tree
               ? advance_time_measurement(calibration, grade, request, err)
               : advance_reference_grades(calibration, grade, request, err);
}
