#include "server/frontends/compat/judge0_fields.h"
#include "unit.h"

static json_t *errors, *normalized;

static void create_errors() {
    errors = json_object();
}

static void free_results() {
    json_decref(errors);
    json_decref(TAKE_PTR(normalized));
}

/* Normalizes a valid submission whose fields are overridden by the JSON object `overrides`. */
static void normalize_submission(const char *overrides, bool is_base64,
                                 struct pr_limits server_limits) {
    json_auto_t *submission = json_pack("{si ss}", "language_id", 71, "source_code", "cGFzcw==");
    ck_assert_int_eq(json_object_update_new(submission, json_loads(overrides, 0, nullptr)), 0);
    struct pr_callback_sender *sender = pr_callback_sender_new(nullptr, nullptr, nullptr);
    normalized =
        pr_judge0_normalize_submission(submission, is_base64, &server_limits, sender, errors);
    pr_callback_sender_free(sender);
}

static const char *get_first_error(const char *field_name) {
    return json_string_value(json_array_get(json_object_get(errors, field_name), 0));
}

static double get_number(const char *field_name) {
    return json_number_value(json_object_get(normalized, field_name));
}

START_TEST(test_absent_fields_get_judge0_defaults) {
    normalize_submission("{}", false, (struct pr_limits){});
    ck_assert_uint_eq(json_object_size(errors), 0);
    ck_assert_uint_eq(json_object_size(normalized), PR_JUDGE0_FIELD_COUNT);
    ck_assert_double_eq(get_number("cpu_time_limit"), 5);
    ck_assert_double_eq(get_number("memory_limit"), 128'000);
    ck_assert(json_is_null(json_object_get(normalized, "stdin")));
}
END_TEST

START_TEST(test_form_strings_are_converted_to_field_types) {
    normalize_submission("{\"cpu_time_limit\": \"15\", \"wall_time_limit\": \"\", "
                         "\"enable_network\": \"OFF\", \"redirect_stderr_to_stdout\": \"1\"}",
                         false, (struct pr_limits){});
    ck_assert_uint_eq(json_object_size(errors), 0);
    ck_assert_double_eq(get_number("cpu_time_limit"), 15);
    ck_assert_double_eq(get_number("wall_time_limit"), 10);
    ck_assert(json_is_true(json_object_get(normalized, "redirect_stderr_to_stdout")));
}
END_TEST

static const char *const stdin_overrides[] = {[false] = "{\"stdin\": \"hi\"}",
                                              [true] = "{\"stdin\": \"aG\\nk\"}"};

START_TEST(test_bytes_are_normalized_to_padded_base64) {
    normalize_submission(stdin_overrides[_i], _i != 0, (struct pr_limits){});
    ck_assert_str_eq(json_string_value(json_object_get(normalized, "stdin")), "aGk=");
}
END_TEST

static const struct {
    const char *name, *value, *message;
} invalid_fields[] = {
    {.name = "language_id", .value = "null", .message = "can't be blank"},
    {.name = "language_id", .value = "50", .message = "language with id 50 doesn't exist"},
    {.name = "source_code", .value = "\" \"", .message = "can't be blank"},
    {.name = "stdin", .value = "[]", .message = "is invalid"},
    {.name = "memory_limit", .value = "\"1x\"", .message = "is not a number"},
    {.name = "memory_limit", .value = "true", .message = "is not a number"},
    {.name = "memory_limit", .value = "2047", .message = "must be greater than or equal to 2048"},
    {.name = "cpu_time_limit", .value = "15.1", .message = "must be less than or equal to 15.0"},
    {.name = "enable_network", .value = "true", .message = "enabling network is not allowed"},
    {.name = "callback_url",
     .value = "\"http://hooks.test/\"",
     .message = "setting callback is not allowed"},
};

START_TEST(test_invalid_field_gets_judge0_message) {
    auto field = &invalid_fields[_i];
    g_autofree char *overrides = g_strdup_printf("{\"%s\": %s}", field->name, field->value);
    normalize_submission(overrides, false, (struct pr_limits){});
    ck_assert_uint_eq(json_object_size(errors), 1);
    ck_assert_pstr_eq(get_first_error(field->name), field->message);
}
END_TEST

START_TEST(test_server_limits_cap_defaults_and_maximums) {
    normalize_submission("{\"memory_limit\": 65537}", false,
                         (struct pr_limits){.time_ms = 2000, .memory = 64 << 20});
    ck_assert_double_eq(get_number("cpu_time_limit"), 2);
    ck_assert_pstr_eq(get_first_error("memory_limit"), "must be less than or equal to 65536");
}
END_TEST

PR_TEST_SUITE("server/frontends/compat/judge0_fields") {
    tcase_add_checked_fixture(test_case, create_errors, free_results);
    tcase_add_test(test_case, test_absent_fields_get_judge0_defaults);
    tcase_add_test(test_case, test_form_strings_are_converted_to_field_types);
    PR_ADD_LOOP_TEST(test_case, test_bytes_are_normalized_to_padded_base64, stdin_overrides);
    PR_ADD_LOOP_TEST(test_case, test_invalid_field_gets_judge0_message, invalid_fields);
    tcase_add_test(test_case, test_server_limits_cap_defaults_and_maximums);
}
