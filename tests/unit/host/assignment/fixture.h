/* fixture.h: builds assignments and results for unit tests. */
#pragma once

#include "host/assignment/assignment.h"

#define assert_error_contains(err, text)                                                           \
    ck_assert_msg(strstr((err).message, text), "'%s' does not contain '%s'", (err).message, text)

/* Creates a temporary directory with `files`, a null-terminated list of alternating relative paths
 * and contents. Returns its path. */
char *fixture_create_directory(const char *const *files);
void fixture_remove_directory(char **path);

#define cleanup_fixture_directory [[gnu::cleanup(fixture_remove_directory)]]
#define CREATE_DIRECTORY(...) fixture_create_directory((const char *[]){__VA_ARGS__, nullptr})

/* Loads the assignment in `directory` and builds its test plan, under a policy with the name and
 * the limits of `standard`. Returns null on failure. */
struct pr_assignment *fixture_load_directory(const char *directory, struct pr_error *err);
/* Like fixture_load_directory, for a directory that contains only `yaml` as its assignment.yaml. */
struct pr_assignment *fixture_try_load_yaml(const char *yaml, struct pr_error *err);
/* Like fixture_try_load_yaml, but fails the test instead of returning null. */
struct pr_assignment *fixture_load_yaml(const char *yaml);
struct pr_test *fixture_get_test(const struct pr_assignment *assignment, size_t index);
struct pr_result *fixture_create_result(enum pr_verdict verdict);
