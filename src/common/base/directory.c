#include "common/base/directory.h"

#include "common/base/credentials.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

constexpr int MAX_DEPTH = 100;
constexpr int64_t STAT_BLOCK_SIZE = 512;

struct traversal {
    struct pr_directory_usage *usage;
    int64_t max_file_count;
    bool removes_entries;
    bool needs_another_pass; /* a subtree was moved to `root_fd` */
    int root_fd;
};

bool pr_directory_create_private(const char *parent, char *path, size_t path_size,
                                 struct pr_error *err) {
    if ((size_t)snprintf(path, path_size, "%s/proctor-XXXXXX", parent) >= path_size)
        return pr_error_set(err, PR_SYSTEM,
                            "cannot create a directory in %s: the path would exceed %zu bytes",
                            parent, path_size - 1);
    if (!mkdtemp(path))
        return pr_error_set_system(err, "cannot create a directory in %s", parent);
    if (geteuid() != 0 || lchown(path, PR_NOBODY_ID, PR_NOBODY_ID) == 0)
        return true;
    pr_error_set_system(err, "cannot change the owner of %s to uid %u", path, PR_NOBODY_ID);
    rmdir(path);
    return false;
}

/* glibc implements AT_SYMLINK_NOFOLLOW with a descriptor, so this does not follow a symbolic link
 * that has replaced `name` since `status` was read. */
static void restore_owner_access(int parent_fd, const char *name, const struct stat *status) {
    bool lacks_permissions = (status->st_mode & S_IRWXU) != S_IRWXU;
    /* Root needs no permission bits, and neither does a zygote inside its user namespace. */
    if (lacks_permissions && faccessat(parent_fd, name, R_OK | W_OK | X_OK, AT_EACCESS) != 0)
        fchmodat(parent_fd, name, S_IRWXU, AT_SYMLINK_NOFOLLOW);
}

/* Moves the subtree `name`, which is at MAX_DEPTH, to the root, where the next pass removes it. */
static bool move_subtree_to_root(struct traversal *traversal, int parent_fd, const char *name) {
    traversal->needs_another_pass = true;
    for (int64_t suffix = traversal->usage->files;; suffix++) {
        char new_name[32];
        snprintf(new_name, sizeof new_name, "deep-%" PRId64, suffix);
        if (renameat2(parent_fd, name, traversal->root_fd, new_name, RENAME_NOREPLACE) == 0)
            return true;
        if (errno != EEXIST)
            return false;
    }
}

static bool visit_directory(struct traversal *traversal, int parent_fd, const char *name,
                            int depth);

static bool visit_entry(struct traversal *traversal, int parent_fd, const char *name, int depth) {
    struct stat status;
    if (fstatat(parent_fd, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return errno == ENOENT;
    struct pr_directory_usage *usage = traversal->usage;
    usage->files++;
    usage->regular_files += S_ISREG(status.st_mode);
    usage->has_source |= depth == 0 && status.st_mode == (S_IFREG | PR_SOURCE_FILE_MODE);
    if (!S_ISDIR(status.st_mode)) {
        usage->bytes += status.st_blocks * STAT_BLOCK_SIZE;
        return !traversal->removes_entries || unlinkat(parent_fd, name, 0) == 0;
    }
    restore_owner_access(parent_fd, name, &status);
    if (depth == MAX_DEPTH && traversal->removes_entries)
        return move_subtree_to_root(traversal, parent_fd, name);
    if (depth == MAX_DEPTH) {
        usage->files += traversal->max_file_count;
        return true;
    }
    return visit_directory(traversal, parent_fd, name, depth + 1) &&
           (!traversal->removes_entries || unlinkat(parent_fd, name, AT_REMOVEDIR) == 0);
}

static bool visit_entries(struct traversal *traversal, int directory_fd, int depth) {
    alignas(struct dirent64) char entries[2048];
    ssize_t size = 0;
    while (traversal->usage->files <= traversal->max_file_count &&
           (size = getdents64(directory_fd, entries, sizeof entries)) > 0) {
        for (ssize_t offset = 0; offset < size;) {
            const struct dirent64 *entry = (const void *)(entries + offset);
            offset += entry->d_reclen;
            if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
                continue;
            if (!visit_entry(traversal, directory_fd, entry->d_name, depth) &&
                traversal->removes_entries)
                return false;
        }
    }
    return size >= 0;
}

static int open_directory(int parent_fd, const char *name) {
    return openat(parent_fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static bool visit_directory(struct traversal *traversal, int parent_fd, const char *name,
                            int depth) {
    cleanup_fd int directory_fd = open_directory(parent_fd, name);
    return directory_fd >= 0 && visit_entries(traversal, directory_fd, depth);
}

struct pr_directory_usage pr_directory_measure_usage(int parent_fd, const char *path,
                                                     int64_t max_file_count) {
    struct pr_directory_usage usage = {};
    struct traversal traversal = {.usage = &usage, .max_file_count = max_file_count};
    visit_directory(&traversal, parent_fd, path, 0);
    return usage;
}

bool pr_directory_remove_contents(int directory_fd, struct pr_directory_usage *usage) {
    struct traversal traversal = {.usage = usage,
                                  .max_file_count = INT64_MAX,
                                  .removes_entries = true,
                                  .root_fd = directory_fd};
    if (fchmod(directory_fd, S_IRWXU) != 0)
        return false;
    do {
        traversal.needs_another_pass = false;
        if (lseek(directory_fd, 0, SEEK_SET) != 0 || !visit_entries(&traversal, directory_fd, 0))
            return false;
    } while (traversal.needs_another_pass);
    /* The directory's timestamps could carry data to the next run that uses it. */
    return futimens(directory_fd, nullptr) == 0;
}

void pr_directory_remove_tree(const char *path) {
    cleanup_fd int directory_fd = open_directory(AT_FDCWD, path);
    if (directory_fd >= 0 &&
        pr_directory_remove_contents(directory_fd, &(struct pr_directory_usage){}))
        rmdir(path);
}
