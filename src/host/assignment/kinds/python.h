/* python.h: tests that test discovery found in a Python file. A test's ID has the form
 * "Class::method[parameters]", and its name is the shortest unique form of that ID.
 * struct pr_test_handler documents the functions. */
#pragma once

#include "host/assignment/test.h"

void pr_python_test_clear(struct pr_test *test);
struct pr_test_definition pr_python_test_get_definition(const struct pr_test *test);
struct pr_test_description pr_python_test_describe_result(const struct pr_test *test,
                                                          const struct pr_result *result);
bool pr_python_test_match_pattern(const struct pr_test *test, const char *pattern);
bool pr_python_test_apply_settings(struct pr_test *test, struct pr_error *err);
void pr_python_test_assign_names(GPtrArray *tests);
void pr_python_test_configure_group_job(const struct pr_test *test,
                                        struct pr_test_options *options);
bool pr_python_test_can_share_group(const struct pr_test *a, const struct pr_test *b);
