#include "host/supervisor/artifacts.h"

#include "common/base/directory.h"
#include "common/base/os.h"
#include "common/ipc/file_list.h"
#include "host/util/file_reader.h"
#include "host/util/file_writer.h"
#include "host/util/mime_type.h"

#include <fcntl.h>
#include <sys/stat.h>

constexpr size_t MAX_PATH_LENGTH = 1024;

struct pr_artifacts {
    int directory_fd;
    char *owned_directory; /* removed with the last reference; may be null */
    GArray *files;         /* elements are `struct pr_artifact` */
    int64_t total_size, disk_usage;
};

struct directory_scan {
    struct pr_artifacts *artifacts;
    const struct pr_program *program;
    int64_t max_total_size, remaining_entry_count;
};

static void clear_artifact(void *pointer) {
    struct pr_artifact *artifact = pointer;
    g_free(artifact->name);
    g_free(artifact->path);
}

static struct pr_artifacts *create_artifacts(int directory_fd) {
    struct pr_artifacts *artifacts = g_rc_box_new(struct pr_artifacts);
    *artifacts = (struct pr_artifacts){
        .directory_fd = fcntl(directory_fd, F_DUPFD_CLOEXEC, 0),
        .files = g_array_new(false, false, sizeof(struct pr_artifact)),
    };
    g_array_set_clear_func(artifacts->files, clear_artifact);
    return artifacts;
}

static void add_artifact(struct pr_artifacts *artifacts, const char *name, int64_t size,
                         int64_t changed_ns) {
    struct pr_artifact artifact = {
        .name = g_strdup(name),
        .path = g_utf8_make_valid(name, -1),
        .mime_type = pr_get_mime_type(name),
        .size = size,
        .changed_ns = changed_ns,
    };
    g_array_append_val(artifacts->files, artifact);
    artifacts->total_size += size;
}

/* Opens the entry `name` of `directory_fd`. The host may have the same user ID as the program, so
 * the function restores owner permissions that the program removed. */
static int open_path_component(int directory_fd, const char *name, int extra_flags) {
    int flags = extra_flags | O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
    int fd = openat(directory_fd, name, flags);
    bool restored_permissions = fd < 0 && errno == EACCES &&
                                fchmodat(directory_fd, name, S_IRWXU, AT_SYMLINK_NOFOLLOW) == 0;
    return restored_permissions ? openat(directory_fd, name, flags) : fd;
}

static int open_relative_path(int directory_fd, const char *path) {
    const char *slash = strchr(path, '/');
    if (!slash)
        return open_path_component(directory_fd, path, 0);
    g_autofree char *first_component = g_strndup(path, (size_t)(slash - path));
    cleanup_fd int subdirectory_fd =
        open_path_component(directory_fd, first_component, O_DIRECTORY);
    return subdirectory_fd < 0 ? -1
                               : open_relative_path(subdirectory_fd, slash + strspn(slash, "/"));
}

