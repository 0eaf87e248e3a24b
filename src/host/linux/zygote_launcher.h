/* zygote_launcher.h: executes a zygote process, with a fixed environment, a new session and only
 * the descriptors of zygote_protocol.h. The process then waits for its configuration. */
#pragma once

#include "common/base/error.h"

#include <sys/types.h>

/* The descriptors are the host's ends, which the caller closes. */
struct pr_zygote_process {
    pid_t pid;
    int startup_fd, request_fd;
    int log_fd; /* a non-blocking pipe from the zygote's stdout and stderr */
};

/* Launches the zygote whose executable or preload library is at the absolute `path`. Without
 * `many_runs`, returns the prelaunched process if there is one. */
[[nodiscard]] bool pr_launch_zygote(const char *path, bool many_runs,
                                    struct pr_zygote_process *process, struct pr_error *err);
/* Launches a process now for a later pr_launch_zygote, which also reports a failure. An unused
 * process is terminated at exit. */
void pr_prelaunch_zygote(const char *path);

/* Switches the host to SCHED_BATCH. A wakeup then does not preempt the run on the same CPU, so the
 * host handles several events at once. Zygotes and runs keep SCHED_OTHER. */
void pr_enable_batch_scheduling();
