#include "guest/isolation/mounts.h"

#include "common/base/os.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>

/* While the new root is built at NEW_ROOT, the host's file system is at HOST_ROOT. */
#define HOST_ROOT "/old"
#define NEW_ROOT "/new"
#define HOSTNAME "proctor"

static int proc_self_fd = -1, zygote_mount_namespace_fd = -1;
static bool has_preload_home;

/* Returns PR_UNSUPPORTED if errno could be a denial of namespaces, and otherwise PR_SYSTEM. Ubuntu
 * allows creating a user namespace and denies later steps, so any step can be the one denied. */
static enum pr_error_kind classify_errno() {
    bool is_denied = errno == EPERM || errno == EACCES || errno == ENOSYS || errno == EINVAL ||
                     errno == ENOSPC || errno == EUSERS || errno == EROFS;
    return is_denied ? PR_UNSUPPORTED : PR_SYSTEM;
}

static bool write_identity_map(const char *file_name, unsigned id) {
    char line[40];
    snprintf(line, sizeof line, "%u %u 1", id, id);
    return pr_write_existing_file(proc_self_fd, file_name, line);
}

bool pr_mounts_enter_user_namespace(struct pr_error *err) {
    unsigned uid = getuid(), gid = getgid();
    proc_self_fd = open("/proc/self", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (proc_self_fd < 0)
        return pr_error_set_system(err, "cannot open /proc/self");
    if (unshare(CLONE_NEWUSER) != 0)
        return pr_error_set_errno(err, classify_errno(), "cannot create a user namespace");
    if (!pr_write_existing_file(proc_self_fd, "setgroups", "deny") ||
        !write_identity_map("gid_map", gid) || !write_identity_map("uid_map", uid))
        return pr_error_set_errno(err, classify_errno(),
                                  "cannot map uid %u and gid %u into the user namespace", uid, gid);
    return true;
}

static bool enter_namespaces(struct pr_error *err) {
    if (unshare(CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS) != 0)
        return pr_error_set_errno(err, classify_errno(),
                                  "cannot create mount, network, IPC and UTS namespaces");
    return sethostname(HOSTNAME, strlen(HOSTNAME)) == 0 ||
           pr_error_set_errno(err, classify_errno(), "cannot set the hostname to " HOSTNAME);
}

static bool mount_tmpfs(const char *target, const char *options) {
    return mount("tmpfs", target, "tmpfs", MS_NOSUID | MS_NODEV, options) == 0;
}

/* Switches to a temporary root that contains HOST_ROOT and an empty NEW_ROOT. It is mounted on
 * /proc, a directory that always exists. */
static bool enter_staging_root(struct pr_error *err) {
    if (mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0 ||
        !mount_tmpfs("/proc", "mode=755"))
        return pr_error_set_errno(err, classify_errno(), "cannot mount the staging root");
    if (mkdir("/proc" HOST_ROOT, 0755) != 0 ||
        syscall(SYS_pivot_root, "/proc", "/proc" HOST_ROOT) != 0 || chdir("/") != 0 ||
        mkdir(NEW_ROOT, 0755) != 0 || !mount_tmpfs(NEW_ROOT, "mode=755"))
        return pr_error_set_errno(err, classify_errno(), "cannot pivot to the staging root");
    return true;
}

/* The kernel locks the flags of the host's mounts, so a remount must repeat them. */
static bool remount_path(const char *target, bool is_writable) {
    struct statvfs current;
    if (statvfs(target, &current) != 0)
        return false;
    unsigned long flags = MS_REMOUNT | MS_BIND | MS_NOSUID;
    flags |= !is_writable || current.f_flag & ST_RDONLY ? MS_RDONLY : 0;
    flags |= current.f_flag & ST_NODEV ? MS_NODEV : 0;
    flags |= current.f_flag & ST_NOEXEC ? MS_NOEXEC : 0;
    return mount(nullptr, target, nullptr, flags, nullptr) == 0;
}

static bool bind_path(const char *source, const char *target, bool is_writable) {
    if (mount(source, target, nullptr, MS_BIND, nullptr) == 0)
        return remount_path(target, is_writable);
    /* A directory that has submounts can only be bound recursively. */
    struct mount_attr attributes = {.attr_set =
                                        MOUNT_ATTR_NOSUID | (is_writable ? 0 : MOUNT_ATTR_RDONLY)};
    return errno == EINVAL && mount(source, target, nullptr, MS_BIND | MS_REC, nullptr) == 0 &&
           mount_setattr(AT_FDCWD, target, AT_RECURSIVE, &attributes, sizeof attributes) == 0;
}

struct bind_mount {
    const char *path;
    char *real_path; /* owned; resolved while the host's file system was the root */
    bool is_writable;
    const char *dataset_name; /* if set, the mount point is under PR_DATASETS_PATH instead */
};

struct bind_mount_list {
    struct bind_mount *items;
    size_t count;
};

static bool create_bind_mount(const struct bind_mount *bind) {
    char source[PATH_MAX + sizeof HOST_ROOT], target[PATH_MAX + sizeof NEW_ROOT];
    snprintf(source, sizeof source, HOST_ROOT "%s", bind->real_path);
    if (bind->dataset_name)
        snprintf(target, sizeof target, NEW_ROOT PR_DATASETS_PATH "/%s", bind->dataset_name);
    else
        snprintf(target, sizeof target, NEW_ROOT "%s", bind->real_path);
    struct stat source_status, target_status;
    if (stat(source, &source_status) != 0 || !pr_make_parent_directories(target))
        return false;
    bool target_exists = stat(target, &target_status) == 0;
    /* The mount of an ancestor may already expose the file. */
    if (target_exists && !bind->is_writable && target_status.st_dev == source_status.st_dev &&
        target_status.st_ino == source_status.st_ino)
        return true;
    if (!target_exists && (S_ISDIR(source_status.st_mode) ? mkdir(target, 0755)
                                                          : mknod(target, S_IFREG | 0644, 0)) != 0)
        return false;
    /* A character device is writable even on a read-only mount. */
    return bind_path(source, target, bind->is_writable && !S_ISCHR(source_status.st_mode));
}

/* Creates a symbolic link at `path` unless the path exists. Must run in the new root, so that
 * links among the ancestors of `path` resolve there. */
static bool ensure_link(const char *path, const char *target) {
    char path_copy[PATH_MAX];
    snprintf(path_copy, sizeof path_copy, "%s", path);
    return access(path, F_OK) == 0 ||
           (pr_make_parent_directories(path_copy) && symlink(target, path) == 0);
}

/* Creates PR_HOSTS_PATH unless it exists or its directory is a read-only mount. */
static bool ensure_hosts_file() {
    char path[] = PR_HOSTS_PATH;
    if (access(path, F_OK) == 0)
        return true;
    cleanup_fd int fd =
        pr_make_parent_directories(path) ? open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0644) : -1;
    if (fd < 0)
        return errno == EROFS;
    return pr_write_all(fd, pr_span_from_string("127.0.0.1 localhost " HOSTNAME "\n"));
}

