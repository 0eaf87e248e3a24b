/* The child's filter is assembled here, without libseccomp, because the kernel compiles it for
 * every run. System calls share their argument checks, so that each costs a single instruction. */
#include "guest/isolation/seccomp_filter.h"

#include "common/model/syscall_table.h"
#include "guest/isolation/landlock.h"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

/* Jump targets, which are resolved to offsets at the end. BPF jumps only forward, so the code must
 * define the labels in this order. */
enum label {
    NEXT,
    CHECK_PRIORITY,
    CHECK_SELF,
    COMPARE_PID,
    CHECK_CLONE,
    CHECK_PRCTL,
    CHECK_DEATH_SIGNAL,
    CHECK_SOCKET,
    CHECK_SOCKET_TYPE,
    CHECK_PROTOCOL,
    CHECK_FCNTL,
    CHECK_OPEN,
    CHECK_OPENAT,
    COMPARE_OPEN_FLAGS,
    ALLOW,
    DENY,           /* notifies the listener if there is one, and otherwise returns EPERM */
    DENY_SILENTLY,  /* returns EPERM */
    RETURN_SUCCESS, /* returns 0 without executing the call */
    LABEL_COUNT
};

struct bpf_builder {
    struct pr_child_filter *filter;
    const struct pr_isolation_features *features;
    bool allows_processes, allows_exec;
    unsigned short label_offsets[LABEL_COUNT];
};

static enum label get_class_target(const struct bpf_builder *builder,
                                   enum pr_syscall_class syscall_class) {
    bool single_process = !builder->allows_processes,
         has_mounts = builder->features->has_namespaces;
    bool controls_truncation =
        has_mounts || builder->features->landlock_abi >= PR_LANDLOCK_TRUNCATE_ABI;
    /* Without a network, the allowlist denies the network calls. */
    bool has_network = builder->features->network != PR_NETWORK_NONE;
    const enum label targets[] = {
        [PR_SYSCALL_ALLOWED] = ALLOW,
        [PR_SYSCALL_DENIED] = DENY,
        [PR_SYSCALL_UNSUPPORTED] = ALLOW, /* the allowlist returns the error */
        [PR_SYSCALL_ZYGOTE_ONLY] = DENY,
        [PR_SYSCALL_PROCESSES] = single_process ? DENY : ALLOW,
        [PR_SYSCALL_EXEC] = builder->allows_exec ? ALLOW : DENY,
        [PR_SYSCALL_SELF] = single_process ? CHECK_SELF : ALLOW,
        [PR_SYSCALL_PRIORITY] = single_process ? CHECK_PRIORITY : ALLOW,
        [PR_SYSCALL_CLONE] = single_process ? CHECK_CLONE : ALLOW,
        [PR_SYSCALL_PRCTL] = CHECK_PRCTL,
        [PR_SYSCALL_METADATA] = has_mounts ? ALLOW : RETURN_SUCCESS,
        [PR_SYSCALL_NEEDS_MOUNTS] = has_mounts ? ALLOW : DENY,
        [PR_SYSCALL_TRUNCATE] = controls_truncation ? ALLOW : DENY,
        [PR_SYSCALL_OPEN] = controls_truncation ? ALLOW : CHECK_OPEN,
        [PR_SYSCALL_OPENAT] = controls_truncation ? ALLOW : CHECK_OPENAT,
        [PR_SYSCALL_FLOCK] = single_process ? RETURN_SUCCESS : ALLOW,
        [PR_SYSCALL_FCNTL] = single_process ? CHECK_FCNTL : ALLOW,
        [PR_SYSCALL_NETWORK] = has_network && single_process ? DENY : ALLOW,
        [PR_SYSCALL_NETWORK_SETUP] = ALLOW,
        [PR_SYSCALL_SOCKET] = !has_network || single_process ? DENY : CHECK_SOCKET,
    };
    return targets[syscall_class];
}

/* `if_true` and `if_false` are labels, or LABEL_COUNT plus a number of instructions to skip. */
static void emit_instruction(struct bpf_builder *builder, uint16_t opcode, uint32_t constant,
                             uint8_t if_true, uint8_t if_false) {
    struct pr_child_filter *filter = builder->filter;
    if (filter->length == PR_COUNT(filter->code))
        abort();
    filter->code[filter->length++] =
        (struct sock_filter){.code = opcode, .jt = if_true, .jf = if_false, .k = constant};
}

static void define_label(struct bpf_builder *builder, enum label label) {
    builder->label_offsets[label] = builder->filter->length;
}

static void emit_jump_if_equal(struct bpf_builder *builder, uint32_t value, enum label if_true,
                               enum label if_false) {
    emit_instruction(builder, BPF_JMP | BPF_JEQ | BPF_K, value, if_true, if_false);
}

