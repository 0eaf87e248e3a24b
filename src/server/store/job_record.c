#include "server/store/job_record.h"

#include "common/base/os.h"
#include "host/util/json_writer.h"
#include "server/store/job_payload.h"

struct pr_stored_job *pr_job_record_add_request(struct pr_transaction *transaction,
                                                const struct pr_server_request *request) {
    struct pr_stored_job *job = pr_transaction_add_job(transaction, request->id);
    job->kind = g_strdup(request->handler->name);
    job->payload = pr_job_payload_encode(&(struct pr_job_payload){
        .body = request->body,
        .default_policy_name = request->default_policy_name,
        .server_limits = request->server_limits,
    });
    job->bundle_id = g_strdup(request->bundle_id);
    job->created_ms = (g_get_real_time() - (pr_get_monotonic_us() - request->arrival_us)) / 1000;
    if (request->bundle)
        transaction->bundle = g_bytes_ref(request->bundle);
    return job;
}

struct pr_server_request *pr_job_record_restore_request(const struct pr_stored_job *job,
                                                        const struct pr_server_context *server,
                                                        const struct pr_request_handler *handler) {
    struct pr_job_payload payload;
    if (!pr_job_payload_decode(job->payload, &payload))
        return nullptr;
    json_auto_t *body = payload.body;
    struct pr_server_request *request = pr_request_new(server, handler, body, strlen(job->payload));
    g_strlcpy(request->id, job->id, sizeof request->id);
    g_free(request->default_policy_name);
    request->default_policy_name = payload.default_policy_name;
    request->server_limits = payload.server_limits;
    request->bundle_id = g_strdup(job->bundle_id);
    request->is_from_store = true;
    return request;
}

char *pr_job_record_serialize_result(json_t *result) {
    GString *line = g_string_new(nullptr);
    pr_json_append_line(line, result);
    return g_strchomp(g_string_free(line, false));
}

json_t *pr_job_record_format_timestamp(int64_t unix_time_ms) {
    if (unix_time_ms <= 0)
        return json_null();
    char date_time[sizeof "2000-01-01T00:00:00"] = "";
    strftime(date_time, sizeof date_time, "%FT%T",
             gmtime_r(&(time_t){unix_time_ms / 1000}, &(struct tm){}));
    return json_sprintf("%s.%03dZ", date_time, (int)(unix_time_ms % 1000));
}

/* The serialized result is spliced in without being parsed, because it may be large. */
GString *pr_job_record_format_json(const struct pr_stored_job *job) {
    static const char *const state_names[] = {[PR_STORED_ABSENT] = "absent",
                                              [PR_STORED_QUEUED] = "queued",
                                              [PR_STORED_RUNNING] = "running",
                                              [PR_STORED_DONE] = "done"};
    GString *line = g_string_new(nullptr);
    pr_json_append_line(line,
                        json_pack("{ss ss ss so so}", "id", job->id, "kind",
                                  job->kind ? job->kind : "", "state", state_names[job->state],
                                  "created_at", pr_job_record_format_timestamp(job->created_ms),
                                  "finished_at", pr_job_record_format_timestamp(job->finished_ms)));
    g_string_truncate(line, line->len - strlen("}\n"));
    g_string_append(line, ", \"result\": ");
    g_string_append(line, job->result ? job->result : "null");
    return g_string_append(line, "}\n");
}
