#include "common/ipc/frame.h"
#include "unit.h"

constexpr size_t HEADER_SIZE = sizeof(uint32_t) + 1;

static struct pr_reader create_reader(const struct pr_buffer *buffer) {
    return (struct pr_reader){.remaining = pr_buffer_get_span(buffer)};
}

static void append_int_frame(struct pr_buffer *out, uint8_t type, int64_t value) {
    size_t frame_offset = pr_frame_begin(out, type);
    pr_put_int(out, value);
    pr_frame_end(out, frame_offset);
}

START_TEST(test_fields_round_trip) {
    cleanup_buffer struct pr_buffer out = {};
    pr_put_int(&out, INT64_MIN);
    pr_put_bytes(&out, (struct pr_span){"a\0b", 3});
    pr_put_string_array(&out, (char *[]){"first", "", nullptr});

    struct pr_reader in = create_reader(&out);
    ck_assert_int_eq(pr_get_int(&in), INT64_MIN);
    struct pr_span bytes = pr_get_bytes(&in);
    ck_assert_uint_eq(bytes.size, 3);
    ck_assert_mem_eq(bytes.data, "a\0b", 4);
    ck_assert(!pr_reader_is_complete(&in));
    cleanup_free char **strings = pr_get_string_array(&in);
    ck_assert(pr_reader_is_complete(&in));
    ck_assert_str_eq(strings[0], "first");
    ck_assert_str_eq(strings[1], "");
    ck_assert_ptr_null(strings[2]);
}
END_TEST

START_TEST(test_null_string_and_array_decode_as_empty) {
    cleanup_buffer struct pr_buffer out = {};
    pr_put_string(&out, nullptr);
    pr_put_string_array(&out, nullptr);

    struct pr_reader in = create_reader(&out);
    ck_assert_str_eq(pr_get_string(&in), "");
    cleanup_free char **strings = pr_get_string_array(&in);
    ck_assert(pr_reader_is_complete(&in));
    ck_assert_ptr_null(strings[0]);
}
END_TEST

static const struct {
    int64_t value;
    bool is_valid;
} range_rows[] = {{2, false}, {3, true}, {5, true}, {6, false}};

START_TEST(test_int_in_range_accepts_only_inclusive_bounds) {
    cleanup_buffer struct pr_buffer out = {};
    pr_put_int(&out, range_rows[_i].value);
    struct pr_reader in = create_reader(&out);
    ck_assert_int_eq(pr_get_int_in_range(&in, 3, 5),
                     range_rows[_i].is_valid ? range_rows[_i].value : 3);
    ck_assert_int_eq(pr_reader_is_complete(&in), range_rows[_i].is_valid);
}
END_TEST

static const int64_t invalid_counts[] = {-1, 5, INT64_MAX};

START_TEST(test_string_array_rejects_count_outside_remaining_bytes) {
    cleanup_buffer struct pr_buffer out = {};
    pr_put_int(&out, invalid_counts[_i]);
    pr_buffer_append(&out, "abcd", 4);
    struct pr_reader in = create_reader(&out);
    cleanup_free char **strings = pr_get_string_array(&in);
    ck_assert_ptr_null(strings);
    ck_assert(in.failed);
}
END_TEST

START_TEST(test_string_without_terminator_is_rejected) {
    cleanup_buffer struct pr_buffer out = {};
    pr_put_string(&out, "abc");
    out.data[out.size - 1] = 'd';
    struct pr_reader in = create_reader(&out);
    ck_assert_str_eq(pr_get_string(&in), "");
    ck_assert(in.failed);
}
END_TEST

START_TEST(test_failed_reader_returns_empty_fields) {
    cleanup_buffer struct pr_buffer out = {};
    pr_put_int(&out, 7);
    pr_put_int(&out, 8);
    struct pr_reader in = create_reader(&out);
    pr_get_int_in_range(&in, 0, 1);
    ck_assert_int_eq(pr_get_int(&in), 0);
    ck_assert(!pr_reader_is_complete(&in));
}
END_TEST

