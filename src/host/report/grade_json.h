/* grade_json.h: formats a grade as proctor's own JSON, which docs/commands.md specifies. */
#pragma once

#include "host/report/grade_view.h"

#include <jansson.h>

/* Returns a new reference to the JSON object for `grade`. */
json_t *pr_grade_to_json(const struct pr_grade *grade, enum pr_audience audience);
/* Returns `millionths` of a point as a JSON integer if that is exact, and otherwise as a real. */
json_t *pr_points_to_json(int64_t millionths);
/* Appends the JSON object for `grade` to `out` as one line. */
void pr_format_grade_json(GString *out, const struct pr_grade *grade, enum pr_audience audience);
