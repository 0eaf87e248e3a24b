#include "../bpf_interpreter.h"
#include "guest/isolation/filters/allowlist.h"
#include "guest/isolation/filters/syscall_rules.h"
#include "unit.h"

#include <sched.h>
#include <stdio.h>
#include <sys/socket.h>

static const uint32_t ARCHITECTURES[] = {SCMP_ARCH_X86_64, SCMP_ARCH_AARCH64};

static void compile_allowlist(uint32_t architecture, struct sock_filter program[BPF_MAXINSNS]) {
    struct pr_error err;
    scmp_filter_ctx filter = pr_build_seccomp_allowlist(architecture, false, false, &err);
    FILE *file = tmpfile();
    ck_assert(filter && file && seccomp_export_bpf(filter, fileno(file)) == 0);
    ck_assert_int_gt(pread(fileno(file), program, BPF_MAXINSNS * sizeof *program, 0), 0);
    fclose(file);
    seccomp_release(filter);
}

START_TEST(test_allowlist_has_same_actions_on_each_architecture) {
    static const struct {
        const char *name;
        uint64_t args[2];
        uint32_t expected_action;
    } calls[] = {
        {.name = "openat", .expected_action = SCMP_ACT_ALLOW},
        {.name = "ppoll", .expected_action = SCMP_ACT_ALLOW},
        {.name = "clone", .args = {CLONE_THREAD}, .expected_action = SCMP_ACT_ALLOW},
        {.name = "clone", .args = {CLONE_NEWUSER}, .expected_action = SCMP_ACT_ERRNO(ENOSYS)},
        {.name = "clone3", .expected_action = SCMP_ACT_ERRNO(ENOSYS)},
        {.name = "socketpair",
         .args = {AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC},
         .expected_action = SCMP_ACT_ALLOW},
        {.name = "socketpair",
         .args = {AF_UNIX, SOCK_DGRAM},
         .expected_action = SCMP_ACT_ERRNO(ENOSYS)},
        {.name = "socket", .args = {AF_INET}, .expected_action = SCMP_ACT_ERRNO(EPERM)},
        {.name = "io_uring_setup", .expected_action = SCMP_ACT_ERRNO(ENOSYS)},
        {.name = "keyctl", .expected_action = SCMP_ACT_ERRNO(ENOSYS)},
    };
    static struct sock_filter program[BPF_MAXINSNS];
    compile_allowlist(ARCHITECTURES[_i], program);
    PR_FOR_EACH(row, calls) {
        struct seccomp_data call = {
            .nr = seccomp_syscall_resolve_name_arch(ARCHITECTURES[_i], row->name),
            .arch = ARCHITECTURES[_i],
            .args = {row->args[0], row->args[1]}};
        ck_assert_msg(pr_evaluate_bpf(program, &call) == row->expected_action, "%s", row->name);
        call.arch = SCMP_ARCH_X86;
        ck_assert_uint_eq(pr_evaluate_bpf(program, &call), SCMP_ACT_KILL_PROCESS);
    }
}
END_TEST

static void assert_known_syscall(void *name_count, const struct pr_syscall_rule *,
                                 const char *name) {
    ++*(int *)name_count;
    ck_assert_msg(seccomp_syscall_resolve_name_arch(SCMP_ARCH_X86_64, name) >= 0, "%s", name);
}

/* The builder would ignore a misspelled name as a call that the architecture lacks. */
START_TEST(test_rules_name_only_known_syscalls) {
    int name_count = 0;
    pr_visit_syscall_rules(assert_known_syscall, &name_count);
    ck_assert_int_gt(name_count, 200);
}
END_TEST

PR_TEST_SUITE("guest/isolation/filters/allowlist") {
    PR_ADD_LOOP_TEST(test_case, test_allowlist_has_same_actions_on_each_architecture,
                     ARCHITECTURES);
    tcase_add_test(test_case, test_rules_name_only_known_syscalls);
}
