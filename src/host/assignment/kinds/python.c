#include "host/assignment/kinds/python.h"

/* The forms of a name: "method", "Class::method" and "file.py::Class::method". */
enum name_form { NAME_UNQUALIFIED, NAME_WITH_CLASS, NAME_WITH_FILE };

void pr_python_test_clear(struct pr_test *test) {
    const struct pr_python_metadata *metadata = &test->python.metadata;
    g_free(test->python.id);
    g_free(metadata->title);
    g_free(metadata->number);
    g_strfreev(metadata->tags);
    g_free(metadata->leaderboard_column);
    g_free(metadata->leaderboard_order);
}

struct pr_test_definition pr_python_test_get_definition(const struct pr_test *test) {
    return (struct pr_test_definition){.call = test->python.id};
}

struct pr_test_description pr_python_test_describe_result(const struct pr_test *,
                                                          const struct pr_result *result) {
    return (struct pr_test_description){.is_call = true,
                                        .input = pr_span_from_string(result->call),
                                        .expected = pr_span_from_string(result->expected),
                                        .actual = pr_span_from_string(result->actual)};
}

bool pr_python_test_apply_settings(struct pr_test *test, struct pr_error *) {
    /* A Python test makes its comparisons itself, so an inherited checker does not apply. */
    test->settings.checker = nullptr;
    return true;
}

void pr_python_test_configure_group_job(const struct pr_test *test,
                                        struct pr_test_options *options) {
    options->request.kind = PR_TEST_REQUEST_FILE;
    options->request.test_file.compiled_suite =
        pr_buffer_get_span(&test->python.file->compiled_suite);
    options->import_hints = test->python.import_hints;
}

bool pr_python_test_can_share_group(const struct pr_test *a, const struct pr_test *b) {
    return a->python.file == b->python.file;
}

/* Returns the "[parameters]" suffix of the test's ID, which may be empty. */
static const char *get_parameters(const struct pr_test *test) {
    return strchrnul(test->python.id, '[');
}

/* Returns the newly allocated name of `test` in `form`, with `suffix` in place of its parameters.
 */
static char *format_name(const struct pr_test *test, enum name_form form, const char *suffix) {
    g_autofree char *id =
        g_strndup(test->python.id, (size_t)(get_parameters(test) - test->python.id));
    const char *last_separator = g_strrstr(id, "::"), *file_name = test->python.file->file.name;
    if (form == NAME_WITH_FILE && !g_str_has_prefix(id, file_name))
        return g_strconcat(file_name, "::", id, suffix, nullptr);
    bool omits_class = form == NAME_UNQUALIFIED && last_separator;
    return g_strconcat(omits_class ? last_separator + strlen("::") : id, suffix, nullptr);
}

/* Returns whether `pattern` matches the name in `form`, with either "::" or "." as separator. */
static bool match_name_form(const struct pr_test *test, enum name_form form, const char *suffix,
                            const char *pattern) {
    g_autofree char *name = format_name(test, form, suffix);
    g_autoptr(GString) dotted_name = g_string_new(name);
    g_string_replace(dotted_name, "::", ".", 0);
    return g_pattern_match_simple(pattern, name) ||
           g_pattern_match_simple(pattern, dotted_name->str);
}

bool pr_python_test_match_pattern(const struct pr_test *test, const char *pattern) {
    /* Only a pattern that looks like a path is matched against file names. Otherwise "test_e*"
     * would select every test in test_evens.py. */
    bool is_path = strstr(pattern, ".py") || strchr(pattern, '/');
    enum name_form last_form = is_path ? NAME_WITH_FILE : NAME_WITH_CLASS;
    for (enum name_form form = NAME_UNQUALIFIED; form <= last_form; form++)
        if (match_name_form(test, form, get_parameters(test), pattern) ||
            match_name_form(test, form, "", pattern))
            return true;
    return is_path && g_pattern_match_simple(pattern, test->python.file->file.name);
}

/* Takes ownership of `name`, increments its value in `counts` and returns the new value. */
static size_t increment_count(GHashTable *counts, char *name) {
    size_t count = GPOINTER_TO_SIZE(g_hash_table_lookup(counts, name)) + 1;
    g_hash_table_insert(counts, name, GSIZE_TO_POINTER(count));
    return count;
}

static enum name_form find_shortest_unique_form(const struct pr_test *test,
                                                GHashTable *const *name_counts) {
    for (enum name_form form = NAME_UNQUALIFIED; form < NAME_WITH_FILE; form++) {
        g_autofree char *name = format_name(test, form, get_parameters(test));
        if (GPOINTER_TO_SIZE(g_hash_table_lookup(name_counts[form], name)) == 1)
            return form;
    }
    return NAME_WITH_FILE;
}

/* Students see the name of a hidden test, and parameters reveal its data, so a hidden test gets a
 * sequence number in their place. `sequence_numbers` counts the tests of each function. */
static char *format_display_name(const struct pr_test *test, enum name_form form,
                                 GHashTable *sequence_numbers) {
    size_t number = increment_count(sequence_numbers, format_name(test, form, ""));
    if (!pr_test_is_hidden(test) || !*get_parameters(test))
        return format_name(test, form, get_parameters(test));
    g_autofree char *suffix = g_strdup_printf("[#%zu]", number);
    return format_name(test, form, suffix);
}

static GHashTable *create_counter() {
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
}

void pr_python_test_assign_names(GPtrArray *tests) {
    g_autoptr(GHashTable) unqualified_counts = create_counter(), class_counts = create_counter();
    g_autoptr(GHashTable) sequence_numbers = create_counter();
    GHashTable *const name_counts[] = {[NAME_UNQUALIFIED] = unqualified_counts,
                                       [NAME_WITH_CLASS] = class_counts};
    for (size_t i = 0; i < tests->len; i++) {
        const struct pr_test *test = tests->pdata[i];
        if (test->kind != PR_TEST_PYTHON)
            continue;
        for (enum name_form form = NAME_UNQUALIFIED; form < NAME_WITH_FILE; form++)
            increment_count(name_counts[form], format_name(test, form, get_parameters(test)));
    }
    for (size_t i = 0; i < tests->len; i++) {
        struct pr_test *test = tests->pdata[i];
        if (test->kind == PR_TEST_PYTHON)
            test->name = format_display_name(test, find_shortest_unique_form(test, name_counts),
                                             sequence_numbers);
    }
}
