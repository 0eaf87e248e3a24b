#include "common/ipc/session_protocol.h"
#include "unit.h"

static struct pr_reader get_fields(const struct pr_buffer *frame) {
    return pr_frame_get_fields(pr_buffer_get_span(frame));
}

START_TEST(test_execute_message_round_trips) {
    cleanup_buffer struct pr_buffer frame = {};
    pr_execute_message_encode(&frame,
                              &(struct pr_execute_message){.command = PR_SESSION_COMMAND_SHELL,
                                                           .number = 7,
                                                           .text = {"a\0b", 3},
                                                           .options = pr_span_from_string("{}"),
                                                           .bindings = pr_span_from_string("")});
    struct pr_reader fields = get_fields(&frame);
    struct pr_execute_message message;
    ck_assert(pr_execute_message_decode(&fields, &message));
    ck_assert_str_eq(message.command, "shell");
    ck_assert_int_eq(message.number, 7);
    ck_assert_uint_eq(message.text.size, 3);
    ck_assert_mem_eq(message.text.data, "a\0b", 3);
    ck_assert_str_eq(message.options.data, "{}");
    ck_assert_uint_eq(message.bindings.size, 0);
}
END_TEST

START_TEST(test_execute_message_rejects_truncated_or_extra_bytes) {
    cleanup_buffer struct pr_buffer frame = {};
    pr_execute_message_encode(&frame,
                              &(struct pr_execute_message){.text = pr_span_from_string("1")});
    size_t valid_size = get_fields(&frame).remaining.size;
    pr_buffer_append(&frame, "", 1);
    for (size_t size = 0; size <= valid_size + 1; size++) {
        struct pr_reader fields = get_fields(&frame);
        fields.remaining.size = size;
        ck_assert_int_eq(pr_execute_message_decode(&fields, &(struct pr_execute_message){}),
                         size == valid_size);
    }
}
END_TEST

START_TEST(test_tagged_message_accepts_only_tags_in_range) {
    for (int sent_tag = -1; sent_tag <= 2; sent_tag++) {
        cleanup_buffer struct pr_buffer frame = {};
        pr_tagged_message_encode(&frame, PR_MSG_HOST_REQUEST, sent_tag, pr_span_from_string("[]"));
        struct pr_reader fields = get_fields(&frame);
        int tag;
        struct pr_span payload;
        bool is_valid = pr_tagged_message_decode(&fields, 1, &tag, &payload);
        ck_assert_int_eq(is_valid, sent_tag == 0 || sent_tag == 1);
        ck_assert(!is_valid || (tag == sent_tag && strcmp(payload.data, "[]") == 0));
    }
}
END_TEST

PR_TEST_SUITE("common/ipc/session_protocol") {
    tcase_add_test(test_case, test_execute_message_round_trips);
    tcase_add_test(test_case, test_execute_message_rejects_truncated_or_extra_bytes);
    tcase_add_test(test_case, test_tagged_message_accepts_only_tags_in_range);
}
