#include "host/grading/verify.h"

#include "host/assignment/solutions.h"
#include "host/assignment/test_kinds.h"
#include "host/grading/grade.h"
#include "host/grading/preparation.h"

constexpr int EXTRA_SEED_COUNT = 3;

/* A submission whose every name compares equal to anything. It uses no import and no guarded
 * builtin, so every built-in policy allows it. */
static const char always_equal_source[] =
    "class Anything:\n"
    "    __eq__ = __lt__ = __le__ = __gt__ = __ge__ = __contains__ = lambda self, other: True\n"
    "    __ne__ = lambda self, other: False\n"
    "    __hash__ = lambda self: 0\n"
    "    __call__ = __getitem__ = __abs__ = lambda self, *args, **kwargs: self\n"
    "    __add__ = __radd__ = __sub__ = __rsub__ = __call__\n"
    "    __iter__ = lambda self: iter(())\n"
    "    def __getattr__(self, name):\n"
    "        if name.startswith('_'): raise AttributeError(name)\n"
    "        return self\n"
    "__getattr__ = Anything().__getattr__\n";

#define VERDICT_BIT(verdict) (1U << (verdict))
constexpr unsigned ANY_VERDICT = ~0U;
constexpr unsigned WRONG_ANSWER = VERDICT_BIT(PR_WRONG_ANSWER);
constexpr unsigned TIME_LIMIT = VERDICT_BIT(PR_TIME_LIMIT);
constexpr unsigned CRASH =
    ~(VERDICT_BIT(PR_PASS) | WRONG_ANSWER | TIME_LIMIT | VERDICT_BIT(PR_POLICY_VIOLATION));

/* A directory of solutions, and the failing verdicts that its solutions are expected to get. */
static const struct solution_category {
    const char *directory, *expectation;
    unsigned required; /* at least one of these must occur, unless the mask is 0 */
    unsigned allowed;  /* no other may occur; 0 means that every test must pass */
} solution_categories[] = {
    {.directory = "pass", .expectation = "passes"},
    {.directory = "accepted", .expectation = "passes"},
    {.directory = "fail", .expectation = "fails", .required = ANY_VERDICT, .allowed = ANY_VERDICT},
    {.directory = "rejected",
     .expectation = "fails",
     .required = ANY_VERDICT,
     .allowed = ANY_VERDICT},
    {.directory = "partially_accepted",
     .expectation = "earns a partial score",
     .allowed = ANY_VERDICT},
    {.directory = "wrong_answer",
     .expectation = "is wrong",
     .required = WRONG_ANSWER,
     .allowed = WRONG_ANSWER},
    {.directory = "time_limit_exceeded",
     .expectation = "is too slow",
     .required = TIME_LIMIT,
     .allowed = TIME_LIMIT | WRONG_ANSWER},
    {.directory = "run_time_error",
     .expectation = "crashes",
     .required = CRASH,
     .allowed = ANY_VERDICT},
    {.directory = "brute_force",
     .expectation = "is too slow or crashes",
     .required = ANY_VERDICT,
     .allowed = ~WRONG_ANSWER},
};

struct verification {
    struct pr_grader grader;
    /* Shallow copies of the assignment's policy, each with a different hash seed. */
    struct pr_policy reseeded_policies[EXTRA_SEED_COUNT];
    GPtrArray *checks;
    size_t correct_solution_count;
    struct pr_error *err;
};

static void free_check(void *pointer) {
    struct pr_verification_check *check = pointer;
    g_free(check->subject);
    g_ptr_array_unref(check->findings);
    g_free(check);
}

/* Appends a check, which references `findings` and has `failure_status` unless that is empty. */
static void add_check(struct verification *verification, const char *kind, const char *subject,
                      GPtrArray *findings, enum pr_verification_status failure_status) {
    struct pr_verification_check *check = g_new(struct pr_verification_check, 1);
    *check = (struct pr_verification_check){.kind = kind,
                                            .subject = g_strdup(subject),
                                            .status = findings->len > 0 ? failure_status
                                                                        : PR_VERIFICATION_PASSED,
                                            .findings = g_ptr_array_ref(findings)};
    g_ptr_array_add(verification->checks, check);
}

