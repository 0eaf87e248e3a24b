#include "host/file_fixtures.h"
#include "host/util/csv.h"
#include "unit.h"

static struct pr_csv *parse_csv(const char *text, struct pr_error *err) {
    return pr_csv_parse_text(pr_span_from_string(text), "book.csv", err);
}

static void assert_encoding(const struct pr_csv *csv, const char *expected) {
    g_autoptr(GString) out = g_string_new(nullptr);
    pr_csv_encode(out, csv);
    ck_assert_str_eq(out->str, expected);
}

static const char *const separated_texts[] = {
    "name,id,grade\n\"Ash, A\",1,2\n",
    "name;id;grade\r\nAsh, A;1;2\r\n",
    "name\tid\tgrade\nAsh, A\t1\t2",
    PR_UTF8_BOM "name,id,grade\n\n,,\n\"Ash, A\",1,2\n",
};

START_TEST(test_parse_detects_separator_and_skips_empty_rows) {
    cleanup_csv struct pr_csv *csv = parse_csv(separated_texts[_i], &(struct pr_error){});
    ck_assert_uint_eq(pr_csv_count_rows(csv), 2);
    ck_assert_uint_eq(pr_csv_find_column(csv, 0, "NAME"), 0);
    ck_assert_str_eq(pr_csv_get_cell(csv, 1, 0), "Ash, A");
    ck_assert_str_eq(pr_csv_get_cell(csv, 1, 2), "2");
}
END_TEST

START_TEST(test_parse_reports_row_of_unbalanced_quote) {
    struct pr_error err = {};
    ck_assert_ptr_null(parse_csv("a,b\n\"c,d\n", &err));
    assert_input_error(&err, "book.csv: row 2 has an unbalanced quotation mark");
}
END_TEST

START_TEST(test_out_of_range_cell_is_empty) {
    cleanup_csv struct pr_csv *csv = parse_csv("a,b\n", &(struct pr_error){});
    ck_assert_str_eq(pr_csv_get_cell(csv, 0, pr_csv_find_column(csv, 0, "c")), "");
    ck_assert_str_eq(pr_csv_get_cell(csv, 1, 0), "");
}
END_TEST

START_TEST(test_encode_preserves_bom_and_semicolons) {
    cleanup_csv struct pr_csv *csv = parse_csv(PR_UTF8_BOM "x;y\n", &(struct pr_error){});
    pr_csv_set_cell(csv, 0, 3, "7,5");
    assert_encoding(csv, PR_UTF8_BOM "x;y;;\"7,5\"\r\n");
}
END_TEST

START_TEST(test_encode_escapes_formulas_but_not_negative_numbers) {
    cleanup_csv struct pr_csv *csv = pr_csv_new();
    pr_csv_add_row(csv, "=1+1", " @a", "-1+1", "-1.5", "-", "a\"b", nullptr);
    assert_encoding(csv, "'=1+1,' @a,'-1+1,-1.5,-,\"a\"\"b\"\r\n");
}
END_TEST

PR_TEST_SUITE("host/util/csv") {
    PR_ADD_LOOP_TEST(test_case, test_parse_detects_separator_and_skips_empty_rows, separated_texts);
    tcase_add_test(test_case, test_parse_reports_row_of_unbalanced_quote);
    tcase_add_test(test_case, test_out_of_range_cell_is_empty);
    tcase_add_test(test_case, test_encode_preserves_bom_and_semicolons);
    tcase_add_test(test_case, test_encode_escapes_formulas_but_not_negative_numbers);
}
