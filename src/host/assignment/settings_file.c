#include "host/assignment/settings_file.h"

#include "host/assignment/assignment_directory.h"
#include "host/assignment/assignment_files.h"
#include "host/assignment/misnamed_files.h"
#include "host/assignment/python_files.h"

/* YAML aliases let a small file repeat a large value, so the expanded cases need a limit. */
constexpr size_t MAX_TOTAL_CASE_SIZE = 256 << 20;
constexpr size_t MAX_MODULE_NAME_LENGTH = 99;
constexpr char SETTINGS_DESCRIPTION[] = "the assignment's settings file";

// clang-format off
/* The fields that are valid at the top level, in a case and under `tests`. `base` is the offset of a
 * struct pr_test_settings in the target. */
#define DEFAULT_SETTINGS_FIELDS(base) \
    {.key = "limits", .read = pr_limits_read_yaml, .offset = SETTINGS_OFFSET(base, limits)}, \
    {.key = "sealed", .read = read_tristate, .offset = SETTINGS_OFFSET(base, sealed)}, \
    {.key = "compare", .read = read_compare_mode, .offset = SETTINGS_OFFSET(base, compare)}, \
    {.key = "tolerance", .read = read_tolerance, .offset = (base)}, \
    {.key = "checker", .read = read_checker, .offset = SETTINGS_OFFSET(base, checker)}
/* The fields that are valid in a case and under `tests`. */
#define TEST_SETTINGS_FIELDS(base) \
    DEFAULT_SETTINGS_FIELDS(base), \
    {.key = "points", .read = read_test_points, .offset = (base)}, \
    {.key = "hidden", .read = read_tristate, .offset = SETTINGS_OFFSET(base, hidden)}
// clang-format on
#define SETTINGS_OFFSET(base, member) ((base) + offsetof(struct pr_test_settings, member))
#define CASE_OFFSET(member) offsetof(struct inline_case, member)
#define ASSIGNMENT_OFFSET(member) offsetof(struct pr_assignment, member)

static bool read_test_points(struct pr_yaml_cursor cursor, void *target) {
    struct pr_test_settings *settings = target;
    settings->has_points = true;
    return pr_points_read_yaml(cursor, &settings->points);
}

static bool read_tristate(struct pr_yaml_cursor cursor, void *target) {
    bool value;
    if (!pr_yaml_read_bool(cursor, &value))
        return false;
    *(enum pr_tristate *)target = value ? PR_TRISTATE_TRUE : PR_TRISTATE_FALSE;
    return true;
}

static bool read_compare_mode(struct pr_yaml_cursor cursor, void *target) {
    const char *text = pr_yaml_get_string(cursor);
    if (!text)
        return false;
    for (enum pr_compare_mode mode = PR_COMPARE_LINES; mode <= PR_COMPARE_REGEX; mode++) {
        if (g_ascii_strcasecmp(text, pr_compare_mode_names[mode]) == 0) {
            *(enum pr_compare_mode *)target = mode;
            return true;
        }
    }
    return pr_yaml_set_error(
        cursor, "compare is lines, tokens, exact, contains or regex, not '%.40s'", text);
}

static bool read_tolerance(struct pr_yaml_cursor cursor, void *target) {
    struct pr_test_settings *settings = target;
    const char *text = pr_yaml_get_string(cursor);
    if (!text)
        return false;
    char *end;
    settings->has_tolerance = true;
    settings->tolerance = g_ascii_strtod(text, &end);
    return (end != text && !*end && settings->tolerance >= 0 && settings->tolerance < 1) ||
           pr_yaml_set_error(
               cursor, "tolerance must be a number from 0 to below 1, such as 1e-6, not '%.40s'",
               text);
}

