#include "host/benchmark/formats/mbpp.h"

/* Appends each string of the array `lines`. Returns false if an element is not a string. */
static bool append_lines(GString *program, const json_t *lines) {
    for (size_t i = 0; i < json_array_size(lines); i++) {
        const char *line = json_string_value(json_array_get(lines, i));
        if (!line)
            return false;
        g_string_append_printf(program, "%s\n", line);
    }
    return true;
}

bool pr_mbpp_detect_problem(const json_t *record) {
    return json_object_get(record, "test_list") != nullptr;
}

bool pr_mbpp_load_problem(const json_t *record, struct pr_benchmark_problem *problem,
                          struct pr_error *err) {
    const json_t *tests = json_object_get(record, "test_list");
    const char *code = json_string_value(json_object_get(record, "code"));
    const char *setup = json_string_value(json_object_get(record, "test_setup_code"));
    g_autoptr(GString) program = g_string_new(nullptr);
    if (!append_lines(program, json_object_get(record, "test_imports")))
        return pr_error_set(err, PR_BAD_INPUT, "`test_imports` must contain only strings");
    g_string_append_printf(program, "%s\n", setup ? setup : "");
    if (!code || json_array_size(tests) == 0 || !append_lines(program, tests))
        return pr_error_set(
            err, PR_BAD_INPUT,
            "an MBPP problem needs `code`, and a `test_list` of one or more strings");
    problem->test_program = g_string_free(g_steal_pointer(&program), false);
    problem->trusted_code = g_strdup(code);
    return true;
}
