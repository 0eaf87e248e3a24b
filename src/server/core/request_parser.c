#include "server/core/request_parser.h"

#include "common/ipc/file_list.h"
#include "host/assignment/inline_numbers.h"
#include "host/util/file_reader.h"
#include "server/core/encoding.h"
#include "server/core/request_error.h"

#include <limits.h>

constexpr size_t MAX_VALUE_COUNT = 500'000;
constexpr size_t MAX_LIST_LENGTH = 1000;

/* Counts values before parsing, because a parsed value takes about 40 times its serialized size. */
static bool has_too_many_values(struct pr_span serialized) {
    size_t value_count = 0;
    bool is_in_string = false;
    for (size_t i = 0; serialized.size > MAX_VALUE_COUNT && i < serialized.size; i++) {
        char byte = serialized.data[i];
        is_in_string ^= byte == '"';
        value_count += !is_in_string && (byte == ',' || byte == '[' || byte == '{');
        i += byte == '\\';
    }
    return value_count > MAX_VALUE_COUNT;
}

json_t *pr_parse_json_value(struct pr_span serialized, struct pr_error *err) {
    if (has_too_many_values(serialized)) {
        pr_request_error_set(err, PR_REQUEST_TOO_LARGE, "the request has more than %zu values",
                             MAX_VALUE_COUNT);
        return nullptr;
    }
    serialized = pr_strip_bom(serialized);
    g_autoptr(GString) quoted = pr_quote_inline_case_numbers(serialized);
    if (quoted)
        serialized = pr_string_to_span(quoted);
    json_error_t error;
    json_t *value = json_loadb(serialized.data, serialized.size,
                               JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, &error);
    if (!value)
        pr_error_set(err, PR_BAD_INPUT, "the request is not a JSON object: %s", error.text);
    return value;
}

bool pr_check_is_object(const json_t *body, struct pr_error *err) {
    return json_is_object(body) ||
           pr_error_set(err, PR_BAD_INPUT, "the request is not a JSON object");
}

json_t *pr_parse_json_object(struct pr_span serialized, struct pr_error *err) {
    json_auto_t *value = pr_parse_json_value(serialized, err);
    return value && pr_check_is_object(value, err) ? json_incref(value) : nullptr;
}

bool pr_check_known_fields(json_t *object, const char *const *known_names, struct pr_error *err) {
    const char *name;
    json_t *value;
    json_object_foreach(object, name, value) {
        if (g_strv_contains(known_names, name))
            continue;
        g_autofree char *joined_names = g_strjoinv(", ", (char **)known_names);
        return pr_error_set(err, PR_BAD_INPUT, "unknown field '%.80s'; valid fields: %s", name,
                            *joined_names ? joined_names : "none");
    }
    return true;
}

bool pr_error_set_missing_field(struct pr_error *err, const char *name) {
    return pr_error_set(err, PR_BAD_INPUT, "missing required field `%s`", name);
}

bool pr_error_set_request_too_large(struct pr_error *err) {
    return pr_request_error_set(err, PR_REQUEST_TOO_LARGE,
                                "the request is larger than the limit of %zu MB",
                                PR_MAX_REQUEST_SIZE >> 20);
}

json_t *pr_json_get_field(const json_t *object, const char *name) {
    json_t *value = json_object_get(object, name);
    return json_is_null(value) ? nullptr : value;
}

struct pr_span pr_json_get_span(const json_t *value) {
    return json_is_string(value)
               ? (struct pr_span){json_string_value(value), json_string_length(value)}
               : pr_span_from_string(nullptr);
}

struct pr_span pr_json_get_field_span(const json_t *object, const char *name) {
    return pr_json_get_span(json_object_get(object, name));
}

GString *pr_json_dump_fields(const json_t *object, const char *const *names, json_t *base) {
    json_auto_t *selection = base ? base : json_object();
    for (; *names; names++) {
        json_t *value = pr_json_get_field(object, *names);
        if (value)
            json_object_set(selection, *names, value);
    }
    cleanup_free char *serialized = json_dumps(selection, JSON_COMPACT);
    return g_string_new(serialized);
}

static bool is_c_string(const json_t *value) {
    return json_is_string(value) && strlen(json_string_value(value)) == json_string_length(value);
}

bool pr_parse_string_field(const json_t *object, const char *name, struct pr_span *string,
                           struct pr_error *err) {
    json_t *value = pr_json_get_field(object, name);
    if (!value)
        return true;
    *string = pr_json_get_span(value);
    return json_is_string(value) || pr_error_set(err, PR_BAD_INPUT, "%s: expected a string", name);
}

bool pr_parse_c_string_field(const json_t *object, const char *name, const char **string,
                             struct pr_error *err) {
    json_t *value = pr_json_get_field(object, name);
    if (!value)
        return true;
    *string = json_string_value(value);
    return is_c_string(value) ||
           pr_error_set(err, PR_BAD_INPUT, "%s: expected a string with no NUL", name);
}

