#include "common/ipc/frame.h"

constexpr size_t HEADER_SIZE = sizeof(uint32_t) + 1;
constexpr size_t MIN_READ_SIZE = 2048;

size_t pr_frame_begin(struct pr_buffer *out, uint8_t type) {
    size_t frame_offset = out->size;
    const uint8_t header[HEADER_SIZE] = {[HEADER_SIZE - 1] = type};
    pr_buffer_append(out, header, sizeof header);
    return frame_offset;
}

void pr_frame_end(struct pr_buffer *out, size_t frame_offset) {
    if (out->failed || out->size - frame_offset > UINT32_MAX) {
        out->failed = true;
        return;
    }
    uint32_t length = (uint32_t)(out->size - frame_offset - HEADER_SIZE);
    memcpy(out->data + frame_offset, &length, sizeof length);
}

void pr_put_int(struct pr_buffer *out, int64_t value) {
    pr_put_struct(out, &value);
}

void pr_put_bytes(struct pr_buffer *out, struct pr_span bytes) {
    pr_put_int(out, (int64_t)bytes.size);
    pr_buffer_append(out, bytes.data, bytes.size);
    pr_buffer_append(out, "", 1);
}

void pr_put_string(struct pr_buffer *out, const char *string) {
    pr_put_bytes(out, pr_span_from_string(string));
}

void pr_put_string_array(struct pr_buffer *out, char *const *strings) {
    int64_t count = 0;
    while (strings && strings[count])
        count++;
    pr_put_int(out, count);
    for (int64_t i = 0; i < count; i++)
        pr_put_string(out, strings[i]);
}

struct pr_span pr_get_raw_bytes(struct pr_reader *in, size_t size) {
    if (in->failed || size > in->remaining.size) {
        in->failed = true;
        return pr_span_from_string(nullptr);
    }
    struct pr_span field = {in->remaining.data, size};
    in->remaining.data += size;
    in->remaining.size -= size;
    return field;
}

void pr_copy_raw_bytes(struct pr_reader *in, void *value, size_t size) {
    struct pr_span field = pr_get_raw_bytes(in, size);
    if (in->failed)
        memset(value, 0, size);
    else
        memcpy(value, field.data, size);
}

uint8_t pr_get_byte(struct pr_reader *in) {
    return (uint8_t)pr_get_raw_bytes(in, 1).data[0];
}

int64_t pr_get_int(struct pr_reader *in) {
    int64_t value;
    pr_get_struct(in, &value);
    return value;
}

int64_t pr_get_int_in_range(struct pr_reader *in, int64_t min, int64_t max) {
    int64_t value = pr_get_int(in);
    if (value < min || value > max)
        in->failed = true;
    return in->failed ? min : value;
}

size_t pr_get_count(struct pr_reader *in) {
    return (size_t)pr_get_int_in_range(in, 0,
                                       (int64_t)in->remaining.size - (int64_t)sizeof(int64_t));
}

struct pr_span pr_get_bytes(struct pr_reader *in) {
    struct pr_span bytes = pr_get_raw_bytes(in, pr_get_count(in));
    if (pr_get_byte(in) != 0)
        in->failed = true;
    return in->failed ? pr_span_from_string(nullptr) : bytes;
}

const char *pr_get_string(struct pr_reader *in) {
    return pr_get_bytes(in).data;
}

char **pr_get_string_array(struct pr_reader *in) {
    size_t count = pr_get_count(in);
    cleanup_free char **strings = calloc(count + 1, sizeof *strings);
    if (!strings)
        in->failed = true;
    for (size_t i = 0; i < count && !in->failed; i++)
        strings[i] = (char *)pr_get_string(in);
    return in->failed ? nullptr : TAKE_PTR(strings);
}

bool pr_reader_is_complete(const struct pr_reader *in) {
    return !in->failed && in->remaining.size == 0;
}

struct pr_reader pr_frame_get_fields(struct pr_span frame) {
    struct pr_reader fields = {frame, false};
    pr_get_raw_bytes(&fields, HEADER_SIZE);
    return fields;
}

char *pr_receive_buffer_reserve_space(struct pr_receive_buffer *buffer, size_t *size) {
    pr_buffer_remove_prefix(&buffer->bytes, buffer->consumed_size);
    buffer->consumed_size = 0;
    char *space = pr_buffer_reserve(&buffer->bytes, MIN_READ_SIZE);
    *size = buffer->bytes.capacity - buffer->bytes.size;
    return space;
}

enum pr_frame_status pr_receive_buffer_pop_frame(struct pr_receive_buffer *buffer,
                                                 struct pr_frame *frame) {
    size_t available_size = buffer->bytes.size - buffer->consumed_size;
    if (available_size < HEADER_SIZE)
        return PR_FRAME_INCOMPLETE;
    const char *start = buffer->bytes.data + buffer->consumed_size;
    uint32_t length;
    memcpy(&length, start, sizeof length);
    if (length > buffer->max_frame_size)
        return PR_FRAME_TOO_LARGE;
    if (available_size - HEADER_SIZE < length)
        return PR_FRAME_INCOMPLETE;
    *frame = (struct pr_frame){.type = (uint8_t)start[HEADER_SIZE - 1],
                               .fields.remaining = {start + HEADER_SIZE, length}};
    buffer->consumed_size += HEADER_SIZE + length;
    return PR_FRAME_READY;
}
