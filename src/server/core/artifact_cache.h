/* artifact_cache.h: retains the artifacts of synchronous runs in this process, by job ID. An entry
 * expires after an hour, and the oldest entries are evicted when the cache is full. */
#pragma once

#include "host/supervisor/artifacts.h"

#include <event2/event.h>

struct pr_artifact_cache;

struct pr_artifact_cache *pr_artifact_cache_new(struct event_base *loop);
void pr_artifact_cache_free(struct pr_artifact_cache *cache);

/* Stores a new reference to `artifacts` under `job_id`. */
void pr_artifact_cache_add_job(struct pr_artifact_cache *cache, const char *job_id,
                               struct pr_artifacts *artifacts);
/* Returns a borrowed reference to the artifacts of `job_id`, or null if `cache` has none. */
struct pr_artifacts *pr_artifact_cache_find_job(const struct pr_artifact_cache *cache,
                                                const char *job_id);
/* Removes the artifacts of `job_id`. Returns false if `cache` has none. */
bool pr_artifact_cache_remove_job(struct pr_artifact_cache *cache, const char *job_id);
