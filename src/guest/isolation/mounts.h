/* mounts.h: hides the host's files with namespaces and a new root. Runs in a zygote. */
#pragma once

#include "common/ipc/zygote_protocol.h"

/* Paths within the new root. */
#define PR_WORKSPACE_PATH "/box"
#define PR_ARTIFACTS_PATH "/artifacts" /* a symbolic link to PR_WORKSPACE_PATH */
#define PR_DATASETS_PATH "/data"
#define PR_HOSTS_PATH "/etc/hosts"

/* Enters a new user namespace that maps only the caller's uid and gid. Fails with PR_UNSUPPORTED if
 * the system denies any step. */
[[nodiscard]] bool pr_mounts_enter_user_namespace(struct pr_error *err);
/* Enters new mount, network, IPC and UTS namespaces, with a read-only root that contains only the
 * paths of `config`. Fails with PR_UNSUPPORTED if the system denies any step. */
[[nodiscard]] bool pr_mounts_enter_new_root(const struct pr_zygote_config *config,
                                            struct pr_error *err);

constexpr int PR_SHARED_NAMESPACE_COUNT = 3;

/* Appends descriptors of the network, IPC and UTS namespaces to `fds`. */
[[nodiscard]] bool pr_mounts_open_shared_namespaces(struct pr_fds *fds, struct pr_error *err);

/* Creates a mount namespace with a tmpfs at PR_WORKSPACE_PATH, sized by `limits`, and opens both.
 * A child joins it with setns(), which is much cheaper than mounting. The caller closes
 * `*namespace_fd` and `*directory_fd`, even on failure. */
[[nodiscard]] bool pr_mounts_create_workspace(const struct pr_limits *limits, int *namespace_fd,
                                              int *directory_fd, struct pr_error *err);

/* Mounts a tmpfs at PR_WORKSPACE_PATH in the zygote's own namespace. */
[[nodiscard]] bool pr_mounts_mount_preload_home(struct pr_error *err);
/* Unmounts that tmpfs, if it is mounted. */
void pr_mounts_unmount_preload_home();
