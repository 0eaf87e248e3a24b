#include "host/assignment/assignment.h"

#include "host/assignment/test_kinds.h"

static void free_test_group(void *pointer) {
    struct pr_test_group *group = pointer;
    g_array_unref(group->cases);
    g_array_unref(group->case_limits);
    g_array_unref(group->test_indices);
    g_array_unref(group->is_hidden);
    g_array_unref(group->is_prerequisite);
    g_ptr_array_unref(group->hidden_test_ids);
    g_bytes_unref(group->code_cache);
    g_free(group);
}

static void free_test_override(void *pointer) {
    struct pr_test_override *override = pointer;
    g_free(override->pattern);
    g_free(override->location);
    g_free(override);
}

static void clear_file(struct pr_assignment_file *file) {
    g_free(file->name);
    pr_string_free(file->text);
}

static void free_checker(void *checker) {
    clear_file(checker);
    g_free(checker);
}

static void free_python_file(void *pointer) {
    struct pr_python_file *file = pointer;
    clear_file(&file->file);
    pr_buffer_free(&file->compiled_suite);
    g_free(file);
}

static void clear_confidential_path(void *pointer) {
    g_free(((struct pr_confidential_path *)pointer)->path);
}

struct pr_assignment *pr_assignment_new() {
    struct pr_assignment *assignment = g_new(struct pr_assignment, 1);
    *assignment = (struct pr_assignment){
        .module = g_strdup("solution"),
        .load_mode = PR_LOAD_AUTO,
        .code_constraints.entries = g_ptr_array_new_null_terminated(1, g_free, true),
        .tests = g_ptr_array_new_with_free_func((GDestroyNotify)pr_test_free),
        .test_overrides = g_ptr_array_new_with_free_func(free_test_override),
        .python_files = g_ptr_array_new_with_free_func(free_python_file),
        .checkers = g_hash_table_new_full(g_str_hash, g_str_equal, nullptr, free_checker),
        .groups = g_ptr_array_new_with_free_func(free_test_group),
        .provide_locations = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .confidential_paths = g_array_new(false, false, sizeof(struct pr_confidential_path)),
    };
    g_array_set_clear_func(assignment->confidential_paths, clear_confidential_path);
    return assignment;
}

void pr_assignment_free(struct pr_assignment *assignment) {
    if (!assignment)
        return;
    char *strings[] = {assignment->path,
                       assignment->title,
                       assignment->module,
                       assignment->setup,
                       assignment->setup_location,
                       assignment->policy_reference,
                       assignment->policy_location,
                       assignment->test_imports,
                       assignment->package.validator.file_name,
                       assignment->file_name,
                       assignment->hash};
    PR_FOR_EACH(string, strings) {
        g_free(*string);
    }
    GPtrArray *arrays[] = {assignment->tests, assignment->test_overrides, assignment->groups,
                           assignment->python_files, assignment->code_constraints.entries};
    PR_FOR_EACH(array, arrays) {
        g_ptr_array_unref(*array);
    }
    g_hash_table_unref(assignment->checkers);
    g_hash_table_unref(assignment->provide_locations);
    g_array_unref(assignment->confidential_paths);
    g_clear_pointer(&assignment->package.constants, g_hash_table_unref);
    g_clear_pointer(&assignment->test_identifiers, g_hash_table_unref);
    pr_submission_unref(assignment->reference_solution);
    pr_buffer_free(&assignment->provided_files);
    pr_buffer_free(&assignment->test_runner_files);
    pr_buffer_free(&assignment->package.validator.files);
    pr_score_tree_free(assignment->score_tree);
    pr_policy_unref(assignment->policy);
    g_free(assignment);
}

struct pr_test *pr_assignment_add_test(struct pr_assignment *assignment, enum pr_test_kind kind,
                                       char *name, char *location) {
    struct pr_test *test = pr_test_new(kind, name, location);
    g_ptr_array_add(assignment->tests, test);
    return test;
}

void pr_assignment_add_confidential_path(struct pr_assignment *assignment, const char *path,
                                         const char *description) {
    struct pr_confidential_path entry = {g_strdup(path), description};
    g_array_append_val(assignment->confidential_paths, entry);
}

char *pr_assignment_get_directory_name(const struct pr_assignment *assignment) {
    g_autofree char *absolute_path = g_canonicalize_filename(assignment->path, nullptr);
    return g_utf8_make_valid(strrchr(absolute_path, '/') + 1, -1);
}

char *pr_assignment_get_title(const struct pr_assignment *assignment) {
    return assignment->title ? g_strdup(assignment->title)
                             : pr_assignment_get_directory_name(assignment);
}

struct pr_limits pr_assignment_get_default_limits(const struct pr_assignment *assignment) {
    struct pr_limits limits = assignment->policy->limits;
    pr_limits_apply_overrides(&limits, &assignment->base_limits);
    pr_limits_apply_overrides(&limits, &assignment->defaults.limits);
    pr_limits_apply_overrides(&limits, &assignment->forced_limits);
    return limits;
}

struct pr_file_selector pr_assignment_get_file_selector(const struct pr_assignment *assignment) {
    return (struct pr_file_selector){.module_name = assignment->module,
                                     .test_identifiers = assignment->test_identifiers,
                                     .assignment_files =
                                         pr_buffer_get_span(&assignment->provided_files)};
}

bool pr_assignment_has_python_tests(const struct pr_assignment *assignment) {
    for (size_t i = 0; i < assignment->python_files->len; i++) {
        const struct pr_python_file *file = assignment->python_files->pdata[i];
        if (strcmp(file->role, "test") == 0 || strcmp(file->role, "doctests") == 0)
            return true;
    }
    return false;
}
