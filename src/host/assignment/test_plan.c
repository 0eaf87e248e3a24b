#include "host/assignment/test_plan.h"

#include "common/base/os.h"
#include "host/assignment/hash.h"
#include "host/assignment/test_kinds.h"
#include "host/supervisor/readable_paths.h"

/* Fills each unset setting of `test` from the assignment's defaults and the built-in defaults. */
static void apply_default_settings(const struct pr_assignment *assignment, struct pr_test *test) {
    struct pr_test_settings settings = {.points = PR_POINT,
                                        .hidden = PR_TRISTATE_FALSE,
                                        .sealed = PR_TRISTATE_TRUE,
                                        .limits = assignment->policy->limits,
                                        .compare = PR_COMPARE_LINES};
    pr_limits_apply_overrides(&settings.limits, &assignment->base_limits);
    /* The correct output must never exceed the default output limit. */
    struct pr_test_definition definition = pr_test_get_definition(test);
    if (definition.expected_output)
        settings.limits.output =
            pr_max(settings.limits.output, 2 * (int64_t)definition.expected_output->len);
    pr_test_settings_apply_overrides(&settings, &assignment->defaults);
    pr_test_settings_apply_overrides(&settings, &test->settings);
    test->settings = settings;
}

static bool apply_test_override(struct pr_assignment *assignment,
                                const struct pr_test_override *override, struct pr_error *err) {
    bool has_match = false;
    for (size_t i = 0; i < assignment->tests->len; i++) {
        struct pr_test *test = assignment->tests->pdata[i];
        if (!pr_test_match_pattern(test, override->pattern))
            continue;
        has_match = true;
        pr_test_settings_apply_overrides(&test->settings, &override->settings);
    }
    return has_match || pr_error_set(err, PR_BAD_INPUT, "%s: no test's name matches '%.80s'",
                                     override->location, override->pattern);
}

static bool resolve_settings(struct pr_assignment *assignment, struct pr_error *err) {
    for (size_t i = 0; i < assignment->tests->len; i++)
        apply_default_settings(assignment, assignment->tests->pdata[i]);
    for (size_t i = 0; i < assignment->test_overrides->len; i++)
        if (!apply_test_override(assignment, assignment->test_overrides->pdata[i], err))
            return false;
    for (size_t i = 0; i < assignment->tests->len; i++) {
        struct pr_test *test = assignment->tests->pdata[i];
        pr_limits_apply_overrides(&test->settings.limits, &assignment->forced_limits);
        assignment->allows_subprocesses |= test->settings.limits.processes > 1;
        const struct pr_test_handler *handler = pr_test_get_handler(test);
        if (handler->apply_settings && !handler->apply_settings(test, err))
            return false;
    }
    return true;
}

/* Replaces each test's points with its part of the score tree's maximum score. */
static void distribute_points(struct pr_assignment *assignment) {
    GPtrArray *tests = assignment->tests;
    g_autofree int64_t *points = g_new(int64_t, tests->len);
    for (size_t i = 0; i < tests->len; i++) {
        struct pr_test *test = tests->pdata[i];
        points[i] = test->nominal_points = test->settings.points;
    }
    pr_score_tree_set_max_points(assignment->score_tree, points);
    pr_score_tree_compute_scores(assignment->score_tree, nullptr, points);
    for (size_t i = 0; i < tests->len; i++)
        ((struct pr_test *)tests->pdata[i])->settings.points = points[i];
}

static void collect_test_identifiers(struct pr_assignment *assignment) {
    g_autoptr(GHashTable) identifiers =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    for (size_t i = 0; i < assignment->tests->len; i++) {
        const struct pr_test *test = assignment->tests->pdata[i];
        const struct pr_test_handler *handler = pr_test_get_handler(test);
        if (handler->collect_identifiers)
            handler->collect_identifiers(test, identifiers);
    }
    for (size_t i = 0; i < assignment->python_files->len; i++) {
        const struct pr_python_file *file = assignment->python_files->pdata[i];
        if (file->compiled_suite.size > 0)
            pr_collect_identifiers(identifiers, file->file.text->str);
    }
    if (g_hash_table_size(identifiers) > 0)
        assignment->test_identifiers = g_steal_pointer(&identifiers);
}

bool pr_test_plan_create(struct pr_assignment *assignment, struct pr_error *err) {
    assignment->file_name = g_strconcat(assignment->module, ".py", nullptr);
    if (!resolve_settings(assignment, err))
        return false;
    if (assignment->score_tree)
        distribute_points(assignment);
    collect_test_identifiers(assignment);
    struct pr_file_selector selector = pr_assignment_get_file_selector(assignment);
    if (pr_file_selector_has_assignment_file(&selector, assignment->file_name))
        return pr_error_set(err, PR_BAD_INPUT,
                            "%s: a provided file cannot have the submission's name, %s",
                            assignment->path, assignment->file_name);
    pr_assign_test_names(assignment->tests);
    return pr_test_plan_update(assignment, err) &&
           (!assignment->has_directory ||
            pr_check_path_unreadable(assignment->path, assignment->policy,
                                     assignment->allows_subprocesses, err));
}