static const struct pr_test *get_test(const struct pr_grade *grade, size_t test_index) {
    return grade->grader->assignment->tests->pdata[test_index];
}

static void list_failures(const struct pr_grade *grade, GPtrArray *findings) {
    for (size_t i = 0; i < grade->test_count; i++) {
        const struct pr_result *result = grade->results[i];
        if (result->verdict != PR_PASS && result != grade->constraint_violation)
            g_ptr_array_add(findings,
                            g_strdup_printf("%s: %s: %s", get_test(grade, i)->name,
                                            pr_verdict_get_name(result->verdict), result->message));
    }
    if (grade->constraint_violation)
        g_ptr_array_add(findings, g_strdup(grade->constraint_violation->message));
}

/* Grades the submission of `baseline` under other hash seeds, and compares the verdicts. */
static bool check_hash_seeds(struct verification *verification, const struct pr_grade *baseline) {
    g_autoptr(GPtrArray) findings = g_ptr_array_new_with_free_func(g_free);
    g_autofree bool *is_reported = g_new0(bool, baseline->test_count);
    PR_FOR_EACH(policy, verification->reseeded_policies) {
        struct pr_grader grader = verification->grader;
        grader.policy = policy;
        cleanup_grade struct pr_grade *grade =
            pr_grade_submission_checked(&grader, baseline->submission, verification->err);
        if (!grade)
            return false;
        for (size_t i = 0; i < baseline->test_count; i++) {
            enum pr_verdict verdict = grade->results[i]->verdict;
            if (is_reported[i] || verdict == baseline->results[i]->verdict)
                continue;
            is_reported[i] = true;
            g_ptr_array_add(findings,
                            g_strdup_printf("%s: %s with hash seed %" G_GINT64_FORMAT
                                            ", so the test depends on set order or on randomness",
                                            get_test(grade, i)->name, pr_verdict_get_name(verdict),
                                            policy->hash_seed));
        }
    }
    add_check(verification, "hash_seeds", "the same verdicts under other hash seeds", findings,
              PR_VERIFICATION_FAILED);
    return true;
}

/* Appends to `findings` each way in which `grade` differs from what `category` expects. */
static void compare_with_expectation(const struct solution_category *category,
                                     const struct pr_grade *grade, GPtrArray *findings) {
    unsigned failures = VERDICT_BIT(grade->verdict);
    for (size_t i = 0; i < grade->test_count; i++)
        failures |= VERDICT_BIT(grade->results[i]->verdict);
    failures &= ~VERDICT_BIT(PR_PASS);
    bool lacks_required = category->required && !(failures & category->required);
    if (!category->allowed || (failures & ~category->allowed) || (failures && lacks_required))
        list_failures(grade, findings);
    else if (lacks_required)
        g_ptr_array_add(findings, g_strdup("the solution passes every test"));
    else if (!category->required && grade->score == 0)
        g_ptr_array_add(findings, g_strdup("the solution earns no points"));
    else if (!category->required && grade->score == grade->grader->assignment->max_score)
        g_ptr_array_add(findings, g_strdup("the solution earns all points"));
}

/* Checks one solution, and also checks the first correct solution under other hash seeds. */
static bool check_solution(struct verification *verification,
                           const struct solution_category *category,
                           struct pr_submission *solution) {
    cleanup_grade struct pr_grade *grade =
        pr_grade_submission_checked(&verification->grader, solution, verification->err);
    if (!grade)
        return false;
    g_autofree char *subject =
        g_strdup_printf("%s %s", solution->author.submission_name, category->expectation);
    g_autoptr(GPtrArray) findings = g_ptr_array_new_with_free_func(g_free);
    compare_with_expectation(category, grade, findings);
    bool must_pass = !category->allowed;
    add_check(verification, must_pass ? "pass" : "fail", subject, findings, PR_VERIFICATION_FAILED);
    return !must_pass || verification->correct_solution_count++ > 0 ||
           check_hash_seeds(verification, grade);
}

