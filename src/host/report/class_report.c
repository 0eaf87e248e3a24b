#include "host/report/class_report.h"

#include "host/assignment/points.h"
#include "host/report/failure_groups.h"
#include "host/report/html.h"
#include "host/util/file_writer.h"

#include <inttypes.h>

static const char report_style[] = {
#embed "page/report.css"
    , 0};
static const char report_script[] = {
#embed "page/report.js"
    , 0};

constexpr int64_t MAX_BIN_COUNT = 20;
constexpr int64_t DEFAULT_BIN_COUNT = 10;
constexpr double BAR_HEIGHT_EM_PER_PERCENT = 0.12;
constexpr size_t MAX_FAILURE_GROUP_COUNT = 12;
constexpr size_t MAX_TEST_ICON_COUNT = 30;
constexpr size_t MAX_ROW_MESSAGE_LENGTH = 160;

struct pr_class_report {
    const struct pr_class_statistics *statistics;
    char *feedback_directory, *title;
    struct pr_atomic_file *file;
    GPtrArray *student_rows; /* HTML strings, indexed by student */
    GHashTable *failure_groups;
};

void pr_class_report_free(struct pr_class_report *report) {
    if (!report)
        return;
    pr_atomic_file_free(report->file);
    g_ptr_array_unref(report->student_rows);
    g_hash_table_unref(report->failure_groups);
    g_free(report->feedback_directory);
    g_free(report->title);
    g_free(report);
}

static bool start_report(struct pr_class_report *report, const char *output_directory,
                         struct pr_error *err) {
    if (g_mkdir_with_parents(report->feedback_directory, 0777) != 0)
        return pr_error_set_errno(err, PR_BAD_INPUT, "cannot create directory %s",
                                  report->feedback_directory);
    g_autoptr(GString) head = g_string_new(nullptr);
    pr_html_append_head(head, report->title, report_style, report_script);
    report->file = pr_atomic_file_open(output_directory, "report.html", err);
    return report->file && pr_atomic_file_write(report->file, pr_string_to_span(head), err);
}

struct pr_class_report *pr_class_report_open(const char *output_directory,
                                             const struct pr_class_statistics *statistics,
                                             struct pr_error *err) {
    struct pr_class_report *report = g_new(struct pr_class_report, 1);
    *report = (struct pr_class_report){.statistics = statistics,
                                       .feedback_directory =
                                           g_build_filename(output_directory, "feedback", nullptr),
                                       .title = pr_assignment_get_title(statistics->assignment),
                                       .student_rows = g_ptr_array_new_with_free_func(g_free),
                                       .failure_groups = pr_failure_groups_new()};
    g_ptr_array_set_size(report->student_rows, (int)pr_class_statistics_count_students(statistics));
    if (start_report(report, output_directory, err))
        return report;
    pr_class_report_free(report);
    return nullptr;
}

/* Returns the newly allocated table row for `grade`, and adds `grade` to the failure groups. */
static char *build_student_row(struct pr_class_report *report, size_t student_index,
                               const struct pr_grade *grade) {
    const struct pr_author *author = &grade->submission->author;
    GString *row = g_string_new(nullptr);
    g_string_printf(row, "<tr data-student=\"%zu\" data-failures=\"", student_index);
    pr_failure_groups_add_grade(report->failure_groups, grade, row);
    pr_html_append_text(g_string_append(row, " \"><td><button>"),
                        author->name ? author->name : author->key);
    pr_html_append_text(g_string_append(row, "</button> <small>"), author->id);
    g_string_append_printf(row, "</small><td data-value=\"%" PRId64 "\">%s<td>",
                           grade->verdict == PR_INTERNAL_ERROR ? -1 : grade->score,
                           pr_format_grade_score(grade).text);
    pr_html_append_grade_verdict(row, grade);
    g_string_append(row, author->is_late ? "<td>late<td>" : "<td><td>");
    size_t pass_count = 0;
    for (size_t i = 0; i < grade->test_count; i++) {
        bool has_passed = grade->results[i]->verdict == PR_PASS;
        pass_count += has_passed;
        if (grade->test_count <= MAX_TEST_ICON_COUNT)
            g_string_append(row, has_passed ? "<i></i>" : "<s></s>");
    }
    g_string_append_printf(row, " <small>%zu</small><td>", pass_count);
    struct pr_span message =
        pr_span_from_string(pr_grade_get_visible_message(grade, PR_AUDIENCE_TEACHER));
    message.size = MIN(message.size, MAX_ROW_MESSAGE_LENGTH);
    pr_append_escaped_markup(row, message, "");
    return g_string_free(g_string_append(row, "</tr>\n"), false);
}

