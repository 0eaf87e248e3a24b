#include "host/linux/pipe.h"

#include <fcntl.h>

bool pr_pipe_enlarge_buffer(int fd) {
    return fcntl(fd, F_SETPIPE_SZ, PR_LARGE_PIPE_SIZE) >= 0;
}
