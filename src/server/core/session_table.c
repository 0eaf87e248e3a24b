#include "server/core/session_table.h"

#include "server/core/request_error.h"

struct pr_session_table {
    GHashTable *sessions; /* maps an ID, which its session owns, to that session */
    size_t max_session_count;
};

struct pr_session_table *pr_session_table_new(size_t max_session_count) {
    struct pr_session_table *table = g_new(struct pr_session_table, 1);
    *table = (struct pr_session_table){.sessions = g_hash_table_new(g_str_hash, g_str_equal),
                                       .max_session_count = max_session_count};
    return table;
}

void pr_session_table_free(struct pr_session_table *table) {
    g_list_free_full(g_hash_table_get_values(table->sessions),
                     (GDestroyNotify)pr_server_session_close_sandbox);
    g_hash_table_unref(table->sessions);
    g_free(table);
}

size_t pr_session_table_get_count(const struct pr_session_table *table) {
    return g_hash_table_size(table->sessions);
}

bool pr_session_table_check_capacity(const struct pr_session_table *table, struct pr_error *err) {
    return pr_session_table_get_count(table) < table->max_session_count ||
           pr_request_error_set(err, PR_REQUEST_UNAVAILABLE,
                                "this server allows at most %zu sessions; close a session first",
                                table->max_session_count);
}

static void on_session_closed(void *context, const char *id) {
    struct pr_session_table *table = context;
    g_hash_table_remove(table->sessions, id);
}

void pr_session_table_add_session(struct pr_session_table *table, struct pr_server_request *request,
                                  const struct pr_server_session_options *options) {
    struct pr_server_session *session =
        pr_server_session_new(request, options, on_session_closed, table);
    g_hash_table_insert(table->sessions, (char *)pr_server_session_get_id(session), session);
}

struct pr_server_session *pr_session_table_find_session(const struct pr_session_table *table,
                                                        const char *id) {
    return g_hash_table_lookup(table->sessions, id);
}

bool pr_session_table_attach_request(const struct pr_session_table *table, const char *id,
                                     struct pr_server_request *request, struct pr_error *err) {
    struct pr_server_session *session = pr_session_table_find_session(table, id);
    return session ? pr_server_session_attach_request(session, request, err)
                   : pr_error_set_session_not_found(err);
}

json_t *pr_session_table_close_session(struct pr_session_table *table, const char *id,
                                       struct pr_error *err) {
    struct pr_server_session *session = pr_session_table_find_session(table, id);
    if (!session) {
        pr_error_set_session_not_found(err);
        return nullptr;
    }
    json_t *response = json_pack("{ss ss}", "id", id, "state", "closed");
    pr_server_session_close_sandbox(session);
    return response;
}
