#include "server/core/assignment_cache.h"
#include "unit.h"

#include <glib.h>

struct fake_assignment {
    int preparation_count;
    pr_assignment_ready_callback *on_ready;
    void *context;
};

struct waiter {
    int success_count, failure_count;
    struct pr_error error;
    struct pr_assignment_cache_entry *entry_to_release;
};

static struct pr_assignment_cache *cache;
static int load_count, free_count, cancel_count;

static void *load_fake(void *, const struct pr_assignment_spec *spec, struct pr_error *err) {
    load_count++;
    if (strcmp(spec->content_id, "invalid") != 0)
        return g_new0(struct fake_assignment, 1);
    pr_error_set(err, PR_BAD_INPUT, "cannot load");
    return nullptr;
}

static void prepare_fake(void *value, pr_assignment_ready_callback *on_ready, void *context) {
    struct fake_assignment *assignment = value;
    assignment->preparation_count++;
    assignment->on_ready = on_ready;
    assignment->context = context;
}

static void cancel_fake(void *) {
    cancel_count++;
}

static void free_fake(void *value) {
    free_count++;
    g_free(value);
}

static void create_cache() {
    static const struct pr_assignment_cache_backend backend = {.load_value = load_fake,
                                                               .prepare_value = prepare_fake,
                                                               .cancel_preparation = cancel_fake,
                                                               .free_value = free_fake};
    load_count = free_count = cancel_count = 0;
    cache = pr_assignment_cache_new(
        &(struct pr_assignment_cache_options){.backend = &backend,
                                              .max_entry_count = 3,
                                              .max_total_size = 100,
                                              .max_concurrent_preparations = 2});
}

static void free_cache() {
    pr_assignment_cache_free(cache);
}

static struct pr_assignment_cache_entry *acquire_entry(const char *content_id, size_t size) {
    struct pr_assignment_spec spec = {
        .content_id = content_id, .default_policy_name = "standard", .size = size};
    return pr_assignment_cache_acquire_entry(cache, &spec, &(struct pr_error){});
}

/* Looks up `content_id`, releases the entry, and returns whether the lookup was a cache hit. */
static bool look_up_entry(const char *content_id, size_t size) {
    int previous_load_count = load_count;
    pr_assignment_cache_release_entry(acquire_entry(content_id, size));
    return load_count == previous_load_count;
}

static int get_preparation_count(const struct pr_assignment_cache_entry *entry) {
    const struct fake_assignment *assignment = pr_assignment_cache_get_value(entry);
    return assignment->preparation_count;
}

static void finish_preparation(const struct pr_assignment_cache_entry *entry,
                               const struct pr_error *err) {
    const struct fake_assignment *assignment = pr_assignment_cache_get_value(entry);
    assignment->on_ready(assignment->context, err);
}

static void on_ready(void *context, const struct pr_error *err) {
    struct waiter *waiter = context;
    if (err) {
        waiter->failure_count++;
        waiter->error = *err;
    } else {
        waiter->success_count++;
    }
    pr_assignment_cache_release_entry(waiter->entry_to_release);
}

START_TEST(test_repeated_lookup_loads_once) {
    ck_assert(!look_up_entry("a", 1));
    ck_assert(look_up_entry("a", 1));
    ck_assert_int_eq(free_count, 0);
}
END_TEST

static const struct pr_assignment_spec different_specs[] = {
    {.content_id = "b", .default_policy_name = "standard"},
    {.content_id = "a", .default_policy_name = "strict"},
    {.content_id = "a", .default_policy_name = "standard", .trusted = true},
    {.content_id = "a", .default_policy_name = "standard", .limits.time_ms = 1000},
};

START_TEST(test_each_key_component_selects_separate_entry) {
    look_up_entry("a", 0);
    pr_assignment_cache_release_entry(
        pr_assignment_cache_acquire_entry(cache, &different_specs[_i], &(struct pr_error){}));
    ck_assert_int_eq(load_count, 2);
}
END_TEST

START_TEST(test_load_failure_is_not_cached) {
    ck_assert_ptr_null(acquire_entry("invalid", 1));
    ck_assert_ptr_null(acquire_entry("invalid", 1));
    ck_assert_int_eq(load_count, 2);
}
END_TEST

