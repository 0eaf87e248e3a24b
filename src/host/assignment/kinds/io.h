/* io.h: input/output tests, which run the submission as a program and compare its stdout or pass it
 * to a checker or a validator. struct pr_test_handler documents the functions. */
#pragma once

#include "host/assignment/test.h"

void pr_io_test_clear(struct pr_test *test);
struct pr_test_definition pr_io_test_get_definition(const struct pr_test *test);
struct pr_test_description pr_io_test_describe_result(const struct pr_test *test,
                                                      const struct pr_result *result);
[[nodiscard]] bool pr_io_test_apply_settings(struct pr_test *test, struct pr_error *err);
bool pr_io_test_advance_run(struct pr_test_run *run, struct pr_result *result, struct pr_job *job);
