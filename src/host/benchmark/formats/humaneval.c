#include "host/benchmark/formats/humaneval.h"

#include "host/policy/policy.h"

bool pr_humaneval_detect_problem(const json_t *record) {
    return json_object_get(record, "entry_point") != nullptr;
}

bool pr_humaneval_load_problem(const json_t *record, struct pr_benchmark_problem *problem,
                               struct pr_error *err) {
    const char *prompt = json_string_value(json_object_get(record, "prompt"));
    const char *test = json_string_value(json_object_get(record, "test"));
    const char *entry_point = json_string_value(json_object_get(record, "entry_point"));
    if (!prompt || !test || !entry_point || !pr_is_python_name(entry_point, false))
        return pr_error_set(err, PR_BAD_INPUT,
                            "a HumanEval problem needs the strings `prompt` and `test`, and a "
                            "function name as `entry_point`");
    problem->prompt = g_strdup(prompt);
    problem->test_program = g_strdup_printf("%s\ncheck(%s)\n", test, entry_point);
    /* The prompt can end inside a function definition, which the solution then completes. */
    problem->trusted_code = g_strconcat(
        prompt, json_string_value(json_object_get(record, "canonical_solution")), nullptr);
    problem->entry_point = g_strdup(entry_point);
    return true;
}
