/* spin_wait.h: busy-waits briefly for a message before the caller blocks. Waking an idle core takes
 * longer than a small call, so this speeds up a long series of short exchanges. After each miss, as
 * on a busy machine, spinning is retried with exponential backoff. */
#pragma once

#include <stdint.h>

constexpr int64_t PR_MAX_SPIN_US = 60;

/* Polls `fd` for up to PR_MAX_SPIN_US, if a spin is due. Returns the microseconds spent. */
int64_t pr_spin_wait_until_readable(int fd);

/* Returns true once enough messages have been exchanged that either process may spin. */
bool pr_spin_wait_is_enabled();
