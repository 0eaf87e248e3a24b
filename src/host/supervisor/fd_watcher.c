#include "host/supervisor/fd_watcher.h"

static void dispatch_event(int, short, void *context) {
    const struct pr_fd_watcher *watcher = context;
    watcher->on_ready(watcher->context);
}

bool pr_fd_watcher_open(struct pr_fd_watcher *watcher, struct event_base *loop, int fd,
                        short events, void (*on_ready)(void *context), void *context,
                        struct pr_error *err) {
    struct event *event =
        fd < 0 ? nullptr
               : event_new(loop, fd, (short)(events | EV_PERSIST), dispatch_event, watcher);
    if (event && event_add(event, nullptr) == 0) {
        *watcher = (struct pr_fd_watcher){
            .fd = fd, .event = event, .on_ready = on_ready, .context = context};
        return true;
    }
    pr_error_set_system(err, "cannot add file descriptor %d to the event loop", fd);
    if (event)
        event_free(event);
    pr_close_fd(&fd);
    return false;
}

void pr_fd_watcher_close(struct pr_fd_watcher *watcher) {
    if (watcher->event) {
        event_free(watcher->event);
        close(watcher->fd);
    }
    *watcher = (struct pr_fd_watcher){};
}