/* Returns `limits` without those that the host can change between the cases of one sandbox. */
static struct pr_limits get_sandbox_limits(struct pr_limits limits) {
    limits.time_ms = limits.wall_ms = limits.output = 0;
    return limits;
}

static bool can_share_group(const struct pr_test *a, const struct pr_test *b) {
    const struct pr_test_handler *handler = pr_test_get_handler(a);
    struct pr_limits a_limits = get_sandbox_limits(a->settings.limits);
    struct pr_limits b_limits = get_sandbox_limits(b->settings.limits);
    return a->kind == b->kind && a->settings.sealed == b->settings.sealed &&
           a->settings.checker == b->settings.checker &&
           memcmp(&a_limits, &b_limits, sizeof a_limits) == 0 &&
           (!handler->can_share_group || handler->can_share_group(a, b));
}

static bool are_in_same_file(const struct pr_test *a, const struct pr_test *b) {
    return a->kind == PR_TEST_PYTHON && b->kind == PR_TEST_PYTHON &&
           a->python.file == b->python.file;
}

static struct pr_test_group *find_or_create_group(struct pr_assignment *assignment,
                                                  const struct pr_test *test) {
    for (size_t i = assignment->groups->len; i-- > 0;) {
        struct pr_test_group *group = assignment->groups->pdata[i];
        if (can_share_group(group->first_test, test))
            return group;
    }
    struct pr_test_group *group = g_new(struct pr_test_group, 1);
    *group = (struct pr_test_group){
        .first_test = test,
        .limits = test->settings.limits,
        .cases = g_array_new(false, false, sizeof(struct pr_test_case)),
        .case_limits = g_array_new(false, false, sizeof(struct pr_limits)),
        .test_indices = g_array_new(false, false, sizeof(size_t)),
        .is_hidden = g_array_new(false, false, sizeof(bool)),
        .is_prerequisite = g_array_new(false, false, sizeof(bool)),
        .hidden_test_ids = g_ptr_array_new_null_terminated(1, nullptr, true)};
    g_ptr_array_add(assignment->groups, group);
    return group;
}

static void append_case(struct pr_test_group *group, const struct pr_test *test, size_t test_index,
                        bool is_prerequisite) {
    struct pr_test_definition definition = pr_test_get_definition(test);
    struct pr_test_case test_case = {.call = definition.call,
                                     .expect = definition.expect,
                                     .raises = definition.raises,
                                     .tolerance = test->settings.tolerance,
                                     .data_only = test->data_only};
    struct pr_limits limits = group->limits;
    limits.time_ms = test->settings.limits.time_ms;
    limits.wall_ms = pr_limits_get_wall_ms(&test->settings.limits);
    limits.output = test->settings.limits.output;
    group->limits.wall_ms = pr_max(pr_limits_get_wall_ms(&group->limits), limits.wall_ms);
    group->limits.time_ms = pr_max(group->limits.time_ms, limits.time_ms);
    group->limits.output = pr_max(group->limits.output, limits.output);
    bool is_hidden = pr_test_is_hidden(test);
    g_array_append_val(group->cases, test_case);
    g_array_append_val(group->case_limits, limits);
    g_array_append_val(group->test_indices, test_index);
    g_array_append_val(group->is_hidden, is_hidden);
    g_array_append_val(group->is_prerequisite, is_prerequisite);
}

/* Appends the test at `test_index` to its group, after the earlier tests of its file that the group
 * lacks. */
static void add_test_to_group(struct pr_assignment *assignment, size_t test_index) {
    const struct pr_test *test = assignment->tests->pdata[test_index];
    struct pr_test_group *group = find_or_create_group(assignment, test);
    const GArray *indices = group->test_indices;
    size_t next_index = indices->len ? g_array_index(indices, size_t, indices->len - 1) + 1 : 0;
    for (size_t i = next_index; i < test_index; i++)
        if (are_in_same_file(assignment->tests->pdata[i], test))
            append_case(group, assignment->tests->pdata[i], i, true);
    append_case(group, test, test_index, false);
}

static void collect_hidden_test_ids(const GPtrArray *tests, struct pr_test_group *group) {
    for (size_t i = 0; i < tests->len; i++) {
        const struct pr_test *test = tests->pdata[i];
        if (pr_test_is_hidden(test) && are_in_same_file(test, group->first_test))
            g_ptr_array_add(group->hidden_test_ids, test->python.id);
    }
}

bool pr_test_plan_update(struct pr_assignment *assignment, struct pr_error *err) {
    g_ptr_array_set_size(assignment->groups, 0);
    for (size_t i = 0; i < assignment->tests->len; i++)
        if (pr_test_is_grouped(assignment->tests->pdata[i]))
            add_test_to_group(assignment, i);
    for (size_t i = 0; i < assignment->groups->len; i++)
        collect_hidden_test_ids(assignment->tests, assignment->groups->pdata[i]);
    assignment->max_score = 0;
    for (size_t i = 0; i < assignment->tests->len; i++)
        assignment->max_score += ((struct pr_test *)assignment->tests->pdata[i])->settings.points;
    g_free(assignment->hash);
    assignment->hash = pr_compute_assignment_hash(assignment);
    return assignment->tests->len > 0 ||
           pr_error_set(err, PR_BAD_INPUT, "%s: the assignment has no tests: all are skipped",
                        assignment->path);
}
