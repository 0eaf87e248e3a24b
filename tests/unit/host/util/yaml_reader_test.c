#include "host/file_fixtures.h"
#include "host/util/yaml_reader.h"
#include "unit.h"

struct settings {
    char *title;
    bool is_hidden;
    int item_count;
};

static void clear_settings(struct settings *settings) {
    g_free(settings->title);
}

#define cleanup_settings [[gnu::cleanup(clear_settings)]]

static bool count_item(struct pr_yaml_cursor cursor, void *count) {
    ++*(int *)count;
    return pr_yaml_get_string(cursor) != nullptr;
}

static bool read_items(struct pr_yaml_cursor cursor, void *count) {
    return pr_yaml_read_sequence(cursor, count_item, count);
}

static const struct pr_yaml_field fields[] = {
    {.key = "version", .read = pr_yaml_read_version},
    {.key = "title", .read = pr_yaml_read_string, .offset = offsetof(struct settings, title)},
    {.key = "hidden", .read = pr_yaml_read_bool, .offset = offsetof(struct settings, is_hidden)},
    {.key = "items", .read = read_items, .offset = offsetof(struct settings, item_count)},
    {},
};

static bool read_settings(struct pr_yaml_cursor cursor, void *settings) {
    return pr_yaml_read_fields(cursor, fields, settings);
}

static bool read_known_settings(struct pr_yaml_cursor cursor, void *settings) {
    return pr_yaml_read_known_fields(cursor, fields, settings);
}

static bool parse_yaml(const char *text, struct settings *settings, struct pr_error *err) {
    create_text_file("a.yaml", text);
    return pr_yaml_read_file("a.yaml", read_settings, settings, err);
}

static bool parse_json(const char *text, struct settings *settings, struct pr_error *err) {
    json_auto_t *value = json_loads(text, 0, nullptr);
    ck_assert_ptr_nonnull(value);
    return pr_yaml_read_json(value, "request", read_settings, settings, err);
}

START_TEST(test_fields_are_read_case_insensitively) {
    cleanup_settings struct settings settings = {};
    ck_assert(parse_yaml("version: 1\nTitle: Evens\nHIDDEN: Yes\nitems:\n- a\n-\n- b\n", &settings,
                         &(struct pr_error){}));
    ck_assert_str_eq(settings.title, "Evens");
    ck_assert(settings.is_hidden);
    ck_assert_int_eq(settings.item_count, 2);
}
END_TEST

static const struct {
    const char *yaml, *title;
} merge_cases[] = {
    {"<<: {title: merged}", "merged"},
    {"Title: own\n<<: {title: merged}", "own"},
    {"<<: [{hidden: true}, {title: first}, {title: second}]", "first"},
    {"<<: [{<<: {title: nested}}, {title: second}]", "nested"},
    {"&root {<<: *root, title: cyclic}", "cyclic"},
};

START_TEST(test_merge_key_adds_only_missing_keys) {
    cleanup_settings struct settings settings = {};
    ck_assert(parse_yaml(merge_cases[_i].yaml, &settings, &(struct pr_error){}));
    ck_assert_str_eq(settings.title, merge_cases[_i].title);
}
END_TEST

static const struct {
    const char *yaml, *message;
} invalid_merge_cases[] = {
    {"<<: text", "must be a mapping"},
    {"<<: [[{title: a}]]", "must be a mapping"},
    {"'<<': {title: a}", "unknown key '<<'"},
    {"<<: {color: a}", "unknown key 'color'"},
    {"<<: {}\n<<: {}", "duplicate key '<<'"},
    {"title: a\n<<: {title: b, title: c}", "duplicate key 'title'"},
};

START_TEST(test_invalid_merge_is_rejected) {
    cleanup_settings struct settings settings = {};
    struct pr_error err = {};
    ck_assert(!parse_yaml(invalid_merge_cases[_i].yaml, &settings, &err));
    ck_assert_msg(strstr(err.message, invalid_merge_cases[_i].message), "%s", err.message);
}
END_TEST

START_TEST(test_merges_are_limited_in_count_and_depth) {
    g_autoptr(GString) repeated = g_string_new("<<: [&a {}");
    g_autoptr(GString) chained = g_string_new("items: [&a0 {}");
    for (int i = 1; i < 100; i++) {
        g_string_append(repeated, ", *a");
        g_string_append_printf(chained, ", &a%d {<<: *a%d}", i, i - 1);
    }
    struct pr_error err = {};
    ck_assert(!parse_yaml(g_string_append(repeated, "]")->str, &(struct settings){}, &err));
    ck_assert_ptr_nonnull(strstr(err.message, "more than 64 mappings"));
    ck_assert(
        !parse_yaml(g_string_append(chained, "]\n<<: *a99")->str, &(struct settings){}, &err));
    ck_assert_ptr_nonnull(strstr(err.message, "nested more than 32"));
}
END_TEST

