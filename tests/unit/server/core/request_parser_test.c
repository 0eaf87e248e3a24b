#include "common/ipc/file_list.h"
#include "host/file_fixtures.h"
#include "server/core/request_error.h"
#include "server/core/request_parser.h"
#include "unit.h"

static json_t *parse_object(const char *serialized) {
    json_t *object = pr_parse_json_object(pr_span_from_string(serialized), &(struct pr_error){});
    ck_assert_ptr_nonnull(object);
    return object;
}

static const char *const invalid_bodies[] = {
    "", "[]", "1", "{", "{\"a\": 1, \"a\": 2}", "{\"a\": \"\xff\"}"};

START_TEST(test_invalid_body_is_rejected) {
    struct pr_error err;
    ck_assert_ptr_null(pr_parse_json_object(pr_span_from_string(invalid_bodies[_i]), &err));
    assert_input_error(&err, "not a JSON object");
    ck_assert_int_eq(pr_get_http_status(&err), 400);
}
END_TEST

START_TEST(test_byte_order_mark_is_ignored) {
    json_decref(parse_object("\xef\xbb\xbf{}"));
}
END_TEST

START_TEST(test_value_limit_counts_only_separators_outside_strings) {
    g_autofree char *commas = g_strnfill(500'001, ',');
    g_autofree char *inside_string = g_strconcat("{\"a\": \"\\\"", commas, "\"}", nullptr);
    g_autofree char *outside_string = g_strconcat("[", commas, "]", nullptr);
    struct pr_error err;
    json_decref(parse_object(inside_string));
    ck_assert_ptr_null(pr_parse_json_value(pr_span_from_string(outside_string), &err));
    ck_assert_int_eq(pr_get_http_status(&err), 413);
}
END_TEST

START_TEST(test_unknown_field_error_lists_valid_fields) {
    json_auto_t *body = parse_object("{\"code\": 1}");
    struct pr_error err;
    ck_assert(pr_check_known_fields(body, (const char *[]){"code", nullptr}, &err));
    ck_assert(!pr_check_known_fields(body, (const char *[]){"source", "stdin", nullptr}, &err));
    assert_input_error(&err, "unknown field 'code'; valid fields: source, stdin");
}
END_TEST

START_TEST(test_null_field_preserves_default) {
    json_auto_t *body = parse_object("{\"a\": null}");
    struct pr_error err;
    const char *string = "default";
    bool flag = true;
    ck_assert(pr_parse_c_string_field(body, "a", &string, &err));
    ck_assert(pr_parse_bool_field(body, "a", &flag, &err));
    ck_assert_str_eq(string, "default");
    ck_assert(flag);
}
END_TEST

START_TEST(test_nul_byte_is_allowed_only_in_span_field) {
    json_auto_t *body = parse_object("{\"a\": \"x\\u0000y\"}");
    struct pr_error err;
    struct pr_span span;
    const char *string;
    ck_assert(pr_parse_string_field(body, "a", &span, &err));
    ck_assert_uint_eq(span.size, 3);
    ck_assert(!pr_parse_c_string_field(body, "a", &string, &err));
    ck_assert(!pr_check_source_field(span, "a", &err));
    assert_input_error(&err, "NUL");
}
END_TEST

START_TEST(test_string_list_length_is_bounded) {
    json_auto_t *body = parse_object("{\"args\": []}");
    for (int i = 0; i < 1000; i++)
        json_array_append_new(json_object_get(body, "args"), json_string("x"));
    struct pr_error err;
    g_auto(GStrv) accepted = nullptr, rejected = nullptr;
    ck_assert(pr_parse_string_list_field(body, "args", &accepted, &err));
    ck_assert_uint_eq(g_strv_length(accepted), 1000);
    json_array_append_new(json_object_get(body, "args"), json_string("x"));
    ck_assert(!pr_parse_string_list_field(body, "args", &rejected, &err));
}
END_TEST

START_TEST(test_source_size_is_bounded) {
    g_autofree char *source = g_strnfill(PR_MAX_SOURCE_SIZE + 1, '#');
    struct pr_error err;
    ck_assert(pr_check_source_field((struct pr_span){source, PR_MAX_SOURCE_SIZE}, "source", &err));
    ck_assert(!pr_check_source_field(pr_span_from_string(source), "source", &err));
    ck_assert_int_eq(pr_get_http_status(&err), 413);
}
END_TEST

struct name_case {
    const char *name;
    bool is_valid;
};

static const struct name_case file_names[] = {
    {"a.txt", true}, {"./a/b.txt", true}, {"..a", true},        {"", false},   {".", false},
    {"/a", false},   {"../a", false},     {"a/../../b", false}, {"a/", false}, {"a/.", false},
};

START_TEST(test_file_name_must_be_contained_relative_path) {
    ck_assert_int_eq(pr_check_file_name(file_names[_i].name, &(struct pr_error){}),
                     file_names[_i].is_valid);
}
END_TEST

static const struct name_case variable_names[] = {
    {"x1", true},  {"_x", true},        {"größe", true}, {"", false},
    {"1x", false}, {"__name__", false}, {"a b", false},  {"a.b", false},
};

START_TEST(test_variable_name_must_be_identifier_without_dunder_prefix) {
    ck_assert_int_eq(pr_check_variable_name(variable_names[_i].name, &(struct pr_error){}),
                     variable_names[_i].is_valid);
}
END_TEST

START_TEST(test_files_are_decoded_and_names_normalized) {
    json_auto_t *body = parse_object(
        "{\"files\": {\"./a\": \"aGk\", \"b//c\": {\"base64\": \"aGk\"}, \"d\": null}}");
    cleanup_buffer struct pr_buffer file_list = {};
    ck_assert(pr_parse_files_field(body, false, &file_list, &(struct pr_error){}));
    g_autoptr(GString) listing = g_string_new(nullptr);
    struct pr_input_file file;
    PR_FOR_EACH_INPUT_FILE(file, pr_buffer_get_span(&file_list)) {
        g_string_append_printf(listing, "%s=%.*s;", file.name, (int)file.bytes.size,
                               file.bytes.data);
    }
    ck_assert_str_eq(listing->str, "a=aGk;b/c=hi;");
}
END_TEST

static const char *const invalid_files[] = {
    "{\"files\": []}",
    "{\"files\": {\"a\": 1}}",
    "{\"files\": {\"a\": {\"base64\": \"%\"}}}",
    "{\"files\": {\"../a\": \"\"}}",
};

START_TEST(test_invalid_files_field_is_rejected) {
    json_auto_t *body = parse_object(invalid_files[_i]);
    cleanup_buffer struct pr_buffer file_list = {};
    struct pr_error err;
    ck_assert(!pr_parse_files_field(body, false, &file_list, &err));
    assert_input_error(&err, "files: ");
}
END_TEST

PR_TEST_SUITE("server/core/request_parser") {
    PR_ADD_LOOP_TEST(test_case, test_invalid_body_is_rejected, invalid_bodies);
    tcase_add_test(test_case, test_byte_order_mark_is_ignored);
    tcase_add_test(test_case, test_value_limit_counts_only_separators_outside_strings);
    tcase_add_test(test_case, test_unknown_field_error_lists_valid_fields);
    tcase_add_test(test_case, test_null_field_preserves_default);
    tcase_add_test(test_case, test_nul_byte_is_allowed_only_in_span_field);
    tcase_add_test(test_case, test_string_list_length_is_bounded);
    tcase_add_test(test_case, test_source_size_is_bounded);
    PR_ADD_LOOP_TEST(test_case, test_file_name_must_be_contained_relative_path, file_names);
    PR_ADD_LOOP_TEST(test_case, test_variable_name_must_be_identifier_without_dunder_prefix,
                     variable_names);
    tcase_add_test(test_case, test_files_are_decoded_and_names_normalized);
    PR_ADD_LOOP_TEST(test_case, test_invalid_files_field_is_rejected, invalid_files);
}
