#include "host/assignment/formats/icpc/problem_settings.h"

#include "host/assignment/case_files.h"
#include "host/assignment/formats/icpc/constants.h"
#include "host/assignment/formats/icpc/word_list.h"
#include "host/assignment/misnamed_files.h"

#define OFFSET(member) offsetof(struct pr_icpc_problem_settings, member)

constexpr double MIN_QUANTITY = 0.001;
constexpr double MAX_QUANTITY = 1'000'000;
constexpr double DEFAULT_LEGACY_TIME_MULTIPLIER = 5;
constexpr double DEFAULT_TIME_MULTIPLIER = 2;

static bool parse_quantity(const char *text, double *quantity) {
    char *end;
    *quantity = g_ascii_strtod(text, &end);
    return end != text && !end[strspn(end, " \t\r\n")] && *quantity >= MIN_QUANTITY &&
           *quantity <= MAX_QUANTITY;
}

static bool read_quantity(struct pr_yaml_cursor cursor, void *quantity) {
    const char *text = pr_yaml_get_string(cursor);
    return text && (parse_quantity(text, quantity) ||
                    pr_yaml_set_error(cursor, "expected a positive number, not '%.40s'", text));
}

static bool read_time_multipliers(struct pr_yaml_cursor cursor, void *settings) {
    static const struct pr_yaml_field fields[] = {
        {.key = "ac_to_time_limit", .read = read_quantity, .offset = OFFSET(time_multiplier)}, {}};
    return pr_yaml_read_known_fields(cursor, fields, settings);
}

static bool read_limits(struct pr_yaml_cursor cursor, void *settings) {
    static const struct pr_yaml_field fields[] = {
        {.key = "time_limit", .read = read_quantity, .offset = OFFSET(time_limit_seconds)},
        {.key = "time_multiplier", .read = read_quantity, .offset = OFFSET(time_multiplier)},
        {.key = "time_multipliers", .read = read_time_multipliers},
        {.key = "time_resolution",
         .read = read_quantity,
         .offset = OFFSET(time_resolution_seconds)},
        {.key = "memory", .read = read_quantity, .offset = OFFSET(memory_mb)},
        {.key = "output", .read = read_quantity, .offset = OFFSET(output_mb)},
        {},
    };
    return pr_yaml_read_known_fields(cursor, fields, settings);
}

static bool read_format_version(struct pr_yaml_cursor cursor, void *target) {
    struct pr_icpc_problem_settings *settings = target;
    const char *text = pr_yaml_get_string(cursor);
    if (!text)
        return false;
    settings->is_legacy = g_str_has_prefix(text, "legacy");
    settings->is_draft = g_str_has_prefix(text, "2023-07");
    return settings->is_legacy || settings->is_draft || g_str_has_prefix(text, "2025-09") ||
           pr_yaml_set_error(cursor, "proctor reads the formats legacy and 2025-09, not '%.40s'",
                             text);
}

/* Reads `type` or `validation`, whose values do not overlap. */
static bool read_problem_type(struct pr_yaml_cursor cursor, void *target) {
    static const char *const supported_types[] = {"pass-fail", "scoring", "default",
                                                  "custom",    "score",   nullptr};
    struct pr_icpc_problem_settings *settings = target;
    g_autoptr(GPtrArray) types = nullptr;
    if (!pr_icpc_read_word_list(cursor, &types))
        return false;
    for (size_t i = 0; i < types->len; i++)
        if (!g_strv_contains(supported_types, types->pdata[i]))
            return pr_yaml_set_error(cursor,
                                     "proctor cannot grade %.40s problems; it grades programs that "
                                     "read all of their input and then write an answer",
                                     (char *)types->pdata[i]);
    settings->is_scoring |= pr_icpc_has_word(types, "scoring");
    settings->has_custom_validator |= pr_icpc_has_word(types, "custom");
    settings->validator_outputs_score |= pr_icpc_has_word(types, "score");
    return true;
}

static bool reject_min_objective(struct pr_yaml_cursor cursor, void *) {
    return g_strcmp0(pr_yaml_get_string(cursor), "min") != 0 ||
           pr_yaml_set_error(
               cursor,
               "objective: proctor cannot grade a problem in which the lowest score is the best");
}

