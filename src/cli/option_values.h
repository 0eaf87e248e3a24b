/* option_values.h: parses the values of options that only some commands interpret.
 * Each error message begins with the option's name. */
#pragma once

#include "common/base/error.h"

#include <glib.h>
#include <stdint.h>

/* These two leave the result unchanged if `value` is null. */
[[nodiscard]] bool pr_parse_duration_option(const char *option, const char *value,
                                            int64_t *duration_ms, struct pr_error *err);
[[nodiscard]] bool pr_parse_count_option(const char *option, const char *value, size_t *count,
                                         struct pr_error *err);

/* Parses the comma-separated `value` of --k, or the default if it is null. Returns an array of
 * guint64, or null with `err` set. */
GArray *pr_parse_k_option(const char *value, struct pr_error *err);
/* Parses the `values` of --env, which may be null. A bare NAME copies that variable from this
 * process, if it is set. Returns a null-terminated array of NAME=VALUE, or null with `err` set. */
GPtrArray *pr_parse_env_options(char *const *values, struct pr_error *err);
