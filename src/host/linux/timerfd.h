/* timerfd.h: high-resolution timers. The timers of the event loop are accurate only to a few
 * milliseconds. */
#pragma once

/* Returns a descriptor that becomes readable when the timer expires, or -1 with errno set. */
int pr_timerfd_create_timer();
/* Arms the timer `fd` for `timeout_us`, which must be under one second. A value of 0 disarms it. */
bool pr_timerfd_set_timeout(int fd, long timeout_us);
