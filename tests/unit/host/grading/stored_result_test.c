#include "host/grading/stored_result.h"
#include "unit.h"

/* Returns a result in which every field of version 1 has a distinct value. */
static struct pr_result *create_version_1_result() {
    struct pr_result *result = pr_result_new();
    pr_result_set_verdict(result, PR_TIME_LIMIT, "message");
    result->limit = &pr_limit_table[PR_LIMIT_WALL_TIME];
    result->needs_review = result->has_partial_credit = result->has_detailed_message = true;
    result->credit = 0.25;
    result->cpu_us = 1;
    result->wall_us = 2;
    result->memory_kb = 3;
    result->exit_code = 4;
    result->signal = 5;
    result->differing_line = 6;
    result->call = "call";
    result->expected = "expected";
    result->actual = "actual";
    result->error = (struct pr_exception){
        .type = "Type", .message = "text", .traceback = "traceback", .line = 7, .errnum = 8};
    g_string_append(result->stdout_text, "out");
    g_string_append(result->stderr_text, "err");
    struct pr_violation violation = {
        .rule = "rule", .message = "violation", .hint = "hint", .line = 9, .column = 10};
    g_array_append_val(result->violations, violation);
    struct pr_denial denial = {.syscall_name = "socket", .reason = "reason"};
    g_array_append_val(result->denials, denial);
    return result;
}

/* Appends the encoding of a result in which every stored field is set. */
static void encode_sample_result(struct pr_buffer *output) {
    cleanup_result struct pr_result *result = create_version_1_result();
    result->review_reason = PR_REVIEW_CREDIT_DIFFERS;
    result->cross_check = PR_CROSS_CHECK_DIFFERS;
    result->has_unknown_sides = true;
    result->judge_message = "judge";
    result->leaderboard_value = "1.5";
    result->student_result = create_version_1_result();
    pr_stored_result_encode(output, result);
}

/* Appends one field for each character of `types`: 'i' takes an int and 's' a string. */
static void put_fields(struct pr_buffer *output, const char *types, ...) {
    va_list arguments;
    va_start(arguments, types);
    for (; *types; types++)
        if (*types == 'i')
            pr_put_int(output, va_arg(arguments, int));
        else
            pr_put_string(output, va_arg(arguments, const char *));
    va_end(arguments);
}

/* Appends what version 1 wrote for create_version_1_result(). */
static void encode_version_1_result(struct pr_buffer *output) {
    cleanup_buffer struct pr_buffer frame = {};
    size_t frame_offset = pr_frame_begin(&frame, 21);
    put_fields(&frame, "iiiii", PR_TIME_LIMIT, 1, 0, 0, 1);
    pr_put_struct(&frame, &(double){0.25});
    put_fields(&frame, "iisssssssii", 0, 1, "", "call", "expected", "actual", "Type", "text",
               "traceback", 7, 8);
    put_fields(&frame, "isssii", 1, "rule", "violation", "hint", 9, 10);
    pr_frame_end(&frame, frame_offset);
    pr_put_bytes(output, pr_buffer_get_span(&frame));
    put_fields(output, "sssiiiiiiiiss", "message", "out", "err", PR_LIMIT_WALL_TIME, 1, 4, 5, 2, 3,
               6, 1, "socket", "reason");
}

/* Existing journals use these encodings, so an expected digest must never change. The digests are
 * for a little-endian machine. */
static void assert_digest(const struct pr_buffer *encoded, const char *expected_digest) {
    g_autofree char *digest = g_compute_checksum_for_data(
        G_CHECKSUM_SHA256, (const guchar *)encoded->data, encoded->size);
    ck_assert_str_eq(digest, expected_digest);
}

START_TEST(test_encoding_is_stable) {
    cleanup_buffer struct pr_buffer encoded = {};
    encode_sample_result(&encoded);
    assert_digest(&encoded, "f5e8b43d50fec624f84b89cc0255205e18b36bfef6392d03ef5c2c44a4f1f717");
}
END_TEST

START_TEST(test_decode_restores_every_field_of_version_1) {
    cleanup_buffer struct pr_buffer stored = {}, expected = {}, actual = {};
    encode_version_1_result(&stored);
    assert_digest(&stored, "3dfaecad707a8462cbc2e14737745e57978c29549827528cd0b779fc4e778e9e");
    struct pr_reader reader = {.remaining = pr_buffer_get_span(&stored)};
    cleanup_result struct pr_result *decoded = pr_stored_result_decode(&reader);
    ck_assert(pr_reader_is_complete(&reader));
    cleanup_result struct pr_result *original = create_version_1_result();
    pr_stored_result_encode(&expected, original);
    pr_stored_result_encode(&actual, decoded);
    ck_assert_uint_eq(actual.size, expected.size);
    ck_assert_mem_eq(actual.data, expected.data, expected.size);
}
END_TEST

START_TEST(test_decode_restores_every_encoded_field) {
    cleanup_buffer struct pr_buffer encoded = {}, reencoded = {};
    encode_sample_result(&encoded);
    struct pr_reader reader = {.remaining = pr_buffer_get_span(&encoded)};
    cleanup_result struct pr_result *result = pr_stored_result_decode(&reader);
    ck_assert(pr_reader_is_complete(&reader));
    pr_stored_result_encode(&reencoded, result);
    ck_assert_uint_eq(reencoded.size, encoded.size);
    ck_assert_mem_eq(reencoded.data, encoded.data, encoded.size);
}
END_TEST

START_TEST(test_decode_rejects_truncated_input) {
    cleanup_buffer struct pr_buffer encoded = {};
    (_i == 1 ? encode_version_1_result : encode_sample_result)(&encoded);
    for (size_t size = 0; size < encoded.size; size++) {
        struct pr_reader reader = {.remaining = {encoded.data, size}};
        pr_result_unref(pr_stored_result_decode(&reader));
        ck_assert(reader.failed);
    }
}
END_TEST

PR_TEST_SUITE("host/grading/stored_result") {
    tcase_add_test(test_case, test_encoding_is_stable);
    tcase_add_test(test_case, test_decode_restores_every_encoded_field);
    tcase_add_test(test_case, test_decode_restores_every_field_of_version_1);
    tcase_add_loop_test(test_case, test_decode_rejects_truncated_input, 1, 3);
}
