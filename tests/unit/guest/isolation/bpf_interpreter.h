/* bpf_interpreter.h: evaluates a seccomp filter without installing it, so that tests can cover
 * every architecture and kernel feature on one machine. */
#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdint.h>

/* Returns the SECCOMP_RET_* action of `program` for `call`. */
uint32_t pr_evaluate_bpf(const struct sock_filter *program, const struct seccomp_data *call);
