#include "server/core/snapshot_cache.h"

#include "server/core/bundle.h"

constexpr int64_t REVALIDATION_INTERVAL_US = 1'000'000;

struct pr_snapshot_cache {
    GHashTable *entries; /* maps a path to a struct entry */
};

struct entry {
    struct pr_assignment_snapshot snapshot;
    char *fingerprint;
    int64_t last_check_us;
};

static void free_entry(void *pointer) {
    struct entry *entry = pointer;
    g_free(entry->snapshot.path);
    g_free(entry->snapshot.bundle_id);
    g_bytes_unref(entry->snapshot.bundle);
    g_free(entry->fingerprint);
    g_free(entry);
}

struct pr_snapshot_cache *pr_snapshot_cache_new() {
    struct pr_snapshot_cache *cache = g_new(struct pr_snapshot_cache, 1);
    cache->entries = g_hash_table_new_full(g_str_hash, g_str_equal, nullptr, free_entry);
    return cache;
}

void pr_snapshot_cache_free(struct pr_snapshot_cache *cache) {
    g_hash_table_unref(cache->entries);
    g_free(cache);
}

const struct pr_assignment_snapshot *pr_snapshot_cache_get_snapshot(struct pr_snapshot_cache *cache,
                                                                    const char *path,
                                                                    int64_t now_us,
                                                                    struct pr_error *err) {
    struct entry *entry = g_hash_table_lookup(cache->entries, path);
    if (entry && now_us - entry->last_check_us < REVALIDATION_INTERVAL_US)
        return &entry->snapshot;
    g_autofree char *fingerprint = pr_bundle_compute_fingerprint(path);
    if (!entry || strcmp(entry->fingerprint, fingerprint) != 0) {
        GBytes *bundle = pr_bundle_pack_path(path, err);
        if (!bundle)
            return nullptr;
        entry = g_new(struct entry, 1);
        *entry = (struct entry){
            .snapshot = {.path = g_strdup(path),
                         .bundle_id = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, bundle),
                         .bundle = bundle},
            .fingerprint = g_steal_pointer(&fingerprint),
        };
        g_hash_table_replace(cache->entries, entry->snapshot.path, entry);
    }
    entry->last_check_us = now_us;
    return &entry->snapshot;
}
