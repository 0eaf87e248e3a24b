/* csv.h: a table of string cells, parsed from and encoded as CSV. Rows may differ in length. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"

#include <glib.h>
#include <stdint.h>

struct pr_csv;

/* Returns an empty, comma-separated table. */
struct pr_csv *pr_csv_new();
/* Parses `text`, whose separator may be a comma, a semicolon or a tab. Omits rows whose cells are
 * all empty. Returns null on a quoting error, whose message calls the file `display_name`. */
struct pr_csv *pr_csv_parse_text(struct pr_span text, const char *display_name,
                                 struct pr_error *err);
/* Like pr_csv_parse_text, for the text file at `path`. */
struct pr_csv *pr_csv_read_file(const char *path, struct pr_error *err);
/* Frees `csv`, which may be null. */
void pr_csv_free(struct pr_csv *csv);

static inline void pr_csv_freep(struct pr_csv **csv) {
    pr_csv_free(*csv);
}

#define cleanup_csv [[gnu::cleanup(pr_csv_freep)]]

size_t pr_csv_count_rows(const struct pr_csv *csv);
/* Returns the number of cells in `row`, or 0 if `row` is out of range. */
size_t pr_csv_count_columns(const struct pr_csv *csv, size_t row);
/* Returns a borrowed cell, or "" if `row` or `column` is out of range. */
const char *pr_csv_get_cell(const struct pr_csv *csv, size_t row, size_t column);

constexpr size_t PR_CSV_NO_COLUMN = SIZE_MAX;
/* Returns the first column of `row` whose cell equals `text`, ignoring ASCII letter case, or
 * PR_CSV_NO_COLUMN. */
size_t pr_csv_find_column(const struct pr_csv *csv, size_t row, const char *text);

/* Appends a row with copies of the string arguments, which end with a null pointer. */
G_GNUC_NULL_TERMINATED void pr_csv_add_row(struct pr_csv *csv, ...);
/* Stores a copy of `text` in the existing `row`, and pads the row with empty cells if necessary. */
void pr_csv_set_cell(struct pr_csv *csv, size_t row, size_t column, const char *text);
void pr_csv_remove_leading_rows(struct pr_csv *csv, size_t row_count);

/* Appends `csv` to `out`. Preserves a parsed file's byte order mark and semicolons, but writes tabs
 * as commas. A cell that a spreadsheet would evaluate as a formula is prefixed with an apostrophe.
 */
void pr_csv_encode(GString *out, const struct pr_csv *csv);
