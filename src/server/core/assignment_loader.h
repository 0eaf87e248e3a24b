/* assignment_loader.h: the backend of the service's assignment cache. Loads an assignment under the
 * request constraints, and prepares its grader in the pool. */
#pragma once

#include "host/grading/grader.h"
#include "server/core/assignment_cache.h"
#include "server/core/context.h"

/* Returns a new cache that uses the pool and the constraints of `server`. */
struct pr_assignment_cache *
pr_assignment_loader_create_cache(const struct pr_server_context *server);
/* Returns the grader of `entry`, whose preparation must have succeeded. */
const struct pr_grader *
pr_assignment_loader_get_grader(const struct pr_assignment_cache_entry *entry);
