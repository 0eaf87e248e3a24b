#include "host/report/grade_gradescope.h"

#include "host/report/grade_json.h"
#include "host/report/grade_text.h"
#include "host/util/json_writer.h"

static struct pr_python_metadata get_metadata(const struct pr_test *test) {
    return test->kind == PR_TEST_PYTHON ? test->python.metadata : (struct pr_python_metadata){};
}

/* Returns the title of `test`, followed by the parameters in its name, or else its name. */
static json_t *encode_name(const struct pr_test *test) {
    const char *title = get_metadata(test).title, *parameters = strchr(test->name, '[');
    if (!title)
        return pr_string_to_json(test->name);
    g_autofree char *name = g_strjoin(" ", title, parameters, nullptr);
    return pr_string_to_json(name);
}

static void set_number_and_tags(json_t *object, struct pr_python_metadata metadata) {
    if (metadata.number)
        pr_json_set_field(object, "number", pr_string_to_json(metadata.number));
    if (!metadata.tags)
        return;
    json_t *tags = json_array();
    for (char **tag = metadata.tags; *tag; tag++)
        json_array_append_new(tags, pr_string_to_json(*tag));
    pr_json_set_field(object, "tags", tags);
}

/* Returns the number or string that the test reported, or else null. The text is untrusted, because
 * an unsealed test's report comes from the sandbox. */
static json_t *parse_leaderboard_value(const struct pr_result *result) {
    json_auto_t *value = json_loads(result->leaderboard_value, JSON_DECODE_ANY, nullptr);
    bool is_valid = !result->needs_review && (json_is_number(value) || json_is_string(value));
    return is_valid ? json_incref(value) : json_null();
}

static json_t *encode_leaderboard_entry(struct pr_python_metadata metadata,
                                        const struct pr_result *result) {
    json_t *object = json_object();
    pr_json_set_field(object, "name", pr_string_to_json(metadata.leaderboard_column));
    pr_json_set_field(object, "value", parse_leaderboard_value(result));
    pr_json_set_field(object, "order", pr_string_to_json(metadata.leaderboard_order));
    return object;
}

static json_t *encode_test(const struct pr_grade *grade, size_t test_index) {
    const struct pr_assignment *assignment = grade->grader->assignment;
    const struct pr_test *test = assignment->tests->pdata[test_index];
    struct pr_test_view view = pr_grade_get_test_view(grade, test_index, PR_AUDIENCE_STUDENT);
    g_autoptr(GString) output = g_string_new(nullptr);
    if (view.verdict != PR_PASS)
        g_string_append_printf(output, "%s\n", pr_format_verdict_label(view.verdict).text);
    if (view.verdict != PR_PASS && view.result)
        pr_format_test_failure(output, "", &view, assignment->file_name);
    if (view.review_reason)
        g_string_append_printf(output, "needs review: %s\n", view.review_reason);
    const char *visibility = !view.is_hidden    ? "visible"
                             : test->visibility ? test->visibility
                                                : "hidden";
    json_t *object = json_object();
    pr_json_set_field(object, "name", encode_name(test));
    set_number_and_tags(object, get_metadata(test));
    pr_json_set_field(object, "score", pr_points_to_json(view.score));
    pr_json_set_field(object, "max_score", pr_points_to_json(view.max_score));
    pr_json_set_field(object, "status", json_string(view.verdict == PR_PASS ? "passed" : "failed"));
    pr_json_set_field(object, "output", pr_string_to_json(output->str));
    pr_json_set_field(object, "visibility", pr_string_to_json(visibility));
    return object;
}

void pr_format_grade_gradescope(GString *out, const struct pr_grade *grade, enum pr_audience) {
    json_t *object = json_object(), *tests = json_array();
    json_auto_t *leaderboard = json_array();
    for (size_t i = 0; i < grade->test_count; i++) {
        const struct pr_test *test = grade->grader->assignment->tests->pdata[i];
        struct pr_python_metadata metadata = get_metadata(test);
        if (metadata.leaderboard_column)
            json_array_append_new(leaderboard,
                                  encode_leaderboard_entry(metadata, grade->results[i]));
        /* A leaderboard test has points only if the assignment's settings give it some. */
        if (!metadata.leaderboard_column || test->settings.points > 0)
            json_array_append_new(tests, encode_test(grade, i));
    }
    const struct pr_error *load_error = grade->submission->load_error;
    g_autoptr(GString) notes = g_string_new(nullptr);
    pr_append_single_line(notes, load_error ? load_error->message : "");
    pr_format_grade_notes(notes, "", grade, PR_AUDIENCE_STUDENT);
    pr_json_set_field(object, "score", pr_points_to_json(grade->score));
    pr_json_set_field(object, "output", pr_string_to_json(notes->str));
    /* Gradescope renders these strings as HTML by default. */
    pr_json_set_field(object, "output_format", json_string("text"));
    pr_json_set_field(object, "test_output_format", json_string("text"));
    pr_json_set_field(object, "test_name_format", json_string("text"));
    pr_json_set_field(object, "stdout_visibility", json_string("hidden"));
    pr_json_set_field(object, "tests", tests);
    if (json_array_size(leaderboard) > 0)
        pr_json_set_field(object, "leaderboard", json_incref(leaderboard));
    pr_json_append_line(out, object);
}
