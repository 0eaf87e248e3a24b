/* allowlist.h: builds the zygote's seccomp allowlist from syscall_rules.h with libseccomp. The
 * filter also kills a process that makes a system call of another architecture. */
#pragma once

#include "common/base/error.h"

#include <seccomp.h>

/* Returns the filter for `architecture`, an SCMP_ARCH_* value, or null on failure. The caller frees
 * it with seccomp_release. */
scmp_filter_ctx pr_build_seccomp_allowlist(uint32_t architecture, bool has_listener,
                                           bool has_network, struct pr_error *err);
