/* cold_start.h: overlaps Python's startup with the zygote's isolation, for a single run.
 *
 * One run gains nothing from a preinitialized interpreter. So its zygote has none, and forks the
 * child first. The child starts Python while the zygote builds the namespaces, and then waits for a
 * spawn request. It runs the same confinement steps as any other child before it reads its job. */
#pragma once

#include "guest/isolation/confinement.h"

/* Forks a child that starts its interpreter and waits for pr_cold_start_assign_request. Requires
 * pr_isolation_init. */
[[nodiscard]] bool pr_cold_start_fork_child(struct pr_error *err);
/* Sends `setup` to the waiting child, or to a new one if none is waiting. Returns the child's pid,
 * or -1 on failure. */
pid_t pr_cold_start_assign_request(const struct pr_child_setup *setup, struct pr_error *err);
/* Makes the waiting child exit, if there is one. */
void pr_cold_start_cancel_child();
