#include "common/ipc/session_protocol.h"

#include <limits.h>

void pr_execute_message_encode(struct pr_buffer *out, const struct pr_execute_message *message) {
    size_t frame_start = pr_frame_begin(out, PR_MSG_EXECUTE);
    pr_put_string(out, message->command);
    pr_put_int(out, message->number);
    pr_put_bytes(out, message->text);
    pr_put_bytes(out, message->options);
    pr_put_bytes(out, message->bindings);
    pr_frame_end(out, frame_start);
}

bool pr_execute_message_decode(struct pr_reader *in, struct pr_execute_message *message) {
    message->command = pr_get_string(in);
    message->number = (int)pr_get_int_in_range(in, 0, INT_MAX);
    message->text = pr_get_bytes(in);
    message->options = pr_get_bytes(in);
    message->bindings = pr_get_bytes(in);
    return pr_reader_is_complete(in);
}

void pr_tagged_message_encode(struct pr_buffer *out, uint8_t type, int tag,
                              struct pr_span payload) {
    size_t frame_start = pr_frame_begin(out, type);
    pr_put_int(out, tag);
    pr_put_bytes(out, payload);
    pr_frame_end(out, frame_start);
}

bool pr_tagged_message_decode(struct pr_reader *in, int max_tag, int *tag,
                              struct pr_span *payload) {
    *tag = (int)pr_get_int_in_range(in, 0, max_tag);
    *payload = pr_get_bytes(in);
    return pr_reader_is_complete(in);
}
