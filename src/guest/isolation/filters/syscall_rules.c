#include "guest/isolation/filters/syscall_rules.h"

#include "common/base/cleanup.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>

/* Restricts a rule to calls whose argument `index`, masked with `bits`, is a listed value. */
#define IF_ARGUMENT(index, bits, ...)                                                              \
    .argument_index = (index), .mask = (bits), .values = (const uint64_t[]){__VA_ARGS__},          \
    .value_count = sizeof((const uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t)

constexpr uint64_t ALL_BITS = UINT32_MAX;
constexpr uint64_t FORBIDDEN_CLONE_FLAGS = CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID |
                                           CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS |
                                           CLONE_NEWCGROUP | CLONE_PARENT;

static const char START_PROCESSES_REASON[] = "start other processes unless its limits allow them";
static const char ACCESS_PROCESSES_REASON[] = "signal, inspect or adjust other processes";

static const struct pr_syscall_rule rules[] = {
    {.names =
         "read write readv writev pread64 pwrite64 preadv pwritev preadv2 pwritev2 lseek close "
         "close_range dup dup2 dup3 pipe pipe2 sendfile copy_file_range fsync fdatasync "
         "ftruncate fadvise64 getdents getdents64"},
    {.names =
         "stat lstat fstat newfstatat statx statfs fstatfs access faccessat faccessat2 readlink "
         "readlinkat getcwd chdir fchdir umask creat mkdir mkdirat rmdir unlink unlinkat rename "
         "renameat renameat2 link linkat symlink symlinkat mknod mknodat"},
    {.names = "brk mmap munmap mremap mprotect msync"},
    {.names = "poll ppoll select pselect6 epoll_create epoll_create1 epoll_ctl epoll_wait "
              "epoll_pwait eventfd eventfd2 signalfd4 timerfd_create timerfd_settime "
              "timerfd_gettime"},
    {.names =
         "rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending rt_sigsuspend rt_sigtimedwait "
         "sigaltstack restart_syscall pause alarm getitimer setitimer timer_create "
         "timer_settime timer_gettime timer_getoverrun timer_delete"},
    {.names = "clock_gettime clock_getres clock_nanosleep nanosleep gettimeofday time times "
              "getrusage sysinfo uname getrandom getcpu sched_yield sched_get_priority_min "
              "sched_get_priority_max getrlimit setrlimit"},
    {.names = "getpid getppid gettid getpgrp getuid geteuid getgid getegid getresuid getresgid "
              "getgroups exit exit_group wait4 waitid arch_prctl set_tid_address set_robust_list "
              "rseq"},
    /* glibc's pthread_getattr_np, which reports a stack's size, calls this with a thread ID. */
    {.names = "sched_getaffinity"},
    /* asyncio needs a stream pair. A datagram pair could send to any socket path on the host. */
    {.names = "socketpair", IF_ARGUMENT(1, 0xf, SOCK_STREAM)},
    {.names = "sendto recvfrom sendmsg recvmsg shutdown getsockname getpeername getsockopt "
              "setsockopt"},
    /* The rarely used operations of the next three calls have a history of kernel bugs. */
    {.names = "futex",
     IF_ARGUMENT(1, (uint32_t)FUTEX_CMD_MASK, FUTEX_WAIT, FUTEX_WAKE, FUTEX_REQUEUE,
                 FUTEX_CMP_REQUEUE, FUTEX_WAKE_OP, FUTEX_WAIT_BITSET, FUTEX_WAKE_BITSET)},
    {.names = "madvise",
     IF_ARGUMENT(2, ALL_BITS, MADV_NORMAL, MADV_RANDOM, MADV_SEQUENTIAL, MADV_WILLNEED,
                 MADV_DONTNEED, MADV_FREE, MADV_HUGEPAGE, MADV_NOHUGEPAGE, MADV_DONTDUMP,
                 MADV_DODUMP)},
    {.names = "ioctl",
     IF_ARGUMENT(1, ALL_BITS, TCGETS, TIOCGWINSZ, TIOCGPGRP, FIONREAD, FIONBIO, FIOCLEX, FIONCLEX)},
    /* F_SETOWN is omitted because it can signal any process, and leases and notifications because
       they observe files. */
    {.names = "fcntl",
     .syscall_class = PR_SYSCALL_FCNTL,
     IF_ARGUMENT(1, ALL_BITS, F_DUPFD, F_DUPFD_CLOEXEC, F_GETFD, F_SETFD, F_GETFL, F_SETFL, F_GETLK,
                 F_SETLK, F_SETLKW, F_GETPIPE_SZ, F_SETPIPE_SZ)},
    {.names = "getxattr lgetxattr fgetxattr listxattr llistxattr flistxattr setxattr lsetxattr "
              "fsetxattr removexattr lremovexattr fremovexattr",
     .syscall_class = PR_SYSCALL_UNSUPPORTED},
    {.names = "flock", .syscall_class = PR_SYSCALL_FLOCK},
    {.names = "chmod fchmod fchmodat utime utimes futimesat utimensat",
     .syscall_class = PR_SYSCALL_METADATA},
    {.names = "chown fchown lchown fchownat fallocate",
     .syscall_class = PR_SYSCALL_NEEDS_MOUNTS,
     .denial_reason = "change owners or reserve disk space where there are no user namespaces"},
    {.names = "truncate",
     .syscall_class = PR_SYSCALL_TRUNCATE,
     .denial_reason = "truncate a file by name on this kernel; open it for writing first"},
    {.names = "open",
     .syscall_class = PR_SYSCALL_OPEN,
     .denial_reason = "truncate a file that it opens for reading"},
    {.names = "openat",
     .syscall_class = PR_SYSCALL_OPENAT,
     .denial_reason = "truncate a file that it opens for reading"},

    {.names = "clone",
     .syscall_class = PR_SYSCALL_CLONE,
     .denial_reason = START_PROCESSES_REASON,
     IF_ARGUMENT(0, FORBIDDEN_CLONE_FLAGS, 0)},
    {.names = "fork vfork setsid setpgid",
     .syscall_class = PR_SYSCALL_PROCESSES,
     .denial_reason = START_PROCESSES_REASON},
    {.names = "execve execveat",
     .syscall_class = PR_SYSCALL_EXEC,
     .denial_reason = START_PROCESSES_REASON},
    {.names = "kill tgkill rt_sigqueueinfo rt_tgsigqueueinfo prlimit64 "
              "sched_setaffinity sched_getparam sched_getscheduler getpgid getsid",
     .syscall_class = PR_SYSCALL_SELF,
     .denial_reason = ACCESS_PROCESSES_REASON},
    {.names = "getpriority setpriority",
     .syscall_class = PR_SYSCALL_PRIORITY,
     .denial_reason = ACCESS_PROCESSES_REASON,
     IF_ARGUMENT(0, ALL_BITS, PRIO_PROCESS)},
    {.names = "prctl", .syscall_class = PR_SYSCALL_PRCTL},
    {.names = "unshare setns mount capset seccomp landlock_create_ruleset landlock_add_rule "
              "landlock_restrict_self",
     .syscall_class = PR_SYSCALL_ZYGOTE_ONLY,
     .denial_reason = "change its own confinement"},

    {.names = "socket", .syscall_class = PR_SYSCALL_SOCKET, .denial_reason = "use the network"},
    {.names = "connect bind listen accept accept4 sendmmsg recvmmsg",
     .syscall_class = PR_SYSCALL_NETWORK,
     .denial_reason = "use the network"},
    {.names = "ioctl",
     .syscall_class = PR_SYSCALL_NETWORK_SETUP,
     IF_ARGUMENT(1, ALL_BITS, SIOCSIFFLAGS)},

    /* These calls are listed only so that a result can explain their denial. */
    {.names = "ptrace process_vm_readv process_vm_writev",
     .syscall_class = PR_SYSCALL_DENIED,
     .denial_reason = ACCESS_PROCESSES_REASON},
    {.names = "chroot setuid",
     .syscall_class = PR_SYSCALL_DENIED,
     .denial_reason = "change its own confinement"},
    {.names = "memfd_create shmget",
     .syscall_class = PR_SYSCALL_DENIED,
     .denial_reason = "hold memory outside its process, where it could not be counted"},
};

void pr_visit_syscall_rules(pr_syscall_visitor *visit, void *context) {
    PR_FOR_EACH(rule, rules) {
        for (const char *cursor = rule->names; *cursor; cursor += strspn(cursor, " ")) {
            char name[32];
            int length = (int)strcspn(cursor, " ");
            snprintf(name, sizeof name, "%.*s", length, cursor);
            visit(context, rule, name);
            cursor += length;
        }
    }
}
