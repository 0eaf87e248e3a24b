/* datasets.h: adds the operator's data files and directories to a policy. A dataset is exposed at
 * its original path if the sandbox user can read all of it there. Otherwise it is hard-linked or
 * copied, once, to a temporary directory. */
#pragma once

#include "host/policy/policy.h"

/* Adds the dataset `option`, which has the form PATH or PATH:NAME, to `policy`. */
[[nodiscard]] bool pr_policy_add_dataset(struct pr_policy *policy, const char *option,
                                         struct pr_error *err);
/* Removes the temporary copies. Runs automatically at exit, and is async-signal-safe. */
void pr_datasets_remove_copies();
