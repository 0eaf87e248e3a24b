#include "host/assignment/token_rules.h"

#include <glib.h>
#include <math.h>

/* Returns whether all of `text` is one finite number, and stores its value in `number`. */
static bool parse_number(struct pr_span text, double *number) {
    g_autofree char *copy = g_strndup(text.data, text.size);
    char *end;
    *number = g_ascii_strtod(copy, &end);
    return text.size > 0 && end == copy + text.size && isfinite(*number);
}

bool pr_token_rules_parse_flags(char *const *flags, struct pr_token_rules *rules,
                                struct pr_error *err) {
    *rules = (struct pr_token_rules){.absolute_tolerance = -1, .relative_tolerance = -1};
    for (; *flags; flags++) {
        const char *flag = *flags;
        bool sets_both = strcmp(flag, "float_tolerance") == 0;
        bool sets_absolute = sets_both || strcmp(flag, "float_absolute_tolerance") == 0;
        bool sets_relative = sets_both || strcmp(flag, "float_relative_tolerance") == 0;
        double tolerance = 0;
        if (strcmp(flag, "case_sensitive") == 0)
            rules->case_sensitive = true;
        else if (strcmp(flag, "space_change_sensitive") == 0)
            rules->space_sensitive = true;
        else if (!sets_absolute && !sets_relative)
            return pr_error_set(err, PR_BAD_INPUT, "the default validator has no flag '%.40s'",
                                flag);
        else if (!parse_number(pr_span_from_string(*++flags), &tolerance) || tolerance < 0)
            return pr_error_set(err, PR_BAD_INPUT,
                                "the validator flag %s needs a number of 0 or more after it", flag);
        if (sets_absolute)
            rules->absolute_tolerance = tolerance;
        if (sets_relative)
            rules->relative_tolerance = tolerance;
    }
    return true;
}

bool pr_token_rules_match_token(const struct pr_token_rules *rules, struct pr_span expected,
                                struct pr_span actual) {
    bool has_tolerance = rules->absolute_tolerance >= 0 || rules->relative_tolerance >= 0;
    double expected_value, actual_value;
    if (has_tolerance && parse_number(expected, &expected_value)) {
        if (!parse_number(actual, &actual_value))
            return false;
        double difference = fabs(actual_value - expected_value);
        return difference <= rules->absolute_tolerance ||
               (rules->relative_tolerance >= 0 &&
                difference <= rules->relative_tolerance * fabs(expected_value));
    }
    return expected.size == actual.size &&
           (rules->case_sensitive
                ? memcmp(expected.data, actual.data, actual.size)
                : g_ascii_strncasecmp(expected.data, actual.data, actual.size)) == 0;
}
