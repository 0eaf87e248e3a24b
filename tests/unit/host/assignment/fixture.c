#include "fixture.h"

#include "common/base/directory.h"
#include "host/assignment/loader.h"
#include "host/assignment/test_plan.h"
#include "unit.h"

char *fixture_create_directory(const char *const *files) {
    char *directory = g_dir_make_tmp("proctor-unit-XXXXXX", nullptr);
    ck_assert_ptr_nonnull(directory);
    for (; *files; files += 2) {
        g_autofree char *path = g_build_filename(directory, files[0], nullptr);
        g_autofree char *parent = g_path_get_dirname(path);
        ck_assert_int_eq(g_mkdir_with_parents(parent, 0700), 0);
        ck_assert(g_file_set_contents(path, files[1], -1, nullptr));
    }
    return directory;
}

void fixture_remove_directory(char **path) {
    pr_directory_remove_tree(*path);
    g_free(*path);
}

struct pr_assignment *fixture_load_directory(const char *directory, struct pr_error *err) {
    cleanup_assignment struct pr_assignment *assignment =
        pr_assignment_load_from_request(directory, nullptr, false, err);
    if (!assignment)
        return nullptr;
    assignment->policy = pr_policy_new("standard");
    assignment->policy->limits = (struct pr_limits){.time_ms = 3000,
                                                    .memory = 256 << 20,
                                                    .output = 16 << 20,
                                                    .disk = 16 << 20,
                                                    .files = 1000,
                                                    .threads = 256,
                                                    .processes = 1};
    return pr_test_plan_create(assignment, err) ? TAKE_PTR(assignment) : nullptr;
}

struct pr_assignment *fixture_try_load_yaml(const char *yaml, struct pr_error *err) {
    cleanup_fixture_directory char *directory = CREATE_DIRECTORY("assignment.yaml", yaml);
    return fixture_load_directory(directory, err);
}

struct pr_assignment *fixture_load_yaml(const char *yaml) {
    struct pr_error err = {};
    struct pr_assignment *assignment = fixture_try_load_yaml(yaml, &err);
    ck_assert_msg(assignment, "%s", err.message);
    return assignment;
}

struct pr_test *fixture_get_test(const struct pr_assignment *assignment, size_t index) {
    ck_assert_uint_lt(index, assignment->tests->len);
    return assignment->tests->pdata[index];
}

struct pr_result *fixture_create_result(enum pr_verdict verdict) {
    struct pr_result *result = pr_result_new();
    result->verdict = verdict;
    return result;
}
