/* syscall_table.h: the system call rules of guest/isolation/filters, which the build compiles for
 * the native architecture into generated/syscall_table.c. */
#pragma once

#include <linux/filter.h>
#include <sched.h>
#include <stddef.h>
#include <stdint.h>

/* The clone flags of a permitted thread. CLONE_FILES is required so that one descriptor limit
 * covers all threads. */
constexpr uint32_t PR_THREAD_CLONE_FLAGS = CLONE_THREAD | CLONE_FILES;

/* When a zygote's child may make a system call. The zygote itself is restricted only by
 * PR_SYSCALL_DENIED, PR_SYSCALL_UNSUPPORTED and the network classes. */
enum pr_syscall_class {
    PR_SYSCALL_ALLOWED,
    PR_SYSCALL_DENIED,
    PR_SYSCALL_UNSUPPORTED, /* fails with ENOTSUP, which libraries expect of some file systems */
    PR_SYSCALL_ZYGOTE_ONLY, /* needed only to create and confine children */
    PR_SYSCALL_PROCESSES,   /* allowed only in a private PID namespace */
    PR_SYSCALL_EXEC,        /* allowed only in a private PID namespace, or for a command */
    /* Outside a private PID namespace, these three are allowed only with certain arguments. */
    PR_SYSCALL_SELF,     /* argument 0 is 0 or the caller's pid */
    PR_SYSCALL_PRIORITY, /* argument 1 is 0 or the caller's pid */
    PR_SYSCALL_CLONE,    /* the flags include PR_THREAD_CLONE_FLAGS */
    PR_SYSCALL_PRCTL,    /* allowed only for thread names and a parent-death signal of SIGKILL */
    /* Landlock does not control it, so without namespaces it returns success and has no effect. */
    PR_SYSCALL_METADATA,
    PR_SYSCALL_NEEDS_MOUNTS, /* safe only on read-only mounts and a tmpfs with a quota */
    /* Landlock before ABI 3 does not control truncation. Without namespaces, these three are then
     * denied: truncate always, and the others for O_TRUNC without write access. */
    PR_SYSCALL_TRUNCATE,
    PR_SYSCALL_OPEN,
    PR_SYSCALL_OPENAT,
    /* A lock on a shared file would be a covert channel between runs, so in a single-process run
     * these two return success without locking. */
    PR_SYSCALL_FLOCK,
    PR_SYSCALL_FCNTL,
    PR_SYSCALL_NETWORK,       /* allowed only in a private network namespace */
    PR_SYSCALL_NETWORK_SETUP, /* the same, and has no effect without a capability */
    PR_SYSCALL_SOCKET,        /* the same, and only for TCP, UDP and Unix sockets */
};

struct pr_syscall {
    int number;
    enum pr_syscall_class syscall_class;
    const char *name;
    const char *denial_reason; /* completes "a run may not ..."; may be null */
};

/* The system calls whose class is not PR_SYSCALL_ALLOWED, sorted by number. The last row has a null
 * `name`. */
extern const struct pr_syscall pr_syscall_table[];
/* The allowlist programs, indexed by [has a listener][children may create sockets]. */
extern const struct sock_fprog pr_seccomp_allowlists[2][2];
