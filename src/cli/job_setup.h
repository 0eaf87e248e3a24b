/* job_setup.h: creates the pool, job and ports that a command's options describe. */
#pragma once

#include "cli/options.h"
#include "host/supervisor/pool.h"

/* Also creates the --artifacts directory, so that a bad path fails before anything runs. Returns
 * null with `err` set on failure. */
struct pr_pool *pr_cli_create_pool(const struct pr_cli_options *options, struct pr_error *err);
/* Returns a job with `policy`, whose limits are overridden by those in `options`. */
struct pr_job pr_cli_make_job(const struct pr_policy *policy, const struct pr_cli_options *options);
/* Returns the file name that the source at `path` has in the sandbox. The caller frees it. */
char *pr_cli_get_source_name(const char *path);
/* Listens on the --expose ports and prints their URLs to standard error. Returns the value for
 * `job->ports`, which the caller owns, or null with `err` set. */
GArray *pr_cli_open_ports(const struct pr_cli_options *options, const struct pr_job *job,
                          struct pr_error *err);
