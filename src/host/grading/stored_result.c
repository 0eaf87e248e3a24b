/* A result starts with its negated version number. Version 1 has no such number, and starts with a
 * size, which is never negative. */
#include "host/grading/stored_result.h"

#include <limits.h>

constexpr int64_t VERSION_2_MARKER = -2;
constexpr size_t VERSION_1_FRAME_HEADER_SIZE = 5;

static void encode_values(struct pr_buffer *output, const struct pr_result *result) {
    pr_put_string(output, result->call);
    pr_put_string(output, result->expected);
    pr_put_string(output, result->actual);
    pr_put_string(output, result->error.type);
    pr_put_string(output, result->error.message);
    pr_put_string(output, result->error.traceback);
    pr_put_int(output, result->error.line);
    pr_put_int(output, result->error.errnum);
    pr_put_int(output, result->violations->len);
    for (size_t i = 0; i < result->violations->len; i++) {
        const struct pr_violation *violation =
            &g_array_index(result->violations, struct pr_violation, i);
        pr_put_string(output, violation->rule);
        pr_put_string(output, violation->message);
        pr_put_string(output, violation->hint);
        pr_put_int(output, violation->line);
        pr_put_int(output, violation->column);
    }
}

static void encode_process_fields(struct pr_buffer *output, const struct pr_result *result) {
    pr_put_string(output, result->message);
    pr_put_bytes(output, pr_string_to_span(result->stdout_text));
    pr_put_bytes(output, pr_string_to_span(result->stderr_text));
    pr_put_int(output, result->limit ? result->limit - pr_limit_table : -1);
    pr_put_int(output, result->has_detailed_message);
    pr_put_int(output, result->exit_code);
    pr_put_int(output, result->signal);
    pr_put_int(output, result->wall_us);
    pr_put_int(output, result->memory_kb);
    pr_put_int(output, (int64_t)result->differing_line);
    pr_put_int(output, result->denials->len);
    for (size_t i = 0; i < result->denials->len; i++) {
        const struct pr_denial *denial = &g_array_index(result->denials, struct pr_denial, i);
        pr_put_string(output, denial->syscall_name);
        pr_put_string(output, denial->reason);
    }
}

static void encode_version_2(struct pr_buffer *output, const struct pr_result *result) {
    pr_put_int(output, result->verdict);
    pr_put_int(output, result->needs_review);
    pr_put_int(output, result->review_reason);
    pr_put_int(output, result->cross_check);
    pr_put_int(output, result->has_unknown_sides);
    pr_put_int(output, result->has_partial_credit);
    pr_put_struct(output, &result->credit);
    pr_put_int(output, result->cpu_us);
    pr_put_string(output, result->judge_message);
    pr_put_string(output, result->leaderboard_value);
    encode_values(output, result);
    encode_process_fields(output, result);
}

void pr_stored_result_encode(struct pr_buffer *output, const struct pr_result *result) {
    pr_put_int(output, VERSION_2_MARKER);
    encode_version_2(output, result);
    pr_put_int(output, result->student_result != nullptr);
    if (result->student_result)
        encode_version_2(output, result->student_result);
}

static const char *decode_string(struct pr_reader *reader, struct pr_result *result) {
    return pr_result_copy_string(result, pr_get_bytes(reader));
}

static int decode_int(struct pr_reader *reader) {
    return (int)pr_get_int_in_range(reader, INT_MIN, INT_MAX);
}

static void decode_stream(struct pr_reader *reader, GString *text) {
    struct pr_span bytes = pr_get_bytes(reader);
    g_string_append_len(text, bytes.data, (gssize)bytes.size);
}

static void decode_credit(struct pr_reader *reader, struct pr_result *result) {
    result->has_partial_credit = pr_get_int(reader) != 0;
    pr_get_struct(reader, &result->credit);
    reader->failed |= !(result->credit >= 0 && result->credit <= 1);
}

