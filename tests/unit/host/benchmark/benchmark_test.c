#include "host/assignment/fixture.h"
#include "host/benchmark/benchmark.h"
#include "unit.h"

/* The JSON in this file uses ' in place of ". */
#define HUMANEVAL_PROBLEM                                                                          \
    "{'task_id': 'H/0', 'prompt': 'def f():\\n', 'canonical_solution': ' pass', "                  \
    "'entry_point': 'f', 'test': 'import math\\nif 1:\\n import os'}\n"
#define MBPP_PROBLEM                                                                               \
    "{'task_id': 2, 'code': 'f = 1', 'test_imports': ['import re'], 'test_list': ['assert f']}\n"

static GHashTable *load_problems(const char *text, struct pr_error *err) {
    g_autofree char *json = g_strdelimit(g_strdup(text), "'", '"');
    cleanup_fixture_directory char *directory = CREATE_DIRECTORY("problems.jsonl", json);
    g_autofree char *path = g_build_filename(directory, "problems.jsonl", nullptr);
    return pr_benchmark_load_problems(path, err);
}

START_TEST(test_humaneval_completion_follows_prompt) {
    struct pr_error err = {};
    g_autoptr(GHashTable) problems = load_problems(HUMANEVAL_PROBLEM, &err);
    json_auto_t *sample = json_pack("{ss ss}", "task_id", "H/0", "completion", " return 1");
    const struct pr_benchmark_problem *problem = pr_benchmark_find_problem(problems, sample, &err);
    ck_assert_ptr_nonnull(problem);
    ck_assert(g_str_has_suffix(problem->test_program, "\ncheck(f)\n"));
    ck_assert_str_eq(problem->test_imports, "import math\n");
    ck_assert_str_eq(problem->trusted_code, "def f():\n pass");
    g_autoptr(GString) source = pr_benchmark_build_sample_source(problem, sample);
    ck_assert_str_eq(source->str, "def f():\n return 1\n");
}
END_TEST

START_TEST(test_mbpp_task_id_accepts_prefixed_form) {
    struct pr_error err = {};
    g_autoptr(GHashTable) problems = load_problems(MBPP_PROBLEM, &err);
    json_auto_t *sample = json_pack("{ss ss}", "task_id", "Mbpp/2", "solution", "");
    const struct pr_benchmark_problem *problem = pr_benchmark_find_problem(problems, sample, &err);
    ck_assert_ptr_nonnull(problem);
    ck_assert_str_eq(problem->test_program, "import re\n\nassert f\n");
}
END_TEST

static const struct {
    const char *json, *expected_error;
} invalid_problems[] = {
    {"", "contains no problems"},
    {"{'prompt': ''}", "missing required field `task_id`"},
    {"{'task_id': 1}", "no supported format (MBPP, HumanEval)"},
    {"{'task_id': 1, 'prompt': '', 'test': '', 'entry_point': 'f()'}", "`entry_point`"},
    {"{'task_id': 1, 'code': '', 'test_list': [1]}", "`test_list`"},
    {MBPP_PROBLEM MBPP_PROBLEM, "duplicate task_id '2'"},
};

START_TEST(test_invalid_problem_is_rejected_with_reason) {
    struct pr_error err = {};
    ck_assert_ptr_null(load_problems(invalid_problems[_i].json, &err));
    assert_error_contains(err, invalid_problems[_i].expected_error);
}
END_TEST

START_TEST(test_pass_at_k_averages_only_problems_with_samples) {
    g_autoptr(GHashTable) problems =
        load_problems(HUMANEVAL_PROBLEM MBPP_PROBLEM, &(struct pr_error){});
    struct pr_benchmark_problem *problem = g_hash_table_lookup(problems, "2");
    problem->sample_count = problem->graded_count = 5;
    problem->passed_count = 2;
    double mean;
    ck_assert(pr_benchmark_compute_pass_at_k(problems, 2, &mean));
    ck_assert_double_eq_tol(mean, 0.7, 1e-12);
    ck_assert(!pr_benchmark_compute_pass_at_k(problems, 6, &mean));
}
END_TEST

PR_TEST_SUITE("host/benchmark/benchmark") {
    tcase_add_test(test_case, test_humaneval_completion_follows_prompt);
    tcase_add_test(test_case, test_mbpp_task_id_accepts_prefixed_form);
    PR_ADD_LOOP_TEST(test_case, test_invalid_problem_is_rejected_with_reason, invalid_problems);
    tcase_add_test(test_case, test_pass_at_k_averages_only_problems_with_samples);
}
