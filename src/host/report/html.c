#include "host/report/html.h"

#include "host/report/failure_details.h"

static const char common_style[] = {
#embed "page/common.css"
    , 0};

constexpr size_t MAX_DESCRIBED_FAILURE_COUNT = 25;
constexpr int MAX_LISTING_LINE_COUNT = 3000;
constexpr size_t MAX_LISTING_LINE_LENGTH = 500;

void pr_html_append_text(GString *out, const char *text) {
    pr_append_escaped_markup(out, pr_span_from_string(text), "");
}

/* Returns a newly allocated Content Security Policy directive that allows only `script`. */
static char *format_script_directive(const char *script) {
    guint8 digest[32];
    gsize size = sizeof digest;
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(checksum, (const guchar *)script, -1);
    g_checksum_get_digest(checksum, digest, &size);
    g_autofree char *base64_digest = g_base64_encode(digest, size);
    return g_strconcat("; script-src 'sha256-", base64_digest, "'", nullptr);
}

void pr_html_append_head(GString *out, const char *title, const char *style, const char *script) {
    g_autofree char *script_directive = script ? format_script_directive(script) : g_strdup("");
    g_string_append_printf(
        out,
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src "
        "'unsafe-inline'%s\">\n"
        "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<title>",
        script_directive);
    pr_html_append_text(out, title);
    g_string_append_printf(out, "</title>\n<style>\n%s%s</style>\n", common_style, style);
}

void pr_html_append_verdict(GString *out, enum pr_verdict verdict) {
    g_string_append_printf(out, "<span class=\"verdict %s\">%s</span>",
                           pr_verdict_get_name(verdict), pr_format_verdict_label(verdict).text);
}

void pr_html_append_grade_verdict(GString *out, const struct pr_grade *grade) {
    pr_html_append_verdict(out, grade->verdict);
    if (pr_grade_needs_review(grade))
        g_string_append(out, " <span class=\"verdict needs_review\">needs review</span>");
}

static void append_fields(GString *out, const struct pr_failure_field *fields) {
    for (; fields->label; fields++) {
        g_autoptr(GString) block = g_string_new(nullptr);
        pr_append_indented_block(block, "", fields->text);
        /* Browsers drop one newline after <pre>, so this one preserves a leading blank line. */
        g_string_append_printf(out, "<dt>%s</dt><dd><pre>\n", fields->label);
        pr_append_escaped_markup(out, pr_string_to_span(block), "\n\t");
        g_string_append(out, "</pre></dd>");
    }
}

static void append_diff(GString *out, const struct pr_test_view *view,
                        const struct pr_diff_excerpt *diff) {
    if (*diff->location)
        g_string_append_printf(out, "<dt></dt><dd>The first difference is %s:</dd>",
                               diff->location);
    const GString *sides[] = {diff->expected, diff->actual};
    PR_FOR_EACH(side, sides) {
        const char *text = (*side)->str, *difference = text + diff->common_prefix_size;
        const char *suffix = *difference ? g_utf8_next_char(difference) : difference;
        g_string_append_printf(out, "<dt>%s</dt><dd><pre>",
                               side == sides ? view->expected_label : view->actual_label);
        pr_append_escaped_markup(out, (struct pr_span){text, diff->common_prefix_size}, "");
        pr_append_escaped_markup(g_string_append(out, "<mark>"),
                                 (struct pr_span){difference, (size_t)(suffix - difference)}, "");
        pr_html_append_text(g_string_append(out, *text ? "</mark>" : "</mark><i>nothing</i>"),
                            suffix);
        g_string_append(out, "</pre></dd>");
    }
    if (*diff->hint)
        g_string_append_printf(out, "<dt></dt><dd class=\"muted\">%s</dd>", diff->hint);
}

static void append_violations(GString *out, const struct pr_result *result) {
    for (size_t i = 0; i < result->violations->len; i++) {
        const struct pr_violation *violation =
            &g_array_index(result->violations, struct pr_violation, i);
        g_string_append_printf(out,
                               violation->line > 0 ? "<dt>line %d</dt><dd>" : "<dt>rule</dt><dd>",
                               violation->line);
        pr_html_append_text(out, violation->message);
        pr_html_append_text(g_string_append(out, ". "), violation->hint);
        g_string_append(out, "</dd>");
    }
}

static void append_failure(GString *out, const struct pr_test_view *view) {
    cleanup_failure_details struct pr_failure_details details = pr_describe_test_failure(view);
    append_fields(g_string_append(out, "<dl>"), details.leading_fields);
    if (details.diff.expected)
        append_diff(out, view, &details.diff);
    append_fields(out, details.trailing_fields);
    if (view->judge_message)
        append_fields(
            out, (struct pr_failure_field[2]){{"judge", pr_span_from_string(view->judge_message)}});
    append_violations(out, view->result);
    g_string_append(out, "</dl>");
}

