/* isolation.h: the isolation of the zygote process, which all of its children inherit. There is one
 * instance for each process.
 *
 * A zygote calls pr_isolation_init and pr_isolation_enter_namespaces, starts its interpreter, and
 * then calls pr_isolation_finish_setup and pr_isolation_install_allowlist. After any failure, the
 * process may only report the error, call pr_isolation_cleanup and exit. */
#pragma once

#include "common/ipc/zygote_protocol.h"
#include "guest/isolation/seccomp_filter.h"

/* Drops root privileges, enters a user namespace if `config` uses namespaces, and detects the
 * kernel's features. `config` must remain valid until the process exits. */
[[nodiscard]] bool pr_isolation_init(const struct pr_zygote_config *config,
                                     struct pr_startup_error *failure);
/* Enters the remaining namespaces, with a minimal read-only root. Does nothing without
 * namespaces. */
[[nodiscard]] bool pr_isolation_enter_namespaces(struct pr_startup_error *failure);
/* Returns the path of a directory that libraries can write while they are preloaded, or null on
 * failure. No child can access its contents. */
const char *pr_isolation_create_preload_home(struct pr_error *err);
/* Unmounts that directory and measures the zygote's memory. Fails if the process has more than one
 * thread. */
[[nodiscard]] bool pr_isolation_finish_setup(struct pr_startup_error *failure);
/* Installs the seccomp allowlist, unless this process has installed or inherited it already. */
[[nodiscard]] bool pr_isolation_install_allowlist(struct pr_error *err);
/* Removes the workspace root from the host's file system, if there is one. */
void pr_isolation_cleanup();

/* The getters are valid after pr_isolation_init, in the zygote and in its children. */

const struct pr_zygote_config *pr_isolation_get_config();
/* `resident_kb` is set by pr_isolation_finish_setup, and `python_version` is empty. */
const struct pr_isolation_features *pr_isolation_get_features();
pid_t pr_isolation_get_zygote_pid();
/* Returns the zygote's virtual memory size in bytes, as of pr_isolation_finish_setup. */
int64_t pr_isolation_get_address_space_size();
/* Returns the prebuilt filter for a child with the given permissions. */
const struct pr_child_filter *pr_isolation_get_child_filter(bool allows_processes,
                                                            bool allows_exec);
