#include "host/assignment/diff_excerpt.h"

#include <glib.h>

constexpr size_t MAX_EXCERPT_LENGTH = 80;
constexpr int MAX_CONTINUATION_BYTE_COUNT = 3;

static bool is_continuation_byte(struct pr_span text, size_t offset) {
    return offset < text.size && ((unsigned char)text.data[offset] & 0xC0) == 0x80;
}

size_t pr_get_common_prefix_size(struct pr_span a, struct pr_span b) {
    size_t size = 0;
    while (size < MIN(a.size, b.size) && a.data[size] == b.data[size])
        size++;
    for (int i = 0; i < MAX_CONTINUATION_BYTE_COUNT; i++)
        if (size > 0 && (is_continuation_byte(a, size) || is_continuation_byte(b, size)))
            size--;
    return size;
}

char *pr_make_line_excerpt(struct pr_span line, size_t offset) {
    size_t start = offset > MAX_EXCERPT_LENGTH / 2 ? offset - MAX_EXCERPT_LENGTH / 4 : 0;
    while (start > 0 && start < offset && is_continuation_byte(line, start))
        start++;
    size_t end = MIN(line.size, start + MAX_EXCERPT_LENGTH);
    while (end > offset && is_continuation_byte(line, end))
        end--;
    GString *excerpt = g_string_new(start > 0 ? "..." : "");
    for (size_t i = start; i < end; i++) {
        if (line.data[i])
            g_string_append_c(excerpt, line.data[i]);
        else
            g_string_append(excerpt, "\\0");
    }
    return g_string_free(g_string_append(excerpt, end < line.size ? "..." : ""), false);
}