static void decode_values(struct pr_reader *reader, struct pr_result *result) {
    result->call = decode_string(reader, result);
    result->expected = decode_string(reader, result);
    result->actual = decode_string(reader, result);
    result->error.type = decode_string(reader, result);
    result->error.message = decode_string(reader, result);
    result->error.traceback = decode_string(reader, result);
    result->error.line = decode_int(reader);
    result->error.errnum = decode_int(reader);
    for (int count = decode_int(reader); count > 0 && !reader->failed; count--) {
        struct pr_violation violation;
        violation.rule = decode_string(reader, result);
        violation.message = decode_string(reader, result);
        violation.hint = decode_string(reader, result);
        violation.line = decode_int(reader);
        violation.column = decode_int(reader);
        g_array_append_val(result->violations, violation);
    }
}

static void decode_process_fields(struct pr_reader *reader, struct pr_result *result) {
    result->message = decode_string(reader, result);
    decode_stream(reader, result->stdout_text);
    decode_stream(reader, result->stderr_text);
    int64_t limit_index = pr_get_int_in_range(reader, -1, PR_LIMIT_COUNT - 1);
    result->limit = limit_index < 0 ? nullptr : &pr_limit_table[limit_index];
    result->has_detailed_message = pr_get_int(reader) != 0;
    result->exit_code = decode_int(reader);
    result->signal = decode_int(reader);
    result->wall_us = pr_get_int(reader);
    result->memory_kb = pr_get_int(reader);
    result->differing_line = (size_t)pr_get_int(reader);
    for (int count = decode_int(reader); count > 0 && !reader->failed; count--) {
        struct pr_denial denial = {};
        g_strlcpy(denial.syscall_name, pr_get_string(reader), sizeof denial.syscall_name);
        denial.reason = decode_string(reader, result);
        g_array_append_val(result->denials, denial);
    }
}

static struct pr_result *decode_version_1(struct pr_reader *reader) {
    struct pr_result *result = pr_result_new();
    struct pr_reader frame = {.remaining = pr_get_bytes(reader)};
    pr_get_raw_bytes(&frame, VERSION_1_FRAME_HEADER_SIZE);
    result->verdict = (enum pr_verdict)pr_get_int_in_range(&frame, 0, PR_VERDICT_COUNT - 1);
    result->needs_review = pr_get_int(&frame) != 0;
    /* The fields that are skipped here were always 0 or empty. */
    pr_get_raw_bytes(&frame, 2 * sizeof(int64_t));
    decode_credit(&frame, result);
    pr_get_int(&frame);
    result->cpu_us = pr_get_int(&frame);
    pr_get_bytes(&frame);
    decode_values(&frame, result);
    reader->failed |= !pr_reader_is_complete(&frame);
    decode_process_fields(reader, result);
    return result;
}

static struct pr_result *decode_version_2(struct pr_reader *reader) {
    struct pr_result *result = pr_result_new();
    result->verdict = (enum pr_verdict)pr_get_int_in_range(reader, 0, PR_VERDICT_COUNT - 1);
    result->needs_review = pr_get_int(reader) != 0;
    result->review_reason =
        (enum pr_review_reason)pr_get_int_in_range(reader, 0, PR_REVIEW_REASON_COUNT - 1);
    result->cross_check =
        (enum pr_cross_check_outcome)pr_get_int_in_range(reader, 0, PR_CROSS_CHECK_DIFFERS);
    result->has_unknown_sides = pr_get_int(reader) != 0;
    decode_credit(reader, result);
    result->cpu_us = pr_get_int(reader);
    result->judge_message = decode_string(reader, result);
    result->leaderboard_value = decode_string(reader, result);
    decode_values(reader, result);
    decode_process_fields(reader, result);
    return result;
}

struct pr_result *pr_stored_result_decode(struct pr_reader *reader) {
    struct pr_reader lookahead = *reader;
    if (pr_get_int(&lookahead) != VERSION_2_MARKER)
        return decode_version_1(reader);
    *reader = lookahead;
    struct pr_result *result = decode_version_2(reader);
    if (pr_get_int(reader))
        result->student_result = decode_version_2(reader);
    return result;
}
