#include "guest/sandbox/stdin_monitor.h"

#include <sys/uio.h>

static pr_eof_handler *_Atomic eof_handler;

pr_eof_handler *pr_stdin_monitor_set_handler(pr_eof_handler *handler) {
    pr_eof_handler *previous_handler = eof_handler;
    eof_handler = handler;
    return previous_handler;
}

static enum pr_eof_action call_eof_handler() {
    pr_eof_handler *handler = eof_handler;
    if (!handler)
        return PR_EOF_RETURN;
    PyGILState_STATE state = PyGILState_Ensure();
    enum pr_eof_action action = handler();
    PyGILState_Release(state);
    return action;
}

/* Interposes the C library's read, through which input(), sys.stdin, open(0) and os.read pass. */
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's names are reserved
[[gnu::visibility("default")]] ssize_t read(int fd, void *bytes, size_t size) {
    ssize_t read_size;
    enum pr_eof_action action;
    do {
        read_size = readv(fd, &(struct iovec){bytes, size}, 1);
        bool is_at_end = fd == STDIN_FILENO && read_size == 0 && size > 0;
        action = is_at_end ? call_eof_handler() : PR_EOF_RETURN;
    } while (action == PR_EOF_RETRY);
    if (action == PR_EOF_RETURN)
        return read_size;
    errno = EIO;
    return -1;
}
