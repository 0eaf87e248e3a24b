#include "host/linux/cgroup.h"

#include "common/base/os.h"
#include "host/linux/process_tree.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

constexpr int CPU_PERIOD_US = 100'000;

static bool move_process(int group_fd, pid_t pid) {
    char pid_string[16];
    snprintf(pid_string, sizeof pid_string, "%d", (int)pid);
    return pr_write_existing_file(group_fd, "cgroup.procs", pid_string);
}

static bool move_process_tree(int group_fd, pid_t monitor_pid) {
    cleanup_buffer struct pr_buffer table = {};
    size_t count = pr_process_tree_list_processes(monitor_pid, &table);
    const struct pr_process_stat *processes = (void *)table.data;
    bool moved_all = true;
    for (size_t i = 0; i < count; i++)
        moved_all &= move_process(group_fd, processes[i].pid);
    return moved_all;
}

static bool configure_group(const char *path, pid_t pid, const struct pr_limits *limits) {
    cleanup_fd int group_fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    char quota[48];
    snprintf(quota, sizeof quota, "%" PRId64 " %d", limits->millicpus * CPU_PERIOD_US / 1000,
             CPU_PERIOD_US);
    if (group_fd < 0 || !pr_write_existing_file(group_fd, "cpu.max", quota))
        return false;
    if (pid == 0)
        return true;
    return limits->processes > 1 ? move_process_tree(group_fd, pid) : move_process(group_fd, pid);
}

char *pr_cgroup_create_group(const char *parent_path, pid_t pid, const struct pr_limits *limits) {
    char *path;
    if (asprintf(&path, "%s/proctor-%d", parent_path, (int)(pid ? pid : getpid())) < 0)
        return nullptr;
    if (mkdir(path, 0755) == 0 && configure_group(path, pid, limits))
        return path;
    pr_cgroup_remove_group(path);
    return nullptr;
}

void pr_cgroup_remove_group(char *path) {
    if (path)
        rmdir(path);
    free(path);
}

bool pr_cgroup_is_usable(const char *parent_path) {
    char *path = pr_cgroup_create_group(parent_path, 0, &(struct pr_limits){.millicpus = 1000});
    bool is_usable = path != nullptr;
    pr_cgroup_remove_group(path);
    return is_usable;
}
