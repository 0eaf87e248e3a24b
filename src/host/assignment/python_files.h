/* python_files.h: reads an assignment's Python test files, their helper modules and its reference
 * solution. Test discovery later lists the tests in those files. */
#pragma once

#include "host/assignment/assignment.h"

/* Returns whether the top-level directory `base_name`, such as tests, is searched for tests. */
bool pr_is_test_directory(const char *base_name);
/* Reads the Python files and pytest's configuration files in the assignment's directory and under
 * its test directories. Call it after all other tests have been added. */
[[nodiscard]] bool pr_read_python_files(struct pr_assignment *assignment, struct pr_error *err);
/* Reads the file `name`, relative to the assignment's directory. `role` is a string literal; see
 * struct pr_test_source. */
[[nodiscard]] bool pr_add_python_file(struct pr_assignment *assignment, const char *name,
                                      const char *role, struct pr_error *err);
