#include "host/util/install_paths.h"

#include "config.h"
#include "host/linux/executable_path.h"

#include <glib.h>

/* Returns the path of the installed file `name`. The running executable is in bindir, in libexecdir
 * or in a build directory; only the last two contain the zygote. `from_bindir` and
 * `from_libexecdir` are the file's directory relative to each. */
static char *find_installed_file(const char *name, const char *from_bindir,
                                 const char *from_libexecdir) {
    cleanup_free char *executable_directory = pr_get_executable_directory();
    const char *directory = executable_directory ? executable_directory : ".";
    g_autofree char *zygote_path = g_build_filename(directory, ZYGOTE_FILE_NAME, nullptr);
    g_autofree char *sibling_path = g_build_filename(directory, name, nullptr);
    if (!g_file_test(zygote_path, G_FILE_TEST_EXISTS))
        return g_build_filename(directory, from_bindir, name, nullptr);
    return g_file_test(sibling_path, G_FILE_TEST_EXISTS)
               ? g_steal_pointer(&sibling_path)
               : g_build_filename(directory, from_libexecdir, name, nullptr);
}

char *pr_get_policy_directory() {
    return find_installed_file("policy", DATA_FROM_BINDIR, DATA_FROM_LIBEXECDIR);
}

char *pr_get_installed_program_path(const char *name) {
    return find_installed_file(name, LIBEXEC_FROM_BINDIR, "");
}

char *pr_create_state_directory(const char *subdirectory, struct pr_error *err) {
    g_autofree char *directory =
        g_build_filename(g_get_user_state_dir(), "proctor", subdirectory, nullptr);
    if (g_mkdir_with_parents(directory, 0700) == 0)
        return TAKE_PTR(directory);
    pr_error_set_errno(err, PR_BAD_INPUT, "cannot create the state directory %s", directory);
    return nullptr;
}