bool pr_class_report_add_grade(struct pr_class_report *report, size_t student_index,
                               const struct pr_grade *grade, struct pr_error *err) {
    g_autoptr(GString) details = g_string_new(nullptr), feedback_page = g_string_new(nullptr);
    /* The browser does not parse HTML inside a script element, so a large report loads quickly. */
    g_string_printf(details, "<script type=\"text/html\" id=\"student-%zu\">", student_index);
    pr_html_append_grade(details, grade, PR_AUDIENCE_TEACHER);
    g_string_append(details, "</script>\n");
    report->student_rows->pdata[student_index] = build_student_row(report, student_index, grade);
    pr_html_format_feedback_page(feedback_page, grade);
    g_autofree char *feedback_path = g_strconcat(report->feedback_directory, "/",
                                                 grade->submission->author.key, ".html", nullptr);
    return pr_atomic_file_write(report->file, pr_string_to_span(details), err) &&
           pr_write_file(feedback_path, feedback_page, err);
}

static double compute_percentage(size_t count, size_t total) {
    return total ? 100 * (double)count / (double)total : 0;
}

static void append_summary(GString *out, const struct pr_class_statistics *statistics) {
    struct pr_score_averages averages = pr_class_statistics_compute_averages(statistics);
    const size_t *verdict_counts = statistics->verdict_counts;
    g_string_append_printf(out,
                           "<p class=\"summary\"><span><b>%zu</b> submissions</span>"
                           "<span><b>%.2f</b> mean, of %s</span>"
                           "<span><b>%.10g</b> median</span>"
                           "<span><b>%.0f%%</b> passed every test</span>",
                           pr_class_statistics_count_students(statistics), averages.mean,
                           pr_format_points(statistics->assignment->max_score).text,
                           averages.median,
                           compute_percentage(verdict_counts[PR_PASS], averages.scored_count));
    const struct {
        size_t count;
        const char *label;
    } optional_items[] = {{statistics->late_count, "late"},
                          {statistics->review_count, "to review"},
                          {verdict_counts[PR_NO_SUBMISSION], "with nothing to grade"},
                          {verdict_counts[PR_INTERNAL_ERROR], "not graded: internal error"}};
    PR_FOR_EACH(item, optional_items) {
        if (item->count > 0)
            g_string_append_printf(out, "<span><b>%zu</b> %s</span>", item->count, item->label);
    }
    g_string_append(out, "</p>\n");
}

/* Appends a histogram with one bin per point if the maximum score is a small integer, and otherwise
 * one per tenth of the maximum. The maximum score has an extra bin. */
static void append_score_histogram(GString *out, const struct pr_class_statistics *statistics) {
    int64_t max_score = MAX(statistics->assignment->max_score, 1);
    int64_t bin_count = max_score % PR_POINT == 0 && max_score / PR_POINT <= MAX_BIN_COUNT
                            ? max_score / PR_POINT
                            : DEFAULT_BIN_COUNT;
    size_t counts[MAX_BIN_COUNT + 1] = {}, max_count = 0;
    for (size_t i = 0; i < pr_class_statistics_count_students(statistics); i++) {
        const struct pr_student_score *score = &statistics->scores[i];
        size_t *count = &counts[MIN(score->score * bin_count / max_score, bin_count)];
        *count += score->verdict != PR_INTERNAL_ERROR;
        max_count = MAX(max_count, *count);
    }
    g_string_append(out, "<section><h2>Scores</h2>\n<div id=\"distribution\">");
    for (int64_t bin = 0; bin <= bin_count; bin++)
        g_string_append_printf(
            out, "<div><b>%zu</b><i style=\"height:%.1fem\"></i><small>%.4g</small></div>",
            counts[bin], compute_percentage(counts[bin], max_count) * BAR_HEIGHT_EM_PER_PERCENT,
            (double)(max_score * bin) / (double)bin_count / PR_POINT);
    g_string_append(out, "</div></section>\n");
}

