#include "host/supervisor/disk_space.h"

#include <sys/statvfs.h>

/* A file system can refuse a write while it still reports a few free blocks or inodes. */
constexpr int64_t MIN_FREE_SIZE = 64 << 10;
constexpr int64_t MIN_FREE_FILE_COUNT = 4;

bool pr_is_disk_space_exhausted(struct pr_directory_usage available,
                                struct pr_directory_usage released, const struct pr_limits *limits,
                                bool has_space_error) {
    bool was_full = available.bytes - released.bytes < MIN_FREE_SIZE ||
                    available.files - released.files < MIN_FREE_FILE_COUNT;
    bool lacks_quota = available.bytes < limits->disk || available.files < limits->files;
    return lacks_quota && (was_full || has_space_error);
}

void pr_check_disk_space(struct pr_result *result, const char *working_directory,
                         struct pr_directory_usage released, const struct pr_limits *limits) {
    if (result->verdict != PR_FILE_LIMIT && result->verdict != PR_RUNTIME_ERROR &&
        result->verdict != PR_WRONG_ANSWER)
        return;
    g_autofree char *parent = g_path_get_dirname(working_directory);
    struct statvfs status;
    /* A file system without a size or an inode limit reports a total of 0. */
    if (statvfs(parent, &status) != 0 || status.f_blocks == 0)
        return;
    struct pr_directory_usage available = {
        .bytes = (int64_t)(status.f_bavail * status.f_frsize),
        .files = status.f_files ? (int64_t)MIN(status.f_favail, INT64_MAX) : INT64_MAX};
    bool has_space_error = result->error.errnum == ENOSPC || result->error.errnum == EDQUOT;
    if (!pr_is_disk_space_exhausted(available, released, limits, has_space_error))
        return;
    struct pr_error err;
    pr_error_set(
        &err, PR_SYSTEM,
        "the file system of %s is full; free some space, or set TMPDIR to another directory",
        parent);
    result->limit = nullptr;
    result->has_partial_credit = false;
    pr_result_set_internal_error(result, &err);
}
