/* failure_details.h: selects what to report about a failed test. The text and HTML formats render
 * the same details. */
#pragma once

#include "host/report/grade_view.h"

struct pr_failure_field {
    const char *label;
    struct pr_span text; /* borrowed from the test view */
};

/* The expected and actual text around their first difference, with invisible characters escaped. */
struct pr_diff_excerpt {
    GString *expected, *actual; /* both null if an excerpt would add no information */
    size_t common_prefix_size;
    char location[60]; /* such as "at character 12"; "" if the excerpts are the complete values */
    char hint[60];     /* describes a difference that is hard to see; may be "" */
};

constexpr size_t PR_MAX_FAILURE_FIELD_COUNT = 4;

/* The members are in display order. Each array of fields ends with a null label. */
struct pr_failure_details {
    struct pr_failure_field leading_fields[PR_MAX_FAILURE_FIELD_COUNT];
    struct pr_diff_excerpt diff;
    struct pr_failure_field trailing_fields[PR_MAX_FAILURE_FIELD_COUNT];
};

/* Returns the details of `view`, whose `result` must not be null. The details omit the result's
 * violations, which the caller formats. */
struct pr_failure_details pr_describe_test_failure(const struct pr_test_view *view);
void pr_failure_details_clear(struct pr_failure_details *details);

#define cleanup_failure_details [[gnu::cleanup(pr_failure_details_clear)]]

/* Returns whether the details of `result` would repeat those of `previous`, which may be null. */
bool pr_is_duplicate_failure(const struct pr_result *result, const struct pr_result *previous);
/* Returns a new array with a string for each penalty of `grade`, followed by its visible notes. */
GPtrArray *pr_collect_grade_notes(const struct pr_grade *grade, enum pr_audience audience);
