#include "host/report/gradebook.h"

#include "common/base/identifier.h"
#include "host/assignment/points.h"
#include "host/report/gradebook_canvas.h"
#include "host/report/gradebook_generic.h"
#include "host/report/gradebook_moodle.h"
#include "host/util/file_writer.h"

constexpr int64_t HUNDREDTH_POINT = PR_POINT / 100;
constexpr size_t MAX_HEADER_SEARCH_ROW_COUNT = 10;
/* Row 0 is the header, so it can stand for a student who has no row. */
constexpr size_t NO_ROW = 0;

/* Header detection tries the formats in this order. */
static const struct pr_gradebook_format *const formats[] = {
    [PR_LMS_NONE] = &pr_generic_gradebook_format,
    [PR_LMS_CANVAS] = &pr_canvas_gradebook_format,
    [PR_LMS_MOODLE] = &pr_moodle_gradebook_format,
};

struct pr_gradebook {
    struct pr_csv *csv;
    /* The remaining members apply only to a loaded gradebook. */
    size_t *student_rows; /* indexed by student; null for a new gradebook */
    size_t grade_column;
    int64_t max_grade; /* in millionths of a point; 0 if the file does not specify it */
    char decimal_separator;
};

/* Returns a gradebook that takes ownership of `csv`. */
static struct pr_gradebook *create_gradebook(struct pr_csv *csv) {
    struct pr_gradebook *gradebook = g_new(struct pr_gradebook, 1);
    *gradebook = (struct pr_gradebook){.csv = csv, .decimal_separator = '.'};
    return gradebook;
}

struct pr_gradebook *pr_gradebook_new() {
    return create_gradebook(pr_csv_new());
}

void pr_gradebook_free(struct pr_gradebook *gradebook) {
    if (!gradebook)
        return;
    pr_csv_free(gradebook->csv);
    g_free(gradebook->student_rows);
    g_free(gradebook);
}

/* Returns the LMS whose header `csv` has, or PR_LMS_NONE. Removes the rows above the header. */
static enum pr_lms_id detect_format(struct pr_csv *csv) {
    for (size_t row = 0; row < MIN(pr_csv_count_rows(csv), MAX_HEADER_SEARCH_ROW_COUNT); row++)
        for (enum pr_lms_id lms = 0; lms < PR_COUNT(formats); lms++)
            if (formats[lms]->detect && formats[lms]->detect(csv, row)) {
                pr_csv_remove_leading_rows(csv, row);
                return lms;
            }
    return PR_LMS_NONE;
}

static bool set_missing_column_error(const struct pr_csv *csv, size_t first_grade_column,
                                     struct pr_error *err) {
    g_autoptr(GPtrArray) headings = g_ptr_array_new();
    for (size_t column = first_grade_column; column < pr_csv_count_columns(csv, 0); column++)
        g_ptr_array_add(headings, (char *)pr_csv_get_cell(csv, 0, column));
    g_autoptr(GString) choices = g_string_new(nullptr);
    pr_append_truncated_list(choices, headings);
    return pr_error_set(err, PR_BAD_INPUT,
                        "select the grade column with --column; the columns are %s", choices->str);
}

static bool load_grade_column(struct pr_gradebook *gradebook,
                              const struct pr_gradebook_format *format, const char *column_heading,
                              const struct pr_assignment *assignment, struct pr_error *err) {
    struct pr_gradebook_layout layout = {
        .grade_column = column_heading ? pr_gradebook_find_column(gradebook->csv, column_heading)
                                       : PR_CSV_NO_COLUMN};
    format->load(gradebook->csv, assignment, !column_heading, &layout);
    if (layout.grade_column == PR_CSV_NO_COLUMN)
        return set_missing_column_error(gradebook->csv, layout.first_grade_column, err);
    gradebook->grade_column = layout.grade_column;
    if (!layout.max_grade || !*layout.max_grade)
        return true;
    gradebook->decimal_separator = strchr(layout.max_grade, ',') ? ',' : '.';
    return pr_gradebook_parse_points(layout.max_grade, &gradebook->max_grade) ||
           pr_error_set(err, PR_BAD_INPUT,
                        "the maximum grade of the grade column is '%.40s', which is not a number",
                        layout.max_grade);
}

/* Adds each lowercase cell of `column` to `row_index`, after `parse_id` if that is not null. A key
 * that occurs in several rows is ambiguous, and maps to NO_ROW. */
