/* grade_format.h: the table of output formats for one grade. To add a format, write a grade_NAME
 * module and add a row in grade_format.c. */
#pragma once

#include "host/report/grade_view.h"

struct pr_grade_format {
    const char *name;
    /* Appends a complete document for `grade` to `out`. */
    void (*format)(GString *out, const struct pr_grade *grade, enum pr_audience audience);
    bool is_json;
    bool uses_color;
    bool requires_score; /* the format cannot represent an internal error */
};

/* Returns the format called `name`, ignoring letter case, or the default format if `name` is null.
 * With `requires_json`, only JSON formats match. Returns null if no format matches. */
const struct pr_grade_format *pr_grade_format_find(const char *name, bool requires_json,
                                                   struct pr_error *err);
