/* Every `name` in this file is a path relative to the package's data directory. */
#include "host/assignment/formats/icpc/test_data.h"

#include "host/assignment/assignment_directory.h"
#include "host/assignment/assignment_files.h"
#include "host/assignment/case_files.h"
#include "host/assignment/formats/icpc/group_settings.h"
#include "host/assignment/misnamed_files.h"

constexpr int64_t DEFAULT_SECRET_POINTS = 100 * PR_POINT;

struct data_reader {
    struct pr_assignment *assignment;
    const struct pr_icpc_problem_settings *problem;
    GHashTable *completed_groups; /* name -> struct pr_score_node */
    struct pr_error *err;
};

static char *build_data_path(const struct data_reader *reader, const char *name,
                             const char *suffix) {
    g_autofree char *file_name = g_strconcat(name, suffix, nullptr);
    return g_build_filename(reader->assignment->path, "data", file_name, nullptr);
}

/* Returns a new string vector with the elements of `first` and `second`, which may be null. */
static char **concatenate_words(GPtrArray *first, GPtrArray *second) {
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    GPtrArray *lists[] = {first, second};
    PR_FOR_EACH(list, lists) {
        for (size_t i = 0; *list && i < (*list)->len; i++)
            g_strv_builder_add(builder, (*list)->pdata[i]);
    }
    return g_strv_builder_end(builder);
}

/* Reads the input, the expected output and any NAME.files directory of `test`. */
static bool read_test_files(const struct data_reader *reader, struct pr_test *test) {
    struct pr_io_test *io = &test->io;
    io->input = pr_read_case_text(test->location, reader->err);
    if (!io->input)
        return false;
    g_autofree char *ans_path = build_data_path(reader, test->name, ".ans");
    g_autofree char *out_path = build_data_path(reader, test->name, ".out");
    bool uses_out_file = access(ans_path, F_OK) != 0 && access(out_path, F_OK) == 0;
    io->expected_output = pr_read_case_text(uses_out_file ? out_path : ans_path, reader->err);
    if (!io->expected_output)
        return false;
    g_autofree char *directory = build_data_path(reader, test->name, ".files");
    if (!g_file_test(directory, G_FILE_TEST_IS_DIR))
        return true;
    struct pr_span common_files = pr_buffer_get_span(&reader->assignment->provided_files);
    pr_buffer_append(&io->provided_files, common_files.data, common_files.size);
    return pr_pack_assignment_files(&io->provided_files, directory, "", reader->err);
}

static bool add_test(const struct data_reader *reader, const char *input_name,
                     struct pr_score_node *group,
                     const struct pr_icpc_group_settings *group_settings) {
    struct pr_assignment *assignment = reader->assignment;
    const struct pr_icpc_problem_settings *problem = reader->problem;
    struct pr_test *test = pr_assignment_add_test(
        assignment, PR_TEST_IO, g_strndup(input_name, strlen(input_name) - strlen(".in")),
        build_data_path(reader, input_name, ""));
    g_autofree char *settings_path = build_data_path(reader, test->name, ".yaml");
    cleanup_group_settings struct pr_icpc_group_settings settings = {};
    if (!pr_icpc_read_group_settings(&settings, group_settings, settings_path, nullptr,
                                     reader->err) ||
        !read_test_files(reader, test))
        return false;
    test->io.args = concatenate_words(settings.args, nullptr);
    test->io.validator_flags =
        concatenate_words(problem->validator_flags, settings.validator_flags);
    test->io.validator = &assignment->package.validator;
    test->settings = (struct pr_test_settings){
        .has_points = problem->is_scoring,
        .points = settings.accept_points,
        .hidden = g_str_has_prefix(input_name, "sample/") ? PR_TRISTATE_FALSE : PR_TRISTATE_TRUE,
        .compare = problem->has_custom_validator ? PR_COMPARE_VALIDATOR : PR_COMPARE_PACKAGE};
    struct pr_score_node *node = pr_score_tree_add_test(group, assignment->tests->len - 1);
    node->options.reject_points = problem->is_scoring ? settings.scoring.reject_points : 0;
    return problem->has_custom_validator ||
           pr_token_rules_parse_flags(test->io.validator_flags, &test->io.token_rules,
                                      reader->err) ||
           pr_error_add_context(reader->err, "%s", test->location);
}

