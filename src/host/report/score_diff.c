#include "host/report/score_diff.h"

#include "host/assignment/points.h"
#include "host/report/terminal_output.h"
#include "host/util/json_file.h"

constexpr int NAME_WIDTH = 32;
/* This bound keeps a score, in millionths of a point, within int64_t. */
constexpr double MAX_STORED_POINTS = 1e12;

static bool add_score(GHashTable *scores, json_t *grade, struct pr_error *err) {
    const char *student = json_string_value(json_object_get(grade, "student"));
    json_t *field = json_object_get(grade, "score");
    double points = json_number_value(field);
    if (!student || !(json_is_number(field) || json_is_null(field)) || points < 0 ||
        points > MAX_STORED_POINTS)
        return pr_error_set(err, PR_BAD_INPUT,
                            "invalid grade: expected a string `student` and a `score` that is null "
                            "or from 0 to %g",
                            MAX_STORED_POINTS);
    struct pr_student_score score = {json_is_null(field) ? PR_INTERNAL_ERROR : PR_PASS,
                                     pr_round_points(points * PR_POINT)};
    g_hash_table_insert(scores, g_strdup(student), g_memdup2(&score, sizeof score));
    return true;
}

GHashTable *pr_read_previous_scores(const char *path, struct pr_error *err) {
    cleanup_json_file struct pr_json_file *file = pr_json_file_open(path, err);
    if (!file)
        return nullptr;
    g_autoptr(GHashTable) scores = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (json_t *object; (object = pr_json_file_read_object(file, err));) {
        json_auto_t *grade = object;
        if (!add_score(scores, grade, err)) {
            pr_json_file_add_error_location(file, err);
            return nullptr;
        }
    }
    return err->kind ? nullptr : g_steal_pointer(&scores);
}

/* Formats `score`, which is null for a student who is not in the results. */
static struct pr_short_string format_student_score(const struct pr_student_score *score) {
    return !score                                ? (struct pr_short_string){"absent"}
           : score->verdict == PR_INTERNAL_ERROR ? (struct pr_short_string){"no score"}
                                                 : pr_format_points(score->score);
}

/* Appends a line and returns true if `previous` and `current` differ. */
static bool append_change(GString *out, const char *student,
                          const struct pr_student_score *previous,
                          const struct pr_student_score *current) {
    struct pr_short_string previous_text = format_student_score(previous);
    struct pr_short_string current_text = format_student_score(current);
    if (strcmp(previous_text.text, current_text.text) == 0)
        return false;
    pr_append_padded_text(g_string_append(out, "  "), student, NAME_WIDTH);
    g_string_append_printf(out, "%s -> %s\n", previous_text.text, current_text.text);
    return true;
}

void pr_format_score_diff(GString *out, GHashTable *previous_scores,
                          const struct pr_class_statistics *statistics) {
    g_autoptr(GString) lines = g_string_new(nullptr);
    size_t change_count = 0;
    for (size_t i = 0; i < pr_class_statistics_count_students(statistics); i++) {
        const char *student = pr_class_statistics_get_author(statistics, i)->key;
        change_count += append_change(lines, student, g_hash_table_lookup(previous_scores, student),
                                      &statistics->scores[i]);
        g_hash_table_remove(previous_scores, student);
    }
    g_autoptr(GList) absent_students =
        g_list_sort(g_hash_table_get_keys(previous_scores), (GCompareFunc)strcmp);
    for (const GList *student = absent_students; student; student = student->next)
        change_count += append_change(lines, student->data,
                                      g_hash_table_lookup(previous_scores, student->data), nullptr);
    if (change_count == 0)
        g_string_append(out, "No score changed.\n");
    else
        g_string_append_printf(out, "%zu score%s changed:\n%s", change_count,
                               change_count == 1 ? "" : "s", lines->str);
}
