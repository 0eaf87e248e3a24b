/* json_writer.h: builds JSON values from arbitrary bytes and serializes them as JSON Lines. Bytes
 * that are not UTF-8 become U+FFFD. Each `_to_json` function returns a new reference. */
#pragma once

#include "common/base/buffer.h"

#include <glib.h>
#include <jansson.h>

json_t *pr_span_to_json(struct pr_span bytes);
/* Returns an empty JSON string if `string` is null. */
json_t *pr_string_to_json(const char *string);
json_t *pr_string_array_to_json(const GPtrArray *strings);

/* Sets `object[key]` and takes ownership of `value`. `key` must be valid UTF-8. */
static inline void pr_json_set_field(json_t *object, const char *key, json_t *value) {
    json_object_set_new_nocheck(object, key, value);
}

/* Appends `value` to `out` as one line, with reals rounded to 15 significant digits. The line is
 * ASCII, so that no C1 control or bidirectional mark reaches a terminal. Takes ownership of
 * `value`. */
void pr_json_append_line(GString *out, json_t *value);
/* Like pr_json_append_line, but uses 17 digits if 15 would change any real in `value`. */
void pr_json_append_exact_line(GString *out, json_t *value);
/* Like pr_json_append_line, but always uses 17 digits, and only borrows `value`. */
void pr_json_append_full_precision_line(GString *out, const json_t *value);
