/* resource_usage.h: measures the resource usage of running sandboxed processes through /proc. */
#pragma once

#include "common/base/directory.h"
#include "common/model/limits.h"

#include <sys/types.h>

struct pr_usage {
    int64_t cpu_us;
    int64_t memory_kb;   /* the peak resident size of one process, or `resident_kb` of a tree */
    int64_t resident_kb; /* the current resident size */
    int64_t thread_count, process_count;
    bool is_runnable; /* some thread is running or waiting for a CPU */
};

/* The relevant fields of a /proc/PID/status file. The sizes are 0 for a thread that has exited. */
struct pr_thread_status {
    int64_t peak_kb, resident_kb, thread_count;
    bool is_runnable;
};

/* Parses `text`, the contents of /proc/PID/status. A missing field is 0. */
struct pr_thread_status pr_parse_thread_status(const char *text);

/* Measures process `pid` into `usage`. If `limits` allow several processes, `pid` is a namespace
 * monitor and its descendants are measured; `checkpoint_pid` (0 for none) then counts only for CPU
 * time and its proportional share of memory. Returns false with errno set if `pid` cannot be
 * measured. ENOENT and ESRCH mean that the process has exited. */
[[nodiscard]] bool pr_usage_measure_process(pid_t pid, pid_t checkpoint_pid,
                                            const struct pr_limits *limits, struct pr_usage *usage);
/* Adds to `usage` the files that process `pid` has unlinked but still has open. */
void pr_usage_add_unlinked_files(pid_t pid, struct pr_directory_usage *usage);
