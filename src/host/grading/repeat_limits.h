/* repeat_limits.h: the limits under which a test case runs for a second time. */
#pragma once

#include "host/supervisor/job.h"

/* Returns `limits` with a fraction of the time that the case had when it exceeded a time limit and
 * produced `result`, so that repeating an infinite loop costs little. */
struct pr_limits pr_limits_shorten_after_timeout(struct pr_limits limits,
                                                 const struct pr_result *result);
/* Returns the limits of one process that does the work of a test runner and of a sandbox with
 * `limits`. The case produced `sealed_result`, and a limit that its sandbox exceeded is not raised.
 */
struct pr_limits pr_limits_combine_for_one_process(struct pr_limits limits,
                                                   const struct pr_result *sealed_result);
