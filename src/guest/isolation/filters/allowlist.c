#include "guest/isolation/filters/allowlist.h"

#include "guest/isolation/filters/syscall_rules.h"

constexpr uint32_t OPTIMIZE_BINARY_TREE = 2;

struct allowlist_builder {
    scmp_filter_ctx filter;
    uint32_t architecture;
    uint32_t deny_action;
    bool has_network;
    int status; /* 0, or the negative errno of the first failure */
};

static uint32_t get_action(const struct allowlist_builder *builder,
                           enum pr_syscall_class syscall_class) {
    bool needs_network = syscall_class == PR_SYSCALL_NETWORK || syscall_class == PR_SYSCALL_SOCKET;
    if (syscall_class == PR_SYSCALL_DENIED || (needs_network && !builder->has_network))
        return builder->deny_action;
    return syscall_class == PR_SYSCALL_UNSUPPORTED ? SCMP_ACT_ERRNO(ENOTSUP) : SCMP_ACT_ALLOW;
}

static void add_syscall(void *context, const struct pr_syscall_rule *rule, const char *name) {
    struct allowlist_builder *builder = context;
    if (builder->status || seccomp_syscall_resolve_name_arch(builder->architecture, name) < 0 ||
        (rule->syscall_class == PR_SYSCALL_NETWORK_SETUP && !builder->has_network))
        return;
    int number = seccomp_syscall_resolve_name(name);
    uint32_t action = get_action(builder, rule->syscall_class);
    if (rule->value_count == 0)
        builder->status = seccomp_rule_add(builder->filter, action, number, 0);
    for (size_t i = 0; i < rule->value_count && !builder->status; i++)
        builder->status = seccomp_rule_add(
            builder->filter, action, number, 1,
            SCMP_CMP(rule->argument_index, SCMP_CMP_MASKED_EQ, rule->mask, rule->values[i]));
}

/* Returns 0 or a negative errno. */
static int configure_filter(scmp_filter_ctx filter, uint32_t architecture) {
    int status = 0;
    if (architecture != seccomp_arch_native()) {
        status = seccomp_arch_add(filter, architecture);
        if (status == 0)
            status = seccomp_arch_remove(filter, SCMP_ARCH_NATIVE);
    }
    if (status == 0)
        status = seccomp_attr_set(filter, SCMP_FLTATR_CTL_OPTIMIZE, OPTIMIZE_BINARY_TREE);
    if (status == 0)
        status = seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS);
    return status;
}

scmp_filter_ctx pr_build_seccomp_allowlist(uint32_t architecture, bool has_listener,
                                           bool has_network, struct pr_error *err) {
    struct allowlist_builder builder = {
        /* glibc falls back from newer calls, such as clone3, only on ENOSYS. */
        .filter = seccomp_init(SCMP_ACT_ERRNO(ENOSYS)),
        .architecture = architecture,
        /* An errno action here would take precedence over the listener of the child's filter. */
        .deny_action = has_listener ? SCMP_ACT_NOTIFY : SCMP_ACT_ERRNO(EPERM),
        .has_network = has_network,
    };
    builder.status = builder.filter ? configure_filter(builder.filter, architecture) : -ENOMEM;
    pr_visit_syscall_rules(add_syscall, &builder);
    if (builder.status == 0)
        return builder.filter;
    seccomp_release(builder.filter);
    errno = -builder.status;
    pr_error_set_system(err, "cannot build the system call allowlist");
    return nullptr;
}
