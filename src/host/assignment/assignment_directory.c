#include "host/assignment/assignment_directory.h"

constexpr size_t MAX_FILE_SIZE = 16 << 20;

char *pr_assignment_normalize_name(const struct pr_assignment *assignment, const char *name,
                                   struct pr_error *err) {
    g_autofree char *posix_name = g_strdelimit(g_strdup(name), "\\", '/');
    if (assignment->has_directory && pr_is_contained_path(posix_name)) {
        g_autofree char *rooted_name = g_canonicalize_filename(posix_name, "/");
        if (rooted_name[1])
            return g_strdup(rooted_name + 1);
    }
    pr_error_set(err, PR_BAD_INPUT, "'%.80s' is not a file within the assignment directory", name);
    return nullptr;
}

bool pr_assignment_read_file(const struct pr_assignment *assignment, const char *name,
                             struct pr_assignment_file *file, struct pr_error *err) {
    *file = (struct pr_assignment_file){.name = g_strdup(name)};
    g_autofree char *relative_path = assignment->restricts_paths
                                         ? pr_assignment_normalize_name(assignment, name, err)
                                         : g_strdup(name);
    if (!relative_path)
        return false;
    g_autofree char *path = g_build_filename(assignment->path, relative_path, nullptr);
    file->text = pr_read_file(path, path, MAX_FILE_SIZE, false, err);
    if (!file->text || !pr_check_is_text(file->text, path, err))
        return false;
    pr_normalize_text(file->text);
    return true;
}

char *pr_assignment_find_directory(const struct pr_assignment *assignment, const char *parent,
                                   const char *base_name) {
    g_autofree char *parent_path = g_build_filename(assignment->path, parent, nullptr);
    g_autoptr(GPtrArray) names = pr_list_directory(parent_path, &(struct pr_error){});
    for (size_t i = 0; names && i < names->len; i++) {
        g_autofree char *path = g_build_filename(parent_path, names->pdata[i], nullptr);
        if (g_ascii_strcasecmp(names->pdata[i], base_name) == 0 &&
            g_file_test(path, G_FILE_TEST_IS_DIR))
            return g_build_filename(parent, names->pdata[i], nullptr);
    }
    return nullptr;
}

GPtrArray *pr_assignment_list_directory(const struct pr_assignment *assignment,
                                        const char *directory, struct pr_error *err) {
    if (!directory)
        return g_ptr_array_new_with_free_func(g_free);
    g_autofree char *path = g_build_filename(assignment->path, directory, nullptr);
    GPtrArray *names = pr_list_directory(path, err);
    for (size_t i = 0; names && i < names->len; i++) {
        g_autofree char *base_name = names->pdata[i];
        names->pdata[i] = g_build_filename(directory, base_name, nullptr);
    }
    return names;
}

bool pr_check_directory_depth(const char *path, int depth, struct pr_error *err) {
    return depth <= PR_MAX_ASSIGNMENT_DEPTH ||
           pr_error_set(err, PR_BAD_INPUT, "%s: directories are nested more than %d deep", path,
                        PR_MAX_ASSIGNMENT_DEPTH);
}
