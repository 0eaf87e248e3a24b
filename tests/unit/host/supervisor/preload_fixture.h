/* preload_fixture.h: an in-memory policy for the tests of preloading and zygote selection. */
#pragma once

#include "host/supervisor/preload_set.h"

/* Returns a policy with no rules. Its preload modules are m0 to m19, followed by the libraries
 * "numpy" (numpy and numpy.random), "pandas" and "scipy". The policy is never freed. */
const struct pr_policy *pr_get_preload_policy();
/* Returns a PR_JOB_RUN of `source` under that policy. */
struct pr_job pr_make_preload_job(const char *source);
/* Asserts that `modules` consists of the space-separated `expected_names`, in import order. */
void pr_assert_preloads(pr_preload_set modules, const char *expected_names);
