/* run.h: executes one job, from forking its processes to delivering its last result. The decisions
 * are in run_machine.h; this module connects them to the processes and the event loop. */
#pragma once

#include "host/supervisor/job.h"

struct pr_run;
struct pr_zygote_pool;

/* Starts `job`, which the function copies. Uses the run in `*preforked_run` if it is compatible
 * with `job` and otherwise frees it; `*preforked_run` is null afterwards. The event loop calls
 * `on_finish` after the last result, and `on_finish` may free the run. */
struct pr_run *pr_run_start_job(struct pr_zygote_pool *zygotes, const struct pr_job *job,
                                struct pr_run **preforked_run,
                                void (*on_finish)(void *context, struct pr_run *run),
                                void *context);
/* Makes `run` fail on the next iteration of the event loop if its job's `cancelled` flag is set. */
void pr_run_check_cancellation(struct pr_run *run);
/* Kills the processes of `run` and frees it. No further result is delivered. */
void pr_run_free(struct pr_run *run);

/* Forks and confines a sandbox for a future job similar to that of `model`, and sends it no data.
 * Stores the new run in `*preforked_run` if the kind of job supports this, and resets that pointer
 * to null if the sandbox exits unused. */
void pr_run_prefork_sandbox(const struct pr_run *model, struct pr_run **preforked_run);
