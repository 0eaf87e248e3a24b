#include "host/linux/seccomp_listener.h"

#include "common/model/syscall_table.h"

#include <errno.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

constexpr uint64_t GLIBC_FORK_FLAGS = SIGCHLD | CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID;

bool pr_is_thread_in_process(pid_t thread_id, pid_t pid) {
    return tgkill(pid, thread_id, 0) == 0 || errno == EPERM;
}

static void apply_syscall_rule(struct pr_seccomp_notification *notification,
                               const struct seccomp_data *data) {
    const struct pr_syscall *rule = pr_syscall_table;
    while (rule->name && rule->number != data->nr)
        rule++;
    snprintf(notification->syscall_name, sizeof notification->syscall_name, "%s",
             rule->name ? rule->name : "unknown");
    notification->denial_reason =
        rule->denial_reason ? rule->denial_reason : "make this system call";
    if (rule->syscall_class == PR_SYSCALL_SELF || rule->syscall_class == PR_SYSCALL_PRIORITY) {
        pid_t target_pid = (pid_t)data->args[rule->syscall_class == PR_SYSCALL_PRIORITY];
        notification->is_allowed = pr_is_thread_in_process(notification->thread_id, target_pid);
    }
}

enum pr_listener_status
pr_seccomp_receive_notification(int listener_fd, struct pr_seccomp_notification *notification) {
    struct pollfd poll_request = {.fd = listener_fd, .events = POLLIN};
    if (poll(&poll_request, 1, 0) <= 0)
        return PR_LISTENER_EMPTY;
    if (!(poll_request.revents & POLLIN))
        return poll_request.revents & POLLHUP ? PR_LISTENER_CLOSED : PR_LISTENER_EMPTY;
    struct seccomp_notif received = {};
    if (ioctl(listener_fd, SECCOMP_IOCTL_NOTIF_RECV, &received) != 0)
        return PR_LISTENER_EMPTY;
    const struct seccomp_data *data = &received.data;
    bool creates_thread =
        data->nr == SYS_clone && (data->args[0] & PR_THREAD_CLONE_FLAGS) == PR_THREAD_CLONE_FLAGS;
    *notification = (struct pr_seccomp_notification){
        .id = received.id,
        .thread_id = (pid_t)received.pid,
        .is_allowed = creates_thread,
        .creates_thread = creates_thread,
        .is_plain_fork = data->nr == SYS_clone && data->args[0] == GLIBC_FORK_FLAGS,
        .creates_unix_socket = data->nr == SYS_socket && data->args[0] == AF_UNIX,
    };
    apply_syscall_rule(notification, data);
    return PR_LISTENER_NOTIFIED;
}

void pr_seccomp_send_response(int listener_fd, const struct pr_seccomp_notification *notification) {
    struct seccomp_notif_resp response = {.id = notification->id};
    if (notification->is_allowed)
        response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
    else
        response.error = -EPERM;
    /* The ioctl fails only if the calling thread has exited since the notification. */
    ioctl(listener_fd, SECCOMP_IOCTL_NOTIF_SEND, &response);
}
