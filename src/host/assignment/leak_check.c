#include "host/assignment/leak_check.h"

#include "common/ipc/file_list.h"
#include "host/assignment/assignment_directory.h"

#include <inttypes.h>
#include <sys/stat.h>

/* The depth of solutions/pass/NAME/FILE under solutions/. */
constexpr int SOLUTION_MEMBER_DEPTH = 3;

struct leak_check {
    const struct pr_assignment *assignment;
    GHashTable *provided_names;      /* file ID -> borrowed name of a provided file */
    GHashTable *visited_directories; /* a set of file IDs, which ends cycles of links */
    struct pr_error *err;
};

/* Returns a newly allocated string that identifies the file with `status`. */
static char *format_file_id(const struct stat *status) {
    return g_strdup_printf("%jx:%jx", (uintmax_t)status->st_dev, (uintmax_t)status->st_ino);
}

static bool set_leak_error(const struct leak_check *check, const char *provided_name,
                           const char *description) {
    return pr_error_set(
        check->err, PR_BAD_INPUT,
        "%s: %s is %s, so submissions must not read it; provide only other files",
        (char *)g_hash_table_lookup(check->assignment->provide_locations, provided_name),
        provided_name, description);
}

static bool has_test_file_name(const char *path) {
    g_autofree char *base_name = g_path_get_basename(path);
    return pr_is_test_file(base_name) || strcmp(base_name, "conftest.py") == 0;
}

/* Fills `provided_names`. Fails for a test file, even one that the assignment does not run. */
static bool index_provided_files(const struct leak_check *check) {
    const struct pr_assignment *assignment = check->assignment;
    struct pr_input_file file;
    PR_FOR_EACH_INPUT_FILE(file, pr_buffer_get_span(&assignment->provided_files)) {
        if (!g_hash_table_contains(assignment->provide_locations, file.name))
            continue;
        g_autofree char *path = g_build_filename(assignment->path, file.name, nullptr);
        cleanup_free char *real_path = realpath(path, nullptr);
        struct stat status;
        if (!real_path || stat(real_path, &status) != 0)
            return pr_error_set_errno(check->err, PR_BAD_INPUT, "%s", path);
        if (has_test_file_name(path) || has_test_file_name(real_path))
            return set_leak_error(check, file.name, "a test file");
        g_hash_table_insert(check->provided_names, format_file_id(&status), (void *)file.name);
    }
    return true;
}

/* Returns whether `path` is a symbolic link with the same base name as its target. A solution's
 * directory may have such a link to a provided file or directory, in order to run by itself. */
static bool is_link_with_target_name(const char *path) {
    g_autofree char *target = g_file_read_link(path, nullptr);
    if (!target)
        return false;
    g_autofree char *link_name = g_path_get_basename(path);
    g_autofree char *target_name = g_path_get_basename(target);
    return strcmp(link_name, target_name) == 0;
}

/* Fails if `path`, or a file under it, is provided. */
static bool check_tree(const struct leak_check *check, const char *path, const char *description,
                       bool has_solutions, int depth) {
    struct stat status;
    if (stat(path, &status) != 0 ||
        (has_solutions && depth >= SOLUTION_MEMBER_DEPTH && is_link_with_target_name(path)))
        return true;
    g_autofree char *file_id = format_file_id(&status);
    if (!S_ISDIR(status.st_mode)) {
        const char *provided_name = g_hash_table_lookup(check->provided_names, file_id);
        return !provided_name || set_leak_error(check, provided_name, description);
    }
    if (!g_hash_table_add(check->visited_directories, g_steal_pointer(&file_id)))
        return true;
    g_autoptr(GPtrArray) names = pr_list_directory(path, check->err);
    for (size_t i = 0; names && i < names->len; i++) {
        g_autofree char *child_path = g_build_filename(path, names->pdata[i], nullptr);
        if (!check_tree(check, child_path, description, has_solutions, depth + 1))
            return false;
    }
    return names != nullptr;
}

static bool check_file(const struct leak_check *check, const char *name, const char *description) {
    g_autofree char *path = g_build_filename(check->assignment->path, name, nullptr);
    return check_tree(check, path, description, false, 0);
}

/* A helper module is not checked: sharing one with the submission is a purpose of `provide:`. */
static bool check_code_files(const struct leak_check *check) {
    const GPtrArray *python_files = check->assignment->python_files;
    for (size_t i = 0; i < python_files->len; i++) {
        const struct pr_python_file *file = python_files->pdata[i];
        bool has_tests = strcmp(file->role, "test") == 0 || strcmp(file->role, "doctests") == 0 ||
                         has_test_file_name(file->file.name);
        if (has_tests && !check_file(check, file->file.name, "a test file"))
            return false;
    }
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, check->assignment->checkers);
    for (void *name; g_hash_table_iter_next(&iterator, &name, nullptr);)
        if (!check_file(check, name, "a checker"))
            return false;
    return true;
}

static bool check_solutions(const struct leak_check *check, const char *directory_name) {
    g_autofree char *name = pr_assignment_find_directory(check->assignment, "", directory_name);
    g_autofree char *path =
        name ? g_build_filename(check->assignment->path, name, nullptr) : nullptr;
    return !path || check_tree(check, path, "part of a solution", true, 0);
}

bool pr_check_provided_files(const struct pr_assignment *assignment, struct pr_error *err) {
    if (g_hash_table_size(assignment->provide_locations) == 0)
        return true;
    g_autoptr(GHashTable) provided_names =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    g_autoptr(GHashTable) visited_directories =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    struct leak_check check = {.assignment = assignment,
                               .provided_names = provided_names,
                               .visited_directories = visited_directories,
                               .err = err};
    if (!index_provided_files(&check))
        return false;
    for (size_t i = 0; i < assignment->confidential_paths->len; i++) {
        const struct pr_confidential_path *entry =
            &g_array_index(assignment->confidential_paths, struct pr_confidential_path, i);
        if (!check_tree(&check, entry->path, entry->description, false, 0))
            return false;
    }
    return check_code_files(&check) && check_solutions(&check, "solutions") &&
           (!assignment->score_tree || check_solutions(&check, "submissions"));
}