static void index_column(GHashTable *row_index, const struct pr_csv *csv, size_t column,
                         const char *(*parse_id)(const char *cell)) {
    for (size_t row = 1; row < pr_csv_count_rows(csv); row++) {
        const char *cell = pr_csv_get_cell(csv, row, column);
        const char *id = parse_id ? parse_id(cell) : cell;
        char *key = g_ascii_strdown(id ? id : "", -1);
        bool is_ambiguous = g_hash_table_contains(row_index, key) &&
                            GPOINTER_TO_SIZE(g_hash_table_lookup(row_index, key)) != row;
        g_hash_table_insert(row_index, key, GSIZE_TO_POINTER(is_ambiguous ? NO_ROW : row));
    }
}

/* Returns a new table that maps to rows from LMS IDs if `uses_lms_ids`, and otherwise from logins,
 * ID numbers, email addresses and full names. */
static GHashTable *index_rows(const struct pr_csv *csv, const struct pr_gradebook_format *format,
                              bool uses_lms_ids) {
    static const char *const alternative_headings[] = {
        "SIS User ID", "SIS Login ID", "Email address", "ID number", "Username", "Full name"};
    GHashTable *row_index = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    if (uses_lms_ids) {
        size_t column = pr_csv_find_column(csv, 0, format->id_heading);
        index_column(row_index, csv, column != PR_CSV_NO_COLUMN ? column : 0, format->parse_id);
        return row_index;
    }
    PR_FOR_EACH(heading, alternative_headings) {
        index_column(row_index, csv, pr_csv_find_column(csv, 0, *heading), nullptr);
    }
    return row_index;
}

/* Finds the row of each student in `roster` and marks those who are late. Fails if no student has a
 * row. */
static bool match_students(struct pr_gradebook *gradebook, enum pr_lms_id lms,
                           struct pr_roster *roster, struct pr_error *err) {
    const struct pr_csv *csv = gradebook->csv;
    const struct pr_gradebook_format *format = formats[lms];
    bool uses_lms_ids = roster->lms == lms;
    g_autoptr(GHashTable) row_index = index_rows(csv, format, uses_lms_ids);
    size_t status_column = format->status_heading
                               ? pr_csv_find_column(csv, 0, format->status_heading)
                               : PR_CSV_NO_COLUMN;
    bool has_match = false;
    gradebook->student_rows = g_new0(size_t, roster->students->len);
    for (size_t i = 0; i < roster->students->len; i++) {
        struct pr_author *author = &pr_roster_get_student(roster, i)->author;
        const char *identity = uses_lms_ids ? author->id : author->key;
        g_autofree char *key = identity ? g_ascii_strdown(identity, -1) : nullptr;
        size_t row = key ? GPOINTER_TO_SIZE(g_hash_table_lookup(row_index, key)) : NO_ROW;
        if (row == NO_ROW)
            continue;
        gradebook->student_rows[i] = row;
        has_match = true;
        author->is_late |= pr_contains_identifier(
            pr_span_from_string(pr_csv_get_cell(csv, row, status_column)), "late");
    }
    return has_match || pr_error_set(err, PR_BAD_INPUT,
                                     "the gradebook lists none of these students; download it from "
                                     "the same assignment");
}

struct pr_gradebook *pr_gradebook_load(const char *path, const char *column_heading,
                                       const struct pr_assignment *assignment,
                                       struct pr_roster *roster, struct pr_error *err) {
    struct pr_csv *csv = pr_csv_read_file(path, err);
    if (!csv)
        return nullptr;
    cleanup_gradebook struct pr_gradebook *gradebook = create_gradebook(csv);
    enum pr_lms_id lms = detect_format(csv);
    if (lms == PR_LMS_NONE)
        pr_error_set(
            err, PR_BAD_INPUT,
            "the file is neither a Canvas gradebook, with the columns ID and Section, nor a "
            "Moodle grading worksheet");
    else if (load_grade_column(gradebook, formats[lms], column_heading, assignment, err) &&
             match_students(gradebook, lms, roster, err))
        return TAKE_PTR(gradebook);
    pr_error_add_context(err, "%s", path);
    return nullptr;
}

static bool needs_scaling(const struct pr_gradebook *gradebook, int64_t max_score) {
    return gradebook->max_grade > 0 && max_score > 0 && gradebook->max_grade != max_score;
}

