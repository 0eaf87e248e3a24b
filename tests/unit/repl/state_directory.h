/* state_directory.h: a Check fixture that points XDG_STATE_HOME at a new temporary directory. */
#pragma once

#include "common/base/directory.h"
#include "unit.h"

#include <glib.h>

static inline void create_state_directory() {
    g_autofree char *path = g_dir_make_tmp("proctor-test-XXXXXX", nullptr);
    ck_assert_ptr_nonnull(path);
    ck_assert_int_eq(setenv("XDG_STATE_HOME", path, true), 0);
}

static inline void remove_state_directory() {
    pr_directory_remove_tree(getenv("XDG_STATE_HOME"));
}

/* Replaces the file `name` under proctor's state directory, and creates its parents. */
static inline void write_state_file(const char *name, const char *contents) {
    g_autofree char *path = g_build_filename(getenv("XDG_STATE_HOME"), "proctor", name, nullptr);
    g_autofree char *parent = g_path_get_dirname(path);
    ck_assert_int_eq(g_mkdir_with_parents(parent, 0700), 0);
    ck_assert(g_file_set_contents(path, contents, -1, nullptr));
}
