#include "host/assignment/case_files.h"

#include "host/assignment/assignment_directory.h"

constexpr size_t MAX_CASE_FILE_SIZE = 256 << 20;

/* The state of reading one directory. */
struct directory_scan {
    struct pr_assignment *assignment;
    const char *path;
    const char *name_prefix; /* the relative path of the directory: "" or a name ending in "/" */
    int depth;
    GHashTable *answer_files; /* lowercase stem -> name of an answer file that has no test yet */
    struct pr_error *err;
};

GString *pr_read_case_text(const char *path, struct pr_error *err) {
    g_autoptr(GString) text = pr_read_file(path, path, MAX_CASE_FILE_SIZE, false, err);
    if (!text || !pr_check_is_text(text, path, err) || !pr_check_is_utf8(text, path, err))
        return nullptr;
    /* Classic Mac OS and some spreadsheet programs end lines with CR alone. */
    if (!strchr(text->str, '\n'))
        g_strdelimit(text->str, "\r", '\n');
    pr_normalize_text(text);
    return g_steal_pointer(&text);
}

static char *get_lowercase_stem(const char *name) {
    return g_ascii_strdown(name, strrchr(name, '.') - name);
}

static bool is_answer_file(const char *name) {
    return pr_has_extension(name, ".ans") ||
           (pr_has_extension(name, ".out") && strcmp(name, "a.out") != 0);
}

static bool index_answer_files(const struct directory_scan *scan, const GPtrArray *names) {
    for (size_t i = 0; i < names->len; i++) {
        char *name = names->pdata[i];
        if (is_answer_file(name) &&
            !g_hash_table_insert(scan->answer_files, get_lowercase_stem(name), name))
            return pr_error_set(scan->err, PR_BAD_INPUT,
                                "%s/%s: another answer file has the same base name; remove one",
                                scan->path, name);
    }
    return true;
}

static bool add_case(const struct directory_scan *scan, const char *input_name) {
    g_autofree char *stem = get_lowercase_stem(input_name);
    int stem_length = (int)strlen(stem);
    const char *answer_name = g_hash_table_lookup(scan->answer_files, stem);
    if (!answer_name)
        return pr_error_set(
            scan->err, PR_BAD_INPUT, "%s/%s: the answer file is missing; add %.*s.ans or %.*s.out",
            scan->path, input_name, stem_length, input_name, stem_length, input_name);
    g_hash_table_remove(scan->answer_files, stem);
    struct pr_test *test = pr_assignment_add_test(
        scan->assignment, PR_TEST_IO,
        g_strdup_printf("%s%.*s", scan->name_prefix, stem_length, input_name),
        g_build_filename(scan->path, input_name, nullptr));
    test->io.allows_input_variants = true;
    test->io.input = pr_read_case_text(test->location, scan->err);
    if (!test->io.input)
        return false;
    g_autofree char *answer_path = g_build_filename(scan->path, answer_name, nullptr);
    pr_assignment_add_confidential_path(scan->assignment, test->location, "a test case's input");
    pr_assignment_add_confidential_path(scan->assignment, answer_path, "a test case's answer");
    test->io.expected_output = pr_read_case_text(answer_path, scan->err);
    return test->io.expected_output != nullptr;
}

static bool check_all_answers_used(const struct directory_scan *scan) {
    GHashTableIter iterator;
    void *name;
    g_hash_table_iter_init(&iterator, scan->answer_files);
    return !g_hash_table_iter_next(&iterator, nullptr, &name) ||
           pr_error_set(scan->err, PR_BAD_INPUT,
                        "%s/%s: this answer has no .in file; add one, which may be empty",
                        scan->path, (char *)name);
}

static bool scan_directory(struct pr_assignment *assignment, const char *name_prefix, int depth,
                           struct pr_error *err);

static bool scan_entry(const struct directory_scan *scan, const char *name) {
    if (pr_has_extension(name, ".in"))
        return add_case(scan, name);
    g_autofree char *path = g_build_filename(scan->path, name, nullptr);
    if (is_answer_file(name) || !g_file_test(path, G_FILE_TEST_IS_DIR))
        return true;
    if (!pr_check_directory_depth(path, scan->depth + 1, scan->err))
        return false;
    g_autofree char *name_prefix = g_strconcat(scan->name_prefix, name, "/", nullptr);
    g_autofree char *virtualenv_marker = g_build_filename(path, "pyvenv.cfg", nullptr);
    bool is_excluded = g_ascii_strcasecmp(name_prefix, "solutions/") == 0 ||
                       g_file_test(virtualenv_marker, G_FILE_TEST_EXISTS);
    return is_excluded || scan_directory(scan->assignment, name_prefix, scan->depth + 1, scan->err);
}

static bool scan_directory(struct pr_assignment *assignment, const char *name_prefix, int depth,
                           struct pr_error *err) {
    g_autofree char *path = g_build_filename(assignment->path, name_prefix, nullptr);
    for (size_t end = strlen(path); end > 1 && path[end - 1] == '/'; end--)
        path[end - 1] = '\0';
    g_autoptr(GPtrArray) names = pr_list_directory(path, err);
    g_autoptr(GHashTable) answer_files =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    struct directory_scan scan = {.assignment = assignment,
                                  .path = path,
                                  .name_prefix = name_prefix,
                                  .depth = depth,
                                  .answer_files = answer_files,
                                  .err = err};
    if (!names || !index_answer_files(&scan, names))
        return false;
    for (size_t i = 0; i < names->len; i++)
        if (!scan_entry(&scan, names->pdata[i]))
            return false;
    return check_all_answers_used(&scan);
}

bool pr_read_case_files(struct pr_assignment *assignment, struct pr_error *err) {
    return scan_directory(assignment, "", 0, err);
}