GString *pr_artifacts_read_file(const struct pr_artifacts *artifacts, const char *name,
                                size_t max_size, struct pr_error *err) {
    cleanup_fd int fd = artifacts && pr_is_contained_path(name)
                            ? open_relative_path(artifacts->directory_fd, name)
                            : -1;
    struct stat status;
    if (fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
        return pr_read_descriptor(fd, name, max_size, err);
    pr_error_set(err, PR_BAD_INPUT, "%s: no such file in the run's working directory", name);
    return nullptr;
}

/* Returns whether the file `name` of `size` bytes is the source file or an unmodified input file.
 */
static bool is_original_input(const struct directory_scan *scan, const char *name, int64_t size) {
    struct pr_span file_lists[] = {scan->program->assignment_files, scan->program->extra_files};
    struct pr_input_file file;
    PR_FOR_EACH(file_list, file_lists) {
        PR_FOR_EACH_INPUT_FILE(file, *file_list) {
            if ((int64_t)file.bytes.size != size || strcmp(file.name, name) != 0)
                continue;
            g_autoptr(GString) contents = pr_artifacts_read_file(
                scan->artifacts, name, file.bytes.size, &(struct pr_error){});
            return contents && contents->len == file.bytes.size &&
                   memcmp(contents->str, file.bytes.data, contents->len) == 0;
        }
    }
    return g_strcmp0(name, scan->program->file_name) == 0;
}

static void scan_subdirectory(struct directory_scan *scan, int parent_fd, const char *name,
                              const char *path_prefix) {
    int directory_fd = open_path_component(parent_fd, name, O_DIRECTORY);
    if (directory_fd < 0)
        return;
    cleanup_dir DIR *directory = fdopendir(directory_fd);
    if (!directory) {
        close(directory_fd);
        return;
    }
    for (const struct dirent *entry; (entry = readdir(directory));) {
        if (entry->d_name[0] == '.' || strcmp(entry->d_name, "__pycache__") == 0)
            continue;
        if (scan->remaining_entry_count-- <= 0)
            return;
        struct stat status;
        g_autofree char *path = g_build_filename(path_prefix, entry->d_name, nullptr);
        if (strlen(path) > MAX_PATH_LENGTH ||
            fstatat(directory_fd, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        if (S_ISDIR(status.st_mode))
            scan_subdirectory(scan, directory_fd, entry->d_name, path);
        else if (S_ISREG(status.st_mode) &&
                 status.st_size <= scan->max_total_size - scan->artifacts->total_size &&
                 !is_original_input(scan, path, status.st_size))
            add_artifact(scan->artifacts, path, status.st_size,
                         status.st_ctim.tv_sec * 1'000'000'000 + status.st_ctim.tv_nsec);
    }
}

static int compare_artifact_names(const void *left, const void *right) {
    return strcmp(((const struct pr_artifact *)left)->name,
                  ((const struct pr_artifact *)right)->name);
}

struct pr_artifacts *pr_artifacts_scan_directory(int directory_fd, const struct pr_program *program,
                                                 const struct pr_limits *limits) {
    struct directory_scan scan = {
        .artifacts = create_artifacts(directory_fd),
        .program = program,
        .max_total_size = limits->disk,
        .remaining_entry_count = limits->files,
    };
    if (faccessat(directory_fd, ".", R_OK | X_OK, AT_EACCESS) != 0)
        fchmod(directory_fd, S_IRWXU);
    scan_subdirectory(&scan, directory_fd, ".", "");
    g_array_sort(scan.artifacts->files, compare_artifact_names);
    return scan.artifacts;
}

struct pr_artifacts *pr_artifacts_select_changed(const struct pr_artifacts *current,
                                                 const struct pr_artifacts *previous) {
    struct pr_artifacts *changed = create_artifacts(current->directory_fd);
    for (size_t i = 0; i < current->files->len; i++) {
        const struct pr_artifact *file = pr_artifacts_get_file(current, i);
        unsigned index;
        if (!previous ||
            !g_array_binary_search(previous->files, file, compare_artifact_names, &index) ||
            pr_artifacts_get_file(previous, index)->changed_ns != file->changed_ns ||
            pr_artifacts_get_file(previous, index)->size != file->size)
            add_artifact(changed, file->name, file->size, file->changed_ns);
    }
    return changed;
}

void pr_artifacts_adopt_directory(struct pr_artifacts *artifacts, const char *path,
                                  int64_t disk_usage) {
    artifacts->owned_directory = g_strdup(path);
    artifacts->disk_usage = disk_usage;
}

int64_t pr_artifacts_get_disk_usage(const struct pr_artifacts *artifacts) {
    return artifacts->disk_usage;
}

struct pr_artifacts *pr_artifacts_ref(struct pr_artifacts *artifacts) {
    return g_rc_box_acquire(artifacts);
}

static void clear_artifacts(void *pointer) {
    struct pr_artifacts *artifacts = pointer;
    if (artifacts->owned_directory)
        pr_directory_remove_tree(artifacts->owned_directory);
    g_free(artifacts->owned_directory);
    pr_close_fd(&artifacts->directory_fd);
    g_array_unref(artifacts->files);
}

void pr_artifacts_unref(struct pr_artifacts *artifacts) {
    if (artifacts)
        g_rc_box_release_full(artifacts, clear_artifacts);
}

size_t pr_artifacts_get_count(const struct pr_artifacts *artifacts) {
    return artifacts ? artifacts->files->len : 0;
}

const struct pr_artifact *pr_artifacts_get_file(const struct pr_artifacts *artifacts,
                                                size_t index) {
    return &g_array_index(artifacts->files, struct pr_artifact, index);
}

const struct pr_artifact *pr_artifacts_find_file(const struct pr_artifacts *artifacts,
                                                 const char *path) {
    for (size_t i = 0; i < pr_artifacts_get_count(artifacts); i++)
        if (strcmp(pr_artifacts_get_file(artifacts, i)->path, path) == 0)
            return pr_artifacts_get_file(artifacts, i);
    return nullptr;
}

bool pr_artifacts_save_files(const struct pr_artifacts *artifacts, const char *output_directory,
                             struct pr_error *err) {
    for (size_t i = 0; i < pr_artifacts_get_count(artifacts); i++) {
        const struct pr_artifact *file = pr_artifacts_get_file(artifacts, i);
        g_autoptr(GString) contents =
            pr_artifacts_read_file(artifacts, file->name, (size_t)file->size, err);
        if (!contents)
            return false;
        g_autofree char *path = g_build_filename(output_directory, file->path, nullptr);
        if (!pr_make_parent_directories(path))
            return pr_error_set_errno(err, PR_BAD_INPUT, "cannot create the parent directory of %s",
                                      path);
        if (!pr_write_file(path, contents, err))
            return false;
    }
    return true;
}
