/* test_data.h: reads the tests in a problem package's data directory and builds its score tree. */
#pragma once

#include "host/assignment/assignment.h"
#include "host/assignment/formats/icpc/problem_settings.h"

/* Adds the tests to `assignment`, which must already have its provided files. */
[[nodiscard]] bool pr_icpc_read_test_data(struct pr_assignment *assignment,
                                          const struct pr_icpc_problem_settings *problem,
                                          struct pr_error *err);
