/* socket_credentials.h: identifies the sender of data on a Unix socket through SCM_CREDENTIALS. */
#pragma once

#include <sys/types.h>

/* Sets SO_PASSCRED on `fd`. While `enabled` is true, the kernel records the sender of all data. */
[[nodiscard]] bool pr_socket_set_passcred(int fd, bool enabled);
/* Returns the PID that sent the next unread byte of `fd`, 0 at end of file, or -1 with errno set.
 * Does not block or consume the byte. */
pid_t pr_socket_peek_sender_pid(int fd);
