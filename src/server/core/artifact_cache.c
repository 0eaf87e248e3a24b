#include "server/core/artifact_cache.h"

#include "server/core/uuid.h"

constexpr size_t MAX_ENTRY_COUNT = 1000;
constexpr int64_t MAX_DISK_USAGE = 512 << 20;
constexpr time_t RETENTION_SECONDS = 3600;

struct pr_artifact_cache {
    struct event_base *loop;
    GQueue entries; /* ordered from the newest to the oldest */
    int64_t disk_usage;
};

struct entry {
    struct pr_artifact_cache *cache;
    char job_id[PR_UUID_SIZE];
    struct pr_artifacts *artifacts;
    struct event *expiry_timer;
};

static void remove_entry(struct entry *entry) {
    g_queue_remove(&entry->cache->entries, entry);
    entry->cache->disk_usage -= pr_artifacts_get_disk_usage(entry->artifacts);
    pr_artifacts_unref(entry->artifacts);
    event_free(entry->expiry_timer);
    g_free(entry);
}

static void on_expiry(evutil_socket_t, short, void *entry) {
    remove_entry(entry);
}

struct pr_artifact_cache *pr_artifact_cache_new(struct event_base *loop) {
    struct pr_artifact_cache *cache = g_new(struct pr_artifact_cache, 1);
    *cache = (struct pr_artifact_cache){.loop = loop};
    return cache;
}

void pr_artifact_cache_free(struct pr_artifact_cache *cache) {
    while (cache->entries.length > 0)
        remove_entry(g_queue_peek_head(&cache->entries));
    g_free(cache);
}

void pr_artifact_cache_add_job(struct pr_artifact_cache *cache, const char *job_id,
                               struct pr_artifacts *artifacts) {
    struct entry *entry = g_new(struct entry, 1);
    *entry = (struct entry){.cache = cache,
                            .artifacts = pr_artifacts_ref(artifacts),
                            .expiry_timer = evtimer_new(cache->loop, on_expiry, entry)};
    g_strlcpy(entry->job_id, job_id, sizeof entry->job_id);
    event_add(entry->expiry_timer, &(struct timeval){.tv_sec = RETENTION_SECONDS});
    cache->disk_usage += pr_artifacts_get_disk_usage(artifacts);
    while (cache->entries.length >= MAX_ENTRY_COUNT ||
           (cache->entries.length > 0 && cache->disk_usage > MAX_DISK_USAGE))
        remove_entry(g_queue_peek_tail(&cache->entries));
    g_queue_push_head(&cache->entries, entry);
}

static struct entry *find_entry(const struct pr_artifact_cache *cache, const char *job_id) {
    for (GList *link = cache->entries.head; link; link = link->next) {
        struct entry *entry = link->data;
        if (strcmp(entry->job_id, job_id) == 0)
            return entry;
    }
    return nullptr;
}

struct pr_artifacts *pr_artifact_cache_find_job(const struct pr_artifact_cache *cache,
                                                const char *job_id) {
    const struct entry *entry = find_entry(cache, job_id);
    return entry ? entry->artifacts : nullptr;
}

bool pr_artifact_cache_remove_job(struct pr_artifact_cache *cache, const char *job_id) {
    struct entry *entry = find_entry(cache, job_id);
    if (!entry)
        return false;
    remove_entry(entry);
    return true;
}
