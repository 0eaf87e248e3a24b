#include "host/report/gradebook_format.h"

#include "host/assignment/points.h"

/* Returns a newly allocated copy of `heading` without the assignment ID that Canvas appends. */
static char *strip_id_suffix(const char *heading) {
    const char *suffix = strrchr(heading, '(');
    bool has_id = suffix && strcmp(suffix + 1 + strspn(suffix + 1, "0123456789"), ")") == 0;
    return g_strstrip(g_strndup(heading, has_id ? (size_t)(suffix - heading) : strlen(heading)));
}

static char *fold_case(const char *text) {
    g_autofree char *valid_utf8 = g_utf8_make_valid(text, -1);
    return g_utf8_casefold(valid_utf8, -1);
}

size_t pr_gradebook_find_column(const struct pr_csv *csv, const char *heading) {
    size_t matching_column = pr_csv_find_column(csv, 0, heading);
    if (matching_column != PR_CSV_NO_COLUMN)
        return matching_column;
    g_autofree char *folded_heading = fold_case(heading);
    size_t match_count = 0;
    for (size_t column = 0; column < pr_csv_count_columns(csv, 0); column++) {
        g_autofree char *title = strip_id_suffix(pr_csv_get_cell(csv, 0, column));
        g_autofree char *folded_title = fold_case(title);
        if (strcmp(folded_title, folded_heading) == 0) {
            matching_column = column;
            match_count++;
        }
    }
    return match_count == 1 ? matching_column : PR_CSV_NO_COLUMN;
}

bool pr_gradebook_parse_points(const char *cell, int64_t *millionths) {
    g_autofree char *number = g_strdelimit(g_strdup(cell), ",", '.');
    return pr_parse_points(number, millionths);
}
