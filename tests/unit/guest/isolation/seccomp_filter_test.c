#include "bpf_interpreter.h"
#include "common/model/syscall_table.h"
#include "guest/isolation/seccomp_filter.h"
#include "unit.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

constexpr uint32_t ALLOWED = SECCOMP_RET_ALLOW;
constexpr uint32_t DENIED = SECCOMP_RET_ERRNO | EPERM;
constexpr uint32_t SKIPPED = SECCOMP_RET_ERRNO | 0;
constexpr pid_t CHILD_PID = 1'234;

static struct pr_child_filter filter;

static void build_filter(struct pr_isolation_features features, bool allows_processes) {
    pr_child_filter_build(&filter, &features, allows_processes, allows_processes);
    filter.code[filter.pid_instruction_index].k = CHILD_PID;
}

#define ASSERT_ACTION(expected_action, number, ...)                                                \
    ck_assert_uint_eq(                                                                             \
        pr_evaluate_bpf(filter.code, &(struct seccomp_data){.nr = number, .args = {__VA_ARGS__}}), \
        expected_action)

START_TEST(test_single_process_may_signal_only_itself) {
    build_filter((struct pr_isolation_features){.has_namespaces = true}, false);
    ASSERT_ACTION(ALLOWED, SYS_kill, CHILD_PID);
    ASSERT_ACTION(ALLOWED, SYS_kill, 0);
    ASSERT_ACTION(DENIED, SYS_kill, CHILD_PID + 1);
    ASSERT_ACTION(DENIED, SYS_kill, UINT64_MAX);
    ASSERT_ACTION(ALLOWED, SYS_setpriority, 0, CHILD_PID);
    ASSERT_ACTION(DENIED, SYS_setpriority, 0, 1);
}
END_TEST

START_TEST(test_single_process_may_clone_only_threads) {
    build_filter((struct pr_isolation_features){.has_namespaces = true}, false);
    ASSERT_ACTION(ALLOWED, SYS_clone, PR_THREAD_CLONE_FLAGS | CLONE_VM);
    ASSERT_ACTION(DENIED, SYS_clone, CLONE_THREAD);
    ASSERT_ACTION(DENIED, SYS_clone, SIGCHLD);
    ASSERT_ACTION(DENIED, SYS_execve);
}
END_TEST

START_TEST(test_pid_namespace_allows_fork_exec_and_kill) {
    build_filter((struct pr_isolation_features){.has_namespaces = true}, true);
    ASSERT_ACTION(ALLOWED, SYS_clone, SIGCHLD);
    ASSERT_ACTION(ALLOWED, SYS_execve);
    ASSERT_ACTION(ALLOWED, SYS_kill, 1);
}
END_TEST

START_TEST(test_listener_receives_threads_and_denied_calls) {
    build_filter((struct pr_isolation_features){.has_namespaces = true, .has_listener = true},
                 false);
    ASSERT_ACTION(SECCOMP_RET_USER_NOTIF, SYS_clone, PR_THREAD_CLONE_FLAGS);
    ASSERT_ACTION(SECCOMP_RET_USER_NOTIF, SYS_execve);
    ASSERT_ACTION(ALLOWED, SYS_read);
}
END_TEST

START_TEST(test_zygote_only_calls_are_denied_in_every_configuration) {
    for (int bits = 0; bits < 3 << 4; bits++) {
        build_filter((struct pr_isolation_features){.has_namespaces = bits & 1,
                                                    .has_listener = bits & 2,
                                                    .landlock_abi = bits & 4 ? 6 : 1,
                                                    .network = bits >> 4},
                     bits & 8);
        for (const struct pr_syscall *row = pr_syscall_table; row->name; row++)
            if (row->syscall_class == PR_SYSCALL_ZYGOTE_ONLY ||
                row->syscall_class == PR_SYSCALL_DENIED)
                ASSERT_ACTION(bits & 2 ? SECCOMP_RET_USER_NOTIF : DENIED, row->number);
    }
}
END_TEST

