#include "server/core/bundle.h"

#include "common/base/directory.h"
#include "common/base/os.h"
#include "common/ipc/file_list.h"
#include "host/assignment/assignment_files.h"
#include "host/util/file_reader.h"
#include "host/util/file_writer.h"
#include "server/core/request_parser.h"

#include <sys/stat.h>

constexpr int MAX_FINGERPRINT_DEPTH = 10;

/* This is the only hidden file that belongs to an assignment. */
static const char TIME_LIMIT_FILE_NAME[] = ".timelimit";

GBytes *pr_bundle_pack_path(const char *path, struct pr_error *err) {
    cleanup_buffer struct pr_buffer bundle = {};
    bool is_directory = g_file_test(path, G_FILE_TEST_IS_DIR);
    g_autofree char *parent_path = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *time_limit_path = g_build_filename(path, TIME_LIMIT_FILE_NAME, nullptr);
    if (!pr_pack_assignment_files(&bundle, is_directory ? path : parent_path,
                                  is_directory ? "" : name, err) ||
        (access(time_limit_path, F_OK) == 0 &&
         !pr_pack_assignment_files(&bundle, path, TIME_LIMIT_FILE_NAME, err)))
        return nullptr;
    return g_bytes_new(bundle.data, bundle.size);
}

static void hash_metadata(GChecksum *checksum, const char *path, int depth) {
    struct stat status;
    if (stat(path, &status) != 0)
        return;
    int64_t metadata[] = {(int64_t)status.st_ino, status.st_size, status.st_ctim.tv_sec,
                          status.st_ctim.tv_nsec};
    g_checksum_update(checksum, (const guchar *)metadata, sizeof metadata);
    g_autoptr(GPtrArray) names = S_ISDIR(status.st_mode) && depth < MAX_FINGERPRINT_DEPTH
                                     ? pr_list_directory(path, &(struct pr_error){})
                                     : nullptr;
    if (names && depth == 0)
        g_ptr_array_add(names, g_strdup(TIME_LIMIT_FILE_NAME));
    for (size_t i = 0; names && i < names->len; i++) {
        g_autofree char *child_path = g_build_filename(path, names->pdata[i], nullptr);
        hash_metadata(checksum, child_path, depth + 1);
    }
}

char *pr_bundle_compute_fingerprint(const char *path) {
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    hash_metadata(checksum, path, 0);
    return g_strdup(g_checksum_get_string(checksum));
}

static bool unpack_file(const char *directory, const struct pr_input_file *file,
                        struct pr_error *err) {
    g_autofree char *path = g_build_filename(directory, file->name, nullptr);
    g_autoptr(GString) contents = g_string_new_len(file->bytes.data, (gssize)file->bytes.size);
    if (pr_check_file_name(file->name, err) &&
        (pr_make_parent_directories(path) ||
         pr_error_set_system(err, "cannot create the parent directories of %s", path)) &&
        pr_write_file(path, contents, err))
        return true;
    if (err->errnum == ENOTDIR || err->errnum == EISDIR)
        pr_error_set(err, PR_BAD_INPUT, "files: the path '%.80s' conflicts with another file",
                     file->name);
    return false;
}

char *pr_bundle_unpack_files(struct pr_span bundle, struct pr_error *err) {
    g_autofree char *directory =
        g_build_filename(g_get_tmp_dir(), "proctor-assignment-XXXXXX", nullptr);
    if (!mkdtemp(directory)) {
        pr_error_set_system(err, "cannot create a temporary directory in %s", g_get_tmp_dir());
        return nullptr;
    }
    struct pr_input_file file;
    PR_FOR_EACH_INPUT_FILE(file, bundle) {
        if (!unpack_file(directory, &file, err)) {
            pr_directory_remove_tree(directory);
            return nullptr;
        }
    }
    return g_steal_pointer(&directory);
}
