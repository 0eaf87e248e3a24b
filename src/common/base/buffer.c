#include "common/base/buffer.h"

#include <stdckdint.h>
#include <stdint.h>

constexpr size_t MIN_CAPACITY = 256;
/* The bound is low enough that doubling a capacity cannot overflow. */
constexpr size_t MAX_SIZE = SIZE_MAX / 4;

char *pr_buffer_reserve(struct pr_buffer *buffer, size_t extra_size) {
    size_t required_size;
    if (buffer->failed || ckd_add(&required_size, buffer->size, extra_size) ||
        required_size > MAX_SIZE) {
        buffer->failed = true;
        return nullptr;
    }
    if (!buffer->data || required_size > buffer->capacity) {
        size_t capacity = buffer->capacity ? buffer->capacity * 2 : MIN_CAPACITY;
        if (capacity < required_size)
            capacity = required_size;
        char *data = realloc(buffer->data, capacity);
        if (!data) {
            buffer->failed = true;
            return nullptr;
        }
        buffer->data = data;
        buffer->capacity = capacity;
    }
    return buffer->data + buffer->size;
}

void pr_buffer_append(struct pr_buffer *buffer, const void *data, size_t size) {
    char *destination = size ? pr_buffer_reserve(buffer, size) : nullptr;
    if (!destination)
        return;
    memcpy(destination, data, size);
    buffer->size += size;
}

void pr_buffer_remove_prefix(struct pr_buffer *buffer, size_t size) {
    if (size == 0)
        return;
    buffer->size -= size;
    memmove(buffer->data, buffer->data + size, buffer->size);
}

void pr_buffer_free(struct pr_buffer *buffer) {
    free(buffer->data);
    *buffer = (struct pr_buffer){};
}
