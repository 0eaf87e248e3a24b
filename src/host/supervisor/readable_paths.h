/* readable_paths.h: the host paths that a run can access. They are a short allowlist, and never all
 * of /usr. Each function that lists paths returns a new null-terminated array. */
#pragma once

#include "host/policy/policy.h"

/* With `runs_programs`, the list includes the directories that other programs need. */
GPtrArray *pr_list_readable_paths(const struct pr_policy *policy, bool runs_programs);
GPtrArray *pr_list_writable_paths(const struct pr_policy *policy);
/* Lists the directories that follow the standard library in sys.path. */
GPtrArray *pr_list_site_paths(const struct pr_policy *policy);

/* Fails with PR_BAD_INPUT if a run could read `path`, which holds tests or submissions. */
[[nodiscard]] bool pr_check_path_unreadable(const char *path, const struct pr_policy *policy,
                                            bool runs_programs, struct pr_error *err);

/* Returns the newly allocated value of PATH for a run that may start programs. */
char *pr_build_search_path(const struct pr_policy *policy);
/* Returns true if the top-level `module` is in a site directory. */
bool pr_is_module_installed(const struct pr_policy *policy, const char *module);
/* Returns a newly allocated sentence that tells the operator how to install `package`. */
char *pr_format_install_hint(const char *package);
