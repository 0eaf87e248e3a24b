/* repl.h: the read-eval-print loop of `proctor repl`, on one session. */
#pragma once

#include "host/supervisor/pool.h"
#include "repl/session_file.h"

struct pr_repl_config {
    struct pr_job job; /* Supplies the policy, limits and ports. */
    bool prints_json;
    const char *artifacts_directory;            /* May be null. */
    const struct pr_session_file *session_file; /* Null for an unnamed session. */
};

/* Runs until the user exits or the input ends. Returns the exit status, or -1 with `err` set. */
int pr_repl_run_loop(const struct pr_repl_config *config, struct pr_pool *pool,
                     struct pr_error *err);