bool pr_parse_bool_field(const json_t *object, const char *name, bool *flag, struct pr_error *err) {
    json_t *value = pr_json_get_field(object, name);
    if (!value)
        return true;
    *flag = json_is_true(value);
    return json_is_boolean(value) ||
           pr_error_set(err, PR_BAD_INPUT, "%s: expected true or false", name);
}

bool pr_parse_string_list_field(const json_t *object, const char *name, char ***strings,
                                struct pr_error *err) {
    json_t *list = pr_json_get_field(object, name);
    size_t length = json_array_size(list), parsed_count = 0;
    if (length > 0 && length <= MAX_LIST_LENGTH)
        *strings = g_new0(char *, length + 1);
    for (; length <= MAX_LIST_LENGTH && is_c_string(json_array_get(list, parsed_count));
         parsed_count++)
        (*strings)[parsed_count] = g_strdup(json_string_value(json_array_get(list, parsed_count)));
    return !list || (json_is_array(list) && parsed_count == length) ||
           pr_error_set(err, PR_BAD_INPUT, "%s: expected a list of up to %zu strings with no NUL",
                        name, MAX_LIST_LENGTH);
}

bool pr_check_source_field(struct pr_span source, const char *field_name, struct pr_error *err) {
    if (source.size > PR_MAX_SOURCE_SIZE)
        return pr_request_error_set(err, PR_REQUEST_TOO_LARGE,
                                    "%s: size of %zu bytes exceeds the limit of %d MB", field_name,
                                    source.size, (int)(PR_MAX_SOURCE_SIZE >> 20));
    return !memchr(source.data, '\0', source.size) ||
           pr_error_set(err, PR_BAD_INPUT, "%s: must not contain a NUL character", field_name);
}

bool pr_check_file_name(const char *name, struct pr_error *err) {
    return (pr_is_contained_path(name) && strlen(name) <= NAME_MAX &&
            !g_str_has_suffix(name, "/") && !g_str_has_suffix(name, "/.") &&
            strcmp(name, ".") != 0) ||
           pr_error_set(err, PR_BAD_INPUT,
                        "invalid file name '%.80s'; expected a relative path of up to %d bytes "
                        "with no `..` component",
                        name, NAME_MAX);
}

static bool append_file(struct pr_buffer *file_list, const char *name, json_t *value,
                        bool strings_are_base64, struct pr_error *err) {
    json_t *string = json_object_size(value) == 1 ? json_object_get(value, "base64") : value;
    struct pr_span contents = pr_json_get_span(string);
    bool is_base64 = strings_are_base64 || string != value;
    if (!json_is_string(string))
        return pr_error_set(err, PR_BAD_INPUT,
                            "%.80s: expected a string, or {\"base64\": a string}", name);
    if (is_base64 &&
        strspn(contents.data, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "+/=\r\n") != contents.size)
        return pr_error_set(err, PR_BAD_INPUT, "%.80s: the contents are not base64", name);
    g_autoptr(GString) decoded = is_base64 ? pr_base64_decode(contents) : nullptr;
    g_autofree char *rooted_path = g_canonicalize_filename(name, "/");
    pr_input_file_encode(file_list, (struct pr_input_file){
                                        .name = rooted_path + 1,
                                        .bytes = decoded ? pr_string_to_span(decoded) : contents});
    return !file_list->failed ||
           pr_error_set(err, PR_SYSTEM, "out of memory while decoding '%.80s'", name);
}

bool pr_parse_files_field(const json_t *object, bool strings_are_base64,
                          struct pr_buffer *file_list, struct pr_error *err) {
    json_t *files = pr_json_get_field(object, "files");
    if (files && (!json_is_object(files) || json_object_size(files) > PR_MAX_REQUEST_FILE_COUNT))
        return pr_error_set(err, PR_BAD_INPUT,
                            "files: expected an object that maps up to %zu file names to contents",
                            PR_MAX_REQUEST_FILE_COUNT);
    const char *name;
    json_t *value;
    json_object_foreach(files, name, value) {
        if (!json_is_null(value) && !(pr_check_file_name(name, err) &&
                                      append_file(file_list, name, value, strings_are_base64, err)))
            return pr_error_add_context(err, "files");
    }
    return true;
}

bool pr_check_variable_name(const char *name, struct pr_error *err) {
    bool is_valid = *name && !g_ascii_isdigit(*name) && !g_str_has_prefix(name, "__");
    for (const char *cursor = name; *cursor; cursor = g_utf8_next_char(cursor))
        is_valid &= *cursor == '_' || g_unichar_isalnum(g_utf8_get_char(cursor));
    return is_valid ||
           pr_error_set(err, PR_BAD_INPUT, "'%.80s' cannot be the name of a variable", name);
}

bool pr_check_variables_field(const json_t *object, struct pr_error *err) {
    json_t *variables = pr_json_get_field(object, "variables");
    if (variables && !json_is_object(variables))
        return pr_error_set(err, PR_BAD_INPUT, "variables: expected an object of names and values");
    const char *name;
    json_t *value;
    json_object_foreach(variables, name, value) {
        if (!pr_check_variable_name(name, err))
            return pr_error_add_context(err, "variables");
    }
    return true;
}
