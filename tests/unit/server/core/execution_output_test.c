#include "server/core/execution_output.h"
#include "unit.h"

static const struct {
    const char *serialized;
    bool is_valid;
} tool_call_cases[] = {
    {"[{\"name\": \"search\", \"args\": [1], \"kwargs\": {}}]", true},
    {"[]", false},
    {"{", false},
    {"[{\"name\": \"unknown\", \"args\": [], \"kwargs\": {}}]", false},
    {"[{\"name\": \"search\\u0000x\", \"args\": [], \"kwargs\": {}}]", false},
    {"[{\"name\": \"search\", \"args\": {}, \"kwargs\": {}}]", false},
    {"[{\"name\": \"search\", \"args\": [], \"kwargs\": {}, \"extra\": 1}]", false},
};

static bool is_call_list_accepted(const char *serialized) {
    json_auto_t *tool_names = json_pack("{sb}", "search", true);
    json_auto_t *calls =
        pr_execution_output_parse_tool_calls(pr_span_from_string(serialized), tool_names);
    return calls != nullptr;
}

START_TEST(test_tool_call_requires_exact_fields_and_known_name) {
    ck_assert_int_eq(is_call_list_accepted(tool_call_cases[_i].serialized),
                     tool_call_cases[_i].is_valid);
}
END_TEST

START_TEST(test_tool_call_nesting_depth_is_bounded) {
    for (size_t depth = 199; depth <= 200; depth++) {
        g_autofree char *opening = g_strnfill(depth, '['), *closing = g_strnfill(depth, ']');
        g_autofree char *serialized = g_strdup_printf(
            "[{\"name\": \"search\", \"args\": %s%s, \"kwargs\": {}}]", opening, closing);
        ck_assert_int_eq(is_call_list_accepted(serialized), depth == 199);
    }
}
END_TEST

PR_TEST_SUITE("server/core/execution_output") {
    PR_ADD_LOOP_TEST(test_case, test_tool_call_requires_exact_fields_and_known_name,
                     tool_call_cases);
    tcase_add_test(test_case, test_tool_call_nesting_depth_is_bounded);
}
