/* snapshot_cache.h: caches the bundle of each assignment path, and repacks it after an edit. */
#pragma once

#include "common/base/error.h"

#include <glib.h>
#include <stdint.h>

struct pr_snapshot_cache;

struct pr_assignment_snapshot {
    char *path;
    char *bundle_id; /* the SHA-256 digest of `bundle` */
    GBytes *bundle;
};

struct pr_snapshot_cache *pr_snapshot_cache_new();
void pr_snapshot_cache_free(struct pr_snapshot_cache *cache);
/* Returns the snapshot of `path`, which is valid until the next call, or null with `err` set.
 * Checks `path` for changes if a second has passed between the previous check and `now_us`. */
const struct pr_assignment_snapshot *pr_snapshot_cache_get_snapshot(struct pr_snapshot_cache *cache,
                                                                    const char *path,
                                                                    int64_t now_us,
                                                                    struct pr_error *err);
