#include "host/report/grade_json.h"

#include "config.h"
#include "host/assignment/points.h"
#include "host/report/json_output.h"
#include "host/util/json_writer.h"

static json_t *encode_excerpt(struct pr_span bytes) {
    if (bytes.size <= PR_MAX_EXCERPT_SIZE)
        return pr_span_to_json(bytes);
    g_autoptr(GString) excerpt = g_string_new_len(bytes.data, PR_MAX_EXCERPT_SIZE);
    return pr_span_to_json(pr_string_to_span(g_string_append(excerpt, "...")));
}

json_t *pr_points_to_json(int64_t millionths) {
    return millionths % PR_POINT == 0 ? json_integer(millionths / PR_POINT)
                                      : json_real((double)millionths / PR_POINT);
}

static void set_score_fields(json_t *object, enum pr_verdict verdict, int64_t score,
                             int64_t max_score) {
    pr_json_set_field(object, "score",
                      verdict == PR_INTERNAL_ERROR ? json_null() : pr_points_to_json(score));
    pr_json_set_field(object, "max_score", pr_points_to_json(max_score));
}

static json_t *encode_test(const struct pr_test_view *view) {
    json_t *object = json_object();
    pr_json_set_field(object, "name", pr_string_to_json(view->name));
    pr_json_set_field(object, "verdict", json_string(pr_verdict_get_name(view->verdict)));
    set_score_fields(object, view->verdict, view->score, view->max_score);
    pr_json_set_field(object, "hidden", json_boolean(view->is_hidden));
    if (view->is_unsealed)
        pr_json_set_field(object, "sealed", json_false());
    const struct pr_result *result = view->result;
    if (!result) {
        pr_json_set_review_reason(object, view->review_reason);
        return object;
    }
    pr_json_set_field(object, "message", pr_string_to_json(result->message));
    pr_json_set_field(object, "input", encode_excerpt(view->input));
    pr_json_set_field(object, "expected", json_string(""));
    pr_json_set_field(object, "actual", json_string(""));
    pr_json_set_field(object, result->has_unknown_sides ? "left" : "expected",
                      encode_excerpt(view->expected));
    pr_json_set_field(object, result->has_unknown_sides ? "right" : "actual",
                      encode_excerpt(view->actual));
    if (view->judge_message)
        pr_json_set_field(object, "judge_message", pr_string_to_json(view->judge_message));
    pr_json_set_field(object, "stdout", encode_excerpt(pr_string_to_span(result->stdout_text)));
    pr_json_set_field(object, "stderr", encode_excerpt(pr_string_to_span(result->stderr_text)));
    pr_json_set_field(object, "error", json_null());
    pr_json_set_measurements(object, result);
    pr_json_set_optional_fields(object, result);
    return object;
}

static void set_submission_fields(json_t *object, const struct pr_submission *submission) {
    const struct pr_author *author = &submission->author;
    pr_json_set_field(object, "submission", pr_string_to_json(author->submission_name));
    pr_json_set_field(object, "student", pr_string_to_json(author->key));
    if (author->id) {
        pr_json_set_field(object, "student_name", pr_string_to_json(author->name));
        pr_json_set_field(object, "student_id", pr_string_to_json(author->id));
    }
    pr_json_set_field(object, "late", json_boolean(author->is_late));
    pr_json_set_field(object, "file",
                      submission->load_error ? json_null()
                                             : pr_string_to_json(submission->main_file_path));
}

json_t *pr_grade_to_json(const struct pr_grade *grade, enum pr_audience audience) {
    const struct pr_assignment *assignment = grade->grader->assignment;
    json_t *object = json_object(), *tests = json_array();
    bool has_unsealed_test = false;
    for (size_t i = 0; i < assignment->tests->len; i++) {
        struct pr_test_view view = pr_grade_get_test_view(grade, i, audience);
        json_array_append_new(tests, encode_test(&view));
        has_unsealed_test |= view.is_unsealed;
    }
    set_submission_fields(object, grade->submission);
    pr_json_set_verdict(object, grade->verdict);
    pr_json_set_field(object, "message",
                      pr_string_to_json(pr_grade_get_visible_message(grade, audience)));
    set_score_fields(object, grade->verdict, grade->score, assignment->max_score);
    pr_json_set_field(object, "tests", tests);
    if (grade->constraint_violation) {
        pr_json_set_field(object, "violations", pr_violations_to_json(grade->constraint_violation));
        pr_json_set_field(object, "penalty", pr_points_to_json(grade->penalty));
    }
    if (grade->late_penalty)
        pr_json_set_field(object, "late_penalty", pr_points_to_json(grade->late_penalty));
    g_autoptr(GPtrArray) notes = pr_grade_get_visible_notes(grade, audience);
    if (notes->len > 0)
        pr_json_set_field(object, "notes", pr_string_array_to_json(notes));
    if (pr_grade_needs_review(grade))
        pr_json_set_field(object, "needs_review", json_true());
    if (has_unsealed_test)
        pr_json_set_field(object, "sealed", json_false());
    pr_json_set_field(object, "proctor_version", json_string(PACKAGE_VERSION));
    pr_json_set_field(object, "python_version",
                      json_string(grade->grader->zygote_info.python_version));
    pr_json_set_field(object, "assignment_hash", json_string(assignment->hash));
    pr_json_set_field(object, "format_version", json_integer(PR_FORMAT_VERSION));
    return object;
}

void pr_format_grade_json(GString *out, const struct pr_grade *grade, enum pr_audience audience) {
    pr_json_append_line(out, pr_grade_to_json(grade, audience));
}