START_TEST(test_prctl_allows_only_names_and_sigkill_on_parent_death) {
    build_filter((struct pr_isolation_features){.has_namespaces = true}, false);
    ASSERT_ACTION(ALLOWED, SYS_prctl, PR_SET_NAME);
    ASSERT_ACTION(ALLOWED, SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
    ASSERT_ACTION(DENIED, SYS_prctl, PR_SET_PDEATHSIG, 0);
    ASSERT_ACTION(DENIED, SYS_prctl, PR_SET_DUMPABLE, 1);
}
END_TEST

START_TEST(test_socket_families_follow_network_mode) {
    build_filter((struct pr_isolation_features){.network = PR_NETWORK_UNIX}, true);
    ASSERT_ACTION(ALLOWED, SYS_socket, AF_UNIX, SOCK_STREAM);
    ASSERT_ACTION(DENIED, SYS_socket, AF_INET, SOCK_STREAM);
    build_filter((struct pr_isolation_features){.network = PR_NETWORK_LOOPBACK}, true);
    ASSERT_ACTION(ALLOWED, SYS_socket, AF_INET6, SOCK_DGRAM | SOCK_CLOEXEC, IPPROTO_UDP);
    ASSERT_ACTION(DENIED, SYS_socket, AF_INET, SOCK_RAW);
    ASSERT_ACTION(DENIED, SYS_socket, AF_INET, SOCK_STREAM, IPPROTO_SCTP);
    ASSERT_ACTION(DENIED, SYS_socket, AF_NETLINK, SOCK_DGRAM);
    build_filter((struct pr_isolation_features){.network = PR_NETWORK_LOOPBACK}, false);
    ASSERT_ACTION(DENIED, SYS_socket, AF_UNIX, SOCK_STREAM);
}
END_TEST

START_TEST(test_truncation_is_denied_only_before_landlock_abi_3) {
    build_filter((struct pr_isolation_features){.landlock_abi = 2}, false);
    ASSERT_ACTION(DENIED, SYS_truncate);
    ASSERT_ACTION(DENIED, SYS_openat, 0, 0, O_RDONLY | O_TRUNC);
    ASSERT_ACTION(ALLOWED, SYS_openat, 0, 0, O_WRONLY | O_TRUNC);
    build_filter((struct pr_isolation_features){.landlock_abi = 3}, false);
    ASSERT_ACTION(ALLOWED, SYS_truncate);
    ASSERT_ACTION(ALLOWED, SYS_openat, 0, 0, O_RDONLY | O_TRUNC);
}
END_TEST

START_TEST(test_metadata_changes_and_locks_are_skipped_without_namespaces) {
    build_filter((struct pr_isolation_features){.landlock_abi = 3}, false);
    ASSERT_ACTION(SKIPPED, SYS_fchmodat);
    ASSERT_ACTION(SKIPPED, SYS_flock);
    ASSERT_ACTION(SKIPPED, SYS_fcntl, 0, F_SETLK);
    ASSERT_ACTION(ALLOWED, SYS_fcntl, 0, F_GETFL);
    build_filter((struct pr_isolation_features){.has_namespaces = true}, false);
    ASSERT_ACTION(ALLOWED, SYS_fchmodat);
}
END_TEST

PR_TEST_SUITE("guest/isolation/seccomp_filter") {
    tcase_add_test(test_case, test_single_process_may_signal_only_itself);
    tcase_add_test(test_case, test_single_process_may_clone_only_threads);
    tcase_add_test(test_case, test_pid_namespace_allows_fork_exec_and_kill);
    tcase_add_test(test_case, test_listener_receives_threads_and_denied_calls);
    tcase_add_test(test_case, test_zygote_only_calls_are_denied_in_every_configuration);
    tcase_add_test(test_case, test_prctl_allows_only_names_and_sigkill_on_parent_death);
    tcase_add_test(test_case, test_socket_families_follow_network_mode);
    tcase_add_test(test_case, test_truncation_is_denied_only_before_landlock_abi_3);
    tcase_add_test(test_case, test_metadata_changes_and_locks_are_skipped_without_namespaces);
}
