/* call.h: call cases, which evaluate an expression against the submission and expect a value or an
 * exception. struct pr_test_handler documents the functions. */
#pragma once

#include "host/assignment/test.h"

void pr_call_test_clear(struct pr_test *test);
struct pr_test_definition pr_call_test_get_definition(const struct pr_test *test);
struct pr_test_description pr_call_test_describe_result(const struct pr_test *test,
                                                        const struct pr_result *result);
void pr_call_test_collect_identifiers(const struct pr_test *test, GHashTable *identifiers);
void pr_call_test_configure_group_job(const struct pr_test *test, struct pr_test_options *options);
