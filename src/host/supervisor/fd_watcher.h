/* fd_watcher.h: owns a file descriptor together with its persistent libevent event. */
#pragma once

#include "common/base/error.h"

#include <event2/event.h>

/* A zero-initialized watcher is closed. An open watcher must stay at the same address. */
struct pr_fd_watcher {
    int fd;
    struct event *event;
    void (*on_ready)(void *context);
    void *context;
};

/* Calls `on_ready` whenever `fd` is ready for `events` (EV_READ or EV_WRITE). Takes ownership of
 * `fd`, also on failure. A negative `fd` fails with the current errno. */
[[nodiscard]] bool pr_fd_watcher_open(struct pr_fd_watcher *watcher, struct event_base *loop,
                                      int fd, short events, void (*on_ready)(void *context),
                                      void *context, struct pr_error *err);
/* Closes the descriptor. Does nothing if `watcher` is already closed. */
void pr_fd_watcher_close(struct pr_fd_watcher *watcher);

static inline bool pr_fd_watcher_is_open(const struct pr_fd_watcher *watcher) {
    return watcher->event != nullptr;
}