static bool reject_group_setting(struct pr_yaml_cursor cursor, void *) {
    return pr_yaml_set_error(cursor, "grading: move this deprecated setting to data/testdata.yaml");
}

static bool read_grading_options(struct pr_yaml_cursor cursor, void *settings) {
    static const struct pr_yaml_field fields[] = {
        {.key = "objective", .read = reject_min_objective},
        {.key = "on_reject", .read = reject_group_setting},
        {.key = "accept_score", .read = reject_group_setting},
        {.key = "reject_score", .read = reject_group_setting},
        {.key = "range", .read = reject_group_setting},
        {},
    };
    return pr_yaml_read_known_fields(cursor, fields, settings);
}

/* The English name is preferred, and otherwise the first name is used. */
static bool read_localized_title(struct pr_yaml_cursor language, struct pr_yaml_cursor name,
                                 void *target) {
    char **title = target;
    return (*title && strcmp(pr_yaml_get_string(language), "en") != 0) ||
           pr_yaml_read_string(name, title);
}

static bool read_title(struct pr_yaml_cursor cursor, void *title) {
    return cursor.node->type == YAML_MAPPING_NODE
               ? pr_yaml_read_mapping(cursor, read_localized_title, title)
               : pr_yaml_read_string(cursor, title);
}

static bool read_constants(struct pr_yaml_cursor cursor, void *target) {
    struct pr_icpc_problem_settings *settings = target;
    return pr_icpc_read_constants(cursor, settings->constants);
}

static bool read_document(struct pr_yaml_cursor cursor, void *settings) {
    static const struct pr_yaml_field fields[] = {
        {.key = "problem_format_version", .read = read_format_version},
        {.key = "type", .read = read_problem_type},
        {.key = "validation", .read = read_problem_type},
        {.key = "validator_flags",
         .read = pr_icpc_read_word_list,
         .offset = OFFSET(validator_flags)},
        {.key = "grading", .read = read_grading_options},
        {.key = "scoring", .read = read_grading_options},
        {.key = "name", .read = read_title, .offset = OFFSET(title)},
        {.key = "limits", .read = read_limits},
        {.key = "constants", .read = read_constants},
        {},
    };
    return pr_yaml_read_known_fields(cursor, fields, settings);
}

static bool read_time_limit_file(const char *directory, double *seconds, struct pr_error *err) {
    g_autofree char *path = g_build_filename(directory, ".timelimit", nullptr);
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return true;
    g_autoptr(GString) text = pr_read_case_text(path, err);
    return text && (parse_quantity(text->str, seconds) ||
                    pr_error_set(err, PR_BAD_INPUT, "%s: expected a number of seconds", path));
}

static bool has_data_file(const char *directory, const char *name) {
    g_autofree char *path = g_build_filename(directory, "data", name, nullptr);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

bool pr_icpc_read_problem_settings(struct pr_icpc_problem_settings *settings, const char *directory,
                                   struct pr_error *err) {
    *settings = (struct pr_icpc_problem_settings){
        .is_legacy = true,
        .constants = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .time_resolution_seconds = 1};
    g_autofree char *path = g_build_filename(directory, "problem.yaml", nullptr);
    bool has_file = g_file_test(path, G_FILE_TEST_EXISTS);
    if (!pr_check_settings_file_names(directory, "problem", has_file, err) ||
        (has_file && !pr_yaml_read_file(path, read_document, settings, err)))
        return false;
    /* problemtools reads testdata.yaml for the draft too, and its example packages use that. */
    settings->has_legacy_groups =
        settings->is_legacy ||
        (settings->is_draft && (has_data_file(directory, "testdata.yaml") ||
                                has_data_file(directory, "secret/testdata.yaml")));
    if (settings->time_multiplier == 0)
        settings->time_multiplier =
            settings->is_legacy ? DEFAULT_LEGACY_TIME_MULTIPLIER : DEFAULT_TIME_MULTIPLIER;
    return settings->time_limit_seconds > 0 ||
           read_time_limit_file(directory, &settings->time_limit_seconds, err);
}

void pr_icpc_clear_problem_settings(struct pr_icpc_problem_settings *settings) {
    g_clear_pointer(&settings->title, g_free);
    g_clear_pointer(&settings->validator_flags, g_ptr_array_unref);
    g_clear_pointer(&settings->constants, g_hash_table_unref);
}
