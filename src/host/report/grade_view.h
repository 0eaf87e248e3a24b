/* grade_view.h: the parts of a grade that an audience may see. Every output format renders these
 * views, so this module alone decides what is hidden from a student. */
#pragma once

#include "host/grading/grade.h"
#include "host/report/text_format.h"

#define PR_HIDDEN_FAILURE_MESSAGE "a hidden test did not pass"

/* A view borrows its strings from the grade. */
struct pr_test_view {
    const char *name;
    enum pr_verdict verdict;
    int64_t score, max_score;
    bool is_hidden, is_unsealed;
    const char *review_reason; /* null unless the test needs review */
    /* If the test is hidden from the audience, `result` is null and the later members are empty. */
    const struct pr_result *result;
    bool is_call; /* false for an input/output test */
    struct pr_span input, expected, actual;
    const char *expected_label, *actual_label; /* neutral if the result has unknown sides */
    const char *judge_message; /* null unless there is one and the audience is the teacher */
    const char *raises;        /* the expected exception; may be null */
};

struct pr_test_view pr_grade_get_test_view(const struct pr_grade *grade, size_t test_index,
                                           enum pr_audience audience);
/* Returns the borrowed message of the test or error that determined the verdict of `grade`. */
const char *pr_grade_get_visible_message(const struct pr_grade *grade, enum pr_audience audience);
/* Returns a new array of distinct notes on how the main file was selected and on the code that was
 * skipped while loading it. */
GPtrArray *pr_grade_get_visible_notes(const struct pr_grade *grade, enum pr_audience audience);
/* Returns whether `grade` has a code constraint violation that no test visible to `audience`
 * reports. */
bool pr_grade_has_unreported_violation(const struct pr_grade *grade, enum pr_audience audience);

/* Formats nonnegative `millionths` of a point exactly, without trailing zeros. */
struct pr_short_string pr_format_points(int64_t millionths);
/* Returns "SCORE/MAX_SCORE", or "no score" if `verdict` is an internal error. */
struct pr_short_string pr_format_score(enum pr_verdict verdict, int64_t score, int64_t max_score);
struct pr_short_string pr_format_grade_score(const struct pr_grade *grade);
