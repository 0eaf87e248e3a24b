#include "host/assignment/formats/icpc/group_settings.h"

#include "host/assignment/formats/icpc/constants.h"
#include "host/assignment/formats/icpc/word_list.h"
#include "host/assignment/points.h"

#define OFFSET(member) offsetof(struct pr_icpc_group_settings, member)

static bool read_reject_action(struct pr_yaml_cursor cursor, void *target) {
    bool *continues = target;
    const char *text = pr_yaml_get_string(cursor);
    if (!text)
        return false;
    *continues = strcmp(text, "continue") == 0;
    return *continues || strcmp(text, "break") == 0 ||
           pr_yaml_set_error(cursor, "on_reject is break or continue, not '%.40s'", text);
}

static bool require_default_grader(struct pr_yaml_cursor cursor, void *) {
    const char *text = pr_yaml_get_string(cursor);
    return text && (strcmp(text, "default") == 0 ||
                    pr_yaml_set_error(cursor, "grading: proctor does not run custom graders"));
}

/* Stores the aggregation that `flag` names. Returns false if `flag` names none. */
static bool parse_aggregation_flag(const char *flag, enum pr_aggregation *aggregation) {
    static const char *const names[] = {[PR_AGGREGATE_SUM] = "sum",
                                        [PR_AGGREGATE_AVERAGE] = "avg",
                                        [PR_AGGREGATE_MIN] = "min",
                                        [PR_AGGREGATE_MAX] = "max"};
    for (size_t i = 0; i < PR_COUNT(names); i++) {
        if (strcmp(names[i], flag) == 0) {
            *aggregation = (enum pr_aggregation)i;
            return true;
        }
    }
    return false;
}

static bool read_grader_flags(struct pr_yaml_cursor cursor, void *target) {
    static const char *const boolean_flags[] = {"accept_if_any_accepted", "ignore_sample", nullptr};
    static const char *const verdict_modes[] = {"worst_error", "no_errors", "first_error",
                                                "always_accept", nullptr};
    struct pr_icpc_group_settings *settings = target;
    g_autoptr(GPtrArray) flags = nullptr;
    if (!pr_icpc_read_word_list(cursor, &flags))
        return false;
    settings->scoring.aggregation = PR_AGGREGATE_SUM;
    settings->scoring.always_accept = false;
    /* Among conflicting modes, the last one applies. */
    for (size_t i = 0; i < flags->len; i++) {
        const char *flag = flags->pdata[i];
        if (g_strv_contains(verdict_modes, flag))
            settings->scoring.always_accept = strcmp(flag, "always_accept") == 0;
        else if (!parse_aggregation_flag(flag, &settings->scoring.aggregation) &&
                 !g_strv_contains(boolean_flags, flag))
            return pr_yaml_set_error(cursor, "the default grader has no flag '%.40s'", flag);
    }
    settings->scoring.accept_if_any = pr_icpc_has_word(flags, "accept_if_any_accepted");
    settings->ignores_sample = pr_icpc_has_word(flags, "ignore_sample");
    return true;
}

static bool read_score_range(struct pr_yaml_cursor cursor, void *range_max) {
    g_autoptr(GPtrArray) bounds = nullptr;
    if (!pr_icpc_read_word_list(cursor, &bounds))
        return false;
    if (bounds->len != 2)
        return pr_yaml_set_error(cursor, "range takes two numbers, not %u", bounds->len);
    if (!pr_parse_points(bounds->pdata[1], range_max))
        *(int64_t *)range_max = -1;
    return true;
}

static bool read_max_score(struct pr_yaml_cursor cursor, void *points) {
    if (g_strcmp0(pr_yaml_get_string(cursor), "unbounded") == 0)
        return pr_yaml_set_error(cursor,
                                 "an unbounded score is not supported; give max_score as a number");
    return pr_points_read_yaml(cursor, points);
}

static bool read_score_aggregation(struct pr_yaml_cursor cursor, void *target) {
    static const char *const names[] = {"pass-fail", "sum", "min"};
    const char *text = pr_yaml_get_string(cursor);
    if (!text)
        return false;
    PR_FOR_EACH(name, names) {
        if (strcmp(text, *name) == 0) {
            *(const char **)target = *name;
            return true;
        }
    }
    return pr_yaml_set_error(cursor, "score_aggregation is pass-fail, sum or min, not '%.40s'",
                             text);
}

static bool reject_static_validation(struct pr_yaml_cursor cursor, void *) {
    return pr_yaml_set_error(cursor,
                             "static_validation_score: proctor does not run static validators");
}

static bool reject_draft_scoring(struct pr_yaml_cursor cursor, void *) {
    return pr_yaml_set_error(cursor, "scoring: this key is from a draft of the format; use "
                                     "max_score and score_aggregation in test_group.yaml");
}

static bool read_document(struct pr_yaml_cursor cursor, void *settings) {
    static const struct pr_yaml_field fields[] = {
        {.key = "output_validator_flags",
         .read = pr_icpc_read_word_list,
         .offset = OFFSET(validator_flags)},
        {.key = "output_validator_args",
         .read = pr_icpc_read_word_list,
         .offset = OFFSET(validator_flags)},
        {.key = "args", .read = pr_icpc_read_word_list, .offset = OFFSET(args)},
        {.key = "on_reject", .read = read_reject_action, .offset = OFFSET(continues_on_reject)},
        {.key = "grading", .read = require_default_grader},
        {.key = "grader_flags", .read = read_grader_flags},
        {.key = "accept_score", .read = pr_points_read_yaml, .offset = OFFSET(accept_points)},
        {.key = "reject_score",
         .read = pr_points_read_yaml,
         .offset = OFFSET(scoring.reject_points)},
        {.key = "range", .read = read_score_range, .offset = OFFSET(range_max)},
        {.key = "max_score", .read = read_max_score, .offset = OFFSET(max_points)},
        {.key = "score_aggregation", .read = read_score_aggregation, .offset = OFFSET(aggregation)},
        {.key = "require_pass", .read = pr_icpc_read_word_list, .offset = OFFSET(prerequisites)},
        {.key = "static_validation_score", .read = reject_static_validation},
        {.key = "scoring", .read = reject_draft_scoring},
        {},
    };
    return pr_yaml_read_known_fields(cursor, fields, settings);
}

bool pr_icpc_read_group_settings(struct pr_icpc_group_settings *settings,
                                 const struct pr_icpc_group_settings *parent, const char *path,
                                 GHashTable *constants, struct pr_error *err) {
    *settings = (struct pr_icpc_group_settings){
        .validator_flags =
            parent->validator_flags ? g_ptr_array_ref(parent->validator_flags) : nullptr,
        .args = parent->args ? g_ptr_array_ref(parent->args) : nullptr,
        .continues_on_reject = parent->continues_on_reject,
        .scoring = parent->scoring,
        .accept_points = parent->accept_points,
        .range_max = parent->range_max,
        .has_file = g_file_test(path, G_FILE_TEST_EXISTS),
        .max_points = -1};
    if (!settings->has_file)
        return true;
    g_autoptr(GString) text = pr_read_file(path, path, PR_MAX_YAML_SIZE, false, err);
    if (!text)
        return false;
    pr_icpc_substitute_constants(constants, text);
    return pr_yaml_read_text(path, text, read_document, settings, err);
}

void pr_icpc_clear_group_settings(struct pr_icpc_group_settings *settings) {
    g_clear_pointer(&settings->validator_flags, g_ptr_array_unref);
    g_clear_pointer(&settings->args, g_ptr_array_unref);
    g_clear_pointer(&settings->prerequisites, g_ptr_array_unref);
}
