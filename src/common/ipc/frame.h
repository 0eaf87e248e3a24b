/* frame.h: encodes and decodes the bounded messages that processes exchange.
 *
 * A frame is a 32-bit payload length, a type byte and a sequence of fields. Both endpoints come
 * from one build on one machine, so numbers use their native representation. The decoder trusts no
 * input: after an invalid field a reader sets `failed` and returns empty fields, so a caller checks
 * once, with pr_reader_is_complete. */
#pragma once

#include "common/base/buffer.h"

#include <stdint.h>

/* Appends the header of a frame of `type` to `out`. Returns the frame's offset in `out`. */
size_t pr_frame_begin(struct pr_buffer *out, uint8_t type);
/* Completes the frame that starts at `frame_offset` by storing its length. */
void pr_frame_end(struct pr_buffer *out, size_t frame_offset);
void pr_put_int(struct pr_buffer *out, int64_t value);
void pr_put_bytes(struct pr_buffer *out, struct pr_span bytes);
/* Appends `string`. A null `string` is encoded as "". */
void pr_put_string(struct pr_buffer *out, const char *string);
/* Appends the null-terminated array `strings`. A null `strings` is encoded as an empty array. */
void pr_put_string_array(struct pr_buffer *out, char *const *strings);
#define pr_put_struct(out, value) pr_buffer_append(out, value, sizeof *(value))

/* A cursor over a frame's fields. The spans and strings that it returns point into the frame. */
struct pr_reader {
    struct pr_span remaining;
    bool failed;
};

/* Returns the next `size` bytes, which have no length prefix. */
struct pr_span pr_get_raw_bytes(struct pr_reader *in, size_t size);
/* Copies the next `size` bytes to `value`, or zeroes `value` if `in` has fewer. */
void pr_copy_raw_bytes(struct pr_reader *in, void *value, size_t size);
#define pr_get_struct(in, value) pr_copy_raw_bytes(in, value, sizeof *(value))
uint8_t pr_get_byte(struct pr_reader *in);
int64_t pr_get_int(struct pr_reader *in);
/* Returns the next integer. If it is outside [`min`, `max`], fails `in` and returns `min`. */
int64_t pr_get_int_in_range(struct pr_reader *in, int64_t min, int64_t max);
/* Returns the element count of an array. Fails `in` if the count exceeds the number of remaining
 * bytes, which bounds the caller's allocation by the size of the frame. */
size_t pr_get_count(struct pr_reader *in);
/* Returns a length-prefixed span. A NUL byte follows its data. */
struct pr_span pr_get_bytes(struct pr_reader *in);
const char *pr_get_string(struct pr_reader *in);
/* Returns a null-terminated array, or null if `in` fails. The caller frees the array but not its
 * strings. */
[[nodiscard]] char **pr_get_string_array(struct pr_reader *in);
/* Returns whether every field of `in` was valid and no bytes remain. */
[[nodiscard]] bool pr_reader_is_complete(const struct pr_reader *in);

/* Returns a reader over the fields of `frame`, which holds one frame with its header. */
struct pr_reader pr_frame_get_fields(struct pr_span frame);

struct pr_frame {
    uint8_t type;
    struct pr_reader fields;
};

/* Accumulates the bytes of a stream and splits them into frames. Initialize `max_frame_size` and
 * zero the other members. */
struct pr_receive_buffer {
    size_t max_frame_size; /* excludes the header */
    struct pr_buffer bytes;
    size_t consumed_size; /* the prefix of `bytes` that has been returned as frames */
};

enum pr_frame_status { PR_FRAME_READY, PR_FRAME_INCOMPLETE, PR_FRAME_TOO_LARGE };

/* Returns free space for the next read and stores its size in `size`, or returns null if the
 * allocation fails. Invalidates the frames that were popped earlier. The buffer grows with the
 * bytes received, not with the length that a header declares. */
char *pr_receive_buffer_reserve_space(struct pr_receive_buffer *buffer, size_t *size);
/* Stores the next frame of `buffer` in `frame` if the result is PR_FRAME_READY. */
enum pr_frame_status pr_receive_buffer_pop_frame(struct pr_receive_buffer *buffer,
                                                 struct pr_frame *frame);
