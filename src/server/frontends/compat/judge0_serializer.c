#include "server/frontends/compat/judge0_serializer.h"

#include "config.h"
#include "host/util/json_writer.h"
#include "server/core/callback_sender.h"
#include "server/core/encoding.h"
#include "server/core/request_parser.h"
#include "server/frontends/compat/judge0_fields.h"
#include "server/store/job_record.h"

/* Judge0 uses Ruby's base64 encoder, which wraps lines at this length. */
constexpr size_t BASE64_LINE_LENGTH = 60;

static const char *const default_fields[] = {
    "stdout", "time", "memory", "stderr", "token", "compile_output", "message", "status", nullptr};
static const char *const optional_fields[] = {"status_id",   "language",  "created_at",
                                              "finished_at", "exit_code", "exit_signal",
                                              "wall_time",   nullptr};
/* A stored result has these fields in base64. */
static const char *const encoded_fields[] = {"stdout", "stderr", "compile_output", "message",
                                             nullptr};

json_t *pr_judge0_render_status(int status_id) {
    static const char *const descriptions[] = {
        [PR_JUDGE0_IN_QUEUE] = "In Queue",
        [PR_JUDGE0_PROCESSING] = "Processing",
        [PR_JUDGE0_ACCEPTED] = "Accepted",
        [PR_JUDGE0_WRONG_ANSWER] = "Wrong Answer",
        [PR_JUDGE0_TIME_LIMIT_EXCEEDED] = "Time Limit Exceeded",
        [PR_JUDGE0_COMPILATION_ERROR] = "Compilation Error",
        [PR_JUDGE0_SIGSEGV] = "Runtime Error (SIGSEGV)",
        [PR_JUDGE0_SIGXFSZ] = "Runtime Error (SIGXFSZ)",
        [PR_JUDGE0_SIGFPE] = "Runtime Error (SIGFPE)",
        [PR_JUDGE0_SIGABRT] = "Runtime Error (SIGABRT)",
        [PR_JUDGE0_NONZERO_EXIT_CODE] = "Runtime Error (NZEC)",
        [PR_JUDGE0_OTHER_RUNTIME_ERROR] = "Runtime Error (Other)",
        [PR_JUDGE0_INTERNAL_ERROR] = "Internal Error",
        [PR_JUDGE0_EXEC_FORMAT_ERROR] = "Exec Format Error",
    };
    if (status_id < PR_JUDGE0_IN_QUEUE || status_id > PR_JUDGE0_MAX_STATUS)
        return nullptr;
    return json_pack("{si ss}", "id", status_id, "description", descriptions[status_id]);
}

json_t *pr_judge0_render_language(int language_id) {
    return json_pack("{si ss}", "id", language_id, "name", "Python (" PYTHON_VERSION ")");
}

static void append_names(GPtrArray *destination, const char *const *names) {
    for (; *names; names++)
        g_ptr_array_add(destination, g_strdup(*names));
}

static bool is_known_field(const char *name) {
    return g_strv_contains(default_fields, name) || g_strv_contains(optional_fields, name) ||
           pr_judge0_find_field(name);
}

GPtrArray *pr_judge0_parse_field_list(const char *parameter, struct pr_error *err) {
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_auto(GStrv) requested_names = g_strsplit(parameter ? parameter : "", ",", -1);
    if (g_strv_contains((const char *const *)requested_names, "*")) {
        append_names(names, default_fields);
        append_names(names, optional_fields);
        for (size_t i = 0; i < PR_JUDGE0_FIELD_COUNT; i++)
            g_ptr_array_add(names, g_strdup(pr_judge0_get_field(i, &(struct pr_limits){}).name));
        return g_steal_pointer(&names);
    }
    if (!*requested_names)
        append_names(names, default_fields);
    g_autoptr(GString) unknown_names = g_string_new(nullptr);
    for (char **name = requested_names; *name; name++) {
        if (!is_known_field(*name))
            g_string_append_printf(unknown_names, unknown_names->len ? ", %s" : "%s", *name);
        else if (!g_ptr_array_find_with_equal_func(names, *name, g_str_equal, nullptr))
            g_ptr_array_add(names, g_strdup(*name));
    }
    if (unknown_names->len == 0)
        return g_steal_pointer(&names);
    pr_error_set(err, PR_BAD_INPUT, "invalid fields: [%s]", unknown_names->str);
    return nullptr;
}

