/* syscall_rules.h: the system call policy for x86-64 and arm64. An unlisted call fails with ENOSYS,
 * and a name that an architecture lacks is ignored there. */
#pragma once

#include "common/model/syscall_table.h"

#include <stddef.h>
#include <stdint.h>

struct pr_syscall_rule {
    const char *names; /* separated by spaces */
    enum pr_syscall_class syscall_class;
    const char *denial_reason; /* completes "a run may not ..."; may be null */
    /* If `value_count` is not 0, the rule applies only when the argument at `argument_index`,
     * masked with `mask`, equals one of `values`. */
    unsigned argument_index;
    uint64_t mask;
    size_t value_count;
    const uint64_t *values;
};

typedef void pr_syscall_visitor(void *context, const struct pr_syscall_rule *rule,
                                const char *name);
/* Calls `visit` for each name of each rule. */
void pr_visit_syscall_rules(pr_syscall_visitor *visit, void *context);
