/* cpu_accounting.h: measures the CPU time of RPC work, which is not charged to the submission. Both
 * processes do similar work for a message, so the test runner's measurement serves as the estimate
 * for the sandbox, whose measurement would be untrusted. */
#pragma once

#include "guest/rpc/status.h"

/* Charges the CPU time since the last switch, and makes `account` the current account. Returns the
 * previous account. Does nothing in a sandbox. */
enum pr_cpu_account pr_cpu_accounting_switch_account(enum pr_cpu_account account);

/* Excludes `spin_us` of busy-waiting from the next charge. */
void pr_cpu_accounting_exclude_spin(int64_t spin_us);
