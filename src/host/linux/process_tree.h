/* process_tree.h: finds a namespace monitor and its descendants in /proc, and kills descendants. */
#pragma once

#include "common/base/buffer.h"

#include <stdint.h>
#include <sys/types.h>

/* The first entries of a process tree are the namespace monitor and the namespace's init process.
 */
constexpr size_t PR_SUPPORT_PROCESS_COUNT = 2;

struct pr_process_stat {
    pid_t pid, parent_pid;
    bool is_zombie;
    int64_t cpu_ticks; /* user and system time, including that of reaped children */
    int64_t start_ticks;
};

/* Parses `text`, the contents of /proc/`pid`/stat, into `stat`. Returns false if it is truncated.
 */
[[nodiscard]] bool pr_parse_process_stat(pid_t pid, const char *text, struct pr_process_stat *stat);
/* Returns the PID in the innermost PID namespace from `text`, the contents of /proc/PID/status, or
 * 0 if `text` has no NSpid field. */
pid_t pr_parse_namespace_pid(const char *text);
/* Returns the PID that process `pid` has in its innermost PID namespace, or 0 on failure. */
pid_t pr_get_namespace_pid(pid_t pid);

/* Moves the descendants of `processes[0]` to the front of the `count` entries, with parents before
 * children. Returns the number of entries in the tree, including the root. */
size_t pr_process_tree_select_descendants(struct pr_process_stat *processes, size_t count);
/* Fills `table` with `struct pr_process_stat` entries, beginning with the tree of `monitor_pid` in
 * parent-first order. Returns the number of entries in that tree, or 0 on failure. */
size_t pr_process_tree_list_processes(pid_t monitor_pid, struct pr_buffer *table);
/* Sends SIGKILL to the sandboxed processes under `monitor_pid`, except the one whose namespace PID
 * is `excluded_pid`. Processes that started before the excluded one are killed only if
 * `include_older_processes` is true. Returns the number of targets that were not yet zombies. */
size_t pr_process_tree_kill_processes(pid_t monitor_pid, pid_t excluded_pid,
                                      bool include_older_processes);

/* Returns a process other than `excluded_pid` in the process group `group_id`, or 0. */
pid_t pr_find_process_in_group(pid_t group_id, pid_t excluded_pid);
