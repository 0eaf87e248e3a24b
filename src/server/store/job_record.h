/* job_record.h: converts between requests, stored jobs and the JSON that clients see. */
#pragma once

#include "server/core/request.h"
#include "server/store/transaction.h"

/* Appends the parsed `request` to a PR_STORE_ADD `transaction`, and returns the new record. */
struct pr_stored_job *pr_job_record_add_request(struct pr_transaction *transaction,
                                                const struct pr_server_request *request);
/* Returns a new unparsed request for `job`, or null if its payload is invalid. */
struct pr_server_request *pr_job_record_restore_request(const struct pr_stored_job *job,
                                                        const struct pr_server_context *server,
                                                        const struct pr_request_handler *handler);
/* Takes ownership of `result`, and returns it as a newly allocated string for a record's `result`.
 */
char *pr_job_record_serialize_result(json_t *result);

/* Returns `job` as a new line of JSON, in the format of GET /v1/jobs/ID. */
GString *pr_job_record_format_json(const struct pr_stored_job *job);
/* Returns `unix_time_ms` in the form "2000-01-31T23:59:59.999Z", or a JSON null if it is 0. */
json_t *pr_job_record_format_timestamp(int64_t unix_time_ms);
