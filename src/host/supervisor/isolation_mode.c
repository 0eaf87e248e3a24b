#include "host/supervisor/isolation_mode.h"

#include <glib.h>

const char *const pr_isolation_mode_names[PR_ISOLATION_MODE_COUNT] = {
    [PR_ISOLATION_AUTO] = "auto",
    [PR_ISOLATION_BOTH] = "both",
    [PR_ISOLATION_NAMESPACES] = "namespaces",
    [PR_ISOLATION_LANDLOCK] = "landlock",
};

struct pr_isolation_probe {
    enum pr_isolation_mode requested_mode;
    struct pr_error namespace_error; /* set once namespaces have been denied in PR_ISOLATION_AUTO */
};

bool pr_isolation_mode_read_environment(enum pr_isolation_mode *mode, struct pr_error *err) {
    const char *name = getenv("PROCTOR_TIER");
    for (*mode = PR_ISOLATION_AUTO; *mode < PR_ISOLATION_MODE_COUNT; (*mode)++)
        if (!name || !*name || g_ascii_strcasecmp(name, pr_isolation_mode_names[*mode]) == 0)
            return true;
    return pr_error_set(err, PR_BAD_INPUT,
                        "PROCTOR_TIER is '%.40s'; use auto, both, namespaces or landlock", name);
}

struct pr_isolation_probe *pr_isolation_probe_new(enum pr_isolation_mode requested_mode) {
    struct pr_isolation_probe *probe = g_new0(struct pr_isolation_probe, 1);
    probe->requested_mode = requested_mode;
    return probe;
}

void pr_isolation_probe_free(struct pr_isolation_probe *probe) {
    g_free(probe);
}

enum pr_isolation_mode pr_isolation_probe_get_mode(const struct pr_isolation_probe *probe) {
    return probe->namespace_error.kind ? PR_ISOLATION_LANDLOCK : probe->requested_mode;
}

bool pr_isolation_probe_record_failure(struct pr_isolation_probe *probe,
                                       struct pr_startup_error *failure) {
    if (failure->namespaces_denied && probe->requested_mode == PR_ISOLATION_AUTO) {
        probe->namespace_error = failure->error;
        return true;
    }
    if (probe->namespace_error.kind && failure->error.kind == PR_UNSUPPORTED) {
        struct pr_error landlock_error = failure->error;
        pr_error_set(&failure->error, PR_UNSUPPORTED,
                     "cannot confine a run here, so nothing was run. User namespaces: %s. "
                     "Landlock: %s. Enable unprivileged user namespaces or Landlock; "
                     "`proctor doctor` says how",
                     probe->namespace_error.message, landlock_error.message);
    }
    return false;
}
