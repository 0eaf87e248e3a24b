#include "common/base/procfs.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

bool pr_procfs_read_file(pid_t pid, const char *name, pr_procfs_text text) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", (int)pid, name);
    cleanup_fd int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? -1 : read(fd, text, sizeof(pr_procfs_text) - 1);
    text[size < 0 ? 0 : size] = '\0';
    return size >= 0;
}

int64_t pr_procfs_parse_field(const char *text, const char *label) {
    const char *line = strstr(text, label);
    return line ? strtoll(line + strlen(label), nullptr, 10) : 0;
}

DIR *pr_procfs_open_directory(pid_t pid, const char *name) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", (int)pid, name);
    return opendir(path);
}

pid_t pr_procfs_read_next_pid(DIR *directory) {
    for (const struct dirent *entry; directory && (entry = readdir(directory));)
        if (entry->d_name[0] >= '1' && entry->d_name[0] <= '9')
            return (pid_t)strtol(entry->d_name, nullptr, 10);
    return 0;
}
