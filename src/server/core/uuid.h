/* uuid.h: the IDs of jobs, sessions and stored artifacts. */
#pragma once

#include <stddef.h>
#include <stdint.h>

constexpr size_t PR_UUID_BYTE_COUNT = 16;
constexpr size_t PR_UUID_SIZE = 37; /* of the string form, including the terminator */

/* Stores a cryptographically random UUID in `id`. */
void pr_uuid_generate_random(char id[PR_UUID_SIZE]);
/* Formats `bytes` as a version 4 UUID in `id`. */
void pr_uuid_format_bytes(char id[PR_UUID_SIZE], const uint8_t bytes[PR_UUID_BYTE_COUNT]);
