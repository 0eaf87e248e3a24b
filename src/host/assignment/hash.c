#include "host/assignment/hash.h"

#include "host/assignment/test_kinds.h"

/* Adds `field` with a length prefix, so that adjacent fields cannot be confused. */
static void hash_field(GChecksum *checksum, struct pr_span field) {
    g_autofree char *length_prefix = g_strdup_printf("%zu:", field.size);
    g_checksum_update(checksum, (const guchar *)length_prefix, -1);
    g_checksum_update(checksum, (const guchar *)field.data, (gssize)field.size);
}

/* Adds `string` as a field. A null `string` counts as empty. */
static void hash_string(GChecksum *checksum, const char *string) {
    hash_field(checksum, pr_span_from_string(string));
}

static void hash_nonempty_buffer(GChecksum *checksum, const struct pr_buffer *buffer) {
    if (buffer->size > 0)
        hash_field(checksum, pr_buffer_get_span(buffer));
}

static void hash_settings(GChecksum *checksum, const struct pr_test_settings *settings) {
    g_autoptr(GString) text =
        g_string_new(settings->hidden == PR_TRISTATE_TRUE ? "hidden" : "visible");
    g_string_append_printf(text, " %" G_GINT64_FORMAT, settings->points);
    PR_FOR_EACH(limit, pr_limit_table) {
        g_string_append_printf(text, " %" G_GINT64_FORMAT,
                               pr_limit_get_value(limit, &settings->limits));
    }
    bool is_unsealed = settings->sealed == PR_TRISTATE_FALSE;
    if (is_unsealed || settings->compare != PR_COMPARE_LINES || settings->tolerance > 0 ||
        settings->all_or_nothing_id || settings->checker)
        g_string_append_printf(text, " %s %s %a %zu %s", is_unsealed ? "unsealed" : "sealed",
                               pr_compare_mode_names[settings->compare], settings->tolerance,
                               settings->all_or_nothing_id,
                               settings->checker ? settings->checker->text->str : "");
    hash_field(checksum, pr_string_to_span(text));
}

static void hash_test(GChecksum *checksum, const struct pr_test *test) {
    struct pr_test_definition definition = pr_test_get_definition(test);
    hash_string(checksum, test->name);
    hash_string(checksum, definition.call);
    hash_string(checksum, definition.expect);
    hash_string(checksum, definition.raises);
    hash_field(checksum, pr_string_to_span(definition.input));
    hash_field(checksum, pr_string_to_span(definition.expected_output));
    hash_settings(checksum, &test->settings);
}

static void hash_python_files(GChecksum *checksum, const GPtrArray *files) {
    for (size_t i = 0; i < files->len; i++) {
        const struct pr_python_file *file = files->pdata[i];
        hash_field(checksum, pr_string_to_span(file->file.text));
    }
}

static void hash_constraints(GChecksum *checksum, const struct pr_code_constraints *constraints) {
    g_autofree char *entries = g_strjoinv(" ", (char **)constraints->entries->pdata);
    g_autofree char *text = g_strdup_printf("%s %d %" G_GINT64_FORMAT, entries, constraints->action,
                                            constraints->penalty);
    hash_string(checksum, text);
}

/* Every test of a problem package is an input/output test. */
static void hash_package(GChecksum *checksum, const struct pr_assignment *assignment) {
    g_autoptr(GString) tree = g_string_new(nullptr);
    pr_score_tree_encode(assignment->score_tree, tree);
    hash_field(checksum, pr_string_to_span(tree));
    hash_field(checksum, pr_buffer_get_span(&assignment->package.validator.files));
    for (size_t i = 0; i < assignment->tests->len; i++) {
        const struct pr_test *test = assignment->tests->pdata[i];
        g_autofree char *args = g_strjoinv("\n", test->io.args);
        g_autofree char *flags = g_strjoinv("\n", test->io.validator_flags);
        hash_string(checksum, args);
        hash_string(checksum, flags);
        hash_field(checksum, pr_buffer_get_span(&test->io.provided_files));
    }
}

char *pr_compute_assignment_hash(const struct pr_assignment *assignment) {
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    hash_string(checksum, assignment->module);
    hash_string(checksum, assignment->setup);
    hash_string(checksum, assignment->policy->name);
    for (size_t i = 0; i < assignment->tests->len; i++)
        hash_test(checksum, assignment->tests->pdata[i]);
    if (pr_assignment_has_python_tests(assignment))
        hash_python_files(checksum, assignment->python_files);
    if (assignment->code_constraints.entries->len > 0)
        hash_constraints(checksum, &assignment->code_constraints);
    hash_nonempty_buffer(checksum, &assignment->provided_files);
    hash_nonempty_buffer(checksum, &assignment->test_runner_files);
    if (assignment->load_mode != PR_LOAD_AUTO)
        hash_string(checksum, assignment->load_mode == PR_LOAD_STRICT ? "strict" : "lenient");
    if (assignment->score_tree)
        hash_package(checksum, assignment);
    return g_strdup(g_checksum_get_string(checksum));
}
