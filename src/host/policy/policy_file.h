/* policy_file.h: loads policies from YAML files. A `reference` is the name of a built-in policy or,
 * if it contains "/" or ".", a path. A relative path is resolved against `base_directory` unless
 * that is null. */
#pragma once

#include "host/policy/policy.h"

/* Returns a new policy from `reference` and the policies that it extends, or null on failure. */
struct pr_policy *pr_policy_load(const char *reference, const char *base_directory,
                                 struct pr_error *err);
/* Loads the first of `overrides->policy`, `reference` and "standard" that is not null, and adds the
 * imports and datasets of `overrides`. Does not apply `overrides->limits`. */
struct pr_policy *pr_policy_load_with_overrides(const struct pr_policy_overrides *overrides,
                                                const char *reference, const char *base_directory,
                                                struct pr_error *err);
/* Returns a new null-terminated array of the built-in policies' names, or null on failure. */
GPtrArray *pr_policy_list_builtin_names(struct pr_error *err);
