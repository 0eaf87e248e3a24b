/* buffer.h: borrowed byte ranges and growable byte buffers. A buffer whose allocation fails sets
 * `failed` and ignores later appends, so a writer checks for failure once, at the end. */
#pragma once

#include "common/base/cleanup.h"

#include <stddef.h>
#include <string.h>

struct pr_span {
    const char *data;
    size_t size;
};

struct pr_buffer {
    char *data;
    size_t size, capacity;
    bool failed;
};

/* Returns the bytes of `string` without its terminator, or an empty span if `string` is null. */
static inline struct pr_span pr_span_from_string(const char *string) {
    return (struct pr_span){string ? string : "", string ? strlen(string) : 0};
}

static inline struct pr_span pr_buffer_get_span(const struct pr_buffer *buffer) {
    return (struct pr_span){buffer->data ? buffer->data : "", buffer->size};
}

/* Returns a pointer to `extra_size` writable bytes after the contents of `buffer`, or null if the
 * allocation fails. Does not change `buffer->size`. */
char *pr_buffer_reserve(struct pr_buffer *buffer, size_t extra_size);
void pr_buffer_append(struct pr_buffer *buffer, const void *data, size_t size);
/* Removes the first `size` bytes of `buffer`, which must hold at least that many. */
void pr_buffer_remove_prefix(struct pr_buffer *buffer, size_t size);
/* Frees the contents of `buffer` and leaves it empty and reusable. */
void pr_buffer_free(struct pr_buffer *buffer);

#define cleanup_buffer [[gnu::cleanup(pr_buffer_free)]]
