#include "guest/input_files/input_files.h"

#include "common/base/os.h"
#include "common/ipc/file_list.h"
#include "guest/isolation/dataset_paths.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>

static struct pr_span redirected_files;
/* Empty until pr_input_files_redirect_reads is called. */
static char working_directory[PATH_MAX];

static bool write_input_file(const struct pr_input_file *file, bool read_only) {
    if (pr_resolve_dataset_path(file->name, (char[PATH_MAX]){}))
        return true;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s", file->name);
    mode_t mode = read_only ? 0444 : 0644;
    cleanup_fd int fd = pr_make_parent_directories(path)
                            ? openat(AT_FDCWD, path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode)
                            : -1;
    return fd >= 0 ? pr_write_all(fd, file->bytes) : errno == EEXIST || errno == ENOTDIR;
}

bool pr_input_files_write(struct pr_span file_list, bool read_only, struct pr_error *err) {
    struct pr_input_file file;
    PR_FOR_EACH_INPUT_FILE(file, file_list) {
        if (!write_input_file(&file, read_only))
            return pr_error_set_system(err, "cannot write %s to the working directory", file.name);
    }
    return true;
}

bool pr_input_files_redirect_reads(struct pr_span file_list, struct pr_error *err) {
    redirected_files = file_list;
    return getcwd(working_directory, sizeof working_directory) ||
           pr_error_set_system(err, "cannot get the path of the working directory");
}

/* Returns a descriptor of an unnamed file that contains `bytes`, or -1 with errno set. */
static int open_unnamed_copy(struct pr_span bytes) {
    cleanup_fd int fd = openat(AT_FDCWD, working_directory, O_TMPFILE | O_RDWR | O_CLOEXEC, 0400);
    return fd >= 0 && pr_write_all(fd, bytes) && lseek(fd, 0, SEEK_SET) == 0 ? pr_take_fd(&fd) : -1;
}

/* Returns false if opening `path` with `flags` is not redirected. Otherwise stores the new
 * descriptor in `fd`, or -1 with errno set. */
static bool open_redirected_file(const char *path, int flags, int *fd) {
    char absolute_path[PR_ABSOLUTE_PATH_SIZE];
    if (!*working_directory || (flags & O_ACCMODE) != O_RDONLY ||
        !pr_make_absolute_path(path, absolute_path) ||
        !pr_path_is_within(absolute_path, working_directory))
        return false;
    const char *separator = absolute_path + strlen(working_directory);
    if (*separator != '/')
        return false;
    const char *relative_path = separator + 1;
    char dataset_path[PATH_MAX];
    if (pr_resolve_dataset_path(relative_path, dataset_path)) {
        *fd = openat(AT_FDCWD, dataset_path, flags);
        return true;
    }
    struct pr_input_file file;
    PR_FOR_EACH_INPUT_FILE(file, redirected_files) {
        if (strcmp(relative_path, file.name) == 0) {
            *fd = open_unnamed_copy(file.bytes);
            return true;
        }
    }
    return false;
}

/* Interposes the C library's open64, which Python calls. Besides redirecting reads, it emulates
 * /dev/stdin, /dev/stdout and /dev/stderr: those are links into /proc, which a sandbox lacks. */
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's names are reserved
[[gnu::visibility("default")]] int open64(const char *path, int flags, ...) {
    static const char *const stream_paths[] = {"/dev/stdin", "/dev/stdout", "/dev/stderr"};
    for (int fd = 0; fd < (int)PR_COUNT(stream_paths); fd++)
        if (strcmp(path, stream_paths[fd]) == 0)
            return fcntl(fd, flags & O_CLOEXEC ? F_DUPFD_CLOEXEC : F_DUPFD, 0);
    int redirected_fd;
    if (open_redirected_file(path, flags, &redirected_fd))
        return redirected_fd;
    va_list arguments;
    va_start(arguments, flags);
    mode_t mode =
        flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    return openat(AT_FDCWD, path, flags, mode);
}
