/* credentials.h: drops the user ID and the capabilities of the calling process. */
#pragma once

#include "common/base/error.h"

/* The user ID and group ID of runs when root starts proctor: those of "nobody". */
constexpr uid_t PR_NOBODY_ID = 65'534;

/* Switches to PR_NOBODY_ID if the caller is root. A user namespace is not enough, because root
 * mapped into one would still own root's files. */
[[nodiscard]] bool pr_drop_root_privileges(struct pr_error *err);
/* Clears the effective, permitted and inheritable capability sets. */
[[nodiscard]] bool pr_drop_capabilities(struct pr_error *err);
