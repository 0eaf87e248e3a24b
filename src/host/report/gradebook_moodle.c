/* Moodle translates a worksheet's headings into the teacher's language, so each lookup by heading
 * falls back to the structure of the data. */
#include "host/report/gradebook_moodle.h"

/* The identifier and the name precede the grade. */
constexpr size_t MIN_GRADE_COLUMN = 2;

static void add_header(struct pr_csv *csv, const char *, const char *) {
    pr_csv_add_row(csv, "Identifier", "Full name", "Grade", "Maximum Grade",
                   "Last modified (grade)", nullptr);
}

static bool add_record(struct pr_csv *csv, const struct pr_gradebook_record *record) {
    if (!record->author->id)
        return false;
    g_autofree char *identifier = g_strconcat("Participant ", record->author->id, nullptr);
    pr_csv_add_row(csv, identifier, record->author->name, record->score, record->max_score, "-",
                   nullptr);
    return true;
}

/* Returns the digits of a `cell` such as "Participant 12", or null if it has another form. */
static const char *parse_participant_id(const char *cell) {
    const char *digits = cell + strcspn(cell, "0123456789");
    return digits > cell && *digits && !digits[strspn(digits, "0123456789")] ? digits : nullptr;
}

static bool detect_header(const struct pr_csv *csv, size_t row) {
    return pr_csv_find_column(csv, row, "Identifier") != PR_CSV_NO_COLUMN ||
           (pr_csv_count_columns(csv, row) > MIN_GRADE_COLUMN && *pr_csv_get_cell(csv, row, 1) &&
            parse_participant_id(pr_csv_get_cell(csv, row + 1, 0)));
}

static bool is_constant_numeric_column(const struct pr_csv *csv, size_t column) {
    const char *first_cell = pr_csv_get_cell(csv, 1, column);
    for (size_t row = 2; row < pr_csv_count_rows(csv); row++)
        if (strcmp(pr_csv_get_cell(csv, row, column), first_cell) != 0)
            return false;
    return pr_gradebook_parse_points(first_cell, &(int64_t){});
}

/* The fallback is the last column that has the same number for every student. */
static size_t find_max_grade_column(const struct pr_csv *csv) {
    size_t named_column = pr_csv_find_column(csv, 0, "Maximum Grade");
    if (named_column != PR_CSV_NO_COLUMN)
        return named_column;
    for (size_t column = pr_csv_count_columns(csv, 0); column-- > MIN_GRADE_COLUMN;)
        if (is_constant_numeric_column(csv, column))
            return column;
    return PR_CSV_NO_COLUMN;
}

static void load_layout(const struct pr_csv *csv, const struct pr_assignment *,
                        bool may_select_column, struct pr_gradebook_layout *layout) {
    if (may_select_column)
        layout->grade_column = pr_csv_find_column(csv, 0, "Grade");
    size_t max_grade_column = find_max_grade_column(csv);
    if (max_grade_column == PR_CSV_NO_COLUMN)
        return;
    /* In every language, the grade immediately precedes the maximum grade. */
    if (may_select_column && layout->grade_column == PR_CSV_NO_COLUMN)
        layout->grade_column = max_grade_column - 1;
    size_t row = 1;
    while (row < pr_csv_count_rows(csv) && !*pr_csv_get_cell(csv, row, max_grade_column))
        row++;
    layout->max_grade = pr_csv_get_cell(csv, row, max_grade_column);
}

const struct pr_gradebook_format pr_moodle_gradebook_format = {
    .add_header = add_header,
    .add_record = add_record,
    .detect = detect_header,
    .load = load_layout,
    .id_heading = "Identifier",
    .parse_id = parse_participant_id,
    .status_heading = "Status",
};
