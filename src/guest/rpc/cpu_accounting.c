#include "guest/rpc/cpu_accounting.h"

#include "common/base/os.h"
#include "guest/rpc/spin_wait.h"

static enum pr_cpu_account current_account;
static int64_t last_switch_us, excluded_us;

enum pr_cpu_account pr_cpu_accounting_switch_account(enum pr_cpu_account account) {
    enum pr_cpu_account previous_account = current_account;
    if (!pr_rpc_is_test_runner() || account == previous_account)
        return previous_account;
    int64_t now_us = pr_read_clock_us(CLOCK_THREAD_CPUTIME_ID);
    int64_t used_us = pr_max(now_us - last_switch_us - excluded_us, 0);
    /* The sandbox spins during the start of the interval, even while test code runs here. */
    int64_t sandbox_spin_us = pr_spin_wait_is_enabled() ? pr_min(used_us, PR_MAX_SPIN_US) : 0;
    if (previous_account == PR_CPU_ACCOUNT_NONE)
        pr_rpc_add_cpu_time(account, sandbox_spin_us);
    else
        pr_rpc_add_cpu_time(previous_account, sandbox_spin_us + used_us);
    excluded_us = 0;
    current_account = account;
    last_switch_us = now_us;
    return previous_account;
}

void pr_cpu_accounting_exclude_spin(int64_t spin_us) {
    excluded_us += spin_us;
}
