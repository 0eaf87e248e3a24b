#include "host/assignment/test_kinds.h"

#include "host/assignment/kinds/call.h"
#include "host/assignment/kinds/io.h"
#include "host/assignment/kinds/python.h"

static const struct pr_test_handler handlers[PR_TEST_KIND_COUNT] = {
    [PR_TEST_IO] = {.clear = pr_io_test_clear,
                    .get_definition = pr_io_test_get_definition,
                    .describe_result = pr_io_test_describe_result,
                    .apply_settings = pr_io_test_apply_settings,
                    .advance_run = pr_io_test_advance_run},
    [PR_TEST_CALL] = {.clear = pr_call_test_clear,
                      .get_definition = pr_call_test_get_definition,
                      .describe_result = pr_call_test_describe_result,
                      .collect_identifiers = pr_call_test_collect_identifiers,
                      .configure_group_job = pr_call_test_configure_group_job,
                      .validates_cases = true},
    [PR_TEST_PYTHON] = {.clear = pr_python_test_clear,
                        .get_definition = pr_python_test_get_definition,
                        .describe_result = pr_python_test_describe_result,
                        .match_pattern = pr_python_test_match_pattern,
                        .apply_settings = pr_python_test_apply_settings,
                        .assign_names = pr_python_test_assign_names,
                        .configure_group_job = pr_python_test_configure_group_job,
                        .can_share_group = pr_python_test_can_share_group},
};

const struct pr_test_handler *pr_test_get_handler(const struct pr_test *test) {
    return &handlers[test->kind];
}

struct pr_test *pr_test_new(enum pr_test_kind kind, char *name, char *location) {
    struct pr_test *test = g_new0(struct pr_test, 1);
    test->kind = kind;
    test->name = name;
    test->location = location;
    return test;
}

void pr_test_free(struct pr_test *test) {
    handlers[test->kind].clear(test);
    g_free(test->name);
    g_free(test->location);
    g_free(test);
}

bool pr_test_is_grouped(const struct pr_test *test) {
    return handlers[test->kind].configure_group_job != nullptr;
}

struct pr_test_definition pr_test_get_definition(const struct pr_test *test) {
    return handlers[test->kind].get_definition(test);
}

struct pr_test_description pr_test_describe_result(const struct pr_test *test,
                                                   const struct pr_result *result) {
    return handlers[test->kind].describe_result(test, result);
}

bool pr_test_match_pattern(const struct pr_test *test, const char *pattern) {
    const struct pr_test_handler *handler = &handlers[test->kind];
    return handler->match_pattern ? handler->match_pattern(test, pattern)
                                  : g_pattern_match_simple(pattern, test->name);
}

void pr_assign_test_names(GPtrArray *tests) {
    PR_FOR_EACH(handler, handlers) {
        if (handler->assign_names)
            handler->assign_names(tests);
    }
}
