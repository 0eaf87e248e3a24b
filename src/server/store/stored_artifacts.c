#include "server/store/stored_artifacts.h"

#include "host/util/file_reader.h"
#include "host/util/json_writer.h"
#include "server/core/encoding.h"
#include "server/core/request_parser.h"
#include "server/core/run_handler.h"

json_t *pr_stored_artifacts_encode_files(const struct pr_artifacts *artifacts, json_t *result) {
    if (!artifacts || !result)
        return nullptr;
    json_t *contents_by_id = json_object();
    for (size_t i = 0; i < pr_artifacts_get_count(artifacts); i++) {
        const struct pr_artifact *file = pr_artifacts_get_file(artifacts, i);
        g_autoptr(GString) bytes =
            pr_artifacts_read_file(artifacts, file->name, (size_t)file->size, &(struct pr_error){});
        char id[PR_UUID_SIZE];
        pr_uuid_generate_random(id);
        pr_json_set_field(json_array_get(pr_json_get_field(result, "artifacts"), i), "id",
                          json_string(id));
        /* The store treats an empty result as absent, so an empty file is encoded as a newline. */
        if (bytes)
            json_object_set_new(contents_by_id, id,
                                bytes->len ? pr_base64_encode(pr_string_to_span(bytes))
                                           : json_string("\n"));
    }
    return contents_by_id;
}

struct pr_transaction *pr_stored_artifacts_create_transaction(json_t *contents_by_id) {
    struct pr_transaction *transaction = pr_transaction_new(PR_STORE_ADD);
    const char *id;
    json_t *contents;
    json_object_foreach(contents_by_id, id, contents) {
        struct pr_stored_job *record = pr_transaction_add_job(transaction, id);
        record->kind = g_strdup(PR_JOB_KIND_ARTIFACT);
        record->result = g_strdup(json_string_value(contents));
    }
    return transaction;
}

/* Returns a new reference to the artifact list in the result of `job`, or null if there is none. */
static json_t *parse_artifact_list(const struct pr_stored_job *job) {
    if (!job->result || g_strcmp0(job->kind, pr_run_handler.name) != 0)
        return nullptr;
    json_auto_t *result = json_loads(job->result, JSON_ALLOW_NUL, nullptr);
    return json_incref(json_object_get(result, "artifacts"));
}

char *pr_stored_artifacts_find_id(const struct pr_stored_job *job, const char *path) {
    json_auto_t *artifacts = parse_artifact_list(job);
    const char *id = nullptr;
    for (size_t i = 0; i < json_array_size(artifacts); i++) {
        const json_t *artifact = json_array_get(artifacts, i);
        if (strcmp(pr_json_get_field_span(artifact, "path").data, path) == 0)
            id = json_string_value(pr_json_get_field(artifact, "id"));
    }
    return g_strdup(id);
}

void pr_stored_artifacts_remove_files(struct pr_store *store, const struct pr_stored_job *job) {
    json_auto_t *artifacts = parse_artifact_list(job);
    if (json_array_size(artifacts) == 0)
        return;
    struct pr_transaction *transaction = pr_transaction_new(PR_STORE_REMOVE);
    for (size_t i = 0; i < json_array_size(artifacts); i++)
        pr_transaction_add_job(transaction,
                               pr_json_get_field_span(json_array_get(artifacts, i), "id").data);
    pr_store_submit_transaction(store, transaction, nullptr, nullptr);
}
