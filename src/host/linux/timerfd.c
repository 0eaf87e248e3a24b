#include "host/linux/timerfd.h"

#include <sys/timerfd.h>

int pr_timerfd_create_timer() {
    return timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
}

bool pr_timerfd_set_timeout(int fd, long timeout_us) {
    struct itimerspec timeout = {.it_value.tv_nsec = timeout_us * 1000};
    return timerfd_settime(fd, 0, &timeout, nullptr) == 0;
}
