#include "host/report/gradebook_generic.h"

static void add_header(struct pr_csv *csv, const char *, const char *) {
    pr_csv_add_row(csv, "student", "score", "max_score", "verdict", "late", "submission", nullptr);
}

static bool add_record(struct pr_csv *csv, const struct pr_gradebook_record *record) {
    const struct pr_author *author = record->author;
    g_autofree char *submission_name = g_utf8_make_valid(author->submission_name, -1);
    pr_csv_add_row(csv, author->key, record->score, record->max_score,
                   pr_verdict_get_name(record->verdict), author->is_late ? "true" : "false",
                   submission_name, nullptr);
    return true;
}

const struct pr_gradebook_format pr_generic_gradebook_format = {
    .add_header = add_header,
    .add_record = add_record,
};
