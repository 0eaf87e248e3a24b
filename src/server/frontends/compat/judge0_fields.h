/* judge0_fields.h: the input fields of a Judge0 CE 1.13.1 submission, with their defaults, ranges
 * and validation. The error messages are Judge0's, verbatim. Does no I/O. */
#pragma once

#include "common/model/limits.h"
#include "server/core/callback_sender.h"

#include <jansson.h>

constexpr size_t PR_JUDGE0_FIELD_COUNT = 20;
constexpr size_t PR_JUDGE0_LANGUAGE_COUNT = 5;
constexpr int PR_JUDGE0_MAX_BATCH_SIZE = 20;
constexpr int PR_JUDGE0_MAX_EXTRACTED_FILE_KB = 10'240;

enum pr_judge0_field_type {
    PR_JUDGE0_BYTES,
    PR_JUDGE0_STRING,
    PR_JUDGE0_DECIMAL,
    PR_JUDGE0_INTEGER,
    PR_JUDGE0_BOOLEAN,
};

struct pr_judge0_field {
    const char *name;
    enum pr_judge0_field_type type;
    double default_value, min_value, max_value; /* only for the numeric types */
};

/* The language IDs that select Python. */
extern const int pr_judge0_language_ids[PR_JUDGE0_LANGUAGE_COUNT];

/* Returns the field at `index`. A limit in `server_limits` replaces the field's maximum, and caps
 * its default and minimum. */
struct pr_judge0_field pr_judge0_get_field(size_t index, const struct pr_limits *server_limits);
/* Returns the field `name` with Judge0's original range, or null if there is no such field. */
const struct pr_judge0_field *pr_judge0_find_field(const char *name);
/* Returns Judge0's maximum limits, overridden by `server_limits`. */
struct pr_limits pr_judge0_get_max_limits(const struct pr_limits *server_limits);

/* Returns a new object that has every field, with defaults applied and bytes in base64. `is_base64`
 * means that the bytes in `submission` are already encoded. Adds each violation to `errors`. */
json_t *pr_judge0_normalize_submission(const json_t *submission, bool is_base64,
                                       const struct pr_limits *server_limits,
                                       const struct pr_callback_sender *callback_sender,
                                       json_t *errors);
/* Appends `message` to the array `field_name` in the object `errors`. */
void pr_judge0_add_error(json_t *errors, const char *field_name, const char *message);
/* Returns `number` as a JSON string with at least one decimal place, as Judge0 serializes it. */
json_t *pr_judge0_format_decimal(double number);
