/* test_plan.h: derives what grading needs from an assignment's tests: the final settings and name
 * of each test, the groups that share a sandbox, the maximum score and the hash. */
#pragma once

#include "host/assignment/assignment.h"

/* Builds the plan. Call it once, when `assignment` has its policy and all of its tests. Also fails
 * if the policy lets a sandbox read the assignment's directory. */
[[nodiscard]] bool pr_test_plan_create(struct pr_assignment *assignment, struct pr_error *err);
/* Rebuilds the groups, the maximum score and the hash after tests were changed or removed. No job
 * may still refer to a group. */
[[nodiscard]] bool pr_test_plan_update(struct pr_assignment *assignment, struct pr_error *err);