static int open_mount_namespace() {
    return openat(proc_self_fd, "ns/mnt", O_RDONLY | O_CLOEXEC);
}

static bool pivot_to_new_root(const struct bind_mount_list *binds, struct pr_error *err) {
    if (chdir(NEW_ROOT) != 0 || syscall(SYS_pivot_root, ".", ".") != 0 ||
        umount2(".", MNT_DETACH) != 0 || chdir("/") != 0)
        return pr_error_set_errno(err, classify_errno(), "cannot pivot to the new root");
    for (size_t i = 0; i < binds->count; i++) {
        const struct bind_mount *bind = &binds->items[i];
        if (!bind->dataset_name && !ensure_link(bind->path, bind->real_path))
            return pr_error_set_system(err, "cannot create the symbolic link %s", bind->path);
    }
    if (mkdir(PR_WORKSPACE_PATH, 0755) != 0 || !ensure_link("/tmp", PR_WORKSPACE_PATH) ||
        !ensure_link("/dev/shm", PR_WORKSPACE_PATH) ||
        !ensure_link(PR_ARTIFACTS_PATH, PR_WORKSPACE_PATH))
        return pr_error_set_system(err, "cannot create " PR_WORKSPACE_PATH " and the links to it");
    if (!ensure_hosts_file())
        return pr_error_set_system(err, "cannot create " PR_HOSTS_PATH " in the new root");
    if (!remount_path("/", false))
        return pr_error_set_errno(err, classify_errno(), "cannot remount the new root read-only");
    zygote_mount_namespace_fd = open_mount_namespace();
    return zygote_mount_namespace_fd >= 0 ||
           pr_error_set_errno(err, classify_errno(), "cannot open the zygote's mount namespace");
}

static size_t count_paths(char *const *paths) {
    size_t count = 0;
    while (paths[count])
        count++;
    return count;
}

/* Resolves the path of `bind` and appends `bind` to `binds`, which must have capacity for it. */
static bool append_bind_mount(struct bind_mount_list *binds, struct bind_mount bind,
                              struct pr_error *err) {
    bind.real_path = realpath(bind.path, nullptr);
    if (!bind.real_path)
        return pr_error_set_system(err, "cannot resolve the path %s", bind.path);
    binds->items[binds->count++] = bind;
    return true;
}

