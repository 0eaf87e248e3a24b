/* foreground.h: runs one job on this process's standard streams.
 * The sandbox never receives those descriptors, because it could misuse a terminal or a file
 * through them. Its input and output are copied instead. */
#pragma once

#include "cli/options.h"
#include "host/supervisor/pool.h"

/* Runs `job`, prints its result and saves its artifacts. The job's input is empty unless
 * `forwards_stdin`. Returns the result, which the caller owns, or null with `err` set. */
struct pr_result *pr_run_foreground_job(struct pr_pool *pool, struct pr_job job,
                                        const struct pr_cli_options *options, bool forwards_stdin,
                                        struct pr_error *err);
