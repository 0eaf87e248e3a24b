#include "host/assignment/python_files.h"

#include "host/assignment/assignment_directory.h"
#include "host/assignment/solutions.h"
#include "host/assignment/test_kinds.h"

constexpr unsigned MAX_PYTHON_FILE_COUNT = 1000;
constexpr int MAX_STRAY_FILE_DEPTH = 4;

bool pr_add_python_file(struct pr_assignment *assignment, const char *name, const char *role,
                        struct pr_error *err) {
    if (assignment->python_files->len == MAX_PYTHON_FILE_COUNT)
        return pr_error_set(err, PR_BAD_INPUT,
                            "%s: the number of Python files exceeds the limit of %u",
                            assignment->path, MAX_PYTHON_FILE_COUNT);
    struct pr_python_file *file = g_new0(struct pr_python_file, 1);
    file->role = role;
    g_ptr_array_add(assignment->python_files, file);
    return pr_assignment_read_file(assignment, name, &file->file, err);
}

static bool matches_any_pattern(const char *base_name, const char *const *patterns, size_t count) {
    g_autofree char *lowercase_name = g_ascii_strdown(base_name, -1);
    for (size_t i = 0; i < count; i++)
        if (g_pattern_match_simple(patterns[i], lowercase_name))
            return true;
    return false;
}

bool pr_is_test_directory(const char *base_name) {
    static const char *const patterns[] = {"test", "tests", "*_tests", "*-tests", "tests_*"};
    return matches_any_pattern(base_name, patterns, PR_COUNT(patterns));
}

/* Returns whether a top-level directory called `base_name` holds code other than the tests'. */
static bool is_foreign_directory(const char *base_name) {
    static const char *const patterns[] = {"*solution*", "*submission*", "*student*",   "class",
                                           "*env",       "build",        "node_modules"};
    return matches_any_pattern(base_name, patterns, PR_COUNT(patterns));
}

static bool is_directory(const struct pr_assignment *assignment, const char *name) {
    g_autofree char *path = g_build_filename(assignment->path, name, nullptr);
    return g_file_test(path, G_FILE_TEST_IS_DIR);
}

/* Appends the Python files in `directory` and its subdirectories to `names`, and each directory to
 * `directories`. At the top level, which has the `depth` 0, only test directories are searched,
 * because others may contain students' submissions. */
static bool list_python_files(const struct pr_assignment *assignment, const char *directory,
                              int depth, GPtrArray *names, GPtrArray *directories,
                              struct pr_error *err) {
    g_autofree char *path = g_build_filename(assignment->path, directory, nullptr);
    g_autoptr(GPtrArray) entries = pr_check_directory_depth(path, depth, err)
                                       ? pr_assignment_list_directory(assignment, directory, err)
                                       : nullptr;
    if (!entries)
        return false;
    g_ptr_array_add(directories, g_strdup(directory));
    for (size_t i = 0; i < entries->len; i++)
        if (pr_has_extension(entries->pdata[i], ".py"))
            g_ptr_array_add(names, g_strdup(entries->pdata[i]));
    for (size_t i = 0; i < entries->len; i++) {
        const char *name = entries->pdata[i];
        if ((depth > 0 || pr_is_test_directory(name)) && is_directory(assignment, name) &&
            !list_python_files(assignment, name, depth + 1, names, directories, err))
            return false;
    }
    return true;
}

/* Reads the files in `directories` that may configure pytest. */
static bool add_config_files(struct pr_assignment *assignment, const GPtrArray *directories,
                             struct pr_error *err) {
    static const char *const base_names[] = {"pytest.toml", ".pytest.toml",   "pytest.ini",
                                             ".pytest.ini", "pyproject.toml", "tox.ini",
                                             "setup.cfg"};
    for (size_t i = 0; i < directories->len; i++) {
        PR_FOR_EACH(base_name, base_names) {
            g_autofree char *name = g_build_filename(directories->pdata[i], *base_name, nullptr);
            g_autofree char *path = g_build_filename(assignment->path, name, nullptr);
            if (g_file_test(path, G_FILE_TEST_IS_REGULAR) &&
                !pr_add_python_file(assignment, name, "config", err))
                return false;
        }
    }
    return true;
}

