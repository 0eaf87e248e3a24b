/* landlock.h: restricts file access with Landlock. Runs in a zygote and its children. */
#pragma once

#include "common/ipc/zygote_protocol.h"

/* The first ABI version that controls truncation. */
constexpr int PR_LANDLOCK_TRUNCATE_ABI = 3;

/* Returns the kernel's ABI version, or 0 on failure. The error is PR_UNSUPPORTED if Landlock is
 * absent, disabled or denied. */
int pr_landlock_get_abi(struct pr_error *err);
/* Returns a reusable ruleset descriptor that allows the paths of `config` and the working directory
 * `directory_fd`, or -1 on failure. */
int pr_landlock_create_ruleset(int abi, const struct pr_zygote_config *config, int directory_fd,
                               struct pr_error *err);
/* Restricts the caller to `ruleset_fd`. Each call creates a separate Landlock domain, which also
 * prevents sibling processes from accessing the caller's memory. */
[[nodiscard]] bool pr_landlock_enforce_ruleset(int ruleset_fd, struct pr_error *err);
