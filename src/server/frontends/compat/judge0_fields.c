#include "server/frontends/compat/judge0_fields.h"

#include "host/policy/limit_table.h"
#include "host/util/file_reader.h"
#include "host/util/json_writer.h"
#include "server/core/encoding.h"
#include "server/core/request_parser.h"

#include <math.h>

constexpr int64_t BYTES_PER_KB = 1024;
constexpr long MAX_ARGUMENTS_LENGTH = 512;
static const char WHITESPACE[] = " \t\r\n";

/* Version 1.13.1 has only ID 71. Clients of the hosted Judge0 service use the others. */
const int pr_judge0_language_ids[] = {71, 92, 100, 109, 113};

/* The indexes of the fields that correspond to a limit of proctor. */
enum limit_field { FIELD_TIME, FIELD_WALL_TIME, FIELD_MEMORY, FIELD_THREADS, FIELD_FILE_SIZE };

static const struct pr_judge0_field fields[PR_JUDGE0_FIELD_COUNT] = {
    [FIELD_TIME] = {.name = "cpu_time_limit",
                    .type = PR_JUDGE0_DECIMAL,
                    .default_value = 5,
                    .max_value = 15},
    [FIELD_WALL_TIME] = {.name = "wall_time_limit",
                         .type = PR_JUDGE0_DECIMAL,
                         .default_value = 10,
                         .min_value = 1,
                         .max_value = 20},
    [FIELD_MEMORY] = {.name = "memory_limit",
                      .type = PR_JUDGE0_INTEGER,
                      .default_value = 128'000,
                      .min_value = 2048,
                      .max_value = 512'000},
    [FIELD_THREADS] = {.name = "max_processes_and_or_threads",
                       .type = PR_JUDGE0_INTEGER,
                       .default_value = 60,
                       .min_value = 1,
                       .max_value = 120},
    [FIELD_FILE_SIZE] = {.name = "max_file_size",
                         .type = PR_JUDGE0_INTEGER,
                         .default_value = 1024,
                         .max_value = 4096},
    {.name = "cpu_extra_time", .type = PR_JUDGE0_DECIMAL, .default_value = 1, .max_value = 5},
    {.name = "stack_limit",
     .type = PR_JUDGE0_INTEGER,
     .default_value = 64'000,
     .max_value = 128'000},
    {.name = "number_of_runs",
     .type = PR_JUDGE0_INTEGER,
     .default_value = 1,
     .min_value = 1,
     .max_value = 20},
    {.name = "enable_per_process_and_thread_time_limit", .type = PR_JUDGE0_BOOLEAN},
    {.name = "enable_per_process_and_thread_memory_limit", .type = PR_JUDGE0_BOOLEAN},
    {.name = "redirect_stderr_to_stdout", .type = PR_JUDGE0_BOOLEAN},
    {.name = "enable_network", .type = PR_JUDGE0_BOOLEAN},
    /* A default of NAN makes the field required. */
    {.name = "language_id",
     .type = PR_JUDGE0_INTEGER,
     .default_value = NAN,
     .min_value = -INT_MAX,
     .max_value = INT_MAX},
    {.name = "source_code", .type = PR_JUDGE0_BYTES},
    {.name = "stdin", .type = PR_JUDGE0_BYTES},
    {.name = "expected_output", .type = PR_JUDGE0_BYTES},
    {.name = "additional_files", .type = PR_JUDGE0_BYTES},
    {.name = "command_line_arguments", .type = PR_JUDGE0_STRING},
    {.name = "compiler_options", .type = PR_JUDGE0_STRING},
    {.name = "callback_url", .type = PR_JUDGE0_STRING},
};

struct pr_limits pr_judge0_get_max_limits(const struct pr_limits *server_limits) {
    struct pr_limits max_limits = {
        .time_ms = (int64_t)fields[FIELD_TIME].max_value * 1000,
        .wall_ms = (int64_t)fields[FIELD_WALL_TIME].max_value * 1000,
        .memory = (int64_t)fields[FIELD_MEMORY].max_value * BYTES_PER_KB,
        .threads = (int64_t)fields[FIELD_THREADS].max_value,
        .output = (int64_t)fields[FIELD_FILE_SIZE].max_value * BYTES_PER_KB,
    };
    pr_limits_apply_overrides(&max_limits, server_limits);
    if (!server_limits->wall_ms && server_limits->time_ms)
        max_limits.wall_ms = MAX(max_limits.wall_ms, pr_limits_get_wall_ms(server_limits));
    return max_limits;
}

struct pr_judge0_field pr_judge0_get_field(size_t index, const struct pr_limits *server_limits) {
    struct pr_limits max_limits = pr_judge0_get_max_limits(server_limits);
    const double max_values[] = {
        [FIELD_TIME] = (double)max_limits.time_ms / 1000,
        [FIELD_WALL_TIME] = (double)max_limits.wall_ms / 1000,
        [FIELD_MEMORY] = floor((double)max_limits.memory / BYTES_PER_KB),
        [FIELD_THREADS] = (double)max_limits.threads,
        [FIELD_FILE_SIZE] = floor((double)max_limits.output / BYTES_PER_KB),
    };
    struct pr_judge0_field field = fields[index];
    if (index < PR_COUNT(max_values)) {
        field.max_value = max_values[index];
        field.default_value = MIN(field.default_value, field.max_value);
        field.min_value = MIN(field.min_value, field.max_value);
    }
    return field;
}

const struct pr_judge0_field *pr_judge0_find_field(const char *name) {
    PR_FOR_EACH(field, fields) {
        if (strcmp(field->name, name) == 0)
            return field;
    }
    return nullptr;
}

json_t *pr_judge0_format_decimal(double number) {
    return number == floor(number) ? json_sprintf("%.1f", number) : json_sprintf("%.10g", number);
}

void pr_judge0_add_error(json_t *errors, const char *field_name, const char *message) {
    if (!json_object_get(errors, field_name))
        json_object_set_new(errors, field_name, json_array());
    json_array_append_new(json_object_get(errors, field_name), pr_string_to_json(message));
}

/* `comparison` is "greater" or "less". */
static void add_range_error(json_t *errors, const struct pr_judge0_field *field,
                            const char *comparison, double bound) {
    json_auto_t *formatted_bound = field->type == PR_JUDGE0_DECIMAL && bound == field->max_value
                                       ? pr_judge0_format_decimal(bound)
                                       : json_sprintf("%.10g", bound);
    g_autofree char *message = g_strdup_printf("must be %s than or equal to %s", comparison,
                                               json_string_value(formatted_bound));
    pr_judge0_add_error(errors, field->name, message);
}

/* Returns `value` as a number, `default_value` if it is absent or "", and NAN if it is invalid. */
static double convert_to_number(const json_t *value, double default_value) {
    struct pr_span string = pr_json_get_span(value);
    if (!value || (json_is_string(value) && string.size == 0))
        return default_value;
    if (json_is_number(value))
        return json_number_value(value);
    char *end;
    double number = g_ascii_strtod(string.data, &end);
    return end == string.data || *end ? NAN : number;
}

static json_t *parse_number(const struct pr_judge0_field *field, const json_t *value,
                            json_t *errors) {
    double number = convert_to_number(value, field->default_value);
    if (!isfinite(number))
        pr_judge0_add_error(errors, field->name, value ? "is not a number" : "can't be blank");
    else if (number < field->min_value)
        add_range_error(errors, field, "greater", field->min_value);
    else if (number > field->max_value)
        add_range_error(errors, field, "less", field->max_value);
    else
        return field->type == PR_JUDGE0_INTEGER ? json_integer((json_int_t)number)
                                                : json_real(number);
    return json_null();
}

/* Follows the boolean cast of Rails, because a form body has only strings. */
static bool parse_boolean(const json_t *value) {
    static const char *const false_strings[] = {"", "0", "f", "false", "off", nullptr};
    g_autofree char *lowercase = g_ascii_strdown(pr_json_get_span(value).data, -1);
    return json_is_true(value) || json_number_value(value) != 0 ||
           !g_strv_contains(false_strings, lowercase);
}

static json_t *parse_string(const struct pr_judge0_field *field, const json_t *value,
                            bool is_base64, json_t *errors) {
    g_autoptr(GString) formatted_number =
        json_is_number(value) ? pr_json_dump_canonical(value) : nullptr;
    struct pr_span string =
        formatted_number ? pr_string_to_span(formatted_number) : pr_json_get_span(value);
    if (value && !formatted_number && !json_is_string(value))
        pr_judge0_add_error(errors, field->name, "is invalid");
    if (!value ||
        (field->type == PR_JUDGE0_STRING && strspn(string.data, WHITESPACE) == string.size))
        return json_null();
    if (field->type == PR_JUDGE0_STRING)
        return json_string(string.data);
    g_autoptr(GString) decoded = is_base64 || strcmp(field->name, "additional_files") == 0
                                     ? pr_base64_decode(string)
                                     : nullptr;
    return pr_base64_encode(decoded ? pr_string_to_span(decoded) : string);
}

static json_t *parse_field(const struct pr_judge0_field *field, const json_t *value, bool is_base64,
                           json_t *errors) {
    if (field->type == PR_JUDGE0_BOOLEAN)
        return json_boolean(parse_boolean(value));
    if (field->type == PR_JUDGE0_DECIMAL || field->type == PR_JUDGE0_INTEGER)
        return parse_number(field, value, errors);
    return parse_string(field, value, is_base64, errors);
}

static void check_language(const json_t *normalized, json_t *errors) {
    json_t *id = pr_json_get_field(normalized, "language_id");
    if (!id)
        return;
    PR_FOR_EACH(known_id, pr_judge0_language_ids) {
        if (json_integer_value(id) == *known_id)
            return;
    }
    g_autofree char *message =
        g_strdup_printf("language with id %d doesn't exist", (int)json_integer_value(id));
    pr_judge0_add_error(errors, "language_id", message);
}

static void check_field_values(const json_t *normalized,
                               const struct pr_callback_sender *callback_sender, json_t *errors) {
    g_autoptr(GString) source = pr_base64_decode(pr_json_get_field_span(normalized, "source_code"));
    if (strspn(source->str, WHITESPACE) == source->len)
        pr_judge0_add_error(errors, "source_code", "can't be blank");
    if (source->len > PR_MAX_SOURCE_SIZE)
        pr_judge0_add_error(errors, "source_code", "is too long (maximum is 1048576 bytes)");
    if (pr_json_get_field(normalized, "compiler_options"))
        pr_judge0_add_error(errors, "compiler_options",
                            "setting compiler options is only allowed for compiled languages");
    if (g_utf8_strlen(pr_json_get_field_span(normalized, "command_line_arguments").data, -1) >
        MAX_ARGUMENTS_LENGTH)
        pr_judge0_add_error(errors, "command_line_arguments",
                            "is too long (maximum is 512 characters)");
    if (json_is_true(pr_json_get_field(normalized, "enable_network")))
        pr_judge0_add_error(errors, "enable_network", "enabling network is not allowed");
    const char *callback_url = json_string_value(pr_json_get_field(normalized, "callback_url"));
    if (callback_url &&
        !pr_callback_sender_check_url(callback_sender, callback_url, &(struct pr_error){}))
        pr_judge0_add_error(errors, "callback_url", "setting callback is not allowed");
}

json_t *pr_judge0_normalize_submission(const json_t *submission, bool is_base64,
                                       const struct pr_limits *server_limits,
                                       const struct pr_callback_sender *callback_sender,
                                       json_t *errors) {
    json_t *normalized = json_object();
    for (size_t i = 0; i < PR_JUDGE0_FIELD_COUNT; i++) {
        struct pr_judge0_field field = pr_judge0_get_field(i, server_limits);
        pr_json_set_field(
            normalized, field.name,
            parse_field(&field, pr_json_get_field(submission, field.name), is_base64, errors));
    }
    check_language(normalized, errors);
    check_field_values(normalized, callback_sender, errors);
    return normalized;
}
