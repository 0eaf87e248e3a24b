#include "host/report/grade_format.h"

#include "host/report/grade_gradescope.h"
#include "host/report/grade_json.h"
#include "host/report/grade_junit.h"
#include "host/report/grade_text.h"

/* The first eligible format is the default. */
static const struct pr_grade_format formats[] = {
    {.name = "text", .format = pr_format_grade_text, .uses_color = true},
    {.name = "json", .format = pr_format_grade_json, .is_json = true},
    {.name = "gradescope",
     .format = pr_format_grade_gradescope,
     .is_json = true,
     .requires_score = true},
    {.name = "junit", .format = pr_format_grade_junit},
};

const struct pr_grade_format *pr_grade_format_find(const char *name, bool requires_json,
                                                   struct pr_error *err) {
    g_autoptr(GString) valid_names = g_string_new(nullptr);
    PR_FOR_EACH(format, formats) {
        if (requires_json && !format->is_json)
            continue;
        if (!name || g_ascii_strcasecmp(name, format->name) == 0)
            return format;
        g_string_append_printf(valid_names, valid_names->len ? ", %s" : "%s", format->name);
    }
    pr_error_set(err, PR_BAD_INPUT, "--format %.40s: the valid formats%s are %s", name,
                 requires_json ? " with --json" : "", valid_names->str);
    return nullptr;
}