static bool check_category(struct verification *verification,
                           const struct solution_category *category) {
    const struct pr_assignment *assignment = verification->grader.assignment;
    g_autoptr(GPtrArray) names =
        pr_list_solutions(assignment, category->directory, verification->err);
    if (!names)
        return false;
    /* Test discovery can find a reference solution outside solutions/pass. */
    if (names->len == 0 && strcmp(category->directory, "pass") == 0 &&
        assignment->reference_solution)
        return check_solution(verification, category, assignment->reference_solution);
    for (size_t i = 0; i < names->len; i++) {
        cleanup_submission struct pr_submission *solution =
            pr_read_solution(assignment, names->pdata[i], verification->err);
        if (!solution || !check_solution(verification, category, solution))
            return false;
    }
    return true;
}

static bool check_always_equal_stub(struct verification *verification) {
    struct pr_grader grader = verification->grader;
    grader.runs_grouped_tests_only = true;
    cleanup_submission struct pr_submission *stub =
        pr_submission_new("the stub", pr_span_from_string(always_equal_source));
    cleanup_grade struct pr_grade *grade =
        pr_grade_submission_checked(&grader, stub, verification->err);
    if (!grade)
        return false;
    g_autoptr(GPtrArray) findings = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < grade->test_count; i++) {
        const struct pr_test *test = get_test(grade, i);
        if (pr_test_is_grouped(test) && grade->results[i]->verdict == PR_PASS)
            g_ptr_array_add(findings, g_strdup_printf("%s: the stub passes this test", test->name));
    }
    add_check(verification, "always_equal", "an always-equal stub passes no test", findings,
              PR_VERIFICATION_WARNING);
    return true;
}

static bool run_checks(struct verification *verification, struct pr_pool *pool,
                       struct pr_assignment *assignment) {
    g_autoptr(GPtrArray) mismatches = g_ptr_array_new_with_free_func(g_free);
    if (!pr_preparation_run(&verification->grader, pool, assignment, mismatches, verification->err))
        return false;
    if (assignment->groups->len > 0)
        add_check(verification, "sealing", "the same verdicts sealed and unsealed", mismatches,
                  PR_VERIFICATION_FAILED);
    PR_FOR_EACH(category, solution_categories) {
        if (!check_category(verification, category))
            return false;
    }
    if (verification->correct_solution_count == 0)
        return pr_error_set(verification->err, PR_BAD_INPUT,
                            "%s: there is no solution to verify the assignment with; put %s",
                            assignment->path,
                            assignment->score_tree ? "a Python solution in submissions/accepted"
                                                   : "one in solutions/pass");
    return assignment->groups->len == 0 || check_always_equal_stub(verification);
}

GPtrArray *pr_verify_assignment(struct pr_pool *pool, struct pr_assignment *assignment,
                                struct pr_error *err) {
    g_autoptr(GPtrArray) checks = g_ptr_array_new_with_free_func(free_check);
    struct verification verification = {.checks = checks, .err = err};
    for (int i = 0; i < EXTRA_SEED_COUNT; i++) {
        struct pr_policy *policy = &verification.reseeded_policies[i];
        *policy = *assignment->policy;
        policy->hash_seed = (policy->hash_seed + 1 + i) % UINT32_MAX;
    }
    bool completed = run_checks(&verification, pool, assignment);
    PR_FOR_EACH(policy, verification.reseeded_policies) {
        pr_pool_evict_policy(pool, policy);
    }
    return completed ? g_steal_pointer(&checks) : nullptr;
}
