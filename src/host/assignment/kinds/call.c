#include "host/assignment/kinds/call.h"

#include "host/submission/submission.h"

void pr_call_test_clear(struct pr_test *test) {
    g_free(test->call_case.expression);
    g_free(test->call_case.expected_value);
    g_free(test->call_case.expected_exception);
}

struct pr_test_definition pr_call_test_get_definition(const struct pr_test *test) {
    return (struct pr_test_definition){.call = test->call_case.expression,
                                       .expect = test->call_case.expected_value,
                                       .raises = test->call_case.expected_exception};
}

struct pr_test_description pr_call_test_describe_result(const struct pr_test *test,
                                                        const struct pr_result *result) {
    const struct pr_call_test *call = &test->call_case;
    const char *expected_source =
        call->expected_exception ? call->expected_exception : call->expected_value;
    return (struct pr_test_description){
        .is_call = true,
        .raises = call->expected_exception,
        .input = pr_span_from_string(call->expression),
        .expected = pr_span_from_string(*result->expected ? result->expected : expected_source),
        .actual = pr_span_from_string(result->actual)};
}

void pr_call_test_collect_identifiers(const struct pr_test *test, GHashTable *identifiers) {
    pr_collect_identifiers(identifiers, test->call_case.expression);
}

void pr_call_test_configure_group_job(const struct pr_test *, struct pr_test_options *options) {
    options->request.kind = PR_TEST_REQUEST_CALLS;
}
