#include "host/util/csv.h"

#include "host/util/file_reader.h"

#include <csv.h>

constexpr size_t MAX_FILE_SIZE = 32 << 20;
constexpr size_t SEPARATOR_SAMPLE_SIZE = 4096;

struct pr_csv {
    GPtrArray *rows; /* each row is a GPtrArray of strings */
    char separator;
    bool has_bom;
};

struct parse_context {
    struct pr_csv *csv;
    GPtrArray *row;
    bool row_has_content;
};

static GPtrArray *create_row() {
    return g_ptr_array_new_with_free_func(g_free);
}

struct pr_csv *pr_csv_new() {
    struct pr_csv *csv = g_new(struct pr_csv, 1);
    *csv =
        (struct pr_csv){.rows = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref),
                        .separator = ','};
    return csv;
}

void pr_csv_free(struct pr_csv *csv) {
    if (!csv)
        return;
    g_ptr_array_unref(csv->rows);
    g_free(csv);
}

static void on_cell(void *text, size_t size, void *parse_context) {
    struct parse_context *context = parse_context;
    char *cell = g_strndup(size ? text : "", size);
    context->row_has_content |= *cell;
    g_ptr_array_add(context->row, cell);
}

static void on_row_end(int, void *parse_context) {
    struct parse_context *context = parse_context;
    if (context->row_has_content)
        g_ptr_array_add(context->csv->rows, g_ptr_array_ref(context->row));
    g_ptr_array_unref(context->row);
    context->row = create_row();
    context->row_has_content = false;
}

/* Returns the most frequent of comma, semicolon and tab outside quotes at the start of `text`. The
 * presence of a comma proves nothing, because names and decimal numbers contain commas. */
static char detect_separator(struct pr_span text) {
    size_t counts[UCHAR_MAX + 1] = {};
    bool is_quoted = false;
    for (size_t i = 0; i < MIN(text.size, SEPARATOR_SAMPLE_SIZE); i++) {
        is_quoted ^= text.data[i] == '"';
        counts[(unsigned char)text.data[i]] += !is_quoted;
    }
    char alternative = counts['\t'] > counts[';'] ? '\t' : ';';
    return counts[(int)alternative] > counts[','] ? alternative : ',';
}

struct pr_csv *pr_csv_parse_text(struct pr_span text, const char *display_name,
                                 struct pr_error *err) {
    cleanup_csv struct pr_csv *csv = pr_csv_new();
    struct pr_span body = pr_strip_bom(text);
    csv->has_bom = body.size < text.size;
    csv->separator = detect_separator(body);
    struct csv_parser parser;
    csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI);
    csv_set_delim(&parser, (unsigned char)csv->separator);
    struct parse_context context = {.csv = csv, .row = create_row()};
    bool is_valid =
        csv_parse(&parser, body.data, body.size, on_cell, on_row_end, &context) == body.size &&
        csv_fini(&parser, on_cell, on_row_end, &context) == 0;
    csv_free(&parser);
    g_ptr_array_unref(context.row);
    if (is_valid)
        return TAKE_PTR(csv);
    pr_error_set(err, PR_BAD_INPUT,
                 "%s: row %u has an unbalanced quotation mark; export the file as CSV again",
                 display_name, csv->rows->len + 1);
    return nullptr;
}

struct pr_csv *pr_csv_read_file(const char *path, struct pr_error *err) {
    g_autoptr(GString) bytes = pr_read_file(path, path, MAX_FILE_SIZE, true, err);
    if (!bytes || !pr_check_is_text(bytes, path, err))
        return nullptr;
    return pr_csv_parse_text(pr_string_to_span(bytes), path, err);
}

size_t pr_csv_count_rows(const struct pr_csv *csv) {
    return csv->rows->len;
}

size_t pr_csv_count_columns(const struct pr_csv *csv, size_t row) {
    return row < csv->rows->len ? ((GPtrArray *)csv->rows->pdata[row])->len : 0;
}

const char *pr_csv_get_cell(const struct pr_csv *csv, size_t row, size_t column) {
    return column < pr_csv_count_columns(csv, row)
               ? ((GPtrArray *)csv->rows->pdata[row])->pdata[column]
               : "";
}

size_t pr_csv_find_column(const struct pr_csv *csv, size_t row, const char *text) {
    for (size_t column = 0; column < pr_csv_count_columns(csv, row); column++)
        if (g_ascii_strcasecmp(pr_csv_get_cell(csv, row, column), text) == 0)
            return column;
    return PR_CSV_NO_COLUMN;
}

void pr_csv_add_row(struct pr_csv *csv, ...) {
    GPtrArray *row = create_row();
    va_list cells;
    va_start(cells, csv);
    for (const char *cell; (cell = va_arg(cells, const char *));)
        g_ptr_array_add(row, g_strdup(cell));
    va_end(cells);
    g_ptr_array_add(csv->rows, row);
}

void pr_csv_set_cell(struct pr_csv *csv, size_t row, size_t column, const char *text) {
    GPtrArray *cells = csv->rows->pdata[row];
    while (cells->len <= column)
        g_ptr_array_add(cells, g_strdup(""));
    g_free(cells->pdata[column]);
    cells->pdata[column] = g_strdup(text);
}

void pr_csv_remove_leading_rows(struct pr_csv *csv, size_t row_count) {
    g_ptr_array_remove_range(csv->rows, 0, (unsigned)row_count);
}

/* Returns whether a spreadsheet would evaluate `cell`. Negative numbers are exempt, and so is a
 * single hyphen, which Moodle writes for an absent value. */
static bool is_formula(const char *cell) {
    cell += strspn(cell, " \n");
    return *cell && strchr("=+-@\t\r", *cell) &&
           !(*cell == '-' && !cell[1 + strspn(cell + 1, "0123456789.,")]);
}

static void append_cell(GString *out, const char *cell) {
    g_autofree char *text = g_strconcat(is_formula(cell) ? "'" : "", cell, nullptr);
    if (!strpbrk(text, ",;\t\"\r\n")) {
        g_string_append(out, text);
        return;
    }
    size_t offset = out->len, quoted_size = csv_write(nullptr, 0, text, strlen(text));
    csv_write(g_string_set_size(out, offset + quoted_size)->str + offset, quoted_size, text,
              strlen(text));
}

void pr_csv_encode(GString *out, const struct pr_csv *csv) {
    g_string_append(out, csv->has_bom ? PR_UTF8_BOM : "");
    for (size_t row = 0; row < csv->rows->len; row++) {
        for (size_t column = 0; column < pr_csv_count_columns(csv, row); column++) {
            if (column > 0)
                g_string_append_c(out, csv->separator == ';' ? ';' : ',');
            append_cell(out, pr_csv_get_cell(csv, row, column));
        }
        g_string_append(out, "\r\n");
    }
}