/* Each checker file is read once, so that tests with the same checker have equal pointers. */
static bool read_checker(struct pr_yaml_cursor cursor, void *target) {
    struct pr_assignment *assignment = cursor.root_target;
    const char *name = pr_yaml_get_string(cursor);
    if (!name)
        return false;
    struct pr_assignment_file *checker = g_hash_table_lookup(assignment->checkers, name);
    if (!checker) {
        checker = g_new(struct pr_assignment_file, 1);
        bool is_loaded = pr_assignment_read_file(assignment, name, checker, cursor.err);
        g_hash_table_insert(assignment->checkers, checker->name, checker);
        if (!is_loaded)
            return pr_yaml_add_error_location(cursor);
        if (checker->text->len == 0)
            return pr_yaml_set_error(cursor, "the checker file '%.80s' is empty", name);
    }
    *(const struct pr_assignment_file **)target = checker;
    return true;
}

/* An element of `cases:`. Its keys determine whether it becomes a call or an input/output test. */
struct inline_case {
    char *name;
    struct pr_call_test call;
    struct pr_io_test io;
    struct pr_test_settings settings;
};

struct case_totals {
    size_t count, size;
};

static void clear_inline_case(struct inline_case *fields) {
    g_free(fields->name);
    g_free(fields->call.expression);
    g_free(fields->call.expected_value);
    g_free(fields->call.expected_exception);
    pr_string_free(fields->io.input);
    pr_string_free(fields->io.expected_output);
}

static bool read_stream_text(struct pr_yaml_cursor cursor, void *target) {
    const char *text = pr_yaml_get_string(cursor);
    if (!text)
        return false;
    GString **stream = target;
    *stream = g_string_new(text);
    pr_normalize_text(*stream);
    return true;
}

static bool read_stdin(struct pr_yaml_cursor cursor, void *target) {
    struct pr_io_test *io = target;
    if (!read_stream_text(cursor, &io->input))
        return false;
    /* Trailing whitespace is invisible in a block scalar, but deliberate in a quoted string. */
    io->allows_input_variants = cursor.node->data.scalar.style == YAML_LITERAL_SCALAR_STYLE;
    return true;
}

static bool read_expression(struct pr_yaml_cursor cursor, void *target) {
    char **expression = target;
    return pr_yaml_read_string(cursor, expression) &&
           (*g_strstrip(*expression) || pr_yaml_set_error(cursor, "the expression is empty"));
}

static bool read_exception_name(struct pr_yaml_cursor cursor, void *target) {
    char **name = target;
    return read_expression(cursor, name) &&
           (pr_is_python_name(*name, true) ||
            pr_yaml_set_error(cursor,
                              "raises takes the name of one exception, such as ValueError, not "
                              "'%.40s'",
                              *name));
}

static bool validate_case(struct pr_yaml_cursor cursor, const struct inline_case *fields) {
    const struct pr_call_test *call = &fields->call;
    if (call->expression && (fields->io.input || fields->io.expected_output))
        return pr_yaml_set_error(cursor, "a case has either call, or stdin and stdout, not both");
    if (call->expression && !call->expected_value == !call->expected_exception)
        return pr_yaml_set_error(cursor, "a call case needs exactly one of expect and raises");
    if (!call->expression && (call->expected_value || call->expected_exception))
        return pr_yaml_set_error(cursor, "expect and raises need a call");
    return call->expression || fields->io.expected_output ||
           pr_yaml_set_error(cursor, "a case needs a call, or the stdout to expect");
}

static size_t get_case_size(const struct inline_case *fields) {
    return strlen(fields->name) + pr_span_from_string(fields->call.expression).size +
           pr_span_from_string(fields->call.expected_value).size +
           pr_span_from_string(fields->call.expected_exception).size +
           pr_string_to_span(fields->io.input).size +
           pr_string_to_span(fields->io.expected_output).size;
}

/* Adds a test, which takes ownership of the members of the valid `fields`. */
static void add_inline_case(struct pr_yaml_cursor cursor, const struct inline_case *fields) {
    bool is_call = fields->call.expression != nullptr;
    struct pr_test *test =
        pr_assignment_add_test(cursor.root_target, is_call ? PR_TEST_CALL : PR_TEST_IO,
                               fields->name, pr_yaml_format_location(cursor));
    test->settings = fields->settings;
    if (is_call)
        test->call_case = fields->call;
    else
        test->io = fields->io;
}

