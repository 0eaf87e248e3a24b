/* stored_artifacts.h: saves the artifacts of queued jobs in the job store. Each artifact is a
 * finished job of kind PR_JOB_KIND_ARTIFACT whose result is the file's contents in base64. The
 * parent job's result lists the IDs of those jobs. */
#pragma once

#include "host/supervisor/artifacts.h"
#include "server/store/store.h"

#include <jansson.h>

/* Assigns an ID to each of `artifacts`, and adds the IDs to their list in `result`. Returns a new
 * object that maps the IDs to the encoded contents, or null if either argument is null. */
json_t *pr_stored_artifacts_encode_files(const struct pr_artifacts *artifacts, json_t *result);
/* Returns a new transaction that stores `contents_by_id`, from pr_stored_artifacts_encode_files. */
struct pr_transaction *pr_stored_artifacts_create_transaction(json_t *contents_by_id);
/* Returns a copy of the ID of the artifact at `path` in `job`, or null if there is none. */
char *pr_stored_artifacts_find_id(const struct pr_stored_job *job, const char *path);
/* Removes the artifacts of `job` from `store`, asynchronously. */
void pr_stored_artifacts_remove_files(struct pr_store *store, const struct pr_stored_job *job);
