#include "host/report/grade_view.h"

#include "host/assignment/points.h"
#include "host/assignment/test_kinds.h"

#include <inttypes.h>

constexpr size_t MAX_NOTE_COUNT = 12;
constexpr size_t MAX_NOTE_LENGTH = 400;

struct pr_test_view pr_grade_get_test_view(const struct pr_grade *grade, size_t test_index,
                                           enum pr_audience audience) {
    const struct pr_test *test = grade->grader->assignment->tests->pdata[test_index];
    const struct pr_result *result = grade->results[test_index];
    struct pr_test_view view = {.name = test->name,
                                .verdict = result->verdict,
                                .score = grade->scores[test_index],
                                .max_score = test->settings.points,
                                .is_hidden = pr_test_is_hidden(test),
                                .is_unsealed = pr_is_test_unsealed(test)};
    if (result->needs_review)
        view.review_reason = pr_review_reason_get_text(result->review_reason);
    if (view.is_hidden && audience == PR_AUDIENCE_STUDENT)
        return view;
    if (result->student_result && audience == PR_AUDIENCE_STUDENT)
        result = result->student_result;
    view.result = result;
    if (*result->judge_message && audience == PR_AUDIENCE_TEACHER)
        view.judge_message = result->judge_message;
    view.expected_label = result->has_unknown_sides ? "left" : "expected";
    view.actual_label = result->has_unknown_sides ? "right" : "got";
    struct pr_test_description description = pr_test_describe_result(test, result);
    view.is_call = description.is_call;
    view.raises = description.raises;
    view.input = description.input;
    view.expected = description.expected;
    view.actual = description.actual;
    return view;
}

const char *pr_grade_get_visible_message(const struct pr_grade *grade, enum pr_audience audience) {
    if (grade->submission->load_error)
        return grade->submission->load_error->message;
    for (size_t i = 0; grade->verdict != PR_PASS && i < grade->grader->assignment->tests->len;
         i++) {
        struct pr_test_view view = pr_grade_get_test_view(grade, i, audience);
        if (view.verdict == grade->verdict)
            return view.result ? view.result->message : PR_HIDDEN_FAILURE_MESSAGE;
    }
    return grade->verdict != PR_PASS && grade->constraint_violation
               ? grade->constraint_violation->message
               : "";
}

/* Notes are prefixed lines of a test's `stderr_text`, so a hidden test's notes are hidden too. */
static void add_notes(GPtrArray *notes, const GString *stderr_text) {
    for (const char *cursor = stderr_text->str;
         notes->len < MAX_NOTE_COUNT && (cursor = strstr(cursor, "\n" PR_NOTE_PREFIX));) {
        cursor += strlen("\n" PR_NOTE_PREFIX);
        g_autofree char *note = g_strndup(cursor, MIN(strcspn(cursor, "\n"), MAX_NOTE_LENGTH));
        if (!g_ptr_array_find_with_equal_func(notes, note, g_str_equal, nullptr))
            g_ptr_array_add(notes, g_steal_pointer(&note));
    }
}

GPtrArray *pr_grade_get_visible_notes(const struct pr_grade *grade, enum pr_audience audience) {
    GPtrArray *notes = g_ptr_array_new_with_free_func(g_free);
    if (grade->submission->is_main_file_inferred && !grade->submission->load_error)
        g_ptr_array_add(notes, g_strconcat("of several files, ", grade->submission->main_file_path,
                                           " was graded", nullptr));
    for (size_t i = 0; i < grade->test_count; i++) {
        const struct pr_result *result = pr_grade_get_test_view(grade, i, audience).result;
        if (result)
            add_notes(notes, result->stderr_text);
    }
    return notes;
}

bool pr_grade_has_unreported_violation(const struct pr_grade *grade, enum pr_audience audience) {
    for (size_t i = 0; grade->constraint_violation && i < grade->test_count; i++)
        if (pr_grade_get_test_view(grade, i, audience).result == grade->constraint_violation)
            return false;
    return grade->constraint_violation != nullptr;
}

struct pr_short_string pr_format_points(int64_t millionths) {
    struct pr_short_string number;
    int length = snprintf(number.text, sizeof number.text, "%" PRId64 ".%06d",
                          millionths / PR_POINT, (int)(millionths % PR_POINT));
    while (number.text[length - 1] == '0')
        length--;
    number.text[length - (number.text[length - 1] == '.')] = '\0';
    return number;
}

struct pr_short_string pr_format_score(enum pr_verdict verdict, int64_t score, int64_t max_score) {
    struct pr_short_string fraction = {"no score"};
    if (verdict != PR_INTERNAL_ERROR)
        snprintf(fraction.text, sizeof fraction.text, "%.30s/%.30s", pr_format_points(score).text,
                 pr_format_points(max_score).text);
    return fraction;
}

struct pr_short_string pr_format_grade_score(const struct pr_grade *grade) {
    return pr_format_score(grade->verdict, grade->score, grade->grader->assignment->max_score);
}
