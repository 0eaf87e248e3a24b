/* request_constraints.h: the policies and limits that the operator allows requests to use.
 * Every policy that this module returns is borrowed, and lives as long as the constraints. */
#pragma once

#include "host/policy/policy.h"

struct pr_request_constraints;

/* Loads the policy of `overrides` and those in `allowed_policies`, a null-terminated list that may
 * be null. If neither names a policy, all built-in policies are allowed. `trusted` gives clients
 * the operator's permissions: they may name host files and raise limits. Returns null and sets
 * `err` on failure. */
struct pr_request_constraints *
pr_request_constraints_new(const struct pr_policy_overrides *overrides,
                           char *const *allowed_policies, bool trusted, struct pr_error *err);
/* Frees `constraints`, which may be null. */
void pr_request_constraints_free(struct pr_request_constraints *constraints);

bool pr_request_constraints_is_trusted(const struct pr_request_constraints *constraints);
/* Returns the operator's limits, which override those of every policy. */
const struct pr_limits *
pr_request_constraints_get_limits(const struct pr_request_constraints *constraints);
/* Returns the name of the policy for a request that names none. `is_compat_api` selects the default
 * of the Judge0 and SandboxFusion routes. */
const char *
pr_request_constraints_get_default_name(const struct pr_request_constraints *constraints,
                                        bool is_compat_api);
/* Returns the default policy of proctor's native API. */
const struct pr_policy *
pr_request_constraints_get_default_policy(const struct pr_request_constraints *constraints);

/* Returns the allowed policy called `name`, or null with `err` set. If `trusted`, `name` may also
 * be any built-in policy, or a path relative to `base_path`. */
struct pr_policy *pr_request_constraints_resolve_policy(struct pr_request_constraints *constraints,
                                                        const char *name, bool trusted,
                                                        const char *base_path,
                                                        struct pr_error *err);
/* Loads the policy `name`, as --policy does, and adds `datasets`. Only for a trusted client. */
struct pr_policy *
pr_request_constraints_load_with_datasets(struct pr_request_constraints *constraints,
                                          const char *name, char **datasets, struct pr_error *err);
/* Fails if a sandbox could read `path` under any allowed policy. */
[[nodiscard]] bool
pr_request_constraints_check_unreadable(const struct pr_request_constraints *constraints,
                                        const char *path, struct pr_error *err);

/* Fails if any limit that `requested_limits` sets or implies is higher than in `max_limits`. */
[[nodiscard]] bool pr_check_requested_limits(const struct pr_limits *requested_limits,
                                             const struct pr_limits *max_limits,
                                             struct pr_error *err);
