#include "server/core/assignment_cache.h"

#include <glib.h>

struct pr_assignment_cache {
    struct pr_assignment_cache_options options;
    /* Each of these queues holds one reference to each of its entries. */
    GQueue cached_entries; /* ordered from the most to the least recently used */
    GQueue queued_entries, preparing_entries;
    size_t total_size; /* the sum of the sizes in `cached_entries` */
};

enum entry_state { ENTRY_LOADED, ENTRY_PENDING, ENTRY_READY, ENTRY_FAILED };

struct pr_assignment_cache_entry {
    struct pr_assignment_cache *cache;
    char *key;
    void *value;
    size_t size;
    enum entry_state state;
    struct pr_error error; /* valid in ENTRY_FAILED */
    GQueue waiters;
    size_t user_count;      /* the references that callers hold */
    size_t abandoned_count; /* the waiters that no longer need the preparation */
    bool is_cancelled;
};

struct waiter {
    pr_assignment_ready_callback *on_ready;
    void *context;
};

static void clear_entry(void *pointer) {
    struct pr_assignment_cache_entry *entry = pointer;
    entry->cache->options.backend->free_value(entry->value);
    g_queue_clear_full(&entry->waiters, g_free);
    g_free(entry->key);
}

static void unref_entry(void *entry) {
    g_rc_box_release_full(entry, clear_entry);
}

void pr_assignment_cache_release_entry(struct pr_assignment_cache_entry *entry) {
    if (!entry)
        return;
    entry->user_count--;
    unref_entry(entry);
}

void *pr_assignment_cache_get_value(const struct pr_assignment_cache_entry *entry) {
    return entry->value;
}

struct pr_assignment_cache *
pr_assignment_cache_new(const struct pr_assignment_cache_options *options) {
    struct pr_assignment_cache *cache = g_new(struct pr_assignment_cache, 1);
    *cache = (struct pr_assignment_cache){.options = *options};
    return cache;
}

void pr_assignment_cache_free(struct pr_assignment_cache *cache) {
    GQueue *queues[] = {&cache->cached_entries, &cache->queued_entries, &cache->preparing_entries};
    PR_FOR_EACH(queue, queues) {
        g_queue_clear_full(*queue, unref_entry);
    }
    g_free(cache);
}

/* Removes `entry` from the lookup list, unless it was evicted earlier. */
static void evict_entry(struct pr_assignment_cache_entry *entry) {
    struct pr_assignment_cache *cache = entry->cache;
    if (!g_queue_remove(&cache->cached_entries, entry))
        return;
    cache->total_size -= entry->size;
    unref_entry(entry);
}

/* Evicts older entries until `entry` fits. An entry above the size limit is cached alone. */
static void insert_entry(struct pr_assignment_cache_entry *entry) {
    struct pr_assignment_cache *cache = entry->cache;
    GQueue *entries = &cache->cached_entries;
    while (entries->length > 0 && (entries->length >= cache->options.max_entry_count ||
                                   cache->total_size + entry->size > cache->options.max_total_size))
        evict_entry(g_queue_peek_tail(entries));
    g_queue_push_head(entries, g_rc_box_acquire(entry));
    cache->total_size += entry->size;
}

static char *make_key(const struct pr_assignment_spec *spec) {
    g_autofree char *limits = g_base64_encode((const guchar *)&spec->limits, sizeof spec->limits);
    return g_strjoin(" ", spec->content_id, spec->default_policy_name, limits,
                     spec->trusted ? "trusted" : "untrusted", nullptr);
}

static int compare_entry_key(const void *entry, const void *key) {
    return strcmp(((const struct pr_assignment_cache_entry *)entry)->key, key);
}

struct pr_assignment_cache_entry *
pr_assignment_cache_acquire_entry(struct pr_assignment_cache *cache,
                                  const struct pr_assignment_spec *spec, struct pr_error *err) {
    g_autofree char *key = make_key(spec);
    GList *link = g_queue_find_custom(&cache->cached_entries, key, compare_entry_key);
    if (link) {
        g_queue_unlink(&cache->cached_entries, link);
        g_queue_push_head_link(&cache->cached_entries, link);
        struct pr_assignment_cache_entry *entry = link->data;
        entry->user_count++;
        return g_rc_box_acquire(entry);
    }
    void *value = cache->options.backend->load_value(cache->options.backend_context, spec, err);
    if (!value)
        return nullptr;
    struct pr_assignment_cache_entry *entry = g_rc_box_new(struct pr_assignment_cache_entry);
    *entry = (struct pr_assignment_cache_entry){.cache = cache,
                                                .key = g_steal_pointer(&key),
                                                .value = value,
                                                .size = spec->size,
                                                .state = ENTRY_LOADED,
                                                .user_count = 1};
    insert_entry(entry);
    return entry;
}

static void notify_waiter(const struct pr_assignment_cache_entry *entry,
                          const struct waiter *waiter) {
    waiter->on_ready(waiter->context, entry->state == ENTRY_FAILED ? &entry->error : nullptr);
}

static void start_preparations(struct pr_assignment_cache *cache);

static void on_prepared(void *context, const struct pr_error *err) {
    struct pr_assignment_cache_entry *entry = context;
    struct pr_assignment_cache *cache = entry->cache;
    entry->state = err ? ENTRY_FAILED : ENTRY_READY;
    if (err) {
        entry->error = *err;
        evict_entry(entry);
    }
    for (struct waiter *waiter; (waiter = g_queue_pop_head(&entry->waiters)); g_free(waiter))
        notify_waiter(entry, waiter);
    g_queue_remove(&cache->preparing_entries, entry);
    unref_entry(entry);
    start_preparations(cache);
}

static void start_preparations(struct pr_assignment_cache *cache) {
    while (cache->queued_entries.length > 0 &&
           cache->preparing_entries.length < cache->options.max_concurrent_preparations) {
        struct pr_assignment_cache_entry *entry = g_queue_pop_head(&cache->queued_entries);
        g_queue_push_tail(&cache->preparing_entries, entry);
        cache->options.backend->prepare_value(entry->value, on_prepared, entry);
        if (entry->is_cancelled)
            cache->options.backend->cancel_preparation(entry->value);
    }
}

void pr_assignment_cache_prepare_entry(struct pr_assignment_cache_entry *entry,
                                       pr_assignment_ready_callback *on_ready, void *context) {
    struct waiter waiter = {on_ready, context};
    if (entry->state == ENTRY_READY || entry->state == ENTRY_FAILED) {
        notify_waiter(entry, &waiter);
        return;
    }
    g_queue_push_tail(&entry->waiters, g_memdup2(&waiter, sizeof waiter));
    if (entry->state == ENTRY_PENDING)
        return;
    entry->state = ENTRY_PENDING;
    g_queue_push_tail(&entry->cache->queued_entries, g_rc_box_acquire(entry));
    start_preparations(entry->cache);
}

void pr_assignment_cache_abandon_entry(struct pr_assignment_cache_entry *entry) {
    if (entry->state != ENTRY_PENDING || ++entry->abandoned_count < entry->user_count)
        return;
    entry->is_cancelled = true;
    evict_entry(entry);
    if (g_queue_find(&entry->cache->preparing_entries, entry))
        entry->cache->options.backend->cancel_preparation(entry->value);
}
