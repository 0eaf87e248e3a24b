#include "host/report/failure_details.h"

#include "host/assignment/diff_excerpt.h"

/* Appends a field to `fields` unless `text` is empty. */
static void add_field(struct pr_failure_field *fields, const char *label, struct pr_span text) {
    while (fields->label)
        fields++;
    if (text.size > 0)
        *fields = (struct pr_failure_field){label, text};
}

/* Returns the first character of `text`, or 0 if `text` is empty or invalid UTF-8. */
static gunichar decode_first_character(const char *text) {
    gunichar character = g_utf8_get_char_validated(text, -1);
    return character < (gunichar)-2 ? character : 0;
}

/* Returns `text` with its invisible characters escaped. Stores the escaped size of its first
 * `prefix_size` bytes in `escaped_prefix_size`. */
static GString *escape_excerpt(const char *text, size_t prefix_size, bool mark_spaces,
                               size_t *escaped_prefix_size) {
    GString *escaped = g_string_new(nullptr);
    pr_append_with_visible_whitespace(escaped, (struct pr_span){text, prefix_size}, mark_spaces);
    *escaped_prefix_size = escaped->len;
    pr_append_with_visible_whitespace(escaped, pr_span_from_string(text + prefix_size),
                                      mark_spaces);
    return escaped;
}

static void build_diff(struct pr_diff_excerpt *diff, const char *expected, const char *actual) {
    size_t prefix_size =
        pr_get_common_prefix_size(pr_span_from_string(expected), pr_span_from_string(actual));
    gunichar expected_char = decode_first_character(expected + prefix_size);
    gunichar actual_char = decode_first_character(actual + prefix_size);
    bool mark_spaces = expected_char == ' ' || actual_char == ' ';
    diff->expected = escape_excerpt(expected, prefix_size, mark_spaces, &diff->common_prefix_size);
    diff->actual = escape_excerpt(actual, prefix_size, mark_spaces, &diff->common_prefix_size);
    if (expected_char && actual_char && (expected_char > 0x7F) != (actual_char > 0x7F))
        snprintf(diff->hint, sizeof diff->hint, "U+%04X instead of U+%04X", actual_char,
                 expected_char);
    else if (mark_spaces)
        g_strlcpy(diff->hint, "each " PR_VISIBLE_SPACE " is a space", sizeof diff->hint);
    else if (expected_char != actual_char &&
             g_unichar_tolower(expected_char) == g_unichar_tolower(actual_char))
        g_strlcpy(diff->hint, "uppercase and lowercase differ", sizeof diff->hint);
}

/* Returns whether `excerpt` is all of `text`, apart from a final newline. */
static bool is_complete_excerpt(struct pr_span text, const char *excerpt) {
    text.size -= text.size > 0 && text.data[text.size - 1] == '\n';
    return text.size == strlen(excerpt) && memcmp(text.data, excerpt, text.size) == 0;
}

static void build_output_diff(struct pr_diff_excerpt *diff, const struct pr_test_view *view) {
    const struct pr_result *result = view->result;
    if (result->differing_line == 0)
        return;
    build_diff(diff, result->expected, result->actual);
    if (!is_complete_excerpt(view->expected, result->expected) ||
        !is_complete_excerpt(view->actual, result->actual))
        snprintf(diff->location, sizeof diff->location, "in line %zu of the output",
                 result->differing_line);
}

static void build_value_diff(struct pr_diff_excerpt *diff, const struct pr_test_view *view) {
    size_t prefix_size = pr_get_common_prefix_size(view->expected, view->actual);
    /* Values that differ in their first character, such as 6 and 8, need no marker. */
    if (view->raises || prefix_size == 0 ||
        prefix_size == MAX(view->expected.size, view->actual.size))
        return;
    g_autofree char *expected = pr_make_line_excerpt(view->expected, prefix_size);
    g_autofree char *actual = pr_make_line_excerpt(view->actual, prefix_size);
    build_diff(diff, expected, actual);
    if (!is_complete_excerpt(view->expected, expected) ||
        !is_complete_excerpt(view->actual, actual))
        snprintf(diff->location, sizeof diff->location, "at character %ld",
                 g_utf8_strlen(view->expected.data, (gssize)prefix_size) + 1);
}

/* Returns whether the violations, the traceback or the compared values of `view` already convey its
 * result's message. */
static bool is_message_redundant(const struct pr_test_view *view) {
    const struct pr_result *result = view->result;
    bool has_comparison = view->is_call ? *result->expected != '\0' : result->differing_line > 0;
    return result->violations->len > 0 ||
           (*result->error.traceback && !result->limit && result->denials->len == 0) ||
           (result->verdict == PR_WRONG_ANSWER && !result->has_detailed_message && has_comparison);
}

struct pr_failure_details pr_describe_test_failure(const struct pr_test_view *view) {
    const struct pr_result *result = view->result;
    struct pr_failure_details details = {};
    bool is_wrong_answer = result->verdict == PR_WRONG_ANSWER;
    add_field(details.leading_fields, view->is_call ? "call" : "input", view->input);
    if (is_wrong_answer)
        (view->is_call ? build_value_diff : build_output_diff)(&details.diff, view);
    if (is_wrong_answer && (!details.diff.expected || *details.diff.location)) {
        add_field(details.leading_fields, view->raises ? "raises" : view->expected_label,
                  view->expected);
        add_field(details.leading_fields, view->actual_label, view->actual);
    }
    if (view->is_call || !is_wrong_answer)
        add_field(details.trailing_fields, "printed", pr_string_to_span(result->stdout_text));
    if (result->violations->len == 0)
        add_field(details.trailing_fields, "error", pr_span_from_string(result->error.traceback));
    if (!is_message_redundant(view))
        add_field(details.trailing_fields, "problem", pr_span_from_string(result->message));
    return details;
}

void pr_failure_details_clear(struct pr_failure_details *details) {
    pr_string_free(details->diff.expected);
    pr_string_free(details->diff.actual);
}

bool pr_is_duplicate_failure(const struct pr_result *result, const struct pr_result *previous) {
    if (!previous || result == previous)
        return previous != nullptr;
    bool is_load_failure = result->verdict == PR_SYNTAX_ERROR ||
                           result->verdict == PR_POLICY_VIOLATION ||
                           (result->verdict == PR_RUNTIME_ERROR && !*result->call &&
                            result->error.line == previous->error.line &&
                            g_str_has_prefix(result->message, "the submission does not define"));
    return is_load_failure && strcmp(result->message, previous->message) == 0;
}

GPtrArray *pr_collect_grade_notes(const struct pr_grade *grade, enum pr_audience audience) {
    GPtrArray *notes = g_ptr_array_new_with_free_func(g_free);
    if (grade->penalty)
        g_ptr_array_add(notes, g_strdup_printf("%s deducted for breaking the assignment's rules",
                                               pr_format_points(grade->penalty).text));
    if (grade->late_penalty)
        g_ptr_array_add(notes, g_strdup_printf("%s deducted for late submission",
                                               pr_format_points(grade->late_penalty).text));
    g_ptr_array_extend_and_steal(notes, pr_grade_get_visible_notes(grade, audience));
    return notes;
}
