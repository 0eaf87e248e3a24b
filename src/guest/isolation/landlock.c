#include "guest/isolation/landlock.h"

#include "guest/isolation/mounts.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/stat.h>
#include <sys/syscall.h>

/* The system's headers may be older than its kernel, so the newer rights are defined here. */
constexpr uint64_t ACCESS_FS_REFER = 1 << 13;
constexpr uint64_t ACCESS_FS_TRUNCATE = 1 << 14;
constexpr uint64_t ACCESS_FS_IOCTL_DEV = 1 << 15;
constexpr uint64_t ACCESS_NET_BIND_AND_CONNECT_TCP = 3;
constexpr uint64_t SCOPE_ABSTRACT_SOCKETS_AND_SIGNALS = 3;

constexpr uint64_t ABI_1_RIGHTS = ACCESS_FS_REFER - 1;
constexpr uint64_t READ_RIGHTS =
    LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR;
/* The only rights that a rule for a non-directory may contain. */
constexpr uint64_t FILE_RIGHTS = LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE |
                                 LANDLOCK_ACCESS_FS_WRITE_FILE | ACCESS_FS_TRUNCATE |
                                 ACCESS_FS_IOCTL_DEV;
constexpr uint64_t DEVICE_CREATION_RIGHTS =
    LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_BLOCK;

/* struct landlock_ruleset_attr of ABI 6. */
struct ruleset_attributes {
    uint64_t handled_access_fs, handled_access_net, scoped;
};

int pr_landlock_get_abi(struct pr_error *err) {
    long abi = syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION);
    if (abi > 0)
        return (int)abi;
    bool is_unavailable = errno == ENOSYS || errno == EOPNOTSUPP || errno == EPERM;
    pr_error_set_errno(err, is_unavailable ? PR_UNSUPPORTED : PR_SYSTEM,
                       "cannot query the Landlock ABI version");
    return 0;
}

static struct ruleset_attributes get_supported_attributes(int abi) {
    return (struct ruleset_attributes){
        .handled_access_fs = ABI_1_RIGHTS | (abi >= 2 ? ACCESS_FS_REFER : 0) |
                             (abi >= PR_LANDLOCK_TRUNCATE_ABI ? ACCESS_FS_TRUNCATE : 0) |
                             (abi >= 5 ? ACCESS_FS_IOCTL_DEV : 0),
        .handled_access_net = abi >= 4 ? ACCESS_NET_BIND_AND_CONNECT_TCP : 0,
        .scoped = abi >= 6 ? SCOPE_ABSTRACT_SOCKETS_AND_SIGNALS : 0,
    };
}

static bool add_rule(int ruleset_fd, int path_fd, uint64_t rights) {
    struct stat status;
    if (fstat(path_fd, &status) != 0)
        return false;
    struct landlock_path_beneath_attr rule = {
        .allowed_access = S_ISDIR(status.st_mode) ? rights : rights & FILE_RIGHTS,
        .parent_fd = path_fd};
    return syscall(SYS_landlock_add_rule, ruleset_fd, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0;
}

static bool allow_paths(int ruleset_fd, char *const *paths, uint64_t rights, struct pr_error *err) {
    for (; *paths; paths++) {
        cleanup_fd int path_fd = open(*paths, O_PATH | O_CLOEXEC);
        if (path_fd < 0 || !add_rule(ruleset_fd, path_fd, rights))
            return pr_error_set_system(err, "cannot add a Landlock rule for %s", *paths);
    }
    return true;
}

/* Allows reading the datasets and, with namespaces, the hosts file of the new root. */
static bool allow_provided_paths(int ruleset_fd, const struct pr_zygote_config *config,
                                 struct pr_error *err) {
    if (!config->options.use_namespaces)
        return allow_paths(ruleset_fd, config->dataset_paths, READ_RIGHTS, err);
    char *paths[] = {PR_HOSTS_PATH, *config->dataset_paths ? PR_DATASETS_PATH : nullptr, nullptr};
    return allow_paths(ruleset_fd, paths, READ_RIGHTS, err);
}

int pr_landlock_create_ruleset(int abi, const struct pr_zygote_config *config, int directory_fd,
                               struct pr_error *err) {
    struct ruleset_attributes attributes = get_supported_attributes(abi);
    if (config->options.network == PR_NETWORK_LOOPBACK && config->options.use_namespaces)
        attributes.handled_access_net = 0;
    uint64_t write_rights = attributes.handled_access_fs & ~DEVICE_CREATION_RIGHTS;
    cleanup_fd int ruleset_fd =
        (int)syscall(SYS_landlock_create_ruleset, &attributes, sizeof attributes, 0);
    if (ruleset_fd < 0 || !add_rule(ruleset_fd, directory_fd, write_rights)) {
        pr_error_set_system(err, "cannot create a Landlock ruleset");
        return -1;
    }
    if (!allow_paths(ruleset_fd, config->readable_paths, READ_RIGHTS, err) ||
        !allow_provided_paths(ruleset_fd, config, err) ||
        !allow_paths(ruleset_fd, config->writable_paths, write_rights, err))
        return -1;
    return pr_take_fd(&ruleset_fd);
}

bool pr_landlock_enforce_ruleset(int ruleset_fd, struct pr_error *err) {
    return syscall(SYS_landlock_restrict_self, ruleset_fd, 0) == 0 ||
           pr_error_set_system(err, "cannot enforce the Landlock ruleset");
}
