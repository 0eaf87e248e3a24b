/* session_table.h: the open sessions of this process, by ID. */
#pragma once

#include "server/core/server_session.h"

struct pr_session_table;

struct pr_session_table *pr_session_table_new(size_t max_session_count);
/* Closes all sessions and frees `table`. Must be called before their pool is freed. */
void pr_session_table_free(struct pr_session_table *table);

size_t pr_session_table_get_count(const struct pr_session_table *table);
/* Fails with PR_REQUEST_UNAVAILABLE if `table` has its maximum number of sessions. */
[[nodiscard]] bool pr_session_table_check_capacity(const struct pr_session_table *table,
                                                   struct pr_error *err);
/* Creates a session with pr_server_session_new, which stays in `table` until it is closed. */
void pr_session_table_add_session(struct pr_session_table *table, struct pr_server_request *request,
                                  const struct pr_server_session_options *options);
/* Returns the open session `id`, or null if there is none. */
struct pr_server_session *pr_session_table_find_session(const struct pr_session_table *table,
                                                        const char *id);
/* Attaches `request` to the session `id`. Must precede pr_request_parse_body. */
[[nodiscard]] bool pr_session_table_attach_request(const struct pr_session_table *table,
                                                   const char *id,
                                                   struct pr_server_request *request,
                                                   struct pr_error *err);
/* Closes the session `id`. Returns the new response for the client, or null with `err` set. */
json_t *pr_session_table_close_session(struct pr_session_table *table, const char *id,
                                       struct pr_error *err);
