#include "host/assignment/solutions.h"

#include "host/assignment/assignment_directory.h"
#include "host/assignment/formats/icpc/constants.h"

/* A problem package also has solutions in other languages, so there a directory counts only if it
 * contains a Python file. An unreadable directory counts, so that reading it reports the error. */
static bool is_python_solution(const struct pr_assignment *assignment, const char *name) {
    g_autofree char *path = g_build_filename(assignment->path, name, nullptr);
    if (!g_file_test(path, G_FILE_TEST_IS_DIR))
        return pr_has_extension(path, ".py") || pr_has_extension(path, ".ipynb");
    if (!assignment->score_tree)
        return true;
    g_autoptr(GPtrArray) file_names = pr_list_directory(path, &(struct pr_error){});
    for (size_t i = 0; file_names && i < file_names->len; i++)
        if (pr_has_extension(file_names->pdata[i], ".py"))
            return true;
    return !file_names;
}

/* Returns the newly allocated relative path of the directory of `category`, or null. */
static char *find_category_directory(const struct pr_assignment *assignment, const char *category) {
    bool is_native = strcmp(category, "pass") == 0 || strcmp(category, "fail") == 0;
    if (!is_native && !assignment->score_tree)
        return nullptr;
    g_autofree char *parent =
        pr_assignment_find_directory(assignment, "", is_native ? "solutions" : "submissions");
    return parent ? pr_assignment_find_directory(assignment, parent, category) : nullptr;
}

GPtrArray *pr_list_solutions(const struct pr_assignment *assignment, const char *category,
                             struct pr_error *err) {
    g_autofree char *directory = find_category_directory(assignment, category);
    GPtrArray *names = pr_assignment_list_directory(assignment, directory, err);
    for (size_t i = names ? names->len : 0; i-- > 0;)
        if (!is_python_solution(assignment, names->pdata[i]))
            g_ptr_array_remove_index(names, (unsigned)i);
    return names;
}

struct pr_submission *pr_read_solution(const struct pr_assignment *assignment, const char *name,
                                       struct pr_error *err) {
    g_autofree char *path = g_build_filename(assignment->path, name, nullptr);
    struct pr_file_selector selector = pr_assignment_get_file_selector(assignment);
    cleanup_submission struct pr_submission *solution =
        pr_submission_load_path(path, &selector, err);
    if (!solution)
        return nullptr;
    if (solution->load_error) {
        *err = *solution->load_error;
        return nullptr;
    }
    pr_icpc_substitute_constants(assignment->package.constants, solution->source);
    if (assignment->package.constants) {
        cleanup_buffer struct pr_buffer files = solution->extra_files;
        solution->extra_files = (struct pr_buffer){};
        pr_icpc_substitute_constants_in_files(assignment->package.constants,
                                              pr_buffer_get_span(&files), &solution->extra_files);
    }
    g_free(solution->author.submission_name);
    solution->author.submission_name = g_strdup(name);
    return TAKE_PTR(solution);
}