/* Returns what a custom validator's score files mean for `test`; see _proctor/validator.py. */
static const char *get_score_mode(const struct pr_icpc_problem_settings *problem,
                                  const struct pr_test *test, bool is_pass_fail_group) {
    if (!problem->is_scoring)
        return "forbidden";
    if (problem->is_legacy)
        return problem->validator_outputs_score ? "required" : "forbidden";
    if (g_str_has_prefix(test->name, "sample/"))
        return "ignored";
    return is_pass_fail_group ? "forbidden" : "optional";
}

/* Inserts the score mode before the validator flags of each test that is a child of `group`. */
static void prepend_score_modes(const struct data_reader *reader,
                                const struct pr_score_node *group) {
    for (size_t i = 0; i < group->children->len; i++) {
        const struct pr_score_node *child = group->children->pdata[i];
        if (child->children)
            continue;
        struct pr_test *test = reader->assignment->tests->pdata[child->test_index];
        g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
        g_strv_builder_add(builder,
                           get_score_mode(reader->problem, test, group->options.all_or_nothing));
        g_strv_builder_addv(builder, (const char **)test->io.validator_flags);
        g_strfreev(test->io.validator_flags);
        test->io.validator_flags = g_strv_builder_end(builder);
    }
}

/* Sets the points of the tests that are direct children of `group`. A sum divides `group_points`
 * among all children; with any other aggregation, each test is worth `group_points`. */
static void assign_test_points(const struct data_reader *reader, const struct pr_score_node *group,
                               int64_t group_points) {
    int64_t remaining_points = group_points;
    for (size_t i = 0; i < group->children->len; i++) {
        const struct pr_score_node *child = group->children->pdata[i];
        int64_t points = group->options.aggregation == PR_AGGREGATE_SUM
                             ? remaining_points / (int64_t)(group->children->len - i)
                             : group_points;
        if (group->options.aggregation == PR_AGGREGATE_SUM)
            remaining_points -= points;
        if (child->children)
            continue;
        struct pr_test *test = reader->assignment->tests->pdata[child->test_index];
        test->settings.points = points;
    }
}

static void apply_legacy_scoring(const struct data_reader *reader, struct pr_score_node *group,
                                 const struct pr_icpc_group_settings *settings) {
    group->options = settings->scoring;
    /* An empty group has no result, so it affects no minimum or average. */
    group->options.ignored = group->children->len == 0;
    group->options.stop_on_reject = !settings->continues_on_reject;
    if (reader->problem->validator_outputs_score && settings->range_max >= 0)
        assign_test_points(reader, group, settings->range_max);
    struct pr_score_node *sample_group = g_hash_table_lookup(reader->completed_groups, "sample");
    if (settings->ignores_sample && sample_group)
        sample_group->options.ignored = true;
}

static bool add_prerequisites(const struct data_reader *reader, struct pr_score_node *group,
                              const GPtrArray *names, const char *settings_path) {
    for (size_t i = 0; names && i < names->len; i++) {
        const char *name = names->pdata[i];
        struct pr_score_node *prerequisite = g_hash_table_lookup(reader->completed_groups, name);
        if (!prerequisite || g_str_has_prefix(name, group->name))
            return pr_error_set(reader->err, PR_BAD_INPUT,
                                "%s: require_pass: no earlier group is named '%.80s'",
                                settings_path, name);
        g_ptr_array_add(group->prerequisites, prerequisite);
    }
    return true;
}

/* Checks the subgroups of `group` against its `max_points`. A pass-fail group with subgroups earns
 * its own points, whatever theirs add up to. */