static void append_tests(GString *out, const struct pr_grade *grade, enum pr_audience audience) {
    const struct pr_result *last_described = nullptr;
    g_string_append(out, "<h2>Tests</h2>\n<ol class=\"tests\">\n");
    for (size_t i = 0, described_count = 0; i < grade->test_count; i++) {
        struct pr_test_view view = pr_grade_get_test_view(grade, i, audience);
        pr_html_append_verdict(g_string_append(out, "<li><p>"), view.verdict);
        pr_html_append_text(g_string_append(out, "<span>"), view.name);
        g_string_append_printf(out, "%s</span><b>%s</b></p>",
                               view.is_hidden ? " <small>hidden</small>" : "",
                               pr_format_score(view.verdict, view.score, view.max_score).text);
        if (view.verdict != PR_PASS && view.result &&
            !pr_is_duplicate_failure(view.result, last_described) &&
            described_count++ < MAX_DESCRIBED_FAILURE_COUNT) {
            append_failure(out, &view);
            last_described = view.result;
        }
        if (view.review_reason)
            g_string_append_printf(out, "<dl><dt>review</dt><dd>%s</dd></dl>", view.review_reason);
        g_string_append(out, "</li>\n");
    }
    g_string_append(out, "</ol>\n");
}

/* Adds the line numbers of the exception and violations of `result`, which may be null. */
static void add_failing_lines(GHashTable *lines, const struct pr_result *result) {
    if (!result || result->verdict == PR_PASS)
        return;
    g_hash_table_add(lines, GINT_TO_POINTER(result->error.line));
    for (size_t i = 0; i < result->violations->len; i++)
        g_hash_table_add(
            lines, GINT_TO_POINTER(g_array_index(result->violations, struct pr_violation, i).line));
}

static void append_source_listing(GString *out, const struct pr_grade *grade,
                                  enum pr_audience audience) {
    g_autoptr(GHashTable) failing_lines = g_hash_table_new(nullptr, nullptr);
    add_failing_lines(failing_lines, grade->constraint_violation);
    for (size_t i = 0; i < grade->test_count; i++)
        add_failing_lines(failing_lines, pr_grade_get_test_view(grade, i, audience).result);
    pr_html_append_text(g_string_append(out, "<h2>"), grade->submission->main_file_path);
    g_string_append(out, "</h2>\n<ol class=\"code\">");
    const char *line = pr_strip_bom(pr_string_to_span(grade->submission->source)).data;
    for (int line_number = 1; *line; line_number++) {
        size_t length = strcspn(line, "\r\n");
        bool is_failing = g_hash_table_contains(failing_lines, GINT_TO_POINTER(line_number));
        if (line_number <= MAX_LISTING_LINE_COUNT || is_failing) {
            g_string_append_printf(out, is_failing ? "<li class=\"failing\" value=\"%d\">" : "<li>",
                                   line_number);
            pr_append_escaped_markup(
                out, (struct pr_span){line, MIN(length, MAX_LISTING_LINE_LENGTH)}, "\t");
            g_string_append(out, length > MAX_LISTING_LINE_LENGTH ||
                                         (line_number == MAX_LISTING_LINE_COUNT)
                                     ? " …</li>"
                                     : "</li>");
        }
        line += length + (g_str_has_prefix(line + length, "\r\n") ? 2 : line[length] != '\0');
    }
    g_string_append(out, "</ol>\n");
}

static void append_note(GString *out, const char *text) {
    pr_html_append_text(g_string_append(out, "<p class=\"note\">"), text);
    g_string_append(out, "</p>\n");
}

void pr_html_append_grade(GString *out, const struct pr_grade *grade, enum pr_audience audience) {
    const struct pr_submission *submission = grade->submission;
    const struct pr_author *author = &submission->author;
    pr_html_append_text(g_string_append(out, "<header><h1>"),
                        author->name ? author->name : author->key);
    g_string_append_printf(out, "</h1><p><b class=\"score\">%s</b>",
                           pr_format_grade_score(grade).text);
    pr_html_append_grade_verdict(out, grade);
    g_string_append(out, author->is_late ? "<span class=\"verdict late\">late</span></p></header>\n"
                                         : "</p></header>\n");
    g_autoptr(GPtrArray) notes = pr_collect_grade_notes(grade, audience);
    for (size_t i = 0; i < notes->len; i++)
        append_note(out, notes->pdata[i]);
    if (pr_grade_has_unreported_violation(grade, audience)) {
        append_violations(g_string_append(out, "<dl>"), grade->constraint_violation);
        g_string_append(out, "</dl>\n");
    }
    if (submission->load_error) {
        append_note(out, submission->load_error->message);
        return;
    }
    append_tests(out, grade, audience);
    append_source_listing(out, grade, audience);
}

void pr_html_format_feedback_page(GString *out, const struct pr_grade *grade) {
    g_autofree char *title = pr_assignment_get_title(grade->grader->assignment);
    pr_html_append_head(out, title, "", nullptr);
    pr_html_append_text(g_string_append(out, "<main>\n<p class=\"muted\">"), title);
    pr_html_append_grade(g_string_append(out, "</p>\n"), grade, PR_AUDIENCE_STUDENT);
    g_string_append(out, "</main>\n</html>\n");
}
