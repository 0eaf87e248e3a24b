/* seccomp_listener.h: receives and answers the seccomp notifications of a sandboxed process. The
 * kernel blocks each denied system call and each thread creation until the host responds. Decisions
 * use only register values, never the memory of the process. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

struct pr_seccomp_notification {
    uint64_t id;
    pid_t thread_id; /* the calling thread */
    /* The response. It is initially true only for thread creation and for a system call whose
     * target is the calling process. */
    bool is_allowed;
    bool creates_thread;
    bool is_plain_fork;       /* a clone with the flags of glibc's fork() */
    bool creates_unix_socket; /* glibc does this implicitly to look up a user */
    char syscall_name[32];
    const char *denial_reason; /* a verb phrase for the operation, such as "use the network" */
};

enum pr_listener_status { PR_LISTENER_NOTIFIED, PR_LISTENER_EMPTY, PR_LISTENER_CLOSED };

/* Reads the next pending notification of `listener_fd`, if any, without blocking. */
enum pr_listener_status
pr_seccomp_receive_notification(int listener_fd, struct pr_seccomp_notification *notification);
/* Lets the system call continue if `notification->is_allowed` is true, or fails it with EPERM. */
void pr_seccomp_send_response(int listener_fd, const struct pr_seccomp_notification *notification);

/* Returns whether the thread `thread_id` belongs to the process `pid`. */
bool pr_is_thread_in_process(pid_t thread_id, pid_t pid);
