#include "guest/rpc/spin_wait.h"

#include "common/base/os.h"

#include <poll.h>

/* Both constants count calls of pr_spin_wait_until_readable. */
constexpr int64_t FIRST_SPIN_COUNT = 100;
constexpr int64_t MAX_BACKOFF_COUNT = 4096;

static int64_t wait_count, next_spin_count = FIRST_SPIN_COUNT, backoff_count = 1;

bool pr_spin_wait_is_enabled() {
    return wait_count >= FIRST_SPIN_COUNT;
}

int64_t pr_spin_wait_until_readable(int fd) {
    if (++wait_count < next_spin_count)
        return 0;
    int64_t start_us = pr_get_monotonic_us(), elapsed_us = 0;
    bool is_readable = false;
    while (!is_readable && elapsed_us < PR_MAX_SPIN_US) {
        is_readable = poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 0) != 0;
        elapsed_us = pr_get_monotonic_us() - start_us;
    }
    backoff_count =
        is_readable ? pr_max(backoff_count / 2, 1) : pr_min(2 * backoff_count, MAX_BACKOFF_COUNT);
    next_spin_count = is_readable ? 0 : wait_count + backoff_count;
    return elapsed_us;
}
