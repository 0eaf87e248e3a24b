/* self_test.h: checks that sandboxes enforce their limits, and cannot access a file, a listening
 * socket or a process. The targets are a temporary file, a loopback socket and this process. */
#pragma once

#include "host/supervisor/pool.h"

/* Appends one finding per probe to `findings`. Returns false only if the targets cannot be set up.
 */
[[nodiscard]] bool pr_run_self_test(struct pr_pool *pool, const struct pr_policy *open_policy,
                                    GPtrArray *findings, struct pr_error *err);
