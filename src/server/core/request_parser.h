/* request_parser.h: parses and validates the JSON that clients send. A field whose value is null
 * counts as absent. An error about a field has the form "FIELD: description". */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"

#include <glib.h>
#include <jansson.h>

constexpr size_t PR_MAX_REQUEST_SIZE = 32 << 20;
constexpr size_t PR_MAX_REQUEST_FILE_COUNT = 2000;

/* Parses `serialized` as any JSON value. Returns a new reference, or null with `err` set. Rejects
 * duplicate keys and documents with too many values. */
json_t *pr_parse_json_value(struct pr_span serialized, struct pr_error *err);
/* Like pr_parse_json_value, but requires an object. */
json_t *pr_parse_json_object(struct pr_span serialized, struct pr_error *err);
[[nodiscard]] bool pr_check_is_object(const json_t *body, struct pr_error *err);
/* Fails if `object` has a field that is not in the null-terminated list `known_names`. */
[[nodiscard]] bool pr_check_known_fields(json_t *object, const char *const *known_names,
                                         struct pr_error *err);
/* Sets `err` for the absent field `name`, and returns false. */
bool pr_error_set_missing_field(struct pr_error *err, const char *name);
/* Sets `err` for a request larger than PR_MAX_REQUEST_SIZE, and returns false. */
bool pr_error_set_request_too_large(struct pr_error *err);

/* Returns a borrowed reference to the field `name`, or null if `object` has no such field. */
json_t *pr_json_get_field(const json_t *object, const char *name);
/* Returns the NUL-terminated bytes of `value`, or an empty span if `value` is not a string. */
struct pr_span pr_json_get_span(const json_t *value);
/* Returns the NUL-terminated bytes of the field `name`, or an empty span if it is not a string. */
struct pr_span pr_json_get_field_span(const json_t *object, const char *name);
/* Serializes `base` together with the fields of `object` that the null-terminated list `names`
 * selects. Takes ownership of `base`, which may be null. */
GString *pr_json_dump_fields(const json_t *object, const char *const *names, json_t *base);

/* Each of the next four functions stores the field `name` of `object` in its third parameter, and
 * leaves that parameter unchanged if the field is absent. */

/* `string` borrows from `object`, and may contain NUL bytes. */
[[nodiscard]] bool pr_parse_string_field(const json_t *object, const char *name,
                                         struct pr_span *string, struct pr_error *err);
/* `string` borrows from `object`. A NUL byte is an error. */
[[nodiscard]] bool pr_parse_c_string_field(const json_t *object, const char *name,
                                           const char **string, struct pr_error *err);
[[nodiscard]] bool pr_parse_bool_field(const json_t *object, const char *name, bool *flag,
                                       struct pr_error *err);
/* The caller frees `strings` with g_strfreev, also on failure. An empty list counts as absent. */
[[nodiscard]] bool pr_parse_string_list_field(const json_t *object, const char *name,
                                              char ***strings, struct pr_error *err);

/* Appends the field `files` of `object` to `file_list`, in the format of common/ipc/file_list.h.
 * Each value is a string or {"base64": string}. If `strings_are_base64`, both forms are decoded. */
[[nodiscard]] bool pr_parse_files_field(const json_t *object, bool strings_are_base64,
                                        struct pr_buffer *file_list, struct pr_error *err);

/* Fails if `source`, the value of `field_name`, is too large or contains a NUL byte. */
[[nodiscard]] bool pr_check_source_field(struct pr_span source, const char *field_name,
                                         struct pr_error *err);
/* Fails unless the UTF-8 string `name` is an identifier that does not begin with "__". */
[[nodiscard]] bool pr_check_variable_name(const char *name, struct pr_error *err);
/* Fails unless the field `variables` of `object` is absent or an object with valid names. */
[[nodiscard]] bool pr_check_variables_field(const json_t *object, struct pr_error *err);
/* Fails unless `name` is a relative file path that stays inside its base directory. */
[[nodiscard]] bool pr_check_file_name(const char *name, struct pr_error *err);
