/* zygote_profile.h: the properties that distinguish one zygote from another, and the configuration
 * message that is derived from them. */
#pragma once

#include "host/supervisor/isolation_mode.h"
#include "host/supervisor/job.h"
#include "host/supervisor/preload_set.h"

struct pr_zygote_profile {
    pr_preload_set preloads;
    const struct pr_policy *policy;
    int shard_index;
    bool runs_python;
    bool runs_programs;    /* its children can read and execute the system's programs */
    bool has_libraries;    /* `preloads` includes one of the policy's libraries */
    bool skips_preloading; /* a preloaded module started a thread, so each sandbox imports it */
    bool many_runs;        /* startup does extra work that makes each fork cheaper */
};

/* Returns true if `profile` preloads every module that `job` imports, and has libraries only if
 * `job` imports one. */
bool pr_zygote_profile_has_job_preloads(const struct pr_zygote_profile *profile,
                                        const struct pr_job *job);
/* Appends a PR_MSG_ZYGOTE_CONFIG frame to `out`. `workspace_root` is empty unless `mode` is
 * PR_ISOLATION_LANDLOCK. */
void pr_zygote_profile_encode_config(struct pr_buffer *out, const struct pr_zygote_profile *profile,
                                     enum pr_isolation_mode mode, const char *workspace_root);
