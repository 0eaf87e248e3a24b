/* namespace_monitor.h: the process tree of a run that may start processes.
 *
 * The zygote's child becomes the monitor. It stays outside a new PID namespace, which contains an
 * init process and the program. When the program exits, the monitor kills every process in the
 * namespace and exits with the program's wait status. The monitor of a session instead runs until
 * it is asked to deliver SIGKILL. */
#pragma once

#include "common/ipc/zygote_protocol.h"

#include <signal.h>

/* The real-time signal that carries a request to a monitor or its init process. A monitor must be
 * forked with this signal and SIGCHLD blocked, so that an early request is queued. */
#define PR_MONITOR_REQUEST_SIGNAL (SIGRTMIN + 1)

/* Creates the PID namespace, and a user namespace that gives the run its own RLIMIT_NPROC count. */
[[nodiscard]] bool pr_namespace_monitor_create_namespaces(struct pr_error *err);
/* Forks the init process and the program's process. Returns true in the program's process. The
 * calling process becomes the monitor, and returns only on failure. */
[[nodiscard]] bool pr_namespace_monitor_fork_program(const struct pr_spawn_params *params,
                                                     struct pr_error *err);
/* Asks `monitor_pid` to send `signal_number` to `target_pid`, which is a pid within the namespace,
 * or 0 for every process. */
void pr_namespace_monitor_forward_signal(pid_t monitor_pid, pid_t target_pid, int signal_number);
