#include "server/core/uuid.h"

#include <glib.h>
#include <stdio.h>
#include <sys/random.h>

/* GLib's UUIDs are predictable, and knowing an ID is sufficient to read a job's result. */
void pr_uuid_generate_random(char id[PR_UUID_SIZE]) {
    uint8_t bytes[PR_UUID_BYTE_COUNT];
    if (getrandom(bytes, sizeof bytes, 0) != sizeof bytes)
        g_error("cannot generate a UUID: getrandom failed");
    pr_uuid_format_bytes(id, bytes);
}

void pr_uuid_format_bytes(char id[PR_UUID_SIZE], const uint8_t bytes[PR_UUID_BYTE_COUNT]) {
    constexpr size_t VERSION_INDEX = 6;
    constexpr size_t VARIANT_INDEX = 8;
    char *cursor = id;
    for (size_t i = 0; i < PR_UUID_BYTE_COUNT; i++) {
        unsigned byte = i == VERSION_INDEX   ? 0x40 | (bytes[i] & 0x0F)
                        : i == VARIANT_INDEX ? 0x80 | (bytes[i] & 0x3F)
                                             : bytes[i];
        bool starts_group = i == 4 || i == 6 || i == 8 || i == 10;
        cursor += snprintf(cursor, sizeof "-00", starts_group ? "-%02x" : "%02x", byte);
    }
}