/* Renders the base64 string `stored_value`. Returns null if it must be decoded and is not UTF-8. */
static json_t *render_bytes(const json_t *stored_value, bool is_base64) {
    if (!json_is_string(stored_value))
        return json_null();
    struct pr_span encoded = pr_json_get_span(stored_value);
    g_autoptr(GString) rendered =
        is_base64 ? g_string_sized_new(encoded.size) : pr_base64_decode(encoded);
    for (size_t offset = 0; is_base64 && offset < encoded.size; offset += BASE64_LINE_LENGTH) {
        g_string_append_len(rendered, encoded.data + offset,
                            (gssize)MIN(BASE64_LINE_LENGTH, encoded.size - offset));
        g_string_append_c(rendered, '\n');
    }
    return json_stringn(rendered->str, rendered->len);
}

/* Renders the field `name` from `result` or, for an input field, from `body`. */
static json_t *render_field(const char *name, json_t *result, json_t *body, bool is_base64) {
    json_t *value = json_object_get(result, name);
    if (g_strv_contains(encoded_fields, name))
        return render_bytes(value, is_base64);
    const struct pr_judge0_field *input_field = value ? nullptr : pr_judge0_find_field(name);
    if (input_field) {
        value = json_object_get(body, name);
        if (input_field->type == PR_JUDGE0_BYTES)
            return render_bytes(value, is_base64 || strcmp(name, "additional_files") == 0);
        if (input_field->type == PR_JUDGE0_DECIMAL)
            return pr_judge0_format_decimal(json_number_value(value));
    }
    return value ? json_incref(value) : json_null();
}

json_t *pr_judge0_render_submission(const struct pr_stored_job *job, json_t *body,
                                    const GPtrArray *field_names, bool is_base64) {
    int pending_status =
        job->state == PR_STORED_RUNNING ? PR_JUDGE0_PROCESSING : PR_JUDGE0_IN_QUEUE;
    json_auto_t *result = job->result ? json_loads(job->result, 0, nullptr)
                                      : json_pack("{si}", "status_id", pending_status);
    json_t *status =
        pr_judge0_render_status((int)json_integer_value(json_object_get(result, "status_id")));
    pr_json_set_field(result, "status",
                      status ? status : pr_judge0_render_status(PR_JUDGE0_INTERNAL_ERROR));
    pr_json_set_field(result, "token", json_string(job->id));
    pr_json_set_field(
        result, "language",
        pr_judge0_render_language((int)json_integer_value(json_object_get(body, "language_id"))));
    pr_json_set_field(result, "created_at", pr_job_record_format_timestamp(job->created_ms));
    pr_json_set_field(result, "finished_at", pr_job_record_format_timestamp(job->finished_ms));
    json_auto_t *submission = json_object();
    for (size_t i = 0; i < field_names->len; i++) {
        const char *name = field_names->pdata[i];
        if (json_object_set_new(submission, name, render_field(name, result, body, is_base64)) != 0)
            return nullptr;
    }
    return json_incref(submission);
}

void pr_judge0_send_callback(struct pr_callback_sender *sender, const char *url,
                             const struct pr_stored_job *job, json_t *body) {
    g_autoptr(GPtrArray) field_names = pr_judge0_parse_field_list(nullptr, &(struct pr_error){});
    GString *callback_body = g_string_new(nullptr);
    pr_json_append_line(callback_body, pr_judge0_render_submission(job, body, field_names, true));
    pr_callback_sender_send_json(sender, job->id, "PUT", url, callback_body);
}
