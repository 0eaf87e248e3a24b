#include "host/file_fixtures.h"
#include "host/util/json_file.h"
#include "unit.h"

#include <zlib.h>

static json_int_t read_next_id(struct pr_json_file *file) {
    json_auto_t *object = pr_json_file_read_object(file, &(struct pr_error){});
    ck_assert_ptr_nonnull(object);
    return json_integer_value(json_object_get(object, "id"));
}

START_TEST(test_read_object_skips_bom_and_blank_lines) {
    struct pr_error err = {};
    create_text_file("a.jsonl", PR_UTF8_BOM "{\"id\": 1}\r\n \r\n{\"id\": 2}");
    cleanup_json_file struct pr_json_file *file = pr_json_file_open("a.jsonl", &err);
    ck_assert_int_eq(read_next_id(file), 1);
    ck_assert_int_eq(read_next_id(file), 2);
    ck_assert_ptr_null(pr_json_file_read_object(file, &err));
    ck_assert_int_eq(err.kind, 0);
}
END_TEST

START_TEST(test_gzip_file_is_decompressed_and_rewindable) {
    gzFile stream = gzopen("a.gz", "w");
    gzputs(stream, "{\"id\": 7}\n");
    ck_assert_int_eq(gzclose(stream), Z_OK);
    cleanup_json_file struct pr_json_file *file = pr_json_file_open("a.gz", &(struct pr_error){});
    ck_assert_int_eq(read_next_id(file), 7);
    pr_json_file_rewind(file);
    ck_assert_int_eq(read_next_id(file), 7);
}
END_TEST

static const struct {
    const char *contents, *expected_error;
} invalid_files[] = {
    {"\n{id", "a.jsonl:2: invalid JSON"},
    {"{} {}", "a.jsonl:1: invalid JSON"},
    {"\n\n[]", "a.jsonl:3: expected a JSON object"},
};

START_TEST(test_read_object_reports_line_of_invalid_value) {
    struct pr_error err = {};
    create_text_file("a.jsonl", invalid_files[_i].contents);
    cleanup_json_file struct pr_json_file *file = pr_json_file_open("a.jsonl", &err);
    ck_assert_ptr_null(pr_json_file_read_object(file, &err));
    assert_input_error(&err, invalid_files[_i].expected_error);
}
END_TEST

static bool add_id(json_t *object, void *sum, struct pr_error *err) {
    json_t *id = json_object_get(object, "id");
    *(json_int_t *)sum += json_integer_value(id);
    return id || pr_error_set(err, PR_BAD_INPUT, "missing required field `id`");
}

START_TEST(test_visit_objects_accepts_arrays_and_concatenated_objects) {
    struct pr_error err = {};
    json_int_t sum = 0;
    create_text_file("a.json", "[{\"id\": 1},\n {\"id\": 2}]\n{\n\"id\": 4} {\"id\": 8}\n");
    cleanup_json_file struct pr_json_file *file = pr_json_file_open("a.json", &err);
    ck_assert(pr_json_file_visit_objects(file, add_id, &sum, &err));
    ck_assert_int_eq(sum, 15);
}
END_TEST

START_TEST(test_visit_objects_adds_location_to_visitor_error) {
    struct pr_error err = {};
    create_text_file("a.json", "{\n\"id\": 1}\n{}");
    cleanup_json_file struct pr_json_file *file = pr_json_file_open("a.json", &err);
    ck_assert(!pr_json_file_visit_objects(file, add_id, &(json_int_t){}, &err));
    assert_input_error(&err, "a.json:3: missing required field `id`");
}
END_TEST

PR_TEST_SUITE("host/util/json_file") {
    use_temporary_directory(test_case);
    tcase_add_test(test_case, test_read_object_skips_bom_and_blank_lines);
    tcase_add_test(test_case, test_gzip_file_is_decompressed_and_rewindable);
    PR_ADD_LOOP_TEST(test_case, test_read_object_reports_line_of_invalid_value, invalid_files);
    tcase_add_test(test_case, test_visit_objects_accepts_arrays_and_concatenated_objects);
    tcase_add_test(test_case, test_visit_objects_adds_location_to_visitor_error);
}
