#include "host/policy/datasets.h"

#include "common/base/credentials.h"
#include "common/base/directory.h"
#include "common/base/os.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

constexpr int MAX_DEPTH = 32;
constexpr size_t MAX_ENTRY_COUNT = 1'000'000;
constexpr unsigned MAX_DATASET_COUNT = 100;

/* The temporary directory that holds all copies, or "" before the first copy. */
static char copy_directory[PATH_MAX];

/* The state of a traversal that inspects a dataset and optionally copies it. */
struct traversal {
    const char *source_root;
    const char *copy_root; /* null to inspect without copying */
    bool is_usable_without_copy;
    size_t entry_count;
    uint64_t metadata_hash; /* of each entry's path, inode, size and modification time */
    struct pr_error *err;
};

void pr_datasets_remove_copies() {
    if (*copy_directory)
        pr_directory_remove_tree(copy_directory);
}

/* Returns whether the sandbox user has `permissions`, given as S_I?OTH bits, on the file with
 * `status`. That user differs from proctor's only when proctor runs as root. */
static bool has_sandbox_permissions(const struct stat *status, mode_t permissions) {
    int shift = status->st_uid == PR_NOBODY_ID ? 6 : 0;
    return geteuid() != 0 || (status->st_mode >> shift & permissions) == permissions;
}

/* Returns whether the sandbox user can search every ancestor directory of `path`. */
static bool has_searchable_ancestors(const char *path) {
    g_autofree char *parent = g_path_get_dirname(path);
    struct stat status;
    return strcmp(path, "/") == 0 ||
           (stat(parent, &status) == 0 && has_sandbox_permissions(&status, S_IXOTH) &&
            has_searchable_ancestors(parent));
}

static bool link_or_copy_file(const char *source, const char *destination,
                              const struct stat *status) {
    if (has_sandbox_permissions(status, S_IROTH) &&
        linkat(AT_FDCWD, source, AT_FDCWD, destination, AT_SYMLINK_FOLLOW) == 0)
        return true;
    cleanup_fd int source_fd = open(source, O_RDONLY | O_CLOEXEC);
    cleanup_fd int destination_fd =
        open(destination, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0444);
    return source_fd >= 0 && destination_fd >= 0 && pr_copy_to_eof(source_fd, destination_fd) &&
           fchmod(destination_fd, 0444) == 0;
}

static uint64_t hash_metadata(const char *relative_path, const struct stat *status) {
    return (g_str_hash(relative_path) | 1) *
           (status->st_ino + (uint64_t)status->st_size +
            (uint64_t)status->st_mtim.tv_sec * 1'000'000'000 + (uint64_t)status->st_mtim.tv_nsec);
}

static bool visit_entry(struct traversal *traversal, const char *relative_path, int depth);

static bool visit_directory(struct traversal *traversal, const char *path,
                            const char *relative_path, int depth) {
    cleanup_dir DIR *directory = opendir(path);
    if (!directory)
        return pr_error_set_errno(traversal->err, PR_BAD_INPUT, "cannot open directory %s", path);
    for (const struct dirent *entry; (entry = readdir(directory));) {
        g_autofree char *child_path = g_build_filename(relative_path, entry->d_name, nullptr);
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
            !visit_entry(traversal, child_path, depth + 1))
            return false;
    }
    return true;
}

static bool visit_entry(struct traversal *traversal, const char *relative_path, int depth) {
    if (depth > MAX_DEPTH || ++traversal->entry_count > MAX_ENTRY_COUNT)
        return pr_error_set(traversal->err, PR_BAD_INPUT,
                            "the dataset has more than %zu files or is nested more than %d deep",
                            MAX_ENTRY_COUNT, MAX_DEPTH);
    g_autofree char *path = g_build_filename(traversal->source_root, relative_path, nullptr);
    g_autofree char *copy_path =
        traversal->copy_root ? g_build_filename(traversal->copy_root, relative_path, nullptr)
                             : nullptr;
    struct stat status = {};
    bool is_directory = stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    bool is_file = S_ISREG(status.st_mode);
    /* A symbolic link could point outside the dataset, and a socket or FIFO to a host process. */
    traversal->is_usable_without_copy &=
        (is_directory || is_file) && !g_file_test(path, G_FILE_TEST_IS_SYMLINK) &&
        has_sandbox_permissions(&status, is_directory ? S_IROTH | S_IXOTH : S_IROTH);
    traversal->metadata_hash += hash_metadata(relative_path, &status);
    if (is_file && access(path, R_OK) != 0)
        return pr_error_set_errno(traversal->err, PR_BAD_INPUT, "cannot read %s", path);
    if (is_file && copy_path && !link_or_copy_file(path, copy_path, &status))
        return pr_error_set_errno(traversal->err, PR_BAD_INPUT, "cannot copy %s", path);
    if (is_directory && copy_path && (mkdir(copy_path, 0755) != 0 || chmod(copy_path, 0755) != 0))
        return pr_error_set_system(traversal->err, "cannot create directory %s", copy_path);
    return !is_directory || visit_directory(traversal, path, relative_path, depth);
}