static bool read_case(struct pr_yaml_cursor cursor, void *target) {
    static const struct pr_yaml_field keys[] = {
        {.key = "name", .read = pr_yaml_read_string, .offset = CASE_OFFSET(name)},
        {.key = "call", .read = read_expression, .offset = CASE_OFFSET(call.expression)},
        {.key = "expect", .read = read_expression, .offset = CASE_OFFSET(call.expected_value)},
        {.key = "raises",
         .read = read_exception_name,
         .offset = CASE_OFFSET(call.expected_exception)},
        {.key = "stdin", .read = read_stdin, .offset = CASE_OFFSET(io)},
        {.key = "stdout", .read = read_stream_text, .offset = CASE_OFFSET(io.expected_output)},
        TEST_SETTINGS_FIELDS(CASE_OFFSET(settings)),
        {},
    };
    struct case_totals *totals = target;
    /* The default name omits the call, because students see the name of a hidden test. */
    struct inline_case fields = {.name = g_strdup_printf("case %zu", ++totals->count)};
    if (!pr_yaml_read_fields(cursor, keys, &fields) || !validate_case(cursor, &fields)) {
        clear_inline_case(&fields);
        return false;
    }
    totals->size += get_case_size(&fields);
    add_inline_case(cursor, &fields);
    return (totals->count <= PR_MAX_TEST_COUNT && totals->size <= MAX_TOTAL_CASE_SIZE) ||
           pr_yaml_set_error(cursor, "the cases exceed the limit of %d cases or %zu MB",
                             PR_MAX_TEST_COUNT, MAX_TOTAL_CASE_SIZE >> 20);
}

static bool read_cases(struct pr_yaml_cursor cursor, void *) {
    return pr_yaml_read_sequence(cursor, read_case, &(struct case_totals){});
}

/* The ID of an `all_or_nothing` set is the 1-based position of its entry under `tests`. */
static bool read_all_or_nothing(struct pr_yaml_cursor cursor, void *id) {
    const struct pr_assignment *assignment = cursor.root_target;
    bool is_enabled;
    if (!pr_yaml_read_bool(cursor, &is_enabled))
        return false;
    *(size_t *)id = is_enabled ? assignment->test_overrides->len : 0;
    return true;
}

static bool read_test_override(struct pr_yaml_cursor key, struct pr_yaml_cursor value,
                               void *target) {
    static const struct pr_yaml_field fields[] = {
        TEST_SETTINGS_FIELDS(0),
        {.key = "all_or_nothing",
         .read = read_all_or_nothing,
         .offset = SETTINGS_OFFSET(0, all_or_nothing_id)},
        {},
    };
    struct pr_assignment *assignment = target;
    struct pr_test_override *override = g_new(struct pr_test_override, 1);
    *override = (struct pr_test_override){.pattern = g_strdup(pr_yaml_get_string(key)),
                                          .location = pr_yaml_format_location(key)};
    g_ptr_array_add(assignment->test_overrides, override);
    return pr_yaml_read_fields(value, fields, &override->settings);
}

static bool read_test_overrides(struct pr_yaml_cursor cursor, void *assignment) {
    return pr_yaml_read_mapping(cursor, read_test_override, assignment);
}

static bool read_doctest_file(struct pr_yaml_cursor cursor, void *assignment) {
    const char *name = pr_yaml_get_string(cursor);
    return name && (pr_add_python_file(assignment, name, "doctests", cursor.err) ||
                    pr_yaml_add_error_location(cursor));
}

static bool read_module_name(struct pr_yaml_cursor cursor, void *target) {
    struct pr_assignment *assignment = target;
    if (!pr_yaml_read_string(cursor, &assignment->module))
        return false;
    char *module = assignment->module;
    if (pr_has_extension(module, ".py"))
        *strrchr(module, '.') = '\0';
    assignment->has_explicit_module = true;
    return (pr_is_python_name(module, false) && strlen(module) <= MAX_MODULE_NAME_LENGTH) ||
           pr_yaml_set_error(cursor, "module must be a Python name, such as evens, not '%.40s'",
                             module);
}

