#include "host/linux/resource_usage.h"

#include "common/base/credentials.h"
#include "common/base/os.h"
#include "common/base/procfs.h"
#include "host/linux/process_tree.h"

#include <fcntl.h>
#include <linux/kcmp.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/syscall.h>

/* Reading the status of every thread in a large thread pool would cost more than the run. */
constexpr int MAX_SAMPLED_THREAD_COUNT = 8;

struct process_status {
    struct pr_thread_status merged;
    pid_t live_thread_id; /* a thread that has not exited, or 0 */
};

struct pr_thread_status pr_parse_thread_status(const char *text) {
    return (struct pr_thread_status){
        .peak_kb = pr_procfs_parse_field(text, "\nVmHWM:"),
        .resident_kb = pr_procfs_parse_field(text, "\nVmRSS:"),
        .thread_count = pr_procfs_parse_field(text, "\nThreads:"),
        .is_runnable = strstr(text, "\nState:\tR") != nullptr,
    };
}

static bool merge_thread_status(pid_t thread_id, struct process_status *status) {
    pr_procfs_text text;
    if (!pr_procfs_read_file(thread_id, "status", text))
        return false;
    struct pr_thread_status thread = pr_parse_thread_status(text);
    status->merged.is_runnable |= thread.is_runnable;
    status->merged.thread_count = pr_max(status->merged.thread_count, thread.thread_count);
    if (thread.peak_kb > 0) {
        status->merged.peak_kb = thread.peak_kb;
        status->merged.resident_kb = thread.resident_kb;
        status->live_thread_id = thread_id;
    }
    return true;
}

/* Reads the status of `pid`. A main thread that has exited reports no memory, so the function also
 * reads other threads. */
static bool read_process_status(pid_t pid, struct process_status *status) {
    *status = (struct process_status){};
    if (!merge_thread_status(pid, status))
        return false;
    if (status->merged.thread_count == 1 || status->merged.is_runnable)
        return true;
    cleanup_dir DIR *threads = pr_procfs_open_directory(pid, "task");
    pid_t thread_id;
    for (int count = 0;
         (count < MAX_SAMPLED_THREAD_COUNT || !status->live_thread_id) &&
         !status->merged.is_runnable && (thread_id = pr_procfs_read_next_pid(threads));
         count++)
        merge_thread_status(thread_id, status);
    return true;
}

/* Returns the proportional set size of `process`, or 0 if it shares its parent's address space
 * after vfork. A sum of resident sizes would count pages shared after fork once for each process.
 */
static int64_t measure_proportional_kb(const struct pr_process_stat *process) {
    struct process_status status;
    pr_procfs_text text;
    bool shares_memory = syscall(SYS_kcmp, process->pid, process->parent_pid, KCMP_VM, 0, 0) == 0;
    if (shares_memory || !read_process_status(process->pid, &status))
        return 0;
    return pr_procfs_read_file(status.live_thread_id, "smaps_rollup", text)
               ? pr_procfs_parse_field(text, "\nPss:")
               : status.merged.resident_kb;
}

static bool measure_process_tree(pid_t monitor_pid, pid_t checkpoint_pid,
                                 const struct pr_limits *limits, struct pr_usage *usage) {
    cleanup_buffer struct pr_buffer table = {};
    size_t count = pr_process_tree_list_processes(monitor_pid, &table);
    const struct pr_process_stat *processes = (void *)table.data;
    for (size_t i = 0; i < count; i++) {
        struct process_status status;
        usage->cpu_us += processes[i].cpu_ticks * (1'000'000 / sysconf(_SC_CLK_TCK));
        if (processes[i].pid == checkpoint_pid || !read_process_status(processes[i].pid, &status))
            continue;
        usage->process_count += i >= PR_SUPPORT_PROCESS_COUNT;
        usage->is_runnable |= status.merged.is_runnable;
        usage->thread_count += status.merged.thread_count - 1;
        usage->memory_kb += i < PR_SUPPORT_PROCESS_COUNT ? 0 : status.merged.resident_kb;
    }
    usage->thread_count++;
    usage->process_count = pr_max(usage->process_count, 1);
    if (usage->memory_kb * 1024 > limits->memory) {
        usage->memory_kb = 0;
        for (size_t i = PR_SUPPORT_PROCESS_COUNT; i < count; i++)
            usage->memory_kb += measure_proportional_kb(&processes[i]);
    }
    usage->resident_kb = usage->memory_kb;
    return count > 0;
}

bool pr_usage_measure_process(pid_t pid, pid_t checkpoint_pid, const struct pr_limits *limits,
                              struct pr_usage *usage) {
    *usage = (struct pr_usage){};
    if (limits->processes > 1)
        return measure_process_tree(pid, checkpoint_pid, limits, usage);
    struct process_status status;
    if (!read_process_status(pid, &status))
        return false;
    *usage = (struct pr_usage){
        .cpu_us = pr_get_process_cpu_us(pid),
        .memory_kb = status.merged.peak_kb,
        .resident_kb = status.merged.resident_kb,
        .thread_count = status.merged.thread_count,
        .process_count = 1,
        .is_runnable = status.merged.is_runnable,
    };
    return true;
}

static void scan_unlinked_files(pid_t pid, struct pr_directory_usage *usage) {
    struct process_status status;
    cleanup_dir DIR *descriptors = read_process_status(pid, &status)
                                       ? pr_procfs_open_directory(status.live_thread_id, "fd")
                                       : nullptr;
    int directory_fd = descriptors ? dirfd(descriptors) : -1;
    if (directory_fd < 0)
        return;
    cleanup_buffer struct pr_buffer seen_inodes = {};
    for (const struct dirent *entry; (entry = readdir(descriptors));) {
        struct stat file;
        if (fstatat(directory_fd, entry->d_name, &file, 0) != 0 || !S_ISREG(file.st_mode) ||
            file.st_nlink > 0)
            continue;
        /* The memfd for stdin also has no links, but the host created and sealed it. */
        char target[16] = {};
        if (readlinkat(directory_fd, entry->d_name, target, sizeof target - 1) < 0 ||
            strncmp(target, "/memfd:", strlen("/memfd:")) == 0 ||
            memmem(pr_buffer_get_span(&seen_inodes).data, seen_inodes.size, &file.st_ino,
                   sizeof file.st_ino))
            continue;
        pr_buffer_append(&seen_inodes, &file.st_ino, sizeof file.st_ino);
        usage->bytes += file.st_blocks * 512;
        usage->files++;
    }
}

void pr_usage_add_unlinked_files(pid_t pid, struct pr_directory_usage *usage) {
    /* In a container, root can read another user's /proc/PID/fd only with that user's fsuid. */
    bool is_root = geteuid() == 0;
    gid_t saved_gid = (gid_t)setfsgid(is_root ? PR_NOBODY_ID : getegid());
    uid_t saved_uid = (uid_t)setfsuid(is_root ? PR_NOBODY_ID : geteuid());
    scan_unlinked_files(pid, usage);
    setfsuid(saved_uid);
    setfsgid(saved_gid);
}