static bool apply_subgroup_scores(const struct data_reader *reader, struct pr_score_node *group,
                                  const char *settings_path) {
    size_t subgroup_count = 0;
    int64_t total_points = 0, min_points = INT64_MAX;
    for (size_t i = 0; i < group->children->len; i++) {
        const struct pr_score_node *child = group->children->pdata[i];
        if (!child->children)
            continue;
        subgroup_count++;
        total_points += child->max_points;
        min_points = MIN(min_points, child->max_points);
    }
    if (subgroup_count == 0)
        return true;
    if (subgroup_count < group->children->len)
        return pr_error_set(
            reader->err, PR_BAD_INPUT,
            "%s/data/%s: there are both test groups and tests outside them; add a "
            "test_group.yaml to each subdirectory, and move the other tests into one",
            reader->assignment->path, group->name);
    group->options.has_fixed_score = group->options.all_or_nothing;
    group->options.fixed_score = group->max_points;
    int64_t points = group->options.aggregation == PR_AGGREGATE_MIN ? min_points : total_points;
    return group->options.has_fixed_score || points <= group->max_points ||
           pr_error_set(reader->err, PR_BAD_INPUT,
                        "%s: the groups can earn %.15g points, but the max_score of %s is %.15g",
                        settings_path, (double)points / PR_POINT, group->name,
                        (double)group->max_points / PR_POINT);
}

static bool apply_2025_scoring(const struct data_reader *reader, struct pr_score_node *group,
                               const struct pr_icpc_group_settings *settings,
                               const char *settings_path) {
    bool is_top_level = !strchr(group->name, '/');
    const char *default_aggregation = is_top_level ? "sum" : "pass-fail";
    const char *aggregation = settings->aggregation ? settings->aggregation : default_aggregation;
    group->options.aggregation =
        strcmp(aggregation, "min") == 0 ? PR_AGGREGATE_MIN : PR_AGGREGATE_SUM;
    group->options.all_or_nothing = strcmp(aggregation, "pass-fail") == 0;
    if (!is_top_level && settings->max_points < 0)
        return pr_error_set(reader->err, PR_BAD_INPUT, "%s: the group needs a max_score",
                            settings_path);
    if (!is_top_level && group->children->len == 0)
        return pr_error_set(reader->err, PR_BAD_INPUT, "%s: the group has no tests", settings_path);
    if (strcmp(group->name, "sample") == 0 && settings->max_points > 0)
        return pr_error_set(reader->err, PR_BAD_INPUT,
                            "%s: the samples earn no points; remove max_score", settings_path);
    int64_t default_points = strcmp(group->name, "secret") == 0 ? DEFAULT_SECRET_POINTS : 0;
    group->max_points = settings->max_points >= 0 ? settings->max_points : default_points;
    assign_test_points(reader, group, group->max_points);
    return (!*group->name || apply_subgroup_scores(reader, group, settings_path)) &&
           add_prerequisites(reader, group, settings->prerequisites, settings_path);
}

static size_t get_test_name_length(const char *name) {
    return strlen(name) - (pr_has_extension(name, ".in") ? strlen(".in") : 0);
}

/* Orders input files and directories by test name, so that a.in precedes a-large.in. */
static int compare_names(const void *left, const void *right) {
    const char *left_name = *(char *const *)left, *right_name = *(char *const *)right;
    size_t left_length = get_test_name_length(left_name);
    size_t right_length = get_test_name_length(right_name);
    int order = memcmp(left_name, right_name, MIN(left_length, right_length));
    return order ? order : (left_length > right_length) - (left_length < right_length);
}

static bool check_answer_has_input(const struct data_reader *reader, const char *answer_name) {
    g_autofree char *test_name = g_strndup(answer_name, strlen(answer_name) - strlen(".ans"));
    g_autofree char *path = build_data_path(reader, test_name, ".in");
    return g_file_test(path, G_FILE_TEST_EXISTS) ||
           pr_error_set(reader->err, PR_BAD_INPUT,
                        "%s: the file is missing, but its answer file exists", path);
}

static bool reject_other_format_file(struct pr_yaml_cursor cursor, void *expected_name) {
    return pr_yaml_set_error(cursor,
                             "under this problem_format_version, a group's settings belong in %s",
                             (const char *)expected_name);
}

/* Fails if the directory `name` has group settings in a file that would be ignored. */
static bool check_group_file_names(const struct data_reader *reader, const char *name,
                                   bool has_settings_file) {
    bool is_legacy = reader->problem->has_legacy_groups;
    const char *expected_name = is_legacy ? "testdata.yaml" : "test_group.yaml";
    g_autofree char *other_path =
        build_data_path(reader, name, is_legacy ? "/test_group.yaml" : "/testdata.yaml");
    /* The reader is not called for a file that has only comments. */
    if (!has_settings_file && g_file_test(other_path, G_FILE_TEST_EXISTS))
        return pr_yaml_read_file(other_path, reject_other_format_file, (void *)expected_name,
                                 reader->err);
    g_autofree char *directory = build_data_path(reader, name, "");
    return pr_check_settings_file_names(directory, is_legacy ? "testdata" : "test_group",
                                        has_settings_file, reader->err);
}

