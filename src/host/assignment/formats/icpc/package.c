#include "host/assignment/formats/icpc/package.h"

#include "common/ipc/file_list.h"
#include "host/assignment/assignment_files.h"
#include "host/assignment/formats/icpc/constants.h"
#include "host/assignment/formats/icpc/problem_settings.h"
#include "host/assignment/formats/icpc/test_data.h"
#include "host/assignment/settings_file.h"

#include <math.h>

static bool has_entry(const char *directory, const char *name) {
    g_autofree char *path = g_build_filename(directory, name, nullptr);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

bool pr_icpc_detect_package(const struct pr_assignment_source *source) {
    const char *directory = source->directory;
    if (!directory || !pr_assignment_source_is_directory(source))
        return false;
    return has_entry(directory, "problem.yaml")
               ? has_entry(directory, "data")
               : has_entry(directory, "data/secret") && !has_entry(directory, "assignment.yaml");
}

static void apply_problem_settings(struct pr_assignment *assignment,
                                   const struct pr_icpc_problem_settings *problem) {
    assignment->title = g_strdup(problem->title);
    assignment->defaults.limits =
        (struct pr_limits){.time_ms = llround(problem->time_limit_seconds * 1000),
                           .memory = llround(problem->memory_mb * (1 << 20)),
                           .output = llround(problem->output_mb * (1 << 20))};
    assignment->package.constants = g_hash_table_ref(problem->constants);
    assignment->package.time_multiplier = problem->time_multiplier;
    assignment->package.time_step_ms = llround(problem->time_resolution_seconds * 1000);
}

/* Returns the newly allocated path of the directory that holds the validator's files: the only
 * entry of `parent` if that is a directory, and otherwise `parent`. */
static char *find_validator_directory(const char *parent, struct pr_error *err) {
    g_autoptr(GPtrArray) names = pr_list_directory(parent, err);
    if (!names)
        return nullptr;
    if (names->len == 1) {
        g_autofree char *path = g_build_filename(parent, names->pdata[0], nullptr);
        if (g_file_test(path, G_FILE_TEST_IS_DIR))
            return g_steal_pointer(&path);
    } else if (g_str_has_suffix(parent, "output_validators")) {
        pr_error_set(err, PR_BAD_INPUT, "%s: proctor runs one output validator, and there are %u",
                     parent, names->len);
        return nullptr;
    }
    return g_strdup(parent);
}

/* Appends the files under `directory` to `file_list`, with the constants substituted. */
static bool pack_program_files(struct pr_buffer *file_list, const char *directory,
                               GHashTable *constants, struct pr_error *err) {
    cleanup_buffer struct pr_buffer files = {};
    if (!pr_pack_assignment_files(&files, directory, "", err))
        return false;
    pr_icpc_substitute_constants_in_files(constants, pr_buffer_get_span(&files), file_list);
    return !file_list->failed ||
           pr_error_set(err, PR_SYSTEM, "out of memory while reading %s", directory);
}

static bool read_validator(struct pr_output_validator *validator, const char *parent,
                           GHashTable *constants, struct pr_error *err) {
    g_autofree char *directory = find_validator_directory(parent, err);
    if (!directory || !pack_program_files(&validator->files, directory, constants, err))
        return false;
    const char *last_module = nullptr, *main_module = nullptr;
    size_t module_count = 0;
    struct pr_input_file file;
    PR_FOR_EACH_INPUT_FILE(file, pr_buffer_get_span(&validator->files)) {
        if (pr_has_extension(file.name, ".py") && !strchr(file.name, '/')) {
            module_count++;
            last_module = file.name;
            if (strcmp(file.name, "__main__.py") == 0 || strcmp(file.name, "main.py") == 0)
                main_module = file.name;
        }
    }
    if (module_count == 0)
        return pr_error_set(err, PR_BAD_INPUT,
                            "%s: the output validator is not written in Python, and proctor runs "
                            "no compiled validator",
                            directory);
    if (module_count > 1 && !main_module)
        return pr_error_set(err, PR_BAD_INPUT,
                            "%s: name the output validator's main file __main__.py", directory);
    validator->file_name = g_strdup(main_module ? main_module : last_module);
    return true;
}

/* Reads the custom output validator, if there is one. In the 2025-09 format, the presence of its
 * directory enables it. */
static bool read_optional_validator(struct pr_assignment *assignment,
                                    struct pr_icpc_problem_settings *problem,
                                    struct pr_error *err) {
    const char *name =
        has_entry(assignment->path, "output_validator") ? "output_validator" : "output_validators";
    problem->has_custom_validator |= !problem->is_legacy && has_entry(assignment->path, name);
    g_autofree char *path = g_build_filename(assignment->path, name, nullptr);
    return !problem->has_custom_validator ||
           read_validator(&assignment->package.validator, path, problem->constants, err);
}

static bool read_included_files(struct pr_assignment *assignment, struct pr_error *err) {
    const char *name =
        has_entry(assignment->path, "include/python3") ? "include/python3" : "include/default";
    g_autofree char *directory = g_build_filename(assignment->path, name, nullptr);
    if (has_entry(directory, "__main__.py") || has_entry(directory, "main.py"))
        return pr_error_set(err, PR_BAD_INPUT, "%s: proctor cannot grade a problem with a driver",
                            directory);
    return !g_file_test(directory, G_FILE_TEST_EXISTS) ||
           pack_program_files(&assignment->provided_files, directory, assignment->package.constants,
                              err);
}

static void add_confidential_paths(struct pr_assignment *assignment) {
    static const struct {
        const char *name, *description;
    } entries[] = {
        {"problem.yaml", "the package's settings file"},
        {"data", "part of the test data"},
        {"generators", "part of a generator of test data"},
        {"output_validator", "part of the output validator"},
        {"output_validators", "part of the output validator"},
    };
    PR_FOR_EACH(entry, entries) {
        g_autofree char *path = g_build_filename(assignment->path, entry->name, nullptr);
        pr_assignment_add_confidential_path(assignment, path, entry->description);
    }
}

bool pr_icpc_load_package(struct pr_assignment *assignment,
                          const struct pr_assignment_source *source, struct pr_error *err) {
    cleanup_problem_settings struct pr_icpc_problem_settings problem = {};
    if (!pr_icpc_read_problem_settings(&problem, assignment->path, err))
        return false;
    apply_problem_settings(assignment, &problem);
    add_confidential_paths(assignment);
    if (!read_included_files(assignment, err) ||
        !read_optional_validator(assignment, &problem, err) ||
        !pr_icpc_read_test_data(assignment, &problem, err))
        return false;
    size_t test_count = assignment->tests->len;
    if (!pr_read_assignment_settings(assignment, source->settings, nullptr, err))
        return false;
    return (assignment->tests->len == test_count && !pr_assignment_has_python_tests(assignment)) ||
           pr_error_set(err, PR_BAD_INPUT,
                        "%s: a problem package's tests are those in data/; its assignment.yaml "
                        "cannot add tests",
                        assignment->path);
}