START_TEST(test_receive_buffer_reassembles_frames_from_single_bytes) {
    cleanup_buffer struct pr_buffer stream = {};
    append_int_frame(&stream, 1, 100);
    append_int_frame(&stream, 2, 200);

    struct pr_receive_buffer buffer = {.max_frame_size = sizeof(int64_t)};
    int frame_count = 0;
    for (size_t i = 0; i < stream.size; i++) {
        *pr_receive_buffer_reserve_space(&buffer, &(size_t){}) = stream.data[i];
        buffer.bytes.size++;
        struct pr_frame frame;
        enum pr_frame_status status = pr_receive_buffer_pop_frame(&buffer, &frame);
        bool is_frame_end = (i + 1) % (HEADER_SIZE + sizeof(int64_t)) == 0;
        ck_assert_int_eq(status, is_frame_end ? PR_FRAME_READY : PR_FRAME_INCOMPLETE);
        if (!is_frame_end)
            continue;
        frame_count++;
        ck_assert_int_eq(frame.type, frame_count);
        ck_assert_int_eq(pr_get_int(&frame.fields), 100L * frame_count);
    }
    ck_assert_int_eq(frame_count, 2);
    pr_buffer_free(&buffer.bytes);
}
END_TEST

static const struct {
    uint32_t length;
    enum pr_frame_status expected;
} header_rows[] = {{100, PR_FRAME_INCOMPLETE}, {101, PR_FRAME_TOO_LARGE}};

START_TEST(test_oversized_frame_is_rejected_from_header) {
    struct pr_receive_buffer buffer = {.max_frame_size = 100};
    pr_put_struct(&buffer.bytes, &header_rows[_i].length);
    pr_buffer_append(&buffer.bytes, "", 1);
    ck_assert_int_eq(pr_receive_buffer_pop_frame(&buffer, &(struct pr_frame){}),
                     header_rows[_i].expected);
    pr_buffer_free(&buffer.bytes);
}
END_TEST

START_TEST(test_declared_length_does_not_grow_receive_buffer) {
    constexpr uint32_t DECLARED_LENGTH = 1 << 30;
    struct pr_receive_buffer buffer = {.max_frame_size = DECLARED_LENGTH};
    pr_put_struct(&buffer.bytes, &(uint32_t){DECLARED_LENGTH});
    pr_buffer_append(&buffer.bytes, "", 1);
    ck_assert_int_eq(pr_receive_buffer_pop_frame(&buffer, &(struct pr_frame){}),
                     PR_FRAME_INCOMPLETE);
    size_t free_size;
    ck_assert_ptr_nonnull(pr_receive_buffer_reserve_space(&buffer, &free_size));
    ck_assert_uint_lt(free_size, 64 << 10);
    pr_buffer_free(&buffer.bytes);
}
END_TEST

PR_TEST_SUITE("common/ipc/frame") {
    tcase_add_test(test_case, test_fields_round_trip);
    tcase_add_test(test_case, test_null_string_and_array_decode_as_empty);
    PR_ADD_LOOP_TEST(test_case, test_int_in_range_accepts_only_inclusive_bounds, range_rows);
    PR_ADD_LOOP_TEST(test_case, test_string_array_rejects_count_outside_remaining_bytes,
                     invalid_counts);
    tcase_add_test(test_case, test_string_without_terminator_is_rejected);
    tcase_add_test(test_case, test_failed_reader_returns_empty_fields);
    tcase_add_test(test_case, test_receive_buffer_reassembles_frames_from_single_bytes);
    PR_ADD_LOOP_TEST(test_case, test_oversized_frame_is_rejected_from_header, header_rows);
    tcase_add_test(test_case, test_declared_length_does_not_grow_receive_buffer);
}