static bool read_policy_reference(struct pr_yaml_cursor cursor, void *target) {
    struct pr_assignment *assignment = target;
    assignment->policy_location = pr_yaml_format_location(cursor);
    return pr_yaml_read_string(cursor, &assignment->policy_reference);
}

static bool read_setup_code(struct pr_yaml_cursor cursor, void *target) {
    struct pr_assignment *assignment = target;
    assignment->setup_location = pr_yaml_format_location(cursor);
    return pr_yaml_read_string(cursor, &assignment->setup);
}

static bool read_load_mode(struct pr_yaml_cursor cursor, void *target) {
    const char *text = pr_yaml_get_string(cursor);
    if (!text)
        return false;
    bool is_strict = g_ascii_strcasecmp(text, "strict") == 0;
    *(enum pr_load_mode *)target = is_strict ? PR_LOAD_STRICT : PR_LOAD_LENIENT;
    return is_strict || g_ascii_strcasecmp(text, "lenient") == 0 ||
           pr_yaml_set_error(cursor, "load is lenient or strict, not '%.40s'", text);
}

static bool read_document(struct pr_yaml_cursor cursor, void *assignment) {
    static const struct pr_yaml_field fields[] = {
        {.key = "version", .read = pr_yaml_read_version},
        {.key = "title", .read = pr_yaml_read_string, .offset = ASSIGNMENT_OFFSET(title)},
        {.key = "module", .read = read_module_name},
        {.key = "policy", .read = read_policy_reference},
        DEFAULT_SETTINGS_FIELDS(ASSIGNMENT_OFFSET(defaults)),
        {.key = "setup", .read = read_setup_code},
        {.key = "provide", .read = pr_read_provided_files},
        {.key = "private", .read = pr_read_private_files},
        {.key = "load", .read = read_load_mode, .offset = ASSIGNMENT_OFFSET(load_mode)},
        {.key = "cases", .read = read_cases},
        {.key = "doctests", .read = read_doctest_file},
        {.key = "rules",
         .read = pr_code_constraints_read_yaml,
         .offset = ASSIGNMENT_OFFSET(code_constraints)},
        {.key = "tests", .read = read_test_overrides},
        {},
    };
    return pr_yaml_read_fields(cursor, fields, assignment);
}

/* Sets `*path` to the newly allocated path of the directory's settings file, or to null. */
static bool find_default_file(struct pr_assignment *assignment, char **path, struct pr_error *err) {
    g_autoptr(GPtrArray) names = pr_list_directory(assignment->path, err);
    for (size_t i = 0; names && i < names->len; i++) {
        const char *name = names->pdata[i];
        if (g_ascii_strcasecmp(name, "assignment.yaml") != 0 &&
            g_ascii_strcasecmp(name, "assignment.yml") != 0)
            continue;
        if (*path)
            return pr_error_set(err, PR_BAD_INPUT,
                                "%s: the directory also contains %s; remove one of the two", *path,
                                name);
        *path = g_build_filename(assignment->path, name, nullptr);
        pr_assignment_add_confidential_path(assignment, *path, SETTINGS_DESCRIPTION);
    }
    return names != nullptr;
}

bool pr_read_assignment_settings(struct pr_assignment *assignment, json_t *settings,
                                 const char *path, struct pr_error *err) {
    g_autofree char *default_path = nullptr;
    bool is_unambiguous =
        !assignment->has_directory || find_default_file(assignment, &default_path, err);
    if (!settings && !path)
        return is_unambiguous &&
               pr_check_settings_file_names(assignment->path, "assignment", default_path, err) &&
               (!default_path || pr_yaml_read_file(default_path, read_document, assignment, err));
    /* The default file is not read here, and was needed only as a confidential path. */
    *err = (struct pr_error){};
    if (settings)
        return pr_yaml_read_json(settings, "assignment", read_document, assignment, err);
    pr_assignment_add_confidential_path(assignment, path, SETTINGS_DESCRIPTION);
    return pr_yaml_read_file(path, read_document, assignment, err);
}
