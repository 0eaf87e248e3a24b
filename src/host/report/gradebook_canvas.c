#include "host/report/gradebook_canvas.h"

static void add_header(struct pr_csv *csv, const char *title, const char *max_score) {
    pr_csv_add_row(csv, "Student", "ID", "Section", title, nullptr);
    pr_csv_add_row(csv, "Points Possible", "", "", max_score, nullptr);
}

static bool add_record(struct pr_csv *csv, const struct pr_gradebook_record *record) {
    if (!record->author->id)
        return false;
    pr_csv_add_row(csv, record->author->name, record->author->id, "", record->score, nullptr);
    return true;
}

static bool detect_header(const struct pr_csv *csv, size_t row) {
    return pr_csv_find_column(csv, row, "ID") != PR_CSV_NO_COLUMN &&
           pr_csv_find_column(csv, row, "Section") != PR_CSV_NO_COLUMN;
}

/* Returns the column named after the title or the directory of `assignment`. No other column is
 * guessed, because that could overwrite another assignment's grades. */
static size_t find_assignment_column(const struct pr_csv *csv,
                                     const struct pr_assignment *assignment) {
    g_autofree char *title = pr_assignment_get_title(assignment);
    g_autofree char *directory_name = pr_assignment_get_directory_name(assignment);
    size_t column = pr_gradebook_find_column(csv, title);
    return column != PR_CSV_NO_COLUMN ? column : pr_gradebook_find_column(csv, directory_name);
}

/* Canvas indents this label, and the CSV parser keeps the indentation of a quoted cell. NFKC
 * converts no-break spaces to ASCII spaces. */
static bool is_max_grade_label(const char *cell) {
    if (!strcasestr(cell, "Possible"))
        return false;
    g_autofree char *label = g_utf8_normalize(cell, -1, G_NORMALIZE_NFKC);
    return label && g_ascii_strcasecmp(g_strstrip(label), "Points Possible") == 0;
}

/* Returns the cell of `grade_column` in the "Points Possible" row, or null if there is no such row.
 */
static const char *find_max_grade(const struct pr_csv *csv, size_t grade_column) {
    for (size_t row = 1; row < pr_csv_count_rows(csv); row++)
        for (size_t column = 0; column < pr_csv_count_columns(csv, row); column++)
            if (is_max_grade_label(pr_csv_get_cell(csv, row, column)))
                return pr_csv_get_cell(csv, row, grade_column);
    return nullptr;
}

static void load_layout(const struct pr_csv *csv, const struct pr_assignment *assignment,
                        bool may_select_column, struct pr_gradebook_layout *layout) {
    layout->first_grade_column = pr_csv_find_column(csv, 0, "Section") + 1;
    if (may_select_column)
        layout->grade_column = find_assignment_column(csv, assignment);
    layout->max_grade = find_max_grade(csv, layout->grade_column);
}

const struct pr_gradebook_format pr_canvas_gradebook_format = {
    .add_header = add_header,
    .add_record = add_record,
    .detect = detect_header,
    .load = load_layout,
    .id_heading = "ID",
};
