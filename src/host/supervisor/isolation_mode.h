/* isolation_mode.h: the choice of kernel mechanisms that hide the host's files, and the fallback
 * from namespaces to Landlock. */
#pragma once

#include "common/ipc/zygote_protocol.h"

/* PR_ISOLATION_AUTO uses every mechanism that works on this machine. */
enum pr_isolation_mode {
    PR_ISOLATION_AUTO,
    PR_ISOLATION_BOTH,
    PR_ISOLATION_NAMESPACES,
    PR_ISOLATION_LANDLOCK,
    PR_ISOLATION_MODE_COUNT
};

extern const char *const pr_isolation_mode_names[PR_ISOLATION_MODE_COUNT];

/* Sets `*mode` from PROCTOR_TIER. An unset or empty variable selects PR_ISOLATION_AUTO. */
[[nodiscard]] bool pr_isolation_mode_read_environment(enum pr_isolation_mode *mode,
                                                      struct pr_error *err);

/* Records whether namespaces work. There is no separate probe operation: a zygote that fails to
 * start with namespaces is the evidence, so the probe costs nothing where they work. */
struct pr_isolation_probe;

struct pr_isolation_probe *pr_isolation_probe_new(enum pr_isolation_mode requested_mode);
void pr_isolation_probe_free(struct pr_isolation_probe *probe);
/* Returns the mode in which to start the next zygote. */
enum pr_isolation_mode pr_isolation_probe_get_mode(const struct pr_isolation_probe *probe);
/* Records a zygote's `failure`, and returns true if the zygote should be restarted in the fallback
 * mode. If the fallback is unsupported too, rewrites `failure->error` to give both causes. */
bool pr_isolation_probe_record_failure(struct pr_isolation_probe *probe,
                                       struct pr_startup_error *failure);
