#include "common/ipc/file_list.h"
#include "unit.h"

static const struct pr_input_file files[] = {
    {.name = "data/input.bin", .bytes = {"a\0b", 3}, .from_assignment = true},
    {.name = "helper.py", .bytes = {"", 0}},
};

static void encode_files(struct pr_buffer *out) {
    PR_FOR_EACH(file, files) {
        pr_input_file_encode(out, *file);
    }
}

START_TEST(test_file_list_round_trips) {
    cleanup_buffer struct pr_buffer out = {};
    encode_files(&out);
    struct pr_reader in = {.remaining = pr_buffer_get_span(&out)};
    struct pr_input_file actual;
    PR_FOR_EACH(expected, files) {
        ck_assert(pr_input_file_decode(&in, &actual));
        ck_assert_str_eq(actual.name, expected->name);
        ck_assert_uint_eq(actual.bytes.size, expected->bytes.size);
        ck_assert_mem_eq(actual.bytes.data, expected->bytes.data, expected->bytes.size);
        ck_assert_int_eq(actual.from_assignment, expected->from_assignment);
    }
    ck_assert(!pr_input_file_decode(&in, &actual));
    ck_assert(pr_reader_is_complete(&in));
}
END_TEST

START_TEST(test_file_list_iteration_stops_at_truncated_file) {
    cleanup_buffer struct pr_buffer out = {};
    encode_files(&out);
    out.size--;
    size_t file_count = 0;
    struct pr_input_file file;
    PR_FOR_EACH_INPUT_FILE(file, pr_buffer_get_span(&out)) {
        file_count++;
    }
    ck_assert_uint_eq(file_count, PR_COUNT(files) - 1);
}
END_TEST

PR_TEST_SUITE("common/ipc/file_list") {
    tcase_add_test(test_case, test_file_list_round_trips);
    tcase_add_test(test_case, test_file_list_iteration_stops_at_truncated_file);
}