static bool ensure_copy_directory(struct pr_error *err) {
    if (*copy_directory)
        return true;
    g_autofree char *parent = g_canonicalize_filename(g_get_tmp_dir(), nullptr);
    if (pr_directory_create_private(parent, copy_directory, sizeof copy_directory, err) &&
        (atexit(pr_datasets_remove_copies) == 0 ||
         pr_error_set(err, PR_SYSTEM, "cannot register the exit handler that removes %s",
                      copy_directory)))
        return true;
    *copy_directory = '\0';
    return false;
}

/* Returns the newly allocated path of a copy of `source_path`, or null on failure. Reuses an
 * existing copy of the same `version`. */
static char *copy_dataset(const char *source_path, const char *version, struct pr_error *err) {
    if (!ensure_copy_directory(err))
        return nullptr;
    g_autofree char *name = g_compute_checksum_for_string(G_CHECKSUM_SHA256, version, -1);
    g_autofree char *copy_path = g_build_filename(copy_directory, name, nullptr);
    g_autofree char *partial_path = g_strconcat(copy_path, ".partial", nullptr);
    struct traversal traversal = {
        .source_root = source_path, .copy_root = partial_path, .err = err};
    if (access(copy_path, F_OK) == 0 ||
        (visit_entry(&traversal, "", 0) &&
         (rename(partial_path, copy_path) == 0 ||
          pr_error_set_system(err, "cannot rename the copy to %s", copy_path))))
        return TAKE_PTR(copy_path);
    unlink(partial_path);
    pr_directory_remove_tree(partial_path);
    return nullptr;
}

static bool check_dataset_name(const struct pr_policy *policy, const char *name,
                               struct pr_error *err) {
    if (!*name || strchr(name, '/') || strcmp(name, ".") == 0 || strcmp(name, "..") == 0 ||
        strlen(name) > NAME_MAX)
        return pr_error_set(err, PR_BAD_INPUT,
                            "'%.80s' is not a valid file name; specify one as PATH:NAME", name);
    if (policy->dataset_names->len == MAX_DATASET_COUNT)
        return pr_error_set(err, PR_BAD_INPUT,
                            "the limit is %u datasets; combine them in a directory",
                            MAX_DATASET_COUNT);
    return !g_strv_contains((const char *const *)policy->dataset_names->pdata, name) ||
           pr_error_set(err, PR_BAD_INPUT,
                        "duplicate dataset name '%s'; specify another as PATH:NAME", name);
}

static bool check_dataset_path(const char *real_path, struct pr_error *err) {
    if (strcmp(real_path, "/") == 0 || pr_path_is_within(real_path, "/proc") ||
        !(g_file_test(real_path, G_FILE_TEST_IS_REGULAR) ||
          g_file_test(real_path, G_FILE_TEST_IS_DIR)))
        return pr_error_set(err, PR_BAD_INPUT,
                            "expected a regular file or a directory, other than / and /proc");
    cleanup_free char *temporary_directory = realpath(g_get_tmp_dir(), nullptr);
    if (temporary_directory && pr_path_is_within(temporary_directory, real_path))
        return pr_error_set(err, PR_BAD_INPUT,
                            "the dataset contains %s, where other runs may have their files",
                            temporary_directory);
    return true;
}

static bool add_dataset(struct pr_policy *policy, const char *path, const char *name,
                        struct pr_error *err) {
    cleanup_free char *real_path = realpath(path, nullptr);
    if (!real_path)
        return pr_error_set(err, PR_BAD_INPUT, "%s", g_strerror(errno));
    if (!check_dataset_path(real_path, err) || !check_dataset_name(policy, name, err))
        return false;
    struct traversal traversal = {.source_root = real_path,
                                  .is_usable_without_copy = has_searchable_ancestors(real_path),
                                  .err = err};
    if (!visit_entry(&traversal, "", 0))
        return false;
    g_autofree char *version = g_strdup_printf("%s:%" PRIx64, real_path, traversal.metadata_hash);
    char *exposed_path = traversal.is_usable_without_copy ? g_strdup(real_path)
                                                          : copy_dataset(real_path, version, err);
    if (!exposed_path)
        return false;
    g_ptr_array_add(policy->dataset_names, g_strdup(name));
    g_ptr_array_add(policy->dataset_paths, exposed_path);
    g_ptr_array_add(policy->dataset_source_paths, g_strdup(real_path));
    g_ptr_array_add(policy->dataset_versions, TAKE_PTR(version));
    return true;
}

bool pr_policy_add_dataset(struct pr_policy *policy, const char *option, struct pr_error *err) {
    const char *colon = access(option, F_OK) == 0 ? nullptr : strrchr(option, ':');
    g_autofree char *path = colon ? g_strndup(option, (size_t)(colon - option)) : g_strdup(option);
    g_autofree char *absolute_path = g_canonicalize_filename(path, nullptr);
    const char *name = colon ? colon + 1 : strrchr(absolute_path, '/') + 1;
    return add_dataset(policy, path, name, err) || pr_error_add_context(err, "data %s", option);
}
