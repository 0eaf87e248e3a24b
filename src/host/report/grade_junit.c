#include "host/report/grade_junit.h"

#include "host/report/grade_text.h"

static void append_attribute(GString *out, const char *name, const char *value) {
    g_string_append_printf(out, " %s=\"", name);
    pr_append_escaped_markup(out, pr_span_from_string(value), "");
    g_string_append_c(out, '"');
}

static void append_failure(GString *out, enum pr_verdict verdict, const char *message,
                           const GString *text) {
    const char *element = verdict == PR_INTERNAL_ERROR ? "error" : "failure";
    g_string_append_printf(out, "<%s type=\"%s\"", element, pr_verdict_get_name(verdict));
    append_attribute(out, "message", message);
    pr_append_escaped_markup(g_string_append_c(out, '>'), pr_string_to_span(text), "\n\t");
    g_string_append_printf(out, "</%s>", element);
}

static void append_testcase_start(GString *out, const struct pr_grade *grade, const char *name,
                                  int64_t duration_us) {
    append_attribute(g_string_append(out, "    <testcase"), "name", name);
    append_attribute(out, "classname", grade->submission->author.key);
    g_string_append_printf(out, " time=\"%.3f\">", (double)duration_us / 1e6);
}

static void append_test(GString *out, const struct pr_grade *grade,
                        const struct pr_test_view *view) {
    append_testcase_start(out, grade, view->name, view->result ? view->result->wall_us : 0);
    g_autoptr(GString) text = g_string_new(nullptr);
    if (view->verdict != PR_PASS && view->result)
        pr_format_test_failure(text, "", view, grade->grader->assignment->file_name);
    if (view->review_reason)
        g_string_append_printf(text, "needs review: %s\n", view->review_reason);
    if (view->verdict != PR_PASS)
        append_failure(out, view->verdict,
                       view->result ? view->result->message : PR_HIDDEN_FAILURE_MESSAGE, text);
    g_string_append(out, "</testcase>\n");
}

void pr_format_grade_junit(GString *out, const struct pr_grade *grade, enum pr_audience audience) {
    const struct pr_assignment *assignment = grade->grader->assignment;
    g_autoptr(GString) testcases = g_string_new(nullptr), notes = g_string_new(nullptr);
    size_t failure_count = 0, error_count = 0;
    for (size_t i = 0; i < grade->test_count; i++) {
        struct pr_test_view view = pr_grade_get_test_view(grade, i, audience);
        error_count += view.verdict == PR_INTERNAL_ERROR;
        failure_count += view.verdict != PR_INTERNAL_ERROR && view.verdict != PR_PASS;
        append_test(testcases, grade, &view);
    }
    pr_format_grade_notes(notes, "", grade, audience);
    /* A penalty gets a failing test case, so that a grade that did not pass has a failure. */
    bool has_penalty = grade->penalty > 0;
    if (has_penalty) {
        append_testcase_start(testcases, grade, "rules", 0);
        append_failure(testcases, PR_POLICY_VIOLATION, grade->constraint_violation->message, notes);
        g_string_append(testcases, "</testcase>\n");
    }
    g_string_append(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n  <testsuite");
    append_attribute(out, "name", assignment->title ? assignment->title : assignment->module);
    g_string_append_printf(out, " tests=\"%zu\" failures=\"%zu\" errors=\"%zu\">\n    <properties>",
                           grade->test_count + has_penalty, failure_count + has_penalty,
                           error_count);
    if (error_count == 0)
        g_string_append_printf(out, "<property name=\"score\" value=\"%s\"/>",
                               pr_format_points(grade->score).text);
    g_string_append_printf(
        out, "<property name=\"max_score\" value=\"%s\"/></properties>\n%s    <system-out>",
        pr_format_points(assignment->max_score).text, testcases->str);
    pr_append_escaped_markup(out, pr_string_to_span(notes), "\n");
    g_string_append(out, "</system-out>\n  </testsuite>\n</testsuites>\n");
}