static void emit_jump(struct bpf_builder *builder, enum label target) {
    emit_jump_if_equal(builder, 0, target, target);
}

static void emit_mask(struct bpf_builder *builder, uint32_t mask) {
    emit_instruction(builder, BPF_ALU | BPF_AND | BPF_K, mask, NEXT, NEXT);
}

static void emit_load(struct bpf_builder *builder, uint32_t offset) {
    emit_instruction(builder, BPF_LD | BPF_W | BPF_ABS, offset, NEXT, NEXT);
}

/* Defines `label` and loads the low 32 bits of argument `argument_index`. The kernel ignores the
 * high bits of every argument that is checked here. */
static void begin_check(struct bpf_builder *builder, enum label label, unsigned argument_index) {
    static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the low 32 bits must come first");
    define_label(builder, label);
    emit_load(builder, offsetof(struct seccomp_data, args) + argument_index * sizeof(uint64_t));
}

static void emit_return(struct bpf_builder *builder, enum label label, uint32_t action) {
    define_label(builder, label);
    emit_instruction(builder, BPF_RET | BPF_K, action, NEXT, NEXT);
}

/* At installation, the kernel evaluates the filter for every system call number. To make that fast,
 * the calls are in sorted groups, and a higher number skips a whole group. */
static void emit_dispatch(struct bpf_builder *builder) {
    constexpr int GROUP_SIZE = 6;
    const struct pr_syscall *group[GROUP_SIZE];
    int count = 0;
    emit_load(builder, offsetof(struct seccomp_data, nr));
    for (const struct pr_syscall *row = pr_syscall_table; row->name; row++) {
        if (get_class_target(builder, row->syscall_class) != ALLOW)
            group[count++] = row;
        if (count == 0 || (count < GROUP_SIZE && row[1].name))
            continue;
        emit_instruction(builder, BPF_JMP | BPF_JGT | BPF_K, (uint32_t)group[count - 1]->number,
                         LABEL_COUNT + count, NEXT);
        for (int i = 0; i < count; i++)
            emit_jump_if_equal(builder, (uint32_t)group[i]->number,
                               get_class_target(builder, group[i]->syscall_class),
                               i == count - 1 ? ALLOW : NEXT);
        count = 0;
    }
    emit_jump(builder, ALLOW);
}

static void emit_process_checks(struct bpf_builder *builder) {
    begin_check(builder, CHECK_PRIORITY, 1);
    emit_jump(builder, COMPARE_PID);
    begin_check(builder, CHECK_SELF, 0);
    define_label(builder, COMPARE_PID);
    emit_jump_if_equal(builder, 0, ALLOW, NEXT);
    builder->filter->pid_instruction_index = builder->filter->length;
    emit_jump_if_equal(builder, 0, ALLOW, DENY);

    /* With a listener, the host sees every clone: it counts threads and denies processes. */
    begin_check(builder, CHECK_CLONE, 0);
    emit_mask(builder, PR_THREAD_CLONE_FLAGS);
    emit_jump_if_equal(builder, PR_THREAD_CLONE_FLAGS,
                       builder->features->has_listener ? DENY : ALLOW, DENY);

    begin_check(builder, CHECK_PRCTL, 0);
    emit_jump_if_equal(builder, PR_SET_NAME, ALLOW, NEXT);
    emit_jump_if_equal(builder, PR_GET_NAME, ALLOW, NEXT);
    emit_jump_if_equal(builder, PR_SET_PDEATHSIG, CHECK_DEATH_SIGNAL, DENY_SILENTLY);
    begin_check(builder, CHECK_DEATH_SIGNAL, 1);
    emit_jump_if_equal(builder, SIGKILL, ALLOW, DENY_SILENTLY);
}

/* Any other socket would make the kernel load a protocol that is rarely used or audited. */
static void emit_socket_checks(struct bpf_builder *builder) {
    begin_check(builder, CHECK_SOCKET, 0);
    emit_jump_if_equal(builder, AF_UNIX, CHECK_SOCKET_TYPE,
                       builder->features->network == PR_NETWORK_LOOPBACK ? NEXT : DENY);
    emit_jump_if_equal(builder, AF_INET, CHECK_SOCKET_TYPE, NEXT);
    emit_jump_if_equal(builder, AF_INET6, CHECK_SOCKET_TYPE, DENY_SILENTLY);
    begin_check(builder, CHECK_SOCKET_TYPE, 1);
    emit_mask(builder, ~(uint32_t)(SOCK_CLOEXEC | SOCK_NONBLOCK));
    emit_jump_if_equal(builder, SOCK_STREAM, CHECK_PROTOCOL, NEXT);
    emit_jump_if_equal(builder, SOCK_DGRAM, CHECK_PROTOCOL, DENY_SILENTLY);
    begin_check(builder, CHECK_PROTOCOL, 2);
    emit_jump_if_equal(builder, 0, ALLOW, NEXT);
    emit_jump_if_equal(builder, IPPROTO_TCP, ALLOW, NEXT);
    emit_jump_if_equal(builder, IPPROTO_UDP, ALLOW, DENY_SILENTLY);
}

