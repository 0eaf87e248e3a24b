/* solutions.h: finds and reads the example solutions that come with an assignment. */
#pragma once

#include "host/assignment/assignment.h"

/* Returns a new array with the relative paths of the Python solutions in `category`. "pass" and
 * "fail" are subdirectories of solutions/, and any other category is one of a problem package's
 * submissions/. A missing directory gives an empty array. */
GPtrArray *pr_list_solutions(const struct pr_assignment *assignment, const char *category,
                             struct pr_error *err);
/* Reads the solution `name`, a path from pr_list_solutions. The caller owns the reference. */
struct pr_submission *pr_read_solution(const struct pr_assignment *assignment, const char *name,
                                       struct pr_error *err);