static bool read_directory(const struct data_reader *reader, const char *name,
                           struct pr_score_node *parent_group,
                           const struct pr_icpc_group_settings *parent_settings, int depth);

/* Adds the tests and subdirectories of the directory `name` to `group`, in lexicographic order. */
static bool read_entries(const struct data_reader *reader, const char *name,
                         struct pr_score_node *group, const struct pr_icpc_group_settings *settings,
                         int depth) {
    g_autofree char *directory = build_data_path(reader, name, "");
    if (!pr_check_directory_depth(directory, depth, reader->err))
        return false;
    g_autoptr(GPtrArray) base_names = pr_list_directory(directory, reader->err);
    if (!base_names)
        return false;
    g_ptr_array_sort(base_names, compare_names);
    for (size_t i = 0; i < base_names->len; i++) {
        g_autofree char *entry_name = g_build_filename(name, base_names->pdata[i], nullptr);
        /* The other top-level directories hold data for testing the package's validators. */
        if ((depth == 0 && strcmp(entry_name, "sample") != 0 &&
             strcmp(entry_name, "secret") != 0) ||
            pr_has_extension(entry_name, ".files"))
            continue;
        g_autofree char *path = build_data_path(reader, entry_name, "");
        if (g_file_test(path, G_FILE_TEST_IS_DIR)) {
            if (!read_directory(reader, entry_name, group, settings, depth + 1))
                return false;
        } else if (pr_has_extension(entry_name, ".in")) {
            if (!add_test(reader, entry_name, group, settings))
                return false;
        } else if (pr_has_extension(entry_name, ".ans") &&
                   !check_answer_has_input(reader, entry_name)) {
            return false;
        }
    }
    return true;
}

static bool read_directory(const struct data_reader *reader, const char *name,
                           struct pr_score_node *parent_group,
                           const struct pr_icpc_group_settings *parent_settings, int depth) {
    const struct pr_icpc_problem_settings *problem = reader->problem;
    g_autofree char *settings_path = build_data_path(
        reader, name, problem->has_legacy_groups ? "/testdata.yaml" : "/test_group.yaml");
    cleanup_group_settings struct pr_icpc_group_settings settings = {};
    if (!pr_icpc_read_group_settings(&settings, parent_settings, settings_path, problem->constants,
                                     reader->err) ||
        !check_group_file_names(reader, name, settings.has_file))
        return false;
    if (!problem->has_legacy_groups && depth > 1 && !settings.has_file)
        return read_entries(reader, name, parent_group, &settings, depth);
    struct pr_score_node *group = pr_score_tree_add_group(parent_group, name);
    if (!parent_group)
        reader->assignment->score_tree = group;
    if (!read_entries(reader, name, group, &settings, depth))
        return false;
    if (problem->is_scoring && problem->has_legacy_groups)
        apply_legacy_scoring(reader, group, &settings);
    else if (problem->is_scoring && !apply_2025_scoring(reader, group, &settings, settings_path))
        return false;
    if (problem->has_custom_validator)
        prepend_score_modes(reader, group);
    g_hash_table_insert(reader->completed_groups, group->name, group);
    return true;
}

bool pr_icpc_read_test_data(struct pr_assignment *assignment,
                            const struct pr_icpc_problem_settings *problem, struct pr_error *err) {
    g_autoptr(GHashTable) completed_groups = g_hash_table_new(g_str_hash, g_str_equal);
    struct data_reader reader = {.assignment = assignment,
                                 .problem = problem,
                                 .completed_groups = completed_groups,
                                 .err = err};
    struct pr_icpc_group_settings defaults = {.accept_points = PR_POINT, .range_max = -1};
    if (!read_directory(&reader, "", nullptr, &defaults, 0))
        return false;
    assignment->score_tree->options.all_or_nothing = !problem->is_scoring;
    return assignment->tests->len > 0 ||
           pr_error_set(err, PR_BAD_INPUT, "%s: there is no test in data/sample or data/secret",
                        assignment->path);
}