START_TEST(test_json_real_keeps_its_value) {
    cleanup_settings struct settings settings = {};
    ck_assert(parse_json("{\"title\": 0.30000000000000004}", &settings, &(struct pr_error){}));
    ck_assert_str_eq(settings.title, "0.30000000000000004");
}
END_TEST

START_TEST(test_scalar_counts_as_single_item_sequence) {
    struct settings settings = {};
    ck_assert(parse_yaml("items: a", &settings, &(struct pr_error){}));
    ck_assert_int_eq(settings.item_count, 1);
}
END_TEST

START_TEST(test_empty_file_is_accepted) {
    ck_assert(parse_yaml("# comment\n", &(struct settings){}, &(struct pr_error){}));
}
END_TEST

START_TEST(test_known_fields_ignore_unknown_keys) {
    struct settings settings = {};
    create_text_file("a.yaml", "other: [1]\nhidden: on");
    ck_assert(pr_yaml_read_file("a.yaml", read_known_settings, &settings, &(struct pr_error){}));
    ck_assert(settings.is_hidden);
}
END_TEST

static const struct {
    const char *text, *expected_error;
} invalid_documents[] = {
    {"title: a\nother: b", "a.yaml:2: unknown key 'other'; the valid keys are version, title"},
    {"title: a\nTITLE: b", "a.yaml:2: duplicate key 'TITLE'"},
    {"title: [a]", "a.yaml:1: expected a single value"},
    {"title: \"a\\0\"", "a.yaml:1: the value contains a NUL character"},
    {"hidden: 1", "a.yaml:1: expected true or false, not '1'"},
    {"version: 2", "a.yaml:1: this proctor reads version 1"},
    {"- a", "a.yaml:1: expected a mapping"},
    {"title: a\n---\ntitle: b", "a.yaml:2: a second YAML document"},
    {"items:\n\t- a", "the line contains a tab"},
    {"\n\ntitle: \xE9x", "a.yaml:3: invalid YAML"},
    {"[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[ ]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]",
     "nested more than 32 levels"},
};

START_TEST(test_invalid_document_reports_location_and_cause) {
    cleanup_settings struct settings settings = {};
    struct pr_error err = {};
    ck_assert(!parse_yaml(invalid_documents[_i].text, &settings, &err));
    assert_input_error(&err, invalid_documents[_i].expected_error);
}
END_TEST

START_TEST(test_json_scalars_are_converted_and_null_is_absent) {
    cleanup_settings struct settings settings = {};
    ck_assert(parse_json("{\"title\": 1.5, \"hidden\": true, \"other\": null}", &settings,
                         &(struct pr_error){}));
    ck_assert_str_eq(settings.title, "1.5");
    ck_assert(settings.is_hidden);
}
END_TEST

START_TEST(test_json_error_location_is_field_path) {
    struct pr_error err = {};
    ck_assert(!parse_json("{\"items\": [\"a\", {}]}", &(struct settings){}, &err));
    assert_input_error(&err, "request.items[1]: expected a single value");
}
END_TEST

START_TEST(test_json_depth_is_limited) {
    struct pr_error err = {};
    ck_assert(!parse_json("[[[[[[[[[1]]]]]]]]]", &(struct settings){}, &err));
    assert_input_error(&err, "nested more than 8 levels");
}
END_TEST

PR_TEST_SUITE("host/util/yaml_reader") {
    use_temporary_directory(test_case);
    tcase_add_test(test_case, test_fields_are_read_case_insensitively);
    PR_ADD_LOOP_TEST(test_case, test_merge_key_adds_only_missing_keys, merge_cases);
    PR_ADD_LOOP_TEST(test_case, test_invalid_merge_is_rejected, invalid_merge_cases);
    tcase_add_test(test_case, test_merges_are_limited_in_count_and_depth);
    tcase_add_test(test_case, test_json_real_keeps_its_value);
    tcase_add_test(test_case, test_scalar_counts_as_single_item_sequence);
    tcase_add_test(test_case, test_empty_file_is_accepted);
    tcase_add_test(test_case, test_known_fields_ignore_unknown_keys);
    PR_ADD_LOOP_TEST(test_case, test_invalid_document_reports_location_and_cause,
                     invalid_documents);
    tcase_add_test(test_case, test_json_scalars_are_converted_and_null_is_absent);
    tcase_add_test(test_case, test_json_error_location_is_field_path);
    tcase_add_test(test_case, test_json_depth_is_limited);
}