/* Fills the empty `binds` from `config`. The caller frees the list, even on failure. */
static bool list_bind_mounts(const struct pr_zygote_config *config, struct bind_mount_list *binds,
                             struct pr_error *err) {
    size_t readable_count = count_paths(config->readable_paths),
           writable_count = count_paths(config->writable_paths),
           dataset_count = count_paths(config->dataset_paths);
    /* The extra item avoids calloc(0), which may return null. */
    binds->items =
        calloc(readable_count + writable_count + dataset_count + 1, sizeof *binds->items);
    if (!binds->items)
        return pr_error_set_system(err, "cannot allocate the list of bind mounts");
    for (size_t i = 0; i < readable_count; i++)
        if (!append_bind_mount(binds, (struct bind_mount){.path = config->readable_paths[i]}, err))
            return false;
    for (size_t i = 0; i < writable_count; i++) {
        struct bind_mount bind = {.path = config->writable_paths[i], .is_writable = true};
        if (!append_bind_mount(binds, bind, err))
            return false;
    }
    for (size_t i = 0; i < dataset_count; i++) {
        struct bind_mount bind = {.path = config->dataset_paths[i],
                                  .dataset_name = config->dataset_names[i]};
        if (!append_bind_mount(binds, bind, err))
            return false;
    }
    return true;
}

static void free_bind_mounts(struct bind_mount_list *binds) {
    for (size_t i = 0; i < binds->count; i++)
        free(binds->items[i].real_path);
    free(binds->items);
}

bool pr_mounts_enter_new_root(const struct pr_zygote_config *config, struct pr_error *err) {
    [[gnu::cleanup(free_bind_mounts)]] struct bind_mount_list binds = {};
    if (!list_bind_mounts(config, &binds, err) || !enter_namespaces(err) ||
        !enter_staging_root(err))
        return false;
    for (size_t i = 0; i < binds.count; i++)
        if (!create_bind_mount(&binds.items[i]))
            return pr_error_set_errno(err, classify_errno(), "cannot bind-mount %s",
                                      binds.items[i].path);
    return pivot_to_new_root(&binds, err);
}

bool pr_mounts_open_shared_namespaces(struct pr_fds *fds, struct pr_error *err) {
    static const char *const names[PR_SHARED_NAMESPACE_COUNT] = {"ns/net", "ns/ipc", "ns/uts"};
    PR_FOR_EACH(name, names) {
        int fd = openat(proc_self_fd, *name, O_RDONLY | O_CLOEXEC);
        if (fd < 0)
            return pr_error_set_system(err, "cannot open /proc/self/%s", *name);
        fds->fd[fds->count++] = fd;
    }
    return true;
}

static bool mount_workspace(const struct pr_limits *limits, int *namespace_fd, int *directory_fd) {
    char options[128];
    /* The root directory of the tmpfs uses one inode. */
    snprintf(options, sizeof options, "mode=700,size=%" PRId64 ",nr_inodes=%" PRId64, limits->disk,
             limits->files + 1);
    if (!mount_tmpfs(PR_WORKSPACE_PATH, options))
        return false;
    *directory_fd = open(PR_WORKSPACE_PATH, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (*directory_fd < 0)
        return false;
    *namespace_fd = open_mount_namespace();
    return *namespace_fd >= 0;
}

bool pr_mounts_create_workspace(const struct pr_limits *limits, int *namespace_fd,
                                int *directory_fd, struct pr_error *err) {
    if (unshare(CLONE_NEWNS) != 0)
        return pr_error_set_system(err, "cannot create a mount namespace for a workspace");
    bool is_mounted = mount_workspace(limits, namespace_fd, directory_fd) ||
                      pr_error_set_system(err, "cannot mount a tmpfs at " PR_WORKSPACE_PATH);
    if (setns(zygote_mount_namespace_fd, CLONE_NEWNS) != 0)
        return pr_error_set_system(err, "cannot return to the zygote's mount namespace");
    return is_mounted;
}

bool pr_mounts_mount_preload_home(struct pr_error *err) {
    has_preload_home = mount_tmpfs(PR_WORKSPACE_PATH, "mode=700");
    return has_preload_home ||
           pr_error_set_system(err, "cannot mount a home directory for preloading libraries");
}

void pr_mounts_unmount_preload_home() {
    if (has_preload_home)
        umount2(PR_WORKSPACE_PATH, MNT_DETACH);
}
