#include "host/report/class_statistics.h"

#include "host/assignment/points.h"
#include "host/report/terminal_output.h"

struct pr_class_statistics pr_class_statistics_new(const struct pr_assignment *assignment,
                                                   const struct pr_roster *roster) {
    return (struct pr_class_statistics){.assignment = assignment,
                                        .roster = roster,
                                        .scores =
                                            g_new0(struct pr_student_score, roster->students->len),
                                        .pass_counts = g_new0(size_t, assignment->tests->len)};
}

void pr_class_statistics_clear(struct pr_class_statistics *statistics) {
    g_free(statistics->scores);
    g_free(statistics->pass_counts);
}

void pr_class_statistics_add_grade(struct pr_class_statistics *statistics, size_t student_index,
                                   const struct pr_grade *grade) {
    statistics->scores[student_index] = (struct pr_student_score){grade->verdict, grade->score};
    statistics->verdict_counts[grade->verdict]++;
    statistics->late_count += grade->submission->author.is_late;
    statistics->review_count += pr_grade_needs_review(grade);
    for (size_t i = 0; i < grade->test_count; i++)
        statistics->pass_counts[i] += grade->results[i]->verdict == PR_PASS;
}

static int compare_doubles(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

struct pr_score_averages
pr_class_statistics_compute_averages(const struct pr_class_statistics *statistics) {
    size_t student_count = pr_class_statistics_count_students(statistics), scored_count = 0;
    g_autofree double *points = g_new0(double, student_count);
    double sum = 0;
    for (size_t i = 0; i < student_count; i++)
        if (statistics->scores[i].verdict != PR_INTERNAL_ERROR)
            sum += points[scored_count++] = (double)statistics->scores[i].score / PR_POINT;
    if (scored_count == 0)
        return (struct pr_score_averages){};
    qsort(points, scored_count, sizeof *points, compare_doubles);
    return (struct pr_score_averages){
        .scored_count = scored_count,
        .mean = sum / (double)scored_count,
        .median = (points[(scored_count - 1) / 2] + points[scored_count / 2]) / 2};
}

void pr_format_class_summary(GString *out, const struct pr_class_statistics *statistics,
                             int64_t elapsed_us) {
    size_t student_count = pr_class_statistics_count_students(statistics);
    struct pr_score_averages averages = pr_class_statistics_compute_averages(statistics);
    g_string_append_printf(out, "%zu submission%s in %.2f s", student_count,
                           student_count == 1 ? "" : "s", (double)elapsed_us / 1e6);
    if (averages.scored_count > 0)
        g_string_append_printf(out, "; mean score %.2f of %s", averages.mean,
                               pr_format_points(statistics->assignment->max_score).text);
    if (statistics->late_count > 0)
        g_string_append_printf(out, "; %zu late", statistics->late_count);
    pr_end_line(out);
    pr_format_verdict_counts(out, statistics->verdict_counts);
    pr_format_review_count(out, statistics->review_count);
}
