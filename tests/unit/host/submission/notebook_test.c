#include "common/ipc/sandbox_protocol.h"
#include "host/file_fixtures.h"
#include "host/submission/notebook.h"
#include "unit.h"

#include <jansson.h>

static GString *extract_code_cell(const char *source, struct pr_error *err) {
    json_auto_t *notebook =
        json_pack("{s[{ss ss}]}", "cells", "cell_type", "code", "source", source);
    cleanup_free char *text = json_dumps(notebook, 0);
    return pr_notebook_extract_source(pr_span_from_string(text), "a.ipynb", err);
}

static const struct {
    const char *source, *expected;
} cell_cases[] = {
    {"%pip install x\r\nx = 1", "# %pip install x\nx = 1\n"},
    {"files = !ls\nlen?", "# files = !ls\n# len?\n"},
    {"if x:\n    !ls", "if x:\n    pass  # !ls\n"},
    {"!ls \\\n  -l\nx", "# !ls \\\n  # -l\nx\n"},
    {"%time  f()", "f()\n"},
    {"%%time\nf()", "# %%time\nf()\n"},
    {"%%bash\nls\npwd", "# %%bash\n# ls\n# pwd\n"},
    {"x = (5\n% 2)", "x = (5\n% 2)\n"},
    {"x = 5 \\\n% 2", "x = 5 \\\n% 2\n"},
    {"x = '''\n!ls\n'''\n!ls", "x = '''\n!ls\n'''\n# !ls\n"},
    {"x = '('  # [\n!ls", "x = '('  # [\n# !ls\n"},
};

START_TEST(test_magics_become_comments_only_at_statement_start) {
    g_autoptr(GString) source = extract_code_cell(cell_cases[_i].source, &(struct pr_error){});
    g_autofree char *expected =
        g_strconcat(PR_NOTEBOOK_CELL_PREFIX "1\n", cell_cases[_i].expected, nullptr);
    ck_assert_str_eq(source->str, expected);
}
END_TEST

START_TEST(test_cell_numbers_count_skipped_cells) {
    const char *text =
        PR_UTF8_BOM "{\"cells\": [{\"cell_type\": \"markdown\", \"source\": \"text\"},"
                    "{\"cell_type\": \"code\", \"source\": [\" \"]},"
                    "{\"cell_type\": \"code\", \"source\": [\"x\\n\", \"y\"]}]}";
    g_autoptr(GString) source =
        pr_notebook_extract_source(pr_span_from_string(text), "a.ipynb", &(struct pr_error){});
    ck_assert_str_eq(source->str, PR_NOTEBOOK_CELL_PREFIX "3\nx\ny\n");
}
END_TEST

START_TEST(test_invalid_notebook_is_rejected) {
    struct pr_error err = {};
    ck_assert_ptr_null(
        pr_notebook_extract_source(pr_span_from_string("{\n\"cells\": ["), "a.ipynb", &err));
    assert_input_error(&err, "a.ipynb:2: the notebook is not JSON");
    ck_assert_ptr_null(pr_notebook_extract_source(pr_span_from_string("{}"), "a.ipynb", &err));
    assert_input_error(&err, "no `cells` array");
}
END_TEST

START_TEST(test_code_size_is_limited) {
    struct pr_error err = {};
    g_autofree char *source = g_strnfill(PR_MAX_SOURCE_SIZE + 1, 'x');
    ck_assert_ptr_null(extract_code_cell(source, &err));
    assert_input_error(&err, "longer than the limit of 1 MB");
}
END_TEST

PR_TEST_SUITE("host/submission/notebook") {
    PR_ADD_LOOP_TEST(test_case, test_magics_become_comments_only_at_statement_start, cell_cases);
    tcase_add_test(test_case, test_cell_numbers_count_skipped_cells);
    tcase_add_test(test_case, test_invalid_notebook_is_rejected);
    tcase_add_test(test_case, test_code_size_is_limited);
}
