#include "host/linux/memfd.h"

#include "common/base/cleanup.h"
#include "common/base/os.h"

#include <fcntl.h>
#include <sys/mman.h>

static bool seal_file(int fd, bool is_written, struct pr_error *err) {
    constexpr int seals = F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE;
    return (is_written && lseek(fd, 0, SEEK_SET) == 0 && fcntl(fd, F_ADD_SEALS, seals) == 0) ||
           pr_error_set_system(err, "cannot store stdin in a sealed memfd");
}

int pr_memfd_create_file() {
    return memfd_create("input", MFD_CLOEXEC | MFD_ALLOW_SEALING);
}

bool pr_memfd_write_and_seal(int fd, struct pr_span contents, struct pr_error *err) {
    return seal_file(fd, fd >= 0 && pr_write_all(fd, contents), err);
}

int pr_memfd_copy_file(int source_fd, struct pr_error *err) {
    cleanup_fd int fd = pr_memfd_create_file();
    return seal_file(fd, fd >= 0 && pr_copy_to_eof(source_fd, fd), err) ? pr_take_fd(&fd) : -1;
}
