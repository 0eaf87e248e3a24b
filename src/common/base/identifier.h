/* identifier.h: finds identifiers and numbers in source text. Every non-ASCII byte counts as a
 * letter. */
#pragma once

#include "common/base/buffer.h"

static inline bool pr_is_identifier_char(char c) {
    unsigned char lower = (unsigned char)c | 0x20;
    return (lower >= 'a' && lower <= 'z') || (c >= '0' && c <= '9') || c == '_' || lower >= 0x80;
}

/* Returns the number of identifier characters at the start of `text`. */
static inline size_t pr_get_identifier_length(const char *text) {
    size_t length = 0;
    while (pr_is_identifier_char(text[length]))
        length++;
    return length;
}

/* Returns whether `identifier` occurs in `text` other than as part of a longer identifier. */
static inline bool pr_contains_identifier(struct pr_span text, const char *identifier) {
    size_t length = strlen(identifier);
    const char *end = text.data + text.size;
    for (const char *match = text.data;
         length && (match = memmem(match, (size_t)(end - match), identifier, length)); match++)
        if ((match == text.data || !pr_is_identifier_char(match[-1])) &&
            (match + length == end || !pr_is_identifier_char(match[length])))
            return true;
    return false;
}
