/* file_fixtures.h: a temporary working directory for each test, and builders for input files. */
#pragma once

#include "common/base/directory.h"
#include "host/util/file_reader.h"
#include "unit.h"

#include <zip.h>

static char *temporary_directory;

static inline void enter_temporary_directory() {
    temporary_directory = g_dir_make_tmp("proctor-test-XXXXXX", nullptr);
    ck_assert_ptr_nonnull(temporary_directory);
    ck_assert_int_eq(chdir(temporary_directory), 0);
}

static inline void remove_temporary_directory() {
    ck_assert_int_eq(chdir("/"), 0);
    pr_directory_remove_tree(temporary_directory);
    g_clear_pointer(&temporary_directory, g_free);
}

/* Runs each test of `test_case` in a new, empty working directory. */
static inline void use_temporary_directory(TCase *test_case) {
    tcase_add_checked_fixture(test_case, enter_temporary_directory, remove_temporary_directory);
}

/* Creates the file `path`, and its parent directories, with `size` bytes of `contents`. */
static inline void create_binary_file(const char *path, const char *contents, size_t size) {
    g_autofree char *directory = g_path_get_dirname(path);
    ck_assert_int_eq(g_mkdir_with_parents(directory, 0755), 0);
    ck_assert(g_file_set_contents_full(path, contents, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0644,
                                       nullptr));
}

static inline void create_text_file(const char *path, const char *contents) {
    create_binary_file(path, contents, strlen(contents));
}

/* Creates the zip `path`. `members` alternates names and contents, and ends with a null name. */
static inline void create_zip_file(const char *path, const char *const *members) {
    zip_t *archive = zip_open(path, ZIP_CREATE | ZIP_TRUNCATE, nullptr);
    ck_assert_ptr_nonnull(archive);
    for (; members[0]; members += 2) {
        zip_source_t *source = zip_source_buffer(archive, members[1], strlen(members[1]), 0);
        ck_assert_int_ge(zip_file_add(archive, members[0], source, ZIP_FL_ENC_UTF_8), 0);
    }
    ck_assert_int_eq(zip_close(archive), 0);
}

/* Asserts that `err` is a PR_BAD_INPUT error whose message contains `fragment`. */
static inline void assert_input_error(const struct pr_error *err, const char *fragment) {
    ck_assert_int_eq(err->kind, PR_BAD_INPUT);
    ck_assert_msg(strstr(err->message, fragment), "\"%s\" does not contain \"%s\"", err->message,
                  fragment);
}
