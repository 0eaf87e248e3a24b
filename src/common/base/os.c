#include "common/base/os.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

constexpr int64_t MICROSECONDS_PER_SECOND = 1'000'000;

bool pr_write_all(int fd, struct pr_span bytes) {
    while (bytes.size > 0) {
        ssize_t written_size = write(fd, bytes.data, bytes.size);
        if (written_size >= 0) {
            bytes.data += written_size;
            bytes.size -= (size_t)written_size;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return false;
        }
    }
    return true;
}

bool pr_copy_to_eof(int source_fd, int destination_fd) {
    ssize_t copied_size = 1;
    while (copied_size > 0)
        copied_size = TEMP_FAILURE_RETRY(sendfile(destination_fd, source_fd, nullptr, 1 << 30));
    return copied_size == 0;
}

bool pr_write_existing_file(int directory_fd, const char *name, const char *contents) {
    cleanup_fd int fd = openat(directory_fd, name, O_WRONLY | O_CLOEXEC);
    return fd >= 0 && pr_write_all(fd, pr_span_from_string(contents));
}

bool pr_path_is_within(const char *path, const char *root) {
    size_t length = strlen(root);
    if (length > 0 && root[length - 1] == '/')
        length--;
    return strncmp(path, root, length) == 0 && (path[length] == '\0' || path[length] == '/');
}

bool pr_make_absolute_path(const char *path, char absolute_path[PR_ABSOLUTE_PATH_SIZE]) {
    *absolute_path = '\0';
    if (*path != '/' && !getcwd(absolute_path, PATH_MAX))
        return false;
    size_t length = strlen(absolute_path);
    while (*path && length < PATH_MAX) {
        size_t component_length = strcspn(path, "/");
        if (component_length == 2 && strncmp(path, "..", component_length) == 0)
            length = length ? (size_t)(strrchr(absolute_path, '/') - absolute_path) : 0;
        else if (component_length > 1 || (component_length == 1 && *path != '.'))
            length += (size_t)snprintf(absolute_path + length, PATH_MAX, "/%.*s",
                                       (int)pr_min((int64_t)component_length, NAME_MAX + 1), path);
        /* `length` was below PATH_MAX, and one component adds at most NAME_MAX + 2 bytes. */
        absolute_path[length] = '\0'; // NOLINT(clang-analyzer-security.ArrayBound)
        path += component_length + (path[component_length] == '/');
    }
    return true;
}

bool pr_make_parent_directories(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        bool exists = mkdir(path, 0755) == 0 || errno == EEXIST;
        *slash = '/';
        if (!exists)
            return false;
    }
    return true;
}

int64_t pr_read_clock_us(clockid_t clock) {
    struct timespec time;
    if (clock_gettime(clock, &time) != 0)
        return 0;
    return time.tv_sec * MICROSECONDS_PER_SECOND + time.tv_nsec / 1000;
}

int64_t pr_get_process_cpu_us(pid_t pid) {
    clockid_t clock;
    return clock_getcpuclockid(pid, &clock) == 0 ? pr_read_clock_us(clock) : 0;
}

int64_t pr_get_rusage_cpu_us(const struct rusage *usage) {
    return (usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) * MICROSECONDS_PER_SECOND +
           usage->ru_utime.tv_usec + usage->ru_stime.tv_usec;
}