/* Returns the newly allocated name of the first test file in or below `directory`, or null. */
static char *find_test_file(const struct pr_assignment *assignment, const char *directory,
                            int depth) {
    g_autoptr(GPtrArray) entries =
        pr_assignment_list_directory(assignment, directory, &(struct pr_error){});
    struct pr_file_selector selector = pr_assignment_get_file_selector(assignment);
    for (size_t i = 0; entries && i < entries->len; i++) {
        const char *name = entries->pdata[i];
        if (pr_is_test_file(strrchr(name, '/') + 1) &&
            !pr_file_selector_has_assignment_file(&selector, name))
            return g_strdup(name);
        char *found_name = depth < MAX_STRAY_FILE_DEPTH && is_directory(assignment, name)
                               ? find_test_file(assignment, name, depth + 1)
                               : nullptr;
        if (found_name)
            return found_name;
    }
    return nullptr;
}

/* Adds one test file, without its text, for each top-level directory that is not searched although
 * pytest would find tests there. Test discovery rejects it unless pytest's settings exclude it. */
static bool add_stray_files(struct pr_assignment *assignment, struct pr_error *err) {
    g_autoptr(GPtrArray) entries = pr_assignment_list_directory(assignment, "", err);
    for (size_t i = 0; entries && i < entries->len; i++) {
        const char *directory = entries->pdata[i];
        char *name = pr_is_test_directory(directory) || is_foreign_directory(directory)
                         ? nullptr
                         : find_test_file(assignment, directory, 1);
        if (!name)
            continue;
        struct pr_python_file *file = g_new(struct pr_python_file, 1);
        *file = (struct pr_python_file){.file = {.name = name, .text = g_string_new(nullptr)},
                                        .role = "stray"};
        g_ptr_array_add(assignment->python_files, file);
    }
    return entries != nullptr;
}

/* Adds the test files among `names` if `selects_tests`, and otherwise all the other files. */
static bool add_files(struct pr_assignment *assignment, const GPtrArray *names, bool selects_tests,
                      struct pr_error *err) {
    for (size_t i = 0; i < names->len; i++) {
        g_autofree char *base_name = g_path_get_basename(names->pdata[i]);
        if (pr_is_test_file(base_name) == selects_tests &&
            !pr_add_python_file(assignment, names->pdata[i], selects_tests ? "test" : "helper",
                                err))
            return false;
    }
    return true;
}

/* Reads the first solution in solutions/pass, if there is one. */
static bool read_reference_solution(struct pr_assignment *assignment, struct pr_error *err) {
    g_autoptr(GPtrArray) names = pr_list_solutions(assignment, "pass", err);
    if (!names || names->len == 0)
        return names != nullptr;
    assignment->reference_solution = pr_read_solution(assignment, names->pdata[0], err);
    return assignment->reference_solution != nullptr;
}

/* Calibration uses the reference solution only for grouped tests. An assignment without tests also
 * needs it, since its doctests may become the tests. */
static bool needs_reference_solution(const struct pr_assignment *assignment) {
    for (size_t i = 0; i < assignment->tests->len; i++)
        if (pr_test_is_grouped(assignment->tests->pdata[i]))
            return true;
    return assignment->tests->len == 0 || pr_assignment_has_python_tests(assignment);
}

/* If the assignment has no other test, uses the doctests of its reference solution. */
static bool add_reference_doctests(struct pr_assignment *assignment, struct pr_error *err) {
    const struct pr_submission *reference = assignment->reference_solution;
    if (assignment->tests->len > 0 || pr_assignment_has_python_tests(assignment) || !reference ||
        !pr_has_extension(reference->author.submission_name, ".py") ||
        !strstr(reference->source->str, ">>> "))
        return true;
    return pr_add_python_file(assignment, reference->author.submission_name, "doctests", err);
}

bool pr_read_python_files(struct pr_assignment *assignment, struct pr_error *err) {
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) directories = g_ptr_array_new_with_free_func(g_free);
    if (!list_python_files(assignment, "", 0, names, directories, err) ||
        !add_files(assignment, names, true, err) ||
        (needs_reference_solution(assignment) && !read_reference_solution(assignment, err)) ||
        !add_reference_doctests(assignment, err))
        return false;
    return !pr_assignment_has_python_tests(assignment) ||
           (add_files(assignment, names, false, err) &&
            add_config_files(assignment, directories, err) && add_stray_files(assignment, err));
}