/* Converts `score` out of `max_score` to a grade out of `max_grade`, rounded to hundredths. */
static int64_t scale_score(int64_t score, int64_t max_score, int64_t max_grade) {
    __int128 exact_grade = (__int128)score * max_grade / max_score;
    return MIN((int64_t)(exact_grade + HUNDREDTH_POINT / 2) / HUNDREDTH_POINT * HUNDREDTH_POINT,
               max_grade);
}

/* Stores a student's score in a loaded gradebook. Returns false if the student has no row. */
static bool update_student_row(struct pr_gradebook *gradebook,
                               const struct pr_class_statistics *statistics, size_t student_index) {
    size_t row = gradebook->student_rows[student_index];
    if (row == NO_ROW)
        return false;
    const struct pr_student_score *score = &statistics->scores[student_index];
    /* An internal error must not overwrite an earlier grade, and an excused student stays excused.
     */
    if (score->verdict == PR_INTERNAL_ERROR ||
        g_ascii_strcasecmp(pr_csv_get_cell(gradebook->csv, row, gradebook->grade_column), "EX") ==
            0)
        return true;
    int64_t max_score = statistics->assignment->max_score;
    struct pr_short_string grade =
        pr_format_points(needs_scaling(gradebook, max_score)
                             ? scale_score(score->score, max_score, gradebook->max_grade)
                             : score->score);
    pr_csv_set_cell(gradebook->csv, row, gradebook->grade_column,
                    g_strdelimit(grade.text, ".", gradebook->decimal_separator));
    return true;
}

/* Appends a student's row to a new gradebook. Returns false if the student has no LMS ID. */
static bool add_student_row(struct pr_gradebook *gradebook,
                            const struct pr_class_statistics *statistics, size_t student_index) {
    const struct pr_student_score *score = &statistics->scores[student_index];
    struct pr_short_string score_text = score->verdict == PR_INTERNAL_ERROR
                                            ? (struct pr_short_string){""}
                                            : pr_format_points(score->score);
    struct pr_short_string max_score_text = pr_format_points(statistics->assignment->max_score);
    struct pr_gradebook_record record = {
        .author = pr_class_statistics_get_author(statistics, student_index),
        .verdict = score->verdict,
        .score = score_text.text,
        .max_score = max_score_text.text};
    return formats[statistics->roster->lms]->add_record(gradebook->csv, &record);
}

static void enter_scores(struct pr_gradebook *gradebook,
                         const struct pr_class_statistics *statistics, GString *warnings) {
    bool is_loaded = gradebook->student_rows != nullptr;
    int64_t max_score = statistics->assignment->max_score;
    if (!is_loaded) {
        g_autofree char *title = pr_assignment_get_title(statistics->assignment);
        formats[statistics->roster->lms]->add_header(gradebook->csv, title,
                                                     pr_format_points(max_score).text);
    }
    g_autoptr(GPtrArray) unmatched_students = g_ptr_array_new();
    for (size_t i = 0; i < pr_class_statistics_count_students(statistics); i++)
        if (!(is_loaded ? update_student_row : add_student_row)(gradebook, statistics, i))
            g_ptr_array_add(unmatched_students, (char *)pr_author_get_label(
                                                    pr_class_statistics_get_author(statistics, i)));
    if (unmatched_students->len > 0) {
        g_string_append_printf(
            warnings,
            "grades.csv has no row for %u of the submissions, which %s: ", unmatched_students->len,
            is_loaded ? "the gradebook does not list" : "the LMS did not name");
        pr_append_truncated_list(warnings, unmatched_students);
        g_string_append_c(warnings, '\n');
    }
    if (needs_scaling(gradebook, max_score))
        g_string_append_printf(
            warnings, "grades.csv is scaled from %s to the gradebook's %s points\n",
            pr_format_points(max_score).text, pr_format_points(gradebook->max_grade).text);
}

bool pr_gradebook_save(struct pr_gradebook *gradebook, const struct pr_class_statistics *statistics,
                       const char *output_directory, GString *warnings, struct pr_error *err) {
    enter_scores(gradebook, statistics, warnings);
    g_autoptr(GString) text = g_string_new(nullptr);
    pr_csv_encode(text, gradebook->csv);
    cleanup_atomic_file struct pr_atomic_file *file =
        pr_atomic_file_open(output_directory, "grades.csv", err);
    return file && pr_atomic_file_write(file, pr_string_to_span(text), err) &&
           pr_atomic_file_commit(file, err);
}