static void append_pass_rates(GString *out, const struct pr_class_statistics *statistics) {
    size_t student_count = pr_class_statistics_count_students(statistics);
    g_string_append(out, "<section><h2>Who passed each test</h2>\n"
                         "<div class=\"scrollable\"><table id=\"rates\">\n");
    for (size_t i = 0; i < statistics->assignment->tests->len; i++) {
        const struct pr_test *test = statistics->assignment->tests->pdata[i];
        size_t pass_count = statistics->pass_counts[i];
        pr_html_append_text(g_string_append(out, "<tr><td>"), test->name);
        g_string_append_printf(
            out, "%s<td><meter max=\"%zu\" value=\"%zu\"></meter><td>%.0f%%</tr>\n",
            pr_test_is_hidden(test) ? " <small>hidden</small>" : "", student_count, pass_count,
            compute_percentage(pass_count, student_count));
    }
    g_string_append(out, "</table></div></section>\n");
}

static void append_failure_groups(GString *out, GHashTable *failure_groups) {
    g_autoptr(GPtrArray) groups = pr_failure_groups_sort_by_count(failure_groups);
    if (groups->len == 0)
        return;
    g_string_append(out, "<h2>Commonest failures</h2>\n<table id=\"failures\">\n");
    for (size_t i = 0; i < MIN(groups->len, MAX_FAILURE_GROUP_COUNT); i++) {
        const struct pr_failure_group *group = groups->pdata[i];
        g_string_append_printf(
            out, "<tr data-failure=\"%u\"><td><button>%zu student%s</button><td>", group->id,
            group->student_count, group->student_count == 1 ? "" : "s");
        pr_html_append_verdict(out, group->verdict);
        pr_html_append_text(g_string_append(out, "<td>"), group->test_name);
        pr_html_append_text(g_string_append(out, "<td>"), group->message);
        g_string_append(out, "</tr>\n");
    }
    g_string_append(out, "</table>\n");
}

static void append_student_table(GString *out, const GPtrArray *student_rows) {
    static const char *const headings[] = {"Student", "Score",        "Verdict",
                                           "Late",    "Tests passed", "First failure"};
    g_string_append(out, "<h2>Students</h2>\n"
                         "<p><input id=\"search\" type=\"search\" placeholder=\"Find a student\" "
                         "aria-label=\"Find a student\"> "
                         "<output id=\"match-count\" class=\"muted\"></output></p>\n"
                         "<table id=\"students\">\n<thead><tr>");
    PR_FOR_EACH(heading, headings) {
        g_string_append_printf(out, "<th><button>%s</button>", *heading);
    }
    g_string_append(out, "</thead>\n<tbody>\n");
    for (size_t i = 0; i < student_rows->len; i++)
        g_string_append(out, student_rows->pdata[i]);
    g_string_append(out, "</tbody></table>\n");
}

bool pr_class_report_finish(struct pr_class_report *report, struct pr_error *err) {
    g_autoptr(GString) out = g_string_new("<main class=\"wide\">\n<h1>");
    pr_html_append_text(out, report->title);
    append_summary(g_string_append(out, "</h1>\n"), report->statistics);
    append_score_histogram(g_string_append(out, "<div class=\"columns\">\n"), report->statistics);
    append_pass_rates(out, report->statistics);
    append_failure_groups(g_string_append(out, "</div>\n"), report->failure_groups);
    append_student_table(out, report->student_rows);
    g_string_append_printf(
        out,
        "<p class=\"muted\">This page shows the hidden tests. "
        "Students get the pages in feedback/.</p>\n</main>\n"
        "<dialog><form method=\"dialog\"><button>Close</button></form><div></div></dialog>\n"
        "<script>%s</script>\n</html>\n",
        report_script);
    return pr_atomic_file_write(report->file, pr_string_to_span(out), err) &&
           pr_atomic_file_commit(report->file, err);
}
