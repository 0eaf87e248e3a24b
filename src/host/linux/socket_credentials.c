#include "host/linux/socket_credentials.h"

#include <string.h>
#include <sys/socket.h>

bool pr_socket_set_passcred(int fd, bool enabled) {
    return setsockopt(fd, SOL_SOCKET, SO_PASSCRED, &(int){enabled}, sizeof(int)) == 0;
}

pid_t pr_socket_peek_sender_pid(int fd) {
    /* The control buffer fits only the credentials, so the kernel cannot install a descriptor. */
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof(struct ucred))];
    } control = {.bytes = {}};
    struct msghdr message = {.msg_iov = &(struct iovec){&(char){0}, 1},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    ssize_t size = recvmsg(fd, &message, MSG_PEEK | MSG_DONTWAIT);
    struct ucred sender = {};
    if (size > 0 && control.header.cmsg_type == SCM_CREDENTIALS)
        memcpy(&sender, CMSG_DATA(&control.header), sizeof sender);
    return size < 0 ? -1 : sender.pid;
}
