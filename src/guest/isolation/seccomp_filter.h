/* seccomp_filter.h: the two seccomp filters. The zygote installs the allowlist once, and its
 * children inherit it. Each child adds a short filter that denies the calls that only the zygote
 * needs, and restricts calls that take a pid to the child itself. Installing a whole allowlist in
 * each child would double the cost of a run. */
#pragma once

#include "common/ipc/zygote_protocol.h"

#include <linux/filter.h>

/* Returns true if a child can install a filter with a listener, through which the host sees denied
 * calls and new threads. Leaves a filter installed that allows every call. */
bool pr_seccomp_probe_listener();

[[nodiscard]] bool pr_seccomp_install_allowlist(const struct pr_isolation_features *features,
                                                struct pr_error *err);

/* A child's BPF program, complete except for its pid. */
struct pr_child_filter {
    bool has_listener;
    unsigned short length;
    unsigned short pid_instruction_index; /* the instruction whose constant is the allowed pid */
    struct sock_filter code[128];
};

void pr_child_filter_build(struct pr_child_filter *filter,
                           const struct pr_isolation_features *features, bool allows_processes,
                           bool allows_exec);
/* Installs `filter`, under which calls that take a pid may name only 0 or `allowed_pid`. Sets
 * `*listener_fd` to the listener's descriptor, or to -1 if there is none. */
[[nodiscard]] bool pr_child_filter_install(const struct pr_child_filter *filter, pid_t allowed_pid,
                                           int *listener_fd, struct pr_error *err);