START_TEST(test_waiters_share_one_preparation) {
    struct pr_assignment_cache_entry *entry = acquire_entry("a", 1);
    struct waiter first = {}, second = {}, late = {};
    ck_assert_int_eq(get_preparation_count(entry), 0);
    pr_assignment_cache_prepare_entry(entry, on_ready, &first);
    pr_assignment_cache_prepare_entry(entry, on_ready, &second);
    ck_assert_int_eq(first.success_count + second.success_count, 0);
    finish_preparation(entry, nullptr);
    ck_assert_int_eq(first.success_count, 1);
    ck_assert_int_eq(second.success_count, 1);
    pr_assignment_cache_prepare_entry(entry, on_ready, &late);
    ck_assert_int_eq(late.success_count, 1);
    ck_assert_int_eq(get_preparation_count(entry), 1);
    pr_assignment_cache_release_entry(entry);
}
END_TEST

START_TEST(test_unfinished_preparation_does_not_delay_earlier_entry) {
    struct waiter fast = {.entry_to_release = acquire_entry("fast", 1)};
    struct waiter slow = {.entry_to_release = acquire_entry("slow", 1)};
    pr_assignment_cache_prepare_entry(fast.entry_to_release, on_ready, &fast);
    pr_assignment_cache_prepare_entry(slow.entry_to_release, on_ready, &slow);
    finish_preparation(fast.entry_to_release, nullptr);
    ck_assert_int_eq(fast.success_count, 1);
    ck_assert_int_eq(slow.success_count, 0);
    finish_preparation(slow.entry_to_release, nullptr);
    ck_assert_int_eq(slow.success_count, 1);
}
END_TEST

START_TEST(test_preparation_beyond_concurrency_limit_is_queued) {
    const char *content_ids[] = {"a", "b", "c"};
    struct waiter waiters[PR_COUNT(content_ids)] = {};
    for (size_t i = 0; i < PR_COUNT(waiters); i++) {
        waiters[i].entry_to_release = acquire_entry(content_ids[i], 1);
        pr_assignment_cache_prepare_entry(waiters[i].entry_to_release, on_ready, &waiters[i]);
    }
    ck_assert_int_eq(get_preparation_count(waiters[2].entry_to_release), 0);
    finish_preparation(waiters[1].entry_to_release, nullptr);
    ck_assert_int_eq(get_preparation_count(waiters[2].entry_to_release), 1);
    finish_preparation(waiters[0].entry_to_release, nullptr);
    finish_preparation(waiters[2].entry_to_release, nullptr);
}
END_TEST

START_TEST(test_failed_preparation_notifies_all_waiters_and_evicts_entry) {
    struct waiter first = {.entry_to_release = acquire_entry("a", 1)};
    struct waiter second = {.entry_to_release = acquire_entry("a", 1)};
    pr_assignment_cache_prepare_entry(first.entry_to_release, on_ready, &first);
    pr_assignment_cache_prepare_entry(second.entry_to_release, on_ready, &second);
    finish_preparation(first.entry_to_release,
                       &(struct pr_error){.kind = PR_BAD_INPUT, .message = "bad setup"});
    ck_assert_int_eq(first.failure_count, 1);
    ck_assert_str_eq(second.error.message, "bad setup");
    ck_assert_int_eq(free_count, 1);
    ck_assert(!look_up_entry("a", 1));
}
END_TEST

START_TEST(test_late_waiter_receives_stored_error) {
    struct waiter first = {}, late = {.entry_to_release = acquire_entry("a", 1)};
    pr_assignment_cache_prepare_entry(late.entry_to_release, on_ready, &first);
    finish_preparation(late.entry_to_release,
                       &(struct pr_error){.kind = PR_SYSTEM, .message = "no zygote"});
    pr_assignment_cache_prepare_entry(late.entry_to_release, on_ready, &late);
    ck_assert_int_eq(late.error.kind, PR_SYSTEM);
    ck_assert_str_eq(late.error.message, "no zygote");
}
END_TEST

START_TEST(test_count_limit_evicts_least_recently_used_entry) {
    look_up_entry("a", 1);
    look_up_entry("b", 1);
    look_up_entry("c", 1);
    look_up_entry("a", 1);
    look_up_entry("d", 1);
    ck_assert_int_eq(free_count, 1);
    ck_assert(look_up_entry("a", 1));
    ck_assert(look_up_entry("c", 1));
    ck_assert(!look_up_entry("b", 1));
}
END_TEST

