#include "host/supervisor/readable_paths.h"

#include "common/base/os.h"
#include "config.h"

/* These lists are colon-separated. A directory must precede every path beneath it. */
static const char PROGRAM_PATHS[] =
    "/usr/bin:/bin:/usr/lib:/lib:/usr/libexec:/usr/share:/usr/include:"
    "/usr/local/bin:/usr/local/lib:/etc/fonts:/var/cache/fontconfig";
/* Added to PROGRAM_PATHS for a Python that is installed outside /usr. */
static const char PYTHON_PREFIX_PROGRAM_PATHS[] =
    PYTHON_PREFIX "/bin:" PYTHON_PREFIX "/libexec:" PYTHON_PREFIX "/share:" PYTHON_PREFIX
                  "/etc/fonts:" PYTHON_PREFIX "/fonts";
static const char BASE_PATHS[] = PYTHON_DIRECTORIES
    ":/usr/lib/" MULTIARCH ":/lib/" MULTIARCH ":/usr/lib64:/lib64:" PYTHON_EXECUTABLE
    ":/etc/ld.so.cache:/etc/alternatives:/etc/mime.types:/usr/lib/locale:/usr/share/zoneinfo"
    ":/usr/share/matplotlib:/etc/matplotlibrc:/dev/zero:/dev/random:/dev/urandom";

static GPtrArray *create_path_list() {
    return g_ptr_array_new_null_terminated(32, g_free, true);
}

static void add_existing_paths(GPtrArray *paths, const char *colon_separated_paths) {
    g_auto(GStrv) candidates = g_strsplit(colon_separated_paths, ":", -1);
    for (char **path = candidates; *path; path++)
        if (access(*path, F_OK) == 0)
            g_ptr_array_add(paths, g_strdup(*path));
}

static void add_paths(GPtrArray *paths, const GPtrArray *added_paths) {
    for (size_t i = 0; i < added_paths->len; i++)
        g_ptr_array_add(paths, g_strdup(added_paths->pdata[i]));
}

static bool is_system_python() {
    return pr_path_is_within(PYTHON_PREFIX, "/usr");
}

GPtrArray *pr_list_site_paths(const struct pr_policy *policy) {
    GPtrArray *paths = create_path_list();
    add_paths(paths, policy->site_directories);
    add_existing_paths(paths, PYTHON_SITE);
    return paths;
}

GPtrArray *pr_list_readable_paths(const struct pr_policy *policy, bool runs_programs) {
    GPtrArray *paths = create_path_list();
    if (runs_programs) {
        add_existing_paths(paths, PROGRAM_PATHS);
        if (!is_system_python())
            add_existing_paths(paths, PYTHON_PREFIX_PROGRAM_PATHS);
        add_paths(paths, policy->virtual_environments);
    }
    /* Debian installs fonts and the libraries' data files in /usr/share. */
    if (g_tree_nnodes(policy->libraries) > 0)
        add_existing_paths(paths, "/usr/share");
    add_existing_paths(paths, BASE_PATHS);
    g_ptr_array_extend_and_steal(paths, pr_list_site_paths(policy));
    add_paths(paths, policy->readable_paths);
    return paths;
}

GPtrArray *pr_list_writable_paths(const struct pr_policy *policy) {
    GPtrArray *paths = create_path_list();
    add_existing_paths(paths, "/dev/null");
    add_paths(paths, policy->writable_paths);
    return paths;
}

bool pr_check_path_unreadable(const char *path, const struct pr_policy *policy, bool runs_programs,
                              struct pr_error *err) {
    cleanup_free char *real_path = realpath(path, nullptr);
    g_autoptr(GPtrArray) readable_paths = pr_list_readable_paths(policy, runs_programs);
    add_paths(readable_paths, policy->dataset_source_paths);
    for (size_t i = 0; real_path && i < readable_paths->len; i++) {
        cleanup_free char *root = realpath(readable_paths->pdata[i], nullptr);
        if (root && pr_path_is_within(real_path, root))
            return pr_error_set(err, PR_BAD_INPUT,
                                "%s: submissions could read it, because it is under the readable "
                                "path %s; move it outside that path",
                                path, root);
    }
    return true;
}

char *pr_build_search_path(const struct pr_policy *policy) {
    GString *search_path = g_string_new(nullptr);
    for (size_t i = 0; i < policy->virtual_environments->len; i++)
        g_string_append_printf(search_path,
                               "%s/bin:", (char *)policy->virtual_environments->pdata[i]);
    if (!is_system_python())
        g_string_append(search_path, PYTHON_PREFIX "/bin:");
    return g_string_free(g_string_append(search_path, "/usr/local/bin:/usr/bin:/bin"), false);
}

bool pr_is_module_installed(const struct pr_policy *policy, const char *module) {
    g_autoptr(GPtrArray) site_paths = pr_list_site_paths(policy);
    for (size_t i = 0; i < site_paths->len; i++) {
        g_autofree char *package_path = g_build_filename(site_paths->pdata[i], module, nullptr),
                        *file_path = g_strconcat(package_path, ".py", nullptr);
        if (access(package_path, F_OK) == 0 || access(file_path, F_OK) == 0)
            return true;
    }
    return false;
}

char *pr_format_install_hint(const char *package) {
    return g_strdup_printf(
        "Install %s for " PYTHON_EXECUTABLE
        ", or with pip into a virtual environment that the policy names under `site:`.",
        package);
}
