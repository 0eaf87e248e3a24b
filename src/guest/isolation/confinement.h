/* confinement.h: the list of steps that confines each child of a zygote before it reads its job.
 * Sandboxes, test runners, sessions, commands and cold-start sandboxes all use the same list. */
#pragma once

#include "common/ipc/zygote_protocol.h"
#include "guest/isolation/workspace.h"

struct pr_child_setup {
    const struct pr_spawn_params *params;
    const struct pr_fds *fds; /* the descriptors that came with `params` */
    const struct pr_workspace *workspace;
    int64_t zygote_address_space_size;
    /* The zygote's namespaces that the child did not inherit. Empty except in a cold start. */
    struct pr_fds namespace_fds;
};

/* Irreversibly confines the calling process, and sends PR_MSG_READY on its channel. On failure,
 * calls pr_confinement_exit_with_error. */
void pr_confinement_apply_steps(const struct pr_child_setup *setup);
/* Sends PR_MSG_SETUP_ERROR with `err` and exits. Reads only `setup->params` and `setup->fds`. */
[[noreturn]] void pr_confinement_exit_with_error(const struct pr_child_setup *setup,
                                                 const struct pr_error *err);
/* Makes a session's checkpoint die with the zygote, which became its parent when the original
 * sandbox exited. Exits on failure. */
void pr_confinement_rebind_to_zygote();
