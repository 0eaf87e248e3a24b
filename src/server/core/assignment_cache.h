/* assignment_cache.h: an LRU cache of assignments. An assignment is loaded on its first lookup and
 * prepared asynchronously on its first use; all waiters share that preparation. The cache does no
 * I/O itself: a backend loads and prepares the assignments. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"
#include "common/model/limits.h"

#include <jansson.h>

struct pr_assignment_cache;
struct pr_assignment_cache_entry;

/* Describes an assignment and its grading settings. The cache key consists of `content_id`,
 * `trusted`, `default_policy_name` and `limits`. */
struct pr_assignment_spec {
    const char *content_id; /* a digest of the assignment's contents */
    const char *path;       /* if null, the files are in `bundle` */
    struct pr_span bundle;
    json_t *settings;                /* the keys of assignment.yaml; may be null */
    bool trusted;                    /* the assignment comes from the operator */
    const char *default_policy_name; /* applies unless the assignment names a policy */
    struct pr_limits limits;
    size_t size; /* the approximate memory use in bytes */
};

/* Reports the end of a preparation. `err` is null on success, and is valid only during the call. */
typedef void pr_assignment_ready_callback(void *context, const struct pr_error *err);

struct pr_assignment_cache_backend {
    /* Returns the value for `spec`, or null with `err` set. */
    void *(*load_value)(void *backend_context, const struct pr_assignment_spec *spec,
                        struct pr_error *err);
    /* Starts preparing `value`. Calls `on_ready(context)` once, after this function returns. */
    void (*prepare_value)(void *value, pr_assignment_ready_callback *on_ready, void *context);
    /* Makes the running preparation of `value` fail soon, after this function returns. */
    void (*cancel_preparation)(void *value);
    /* Frees `value`, and abandons its preparation if one is in progress. */
    void (*free_value)(void *value);
};

struct pr_assignment_cache_options {
    const struct pr_assignment_cache_backend *backend;
    void *backend_context;
    size_t max_entry_count, max_total_size;
    size_t max_concurrent_preparations;
};

struct pr_assignment_cache *
pr_assignment_cache_new(const struct pr_assignment_cache_options *options);
/* Frees `cache`. The caller must have released its entries. Calls no waiter. */
void pr_assignment_cache_free(struct pr_assignment_cache *cache);

/* Returns a new reference to the entry for `spec`, which is loaded on a cache miss. Returns null
 * and sets `err` if loading fails. A referenced entry stays usable after its eviction. */
struct pr_assignment_cache_entry *
pr_assignment_cache_acquire_entry(struct pr_assignment_cache *cache,
                                  const struct pr_assignment_spec *spec, struct pr_error *err);
/* Drops one reference to `entry`, which may be null. */
void pr_assignment_cache_release_entry(struct pr_assignment_cache_entry *entry);
/* Calls `on_ready(context)` when the preparation of `entry` has ended, immediately if it already
 * has. A failed preparation evicts `entry`, so that the next lookup retries. */
void pr_assignment_cache_prepare_entry(struct pr_assignment_cache_entry *entry,
                                       pr_assignment_ready_callback *on_ready, void *context);
/* Declares that one waiter of `entry` no longer needs it. The waiter is still called. When no
 * holder of a reference needs the entry, it is evicted and its preparation is cancelled. */
void pr_assignment_cache_abandon_entry(struct pr_assignment_cache_entry *entry);
/* Returns the value that the backend loaded for `entry`. */
void *pr_assignment_cache_get_value(const struct pr_assignment_cache_entry *entry);
