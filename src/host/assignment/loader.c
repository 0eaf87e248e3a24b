#include "host/assignment/loader.h"

#include "host/assignment/formats/icpc/package.h"
#include "host/assignment/formats/native.h"
#include "host/assignment/formats/test_file.h"
#include "host/assignment/leak_check.h"
#include "host/policy/policy_file.h"

/* The native format accepts any directory, so it must follow the other directory formats. */
static const struct pr_assignment_format formats[] = {
    {.name = "test_file",
     .detect = pr_test_file_detect_assignment,
     .load = pr_test_file_load_assignment},
    {.name = "icpc", .detect = pr_icpc_detect_package, .load = pr_icpc_load_package},
    {.name = "native", .detect = pr_native_detect_assignment, .load = pr_native_load_assignment},
};

const struct pr_assignment_format *
pr_detect_assignment_format(const struct pr_assignment_source *source) {
    PR_FOR_EACH(format, formats) {
        if (format->detect(source))
            return format;
    }
    return nullptr;
}

static bool load_source(struct pr_assignment *assignment, const struct pr_assignment_source *source,
                        struct pr_error *err) {
    assignment->has_directory = source->directory != nullptr;
    assignment->path = g_strdup(source->directory ? source->directory : "assignment");
    const struct pr_assignment_format *format = pr_detect_assignment_format(source);
    if (!format)
        return pr_error_set(
            err, PR_BAD_INPUT,
            "%s: an assignment is a directory, its assignment.yaml, or a Python test file",
            source->file_path);
    return format->load(assignment, source, err) && pr_check_provided_files(assignment, err);
}

static bool load_path(struct pr_assignment *assignment, const char *path, struct pr_error *err) {
    if (access(path, F_OK) != 0)
        return pr_error_set_errno(err, PR_BAD_INPUT, "%s", path);
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return load_source(assignment, &(struct pr_assignment_source){.directory = path}, err);
    g_autofree char *directory = g_path_get_dirname(path);
    return load_source(
        assignment, &(struct pr_assignment_source){.directory = directory, .file_path = path}, err);
}

static bool load_policy(struct pr_assignment *assignment,
                        const struct pr_policy_overrides *overrides, struct pr_error *err) {
    assignment->policy = pr_policy_load_with_overrides(overrides, assignment->policy_reference,
                                                       assignment->path, err);
    if (!assignment->policy && assignment->policy_location && !overrides->policy &&
        !overrides->allowed_imports)
        pr_error_add_context(err, "%s", assignment->policy_location);
    return assignment->policy != nullptr;
}

struct pr_assignment *pr_assignment_load(const char *path,
                                         const struct pr_policy_overrides *overrides,
                                         struct pr_error *err) {
    cleanup_assignment struct pr_assignment *assignment = pr_assignment_new();
    assignment->forced_limits = overrides->limits;
    bool is_loaded = load_path(assignment, path, err) && load_policy(assignment, overrides, err);
    return is_loaded ? TAKE_PTR(assignment) : nullptr;
}

struct pr_assignment *pr_assignment_load_from_request(const char *path, json_t *settings,
                                                      bool is_trusted, struct pr_error *err) {
    cleanup_assignment struct pr_assignment *assignment = pr_assignment_new();
    assignment->restricts_paths = !is_trusted || !path;
    struct pr_assignment_source source = {.directory = path, .settings = settings};
    bool is_loaded = path && !settings ? load_path(assignment, path, err)
                                       : load_source(assignment, &source, err);
    return is_loaded ? TAKE_PTR(assignment) : nullptr;
}
