#include "host/util/file_writer.h"

#include "common/base/os.h"

#include <fcntl.h>
#include <stdio.h>

struct pr_atomic_file {
    char *path, *partial_path;
    int fd;
};

static int create_file(const char *path) {
    return open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
}

bool pr_write_file(const char *path, const GString *contents, struct pr_error *err) {
    cleanup_fd int fd = create_file(path);
    return (fd >= 0 && pr_write_all(fd, pr_string_to_span(contents))) ||
           pr_error_set_system(err, "cannot write %s", path);
}

struct pr_atomic_file *pr_atomic_file_open(const char *directory, const char *name,
                                           struct pr_error *err) {
    cleanup_atomic_file struct pr_atomic_file *file = g_new(struct pr_atomic_file, 1);
    file->path = g_build_filename(directory, name, nullptr);
    file->partial_path = g_strconcat(file->path, ".partial", nullptr);
    file->fd = g_mkdir_with_parents(directory, 0777) == 0 ? create_file(file->partial_path) : -1;
    if (file->fd >= 0)
        return TAKE_PTR(file);
    pr_error_set_errno(err, PR_BAD_INPUT, "cannot create %s in directory %s", name, directory);
    return nullptr;
}

bool pr_atomic_file_write(const struct pr_atomic_file *file, struct pr_span bytes,
                          struct pr_error *err) {
    return pr_write_all(file->fd, bytes) || pr_error_set_system(err, "cannot write %s", file->path);
}

int pr_atomic_file_get_fd(const struct pr_atomic_file *file) {
    return file->fd;
}

bool pr_atomic_file_commit(const struct pr_atomic_file *file, struct pr_error *err) {
    return (fsync(file->fd) == 0 && rename(file->partial_path, file->path) == 0) ||
           pr_error_set_system(err, "cannot save %s", file->path);
}

void pr_atomic_file_free(struct pr_atomic_file *file) {
    if (!file)
        return;
    pr_close_fd(&file->fd);
    g_free(file->path);
    g_free(file->partial_path);
    g_free(file);
}
