/* encoding.h: base64, SHA-256 and canonical JSON. Each function returns a newly allocated value. */
#pragma once

#include "common/base/buffer.h"

#include <glib.h>
#include <jansson.h>

/* Decodes `encoded`, skipping characters outside the base64 alphabet. Padding is optional. */
GString *pr_base64_decode(struct pr_span encoded);
/* Returns `bytes` in base64, as a JSON string. */
json_t *pr_base64_encode(struct pr_span bytes);
/* Returns the SHA-256 digest of `bytes` in hexadecimal. */
char *pr_compute_sha256(struct pr_span bytes);
/* Serializes `value` with sorted keys and no whitespace, so equal values give equal strings. */
GString *pr_json_dump_canonical(const json_t *value);
