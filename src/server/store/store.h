/* store.h: the job store, which holds accepted jobs and their results in SQLite or Redis and can be
 * shared by many processes. Transactions run in submission order on a dedicated thread, and
 * complete on the event loop. A job runs at least once, and only its first result is stored. */
#pragma once

#include "server/core/context.h"
#include "server/store/transaction.h"

struct pr_store;

/* Receives a completed `transaction`, which is freed afterwards. `err` is null on success, and
 * otherwise a PR_REQUEST_UNAVAILABLE error that is safe to show to a client. */
typedef void pr_transaction_callback(void *context, const struct pr_transaction *transaction,
                                     const struct pr_error *err);

/* Opens `location`, an SQLite file or a redis:// URL. Returns null and sets `err` on failure. */
struct pr_store *pr_store_new(const struct pr_server_context *server, const char *location,
                              int64_t retention_ms, struct pr_error *err);
/* Frees `store`, which may be null. Pending callbacks are not called. */
void pr_store_free(struct pr_store *store);

/* Takes ownership of `transaction` and queues it. `on_complete` may be null. */
void pr_store_submit_transaction(struct pr_store *store, struct pr_transaction *transaction,
                                 pr_transaction_callback *on_complete, void *context);
/* Submits a transaction that applies `operation` to the single job `id`. */
void pr_store_submit_operation(struct pr_store *store, enum pr_store_operation operation,
                               const char *id, pr_transaction_callback *on_complete, void *context);

bool pr_store_is_idle(const struct pr_store *store);
/* Returns whether the last transaction failed for a reason other than a full queue. */
bool pr_store_is_failing(const struct pr_store *store);