START_TEST(test_size_limit_evicts_only_when_exceeded) {
    look_up_entry("a", 60);
    look_up_entry("b", 40);
    ck_assert_int_eq(free_count, 0);
    look_up_entry("c", 1);
    ck_assert_int_eq(free_count, 1);
    ck_assert(look_up_entry("b", 40));
}
END_TEST

START_TEST(test_oversized_entry_is_cached_alone) {
    look_up_entry("a", 1);
    look_up_entry("large", 1000);
    ck_assert_int_eq(free_count, 1);
    ck_assert(look_up_entry("large", 1000));
}
END_TEST

START_TEST(test_referenced_entry_survives_eviction) {
    struct waiter waiter = {.entry_to_release = acquire_entry("a", 100)};
    pr_assignment_cache_prepare_entry(waiter.entry_to_release, on_ready, &waiter);
    look_up_entry("b", 100);
    ck_assert_int_eq(free_count, 0);
    finish_preparation(waiter.entry_to_release, nullptr);
    ck_assert_int_eq(waiter.success_count, 1);
    ck_assert_int_eq(free_count, 1);
}
END_TEST

START_TEST(test_failure_of_evicted_entry_preserves_its_replacement) {
    struct waiter waiter = {.entry_to_release = acquire_entry("a", 100)};
    pr_assignment_cache_prepare_entry(waiter.entry_to_release, on_ready, &waiter);
    look_up_entry("b", 100);
    ck_assert(!look_up_entry("a", 100));
    finish_preparation(waiter.entry_to_release, &(struct pr_error){.kind = PR_BAD_INPUT});
    ck_assert(look_up_entry("a", 100));
}
END_TEST

START_TEST(test_freeing_cache_abandons_pending_preparation) {
    struct pr_assignment_cache_entry *entry = acquire_entry("a", 1);
    struct waiter waiter = {};
    pr_assignment_cache_prepare_entry(entry, on_ready, &waiter);
    pr_assignment_cache_release_entry(entry);
    free_cache();
    ck_assert_int_eq(free_count, 1);
    ck_assert_int_eq(waiter.success_count + waiter.failure_count, 0);
    create_cache();
}
END_TEST

START_TEST(test_preparation_is_cancelled_when_no_user_needs_it) {
    struct pr_assignment_cache_entry *entry = acquire_entry("a", 1);
    struct waiter first = {.entry_to_release = entry};
    struct waiter second = {.entry_to_release = acquire_entry("a", 1)};
    pr_assignment_cache_prepare_entry(entry, on_ready, &first);
    pr_assignment_cache_abandon_entry(entry);
    ck_assert_int_eq(cancel_count, 0);
    pr_assignment_cache_prepare_entry(entry, on_ready, &second);
    pr_assignment_cache_abandon_entry(entry);
    ck_assert_int_eq(cancel_count, 1);
    ck_assert(!look_up_entry("a", 1));
    finish_preparation(entry, &(struct pr_error){.kind = PR_SYSTEM});
    ck_assert_int_eq(first.failure_count + second.failure_count, 2);
}
END_TEST

PR_TEST_SUITE("server/core/assignment_cache") {
    tcase_add_checked_fixture(test_case, create_cache, free_cache);
    tcase_add_test(test_case, test_repeated_lookup_loads_once);
    PR_ADD_LOOP_TEST(test_case, test_each_key_component_selects_separate_entry, different_specs);
    tcase_add_test(test_case, test_load_failure_is_not_cached);
    tcase_add_test(test_case, test_waiters_share_one_preparation);
    tcase_add_test(test_case, test_unfinished_preparation_does_not_delay_earlier_entry);
    tcase_add_test(test_case, test_preparation_beyond_concurrency_limit_is_queued);
    tcase_add_test(test_case, test_failed_preparation_notifies_all_waiters_and_evicts_entry);
    tcase_add_test(test_case, test_preparation_is_cancelled_when_no_user_needs_it);
    tcase_add_test(test_case, test_late_waiter_receives_stored_error);
    tcase_add_test(test_case, test_count_limit_evicts_least_recently_used_entry);
    tcase_add_test(test_case, test_size_limit_evicts_only_when_exceeded);
    tcase_add_test(test_case, test_oversized_entry_is_cached_alone);
    tcase_add_test(test_case, test_referenced_entry_survives_eviction);
    tcase_add_test(test_case, test_failure_of_evicted_entry_preserves_its_replacement);
    tcase_add_test(test_case, test_freeing_cache_abandons_pending_preparation);
}
