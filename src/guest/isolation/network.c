#include "guest/isolation/network.h"

#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

bool pr_create_loopback_network(struct pr_error *err) {
    if (unshare(CLONE_NEWNET) != 0)
        return pr_error_set_system(err, "cannot create a network namespace");
    cleanup_fd int socket_fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct ifreq request = {.ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK};
    return (socket_fd >= 0 && ioctl(socket_fd, SIOCSIFFLAGS, &request) == 0) ||
           pr_error_set_system(err, "cannot bring up the loopback interface");
}
