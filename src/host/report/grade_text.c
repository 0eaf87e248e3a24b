#include "host/report/grade_text.h"

#include "host/report/failure_details.h"
#include "host/report/terminal_output.h"

constexpr int VERDICT_WIDTH = 17;
constexpr int SCORE_WIDTH = 9;
constexpr int LABEL_WIDTH = 10;
constexpr int MAX_SUMMARY_MESSAGE_LENGTH = 90;

static void append_label(GString *out, const char *indent, const char *label) {
    g_autofree char *padded = g_strdup_printf("%s%-*s", indent, LABEL_WIDTH, label);
    pr_append_styled_text(out, PR_STYLE_DIM, padded);
}

static void append_fields(GString *out, const char *indent, const struct pr_failure_field *fields) {
    g_autofree char *block_indent = g_strdup_printf("%s%*s", indent, LABEL_WIDTH, "");
    for (; fields->label; fields++) {
        g_autoptr(GString) block = g_string_new(nullptr);
        pr_append_indented_block(block, block_indent, fields->text);
        append_label(out, indent, fields->label);
        g_string_append(out, block->str + strlen(block_indent));
    }
}

/* Returns the number of terminal columns that `size` bytes of the UTF-8 `text` occupy. */
static int measure_display_width(const char *text, size_t size) {
    int width = 0;
    for (const char *cursor = text; cursor < text + size; cursor = g_utf8_next_char(cursor)) {
        gunichar character = g_utf8_get_char(cursor);
        width += g_unichar_iszerowidth(character) ? 0 : g_unichar_iswide(character) ? 2 : 1;
    }
    return width;
}

static void append_diff(GString *out, const char *indent, const struct pr_test_view *view,
                        const struct pr_diff_excerpt *diff) {
    if (*diff->location)
        g_string_append_printf(out, "%sThe first difference is %s:\n", indent, diff->location);
    const GString *sides[] = {diff->expected, diff->actual};
    PR_FOR_EACH(side, sides) {
        append_label(out, indent, side == sides ? view->expected_label : view->actual_label);
        g_string_append_printf(out, "%s\n", (*side)->len ? (*side)->str : "(nothing)");
    }
    if (diff->expected->len == 0 || diff->actual->len == 0)
        return;
    g_string_append_printf(
        out, "%s%*s", indent,
        LABEL_WIDTH + measure_display_width(diff->actual->str, diff->common_prefix_size), "");
    pr_append_styled_text(out, PR_STYLE_ERROR, "^");
    g_string_append_printf(out, " %s", diff->hint);
    pr_end_line(out);
}

/* Appends nothing if `text` is null. */
static void append_field(GString *out, const char *indent, const char *label, const char *text) {
    struct pr_failure_field fields[2] = {{label, pr_span_from_string(text)}};
    if (text)
        append_fields(out, indent, fields);
}

void pr_format_test_failure(GString *out, const char *indent, const struct pr_test_view *view,
                            const char *file_name) {
    cleanup_failure_details struct pr_failure_details details = pr_describe_test_failure(view);
    append_fields(out, indent, details.leading_fields);
    if (details.diff.expected)
        append_diff(out, indent, view, &details.diff);
    append_fields(out, indent, details.trailing_fields);
    append_field(out, indent, "judge", view->judge_message);
    pr_format_violations(out, indent, file_name, view->result);
}

void pr_format_grade_notes(GString *out, const char *indent, const struct pr_grade *grade,
                           enum pr_audience audience) {
    if (pr_grade_has_unreported_violation(grade, audience))
        pr_format_violations(out, indent, grade->grader->assignment->file_name,
                             grade->constraint_violation);
    g_autoptr(GPtrArray) notes = pr_collect_grade_notes(grade, audience);
    for (size_t i = 0; i < notes->len; i++) {
        g_string_append_printf(out, "%snote: ", indent);
        pr_append_single_line(out, notes->pdata[i]);
        pr_end_line(out);
    }
}

static void append_tests(GString *out, const struct pr_grade *grade, enum pr_audience audience) {
    const struct pr_result *last_described = nullptr;
    for (size_t i = 0; i < grade->test_count; i++) {
        struct pr_test_view view = pr_grade_get_test_view(grade, i, audience);
        g_string_append(out, "  ");
        pr_append_verdict(out, view.verdict, VERDICT_WIDTH);
        pr_append_padded_text(out, pr_format_score(view.verdict, view.score, view.max_score).text,
                              SCORE_WIDTH);
        pr_append_single_line(out, view.name);
        g_string_append(out, view.is_hidden ? " (hidden)" : "");
        g_string_append(out, view.is_unsealed ? " (not sealed)\n" : "\n");
        if (view.verdict != PR_PASS && view.result &&
            !pr_is_duplicate_failure(view.result, last_described)) {
            pr_format_test_failure(out, "      ", &view, grade->grader->assignment->file_name);
            last_described = view.result;
        }
        append_field(out, "      ", "review", view.review_reason);
    }
}

void pr_format_grade_text(GString *out, const struct pr_grade *grade, enum pr_audience audience) {
    const struct pr_assignment *assignment = grade->grader->assignment;
    const struct pr_submission *submission = grade->submission;
    if (assignment->title) {
        pr_append_single_line(out, assignment->title);
        pr_end_line(out);
    }
    if (submission->load_error) {
        pr_append_single_line(g_string_append(out, "  "), submission->load_error->message);
        pr_end_line(out);
    } else {
        append_tests(out, grade, audience);
    }
    pr_format_grade_notes(out, "  ", grade, audience);
    pr_append_single_line(out, submission->author.submission_name);
    g_string_append(out, ": ");
    pr_append_verdict(out, grade->verdict, 0);
    g_string_append_printf(out, ", %s%s\n", pr_format_grade_score(grade).text,
                           pr_grade_needs_review(grade) ? " (needs review)" : "");
}

void pr_format_grade_summary(GString *out, const struct pr_grade *grade, enum pr_audience audience,
                             int name_width) {
    pr_append_padded_text(out, pr_author_get_label(&grade->submission->author), name_width + 2);
    pr_append_padded_text(out, pr_format_grade_score(grade).text, SCORE_WIDTH);
    pr_append_verdict(out, grade->verdict, VERDICT_WIDTH);
    g_autoptr(GString) message = g_string_new(grade->submission->author.is_late ? "(late) " : "");
    g_string_append(message, pr_grade_needs_review(grade) ? "(needs review) " : "");
    g_autofree char *label =
        g_strconcat(pr_author_get_label(&grade->submission->author), ": ", nullptr);
    const char *full_message = pr_grade_get_visible_message(grade, audience);
    pr_append_single_line(message, full_message +
                                       (g_str_has_prefix(full_message, label) ? strlen(label) : 0));
    bool is_truncated = grade->verdict != PR_INTERNAL_ERROR && grade->verdict != PR_NO_SUBMISSION &&
                        g_utf8_strlen(message->str, -1) > MAX_SUMMARY_MESSAGE_LENGTH;
    if (is_truncated)
        g_string_truncate(
            message, (size_t)(g_utf8_offset_to_pointer(message->str, MAX_SUMMARY_MESSAGE_LENGTH) -
                              message->str));
    g_string_append(g_string_append(out, message->str), is_truncated ? "..." : "");
    pr_end_line(out);
}
