/* stdin_monitor.h: calls a handler whenever a read of the standard input reaches its end. */
#pragma once

#include "guest/python/python.h"

enum pr_eof_action : uint8_t {
    PR_EOF_RETURN, /* the read returns 0 */
    PR_EOF_RETRY,  /* the read is repeated */
    PR_EOF_FAIL,   /* the read fails with EIO */
};

/* Runs in the reading thread, with the GIL. Must not leave an exception pending. */
typedef enum pr_eof_action pr_eof_handler();

/* Installs `handler`, which may be null, and returns the previous handler. */
pr_eof_handler *pr_stdin_monitor_set_handler(pr_eof_handler *handler);