static void emit_file_checks(struct bpf_builder *builder) {
    begin_check(builder, CHECK_FCNTL, 1);
    emit_jump_if_equal(builder, F_SETLK, RETURN_SUCCESS, NEXT);
    emit_jump_if_equal(builder, F_SETLKW, RETURN_SUCCESS, ALLOW);

    begin_check(builder, CHECK_OPEN, 1);
    emit_jump(builder, COMPARE_OPEN_FLAGS);
    begin_check(builder, CHECK_OPENAT, 2);
    define_label(builder, COMPARE_OPEN_FLAGS);
    emit_mask(builder, O_TRUNC | O_ACCMODE);
    emit_jump_if_equal(builder, O_TRUNC | O_RDONLY, DENY, NEXT);
    emit_jump_if_equal(builder, O_TRUNC | O_ACCMODE, DENY, ALLOW);
}

/* Returns the number of instructions that a jump at `index` skips to reach `target`. */
static uint8_t resolve_jump(const struct bpf_builder *builder, unsigned index, uint8_t target) {
    if (target == NEXT)
        return 0;
    if (target >= LABEL_COUNT)
        return target - LABEL_COUNT;
    return (uint8_t)(builder->label_offsets[target] - index - 1);
}

void pr_child_filter_build(struct pr_child_filter *filter,
                           const struct pr_isolation_features *features, bool allows_processes,
                           bool allows_exec) {
    *filter = (struct pr_child_filter){.has_listener = features->has_listener};
    struct bpf_builder builder = {.filter = filter,
                                  .features = features,
                                  .allows_processes = allows_processes,
                                  .allows_exec = allows_exec};
    emit_dispatch(&builder);
    emit_process_checks(&builder);
    if (features->network != PR_NETWORK_NONE)
        emit_socket_checks(&builder);
    emit_file_checks(&builder);
    emit_return(&builder, ALLOW, SECCOMP_RET_ALLOW);
    emit_return(&builder, DENY,
                features->has_listener ? SECCOMP_RET_USER_NOTIF : SECCOMP_RET_ERRNO | EPERM);
    emit_return(&builder, DENY_SILENTLY, SECCOMP_RET_ERRNO | EPERM);
    emit_return(&builder, RETURN_SUCCESS, SECCOMP_RET_ERRNO | 0);
    for (unsigned i = 0; i < filter->length; i++) {
        filter->code[i].jt = resolve_jump(&builder, i, filter->code[i].jt);
        filter->code[i].jf = resolve_jump(&builder, i, filter->code[i].jf);
    }
}

/* Returns the listener's descriptor if `with_listener` is set, 0 if it is not, or -1 on failure. */
static int load_program(struct sock_filter *code, unsigned short length, bool with_listener) {
    return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                        with_listener ? SECCOMP_FILTER_FLAG_NEW_LISTENER : 0,
                        &(struct sock_fprog){.len = length, .filter = code});
}

bool pr_seccomp_install_allowlist(const struct pr_isolation_features *features,
                                  struct pr_error *err) {
    const struct sock_fprog *allowlist =
        &pr_seccomp_allowlists[features->has_listener][features->network != PR_NETWORK_NONE];
    return load_program(allowlist->filter, allowlist->len, false) == 0 ||
           pr_error_set_system(err, "cannot install the system call allowlist (the kernel must "
                                    "support seccomp filters)");
}

bool pr_child_filter_install(const struct pr_child_filter *filter, pid_t allowed_pid,
                             int *listener_fd, struct pr_error *err) {
    struct pr_child_filter copy = *filter;
    copy.code[copy.pid_instruction_index].k = (uint32_t)allowed_pid;
    int result = load_program(copy.code, copy.length, copy.has_listener);
    *listener_fd = copy.has_listener ? result : -1;
    return result >= 0 || pr_error_set_system(err, "cannot install the run's seccomp filter");
}

/* A process can have only one listener, and an outer sandbox may hold it. Installing a filter is
 * the only way to find out. */
bool pr_seccomp_probe_listener() {
    struct sock_filter allow_all = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    cleanup_fd int listener_fd = load_program(&allow_all, 1, true);
    return listener_fd >= 0;
}
