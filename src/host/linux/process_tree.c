#include "host/linux/process_tree.h"

#include "common/base/procfs.h"

#include <signal.h>
#include <string.h>
#include <sys/syscall.h>

/* These are field numbers of /proc/PID/stat, as listed in proc(5). */
enum stat_field { FIELD_PPID = 4, FIELD_UTIME = 14, FIELD_CSTIME = 17, FIELD_STARTTIME = 22 };

bool pr_parse_process_stat(pid_t pid, const char *text, struct pr_process_stat *stat) {
    /* The program controls the command name, which may contain parentheses and spaces. */
    const char *name_end = strrchr(text, ')');
    if (!name_end || strlen(name_end) < sizeof ") S")
        return false;
    *stat = (struct pr_process_stat){.pid = pid, .is_zombie = name_end[2] == 'Z'};
    char *cursor = (char *)name_end + strlen(") S");
    for (int field = FIELD_PPID; field <= FIELD_STARTTIME; field++) {
        int64_t value = strtoll(cursor, &cursor, 10);
        if (field == FIELD_PPID)
            stat->parent_pid = (pid_t)value;
        if (field >= FIELD_UTIME && field <= FIELD_CSTIME)
            stat->cpu_ticks += value;
        if (field == FIELD_STARTTIME)
            stat->start_ticks = value;
    }
    return true;
}

static bool read_process_stat(pid_t pid, struct pr_process_stat *stat) {
    pr_procfs_text text;
    return pr_procfs_read_file(pid, "stat", text) && pr_parse_process_stat(pid, text, stat);
}

pid_t pr_parse_namespace_pid(const char *text) {
    const char *line = strstr(text, "\nNSpid:");
    if (!line)
        return 0;
    const char *last_tab = memrchr(line, '\t', (size_t)(strchrnul(line + 1, '\n') - line));
    return last_tab ? (pid_t)pr_procfs_parse_field(last_tab, "\t") : 0;
}

pid_t pr_get_namespace_pid(pid_t pid) {
    pr_procfs_text text;
    return pr_procfs_read_file(pid, "status", text) ? pr_parse_namespace_pid(text) : 0;
}

size_t pr_process_tree_select_descendants(struct pr_process_stat *processes, size_t count) {
    size_t tree_size = 1;
    for (size_t parent = 0; parent < tree_size; parent++)
        for (size_t i = tree_size; i < count; i++)
            if (processes[i].parent_pid == processes[parent].pid) {
                struct pr_process_stat child = processes[i];
                processes[i] = processes[tree_size];
                processes[tree_size++] = child;
            }
    return tree_size;
}

size_t pr_process_tree_list_processes(pid_t monitor_pid, struct pr_buffer *table) {
    struct pr_process_stat stat;
    if (!read_process_stat(monitor_pid, &stat))
        return 0;
    pr_buffer_append(table, &stat, sizeof stat);
    /* Some kernels lack /proc/PID/task/TID/children, so the function reads every process. */
    cleanup_dir DIR *directory = opendir("/proc");
    for (pid_t pid; (pid = pr_procfs_read_next_pid(directory));)
        if (pid != monitor_pid && read_process_stat(pid, &stat))
            pr_buffer_append(table, &stat, sizeof stat);
    if (!directory || table->failed)
        return 0;
    return pr_process_tree_select_descendants((void *)table->data, table->size / sizeof stat);
}

/* Kills `listed` unless its PID was reused after the listing, which is possible because the process
 * is not a child of the host. */
static void kill_listed_process(const struct pr_process_stat *listed) {
    cleanup_fd int pidfd = (int)syscall(SYS_pidfd_open, listed->pid, 0);
    struct pr_process_stat current;
    if (pidfd >= 0 && read_process_stat(listed->pid, &current) &&
        current.start_ticks == listed->start_ticks)
        syscall(SYS_pidfd_send_signal, pidfd, SIGKILL, nullptr, 0);
}

size_t pr_process_tree_kill_processes(pid_t monitor_pid, pid_t excluded_pid,
                                      bool include_older_processes) {
    cleanup_buffer struct pr_buffer table = {};
    size_t count = pr_process_tree_list_processes(monitor_pid, &table), live_count = 0;
    const struct pr_process_stat *processes = (void *)table.data;
    int64_t excluded_start_ticks = 0;
    for (size_t i = 1; i < count; i++)
        if (pr_get_namespace_pid(processes[i].pid) == excluded_pid)
            excluded_start_ticks = processes[i].start_ticks;
    for (size_t i = 1; i < count; i++) {
        const struct pr_process_stat *process = &processes[i];
        pid_t namespace_pid = pr_get_namespace_pid(process->pid);
        bool is_older =
            process->start_ticks < excluded_start_ticks ||
            (process->start_ticks == excluded_start_ticks && namespace_pid < excluded_pid);
        if (namespace_pid <= 1 || namespace_pid == excluded_pid ||
            (is_older && !include_older_processes))
            continue;
        kill_listed_process(process);
        live_count += !process->is_zombie;
    }
    return live_count;
}

pid_t pr_find_process_in_group(pid_t group_id, pid_t excluded_pid) {
    cleanup_dir DIR *directory = opendir("/proc");
    for (pid_t pid; (pid = pr_procfs_read_next_pid(directory));)
        if (pid != excluded_pid && getpgid(pid) == group_id)
            return pid;
    return 0;
}
