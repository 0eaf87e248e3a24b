#include "common/base/credentials.h"

#include <grp.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

bool pr_drop_root_privileges(struct pr_error *err) {
    if (getuid() != 0 && geteuid() != 0)
        return true;
    if (setgroups(0, nullptr) != 0 || setresgid(PR_NOBODY_ID, PR_NOBODY_ID, PR_NOBODY_ID) != 0 ||
        setresuid(PR_NOBODY_ID, PR_NOBODY_ID, PR_NOBODY_ID) != 0)
        return pr_error_set_errno(
            err, PR_UNSUPPORTED,
            "cannot switch from root to uid %u; start proctor as an unprivileged user",
            PR_NOBODY_ID);
    /* Changing the uid made root the owner of /proc/self, where uid_map must still be written. */
    return prctl(PR_SET_DUMPABLE, 1, 0, 0, 0) == 0 ||
           pr_error_set_system(err, "cannot set PR_SET_DUMPABLE after dropping root privileges");
}

bool pr_drop_capabilities(struct pr_error *err) {
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct empty_sets[_LINUX_CAPABILITY_U32S_3] = {};
    return syscall(SYS_capset, &header, empty_sets) == 0 ||
           pr_error_set_system(err, "cannot drop capabilities");
}
