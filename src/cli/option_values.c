#include "cli/option_values.h"

#include "host/policy/limit_table.h"

constexpr int MAX_COUNT = 10'000'000;

bool pr_parse_duration_option(const char *option, const char *value, int64_t *duration_ms,
                              struct pr_error *err) {
    return !value || pr_parse_duration(value, duration_ms, err) ||
           pr_error_add_context(err, "%s", option);
}

bool pr_parse_count_option(const char *option, const char *value, size_t *count,
                           struct pr_error *err) {
    guint64 number = *count;
    if (value && !g_ascii_string_to_unsigned(value, 10, 1, MAX_COUNT, &number, nullptr))
        return pr_error_set(err, PR_BAD_INPUT, "%s: expected a number from 1 to %d", option,
                            MAX_COUNT);
    *count = number;
    return true;
}

GArray *pr_parse_k_option(const char *value, struct pr_error *err) {
    g_auto(GStrv) items = g_strsplit(value ? value : "1,10,100", ",", -1);
    g_autoptr(GArray) k_values = g_array_new(false, false, sizeof(guint64));
    for (char **item = items; *item || k_values->len == 0; item++) {
        guint64 k;
        if (!*item || !g_ascii_string_to_unsigned(g_strstrip(*item), 10, 1, INT_MAX, &k, nullptr)) {
            pr_error_set(err, PR_BAD_INPUT, "--k %.40s: expected positive numbers, such as 1,10",
                         value);
            return nullptr;
        }
        g_array_append_val(k_values, k);
    }
    return TAKE_PTR(k_values);
}

GPtrArray *pr_parse_env_options(char *const *values, struct pr_error *err) {
    g_autoptr(GPtrArray) environment = g_ptr_array_new_null_terminated(1, g_free, true);
    for (; values && *values; values++) {
        const char *value = *values;
        if (*value == '=' || !*value) {
            pr_error_set(err, PR_BAD_INPUT, "--env '%.80s': expected NAME or NAME=VALUE", value);
            return nullptr;
        }
        if (strchr(value, '='))
            g_ptr_array_add(environment, g_strdup(value));
        else if (getenv(value))
            g_ptr_array_add(environment, g_strconcat(value, "=", getenv(value), nullptr));
    }
    return TAKE_PTR(environment);
}
