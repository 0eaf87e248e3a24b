#include "host/supervisor/zygote_selector.h"
#include "preload_fixture.h"
#include "unit.h"

constexpr int PRELOAD_THRESHOLD = 8;
constexpr int64_t MAX_RESIDENT_KB = 1 << 20;

struct fake_zygote {
    struct pr_zygote_profile profile;
    bool is_busy;
};

static struct pr_zygote_selector *selector;
static struct fake_zygote zygotes[32];
static int zygote_count;

static void create_selector() {
    selector = pr_zygote_selector_new(4);
    zygote_count = 0;
}

static void free_selector() {
    pr_zygote_selector_free(selector);
}

static struct pr_zygote *get_handle(int index) {
    return (struct pr_zygote *)&zygotes[index];
}

static bool is_zygote_idle(const struct pr_zygote *zygote) {
    return !((const struct fake_zygote *)zygote)->is_busy;
}

/* Returns the index of the selected zygote, which is registered first if it is new. */
static int apply_selection(struct pr_zygote_selection selection) {
    if (selection.zygote)
        return (int)((struct fake_zygote *)selection.zygote - zygotes);
    ck_assert_int_lt(zygote_count, PR_COUNT(zygotes));
    zygotes[zygote_count] = (struct fake_zygote){.profile = selection.profile};
    pr_zygote_selector_add_zygote(selector, get_handle(zygote_count), &selection.profile);
    return zygote_count++;
}

static int assign_job(struct pr_job job) {
    return apply_selection(pr_zygote_selector_assign_job(selector, &job));
}

static int assign_source(const char *source) {
    return assign_job(pr_make_preload_job(source));
}

/* Assigns `source` until its imports are preloaded, and returns the last zygote's index. */
static int assign_until_preloaded(const char *source) {
    for (int i = 0; i < PRELOAD_THRESHOLD; i++)
        assign_source(source);
    return assign_source(source);
}

static bool has_preloads(int index, const char *source) {
    struct pr_job job = pr_make_preload_job(source);
    return !(pr_detect_job_preloads(&job) & ~zygotes[index].profile.preloads);
}

START_TEST(test_module_is_preloaded_only_after_threshold) {
    for (int i = 0; i < PRELOAD_THRESHOLD; i++)
        ck_assert_int_eq(assign_source("import m1"), 0);
    pr_assert_preloads(zygotes[0].profile.preloads, "");
    ck_assert_int_eq(assign_source("import m1"), 1);
    pr_assert_preloads(zygotes[1].profile.preloads, "m1");
}
END_TEST

START_TEST(test_library_is_preloaded_at_once_with_all_plain_modules) {
    int index = assign_source("import pandas");
    ck_assert(zygotes[index].profile.has_libraries);
    ck_assert(has_preloads(index, "import pandas, m0, m19"));
    ck_assert(!has_preloads(index, "import scipy"));
}
END_TEST

START_TEST(test_job_gets_smallest_superset_of_its_imports) {
    int small_index = assign_until_preloaded("import m1");
    int large_index = assign_until_preloaded("import m1, m2");
    ck_assert_int_ne(small_index, large_index);
    ck_assert_int_eq(assign_source("import m1"), small_index);
    ck_assert_int_eq(assign_source("import m2"), large_index);
    ck_assert_int_eq(assign_source("pass"), 0);
}
END_TEST

START_TEST(test_seventh_zygote_preloads_all_plain_modules) {
    for (int i = 1; i <= 6; i++) {
        g_autofree char *source = g_strdup_printf("import m%d", i);
        ck_assert_int_eq(assign_until_preloaded(source), i);
        ck_assert_int_eq(has_preloads(i, "import m19"), i == 6);
    }
    ck_assert(!has_preloads(6, "import numpy"));
}
END_TEST

START_TEST(test_third_library_zygote_preloads_earlier_libraries) {
    assign_source("import numpy");
    ck_assert(!has_preloads(assign_source("import pandas"), "import numpy"));
    ck_assert(has_preloads(assign_source("import scipy"), "import numpy.random, pandas, scipy"));
}
END_TEST

START_TEST(test_incompatible_jobs_get_separate_zygotes) {
    struct pr_job plain_job = pr_make_preload_job(""), process_job = plain_job,
                  command_job = plain_job, other_policy_job = plain_job;
    struct pr_policy other_policy = *plain_job.policy;
    process_job.limits.processes = 2;
    command_job.kind = PR_JOB_COMMAND;
    other_policy_job.policy = &other_policy;
    for (int round = 0; round < 2; round++) {
        ck_assert_int_eq(assign_job(plain_job), 0);
        ck_assert_int_eq(assign_job(process_job), 1);
        ck_assert_int_eq(assign_job(command_job), 2);
        ck_assert_int_eq(assign_job(other_policy_job), 3);
    }
    ck_assert(!zygotes[0].profile.runs_programs && zygotes[1].profile.runs_programs);
    ck_assert(zygotes[1].profile.runs_python && !zygotes[2].profile.runs_python);
}
END_TEST

START_TEST(test_jobs_alternate_between_shards) {
    pr_zygote_selector_free(selector);
    selector = pr_zygote_selector_new(5);
    for (int i = 0; i < 6; i++)
        ck_assert_int_eq(assign_source(""), i % 2);
}
END_TEST

START_TEST(test_planned_zygote_has_many_runs_and_gets_next_job) {
    struct pr_job job = pr_make_preload_job("");
    ck_assert(!pr_zygote_selector_assign_job(selector, &job).profile.many_runs);
    int index = apply_selection(pr_zygote_selector_plan_job(selector, &job));
    ck_assert(zygotes[index].profile.many_runs);
    ck_assert_int_eq(assign_job(job), index);
}
END_TEST

START_TEST(test_announced_batch_shares_one_zygote) {
    for (int i = 0; i < PRELOAD_THRESHOLD; i++) {
        ck_assert(!pr_zygote_selector_has_announced_batch(selector));
        struct pr_job job = pr_make_preload_job(i % 2 ? "import m1" : "import m2");
        pr_zygote_selector_announce_job(selector, &job);
    }
    ck_assert(pr_zygote_selector_has_announced_batch(selector));
    struct pr_job empty_job = pr_make_preload_job("");
    int index = apply_selection(pr_zygote_selector_plan_announced_batch(selector, &empty_job));
    pr_assert_preloads(zygotes[index].profile.preloads, "m1 m2");
    ck_assert_int_eq(assign_source("import m1"), index);
    ck_assert_int_eq(assign_source("import m2"), index);
}
END_TEST

START_TEST(test_removed_zygote_is_not_selected) {
    pr_zygote_selector_remove_zygote(selector, get_handle(assign_source("")));
    ck_assert_int_eq(assign_source(""), 1);
}
END_TEST

START_TEST(test_capacity_allows_16_zygotes_per_shard) {
    struct pr_zygote_profile profile = {};
    for (int i = 0; i < 17; i++) {
        ck_assert(!pr_zygote_selector_is_over_capacity(selector));
        pr_zygote_selector_add_zygote(selector, get_handle(i), &profile);
    }
    ck_assert(pr_zygote_selector_is_over_capacity(selector));
}
END_TEST

START_TEST(test_over_capacity_reuses_closest_zygote) {
    int index = assign_source("import numpy");
    pr_zygote_selector_set_resident_size(selector, get_handle(index), MAX_RESIDENT_KB);
    ck_assert(!pr_zygote_selector_is_over_capacity(selector));
    pr_zygote_selector_set_resident_size(selector, get_handle(index), MAX_RESIDENT_KB + 1);
    ck_assert(pr_zygote_selector_is_over_capacity(selector));
    ck_assert_int_eq(assign_source("import numpy, pandas"), index);
}
END_TEST

START_TEST(test_eviction_picks_least_recently_used_idle_zygote) {
    struct pr_policy policies[3];
    struct pr_job job = pr_make_preload_job("");
    PR_FOR_EACH(policy, policies) {
        *policy = *pr_get_preload_policy();
        job.policy = policy;
        assign_job(job);
    }
    job.policy = &policies[0];
    assign_job(job);
    ck_assert_ptr_eq(pr_zygote_selector_find_evictable(selector, is_zygote_idle), get_handle(1));
    zygotes[1].is_busy = true;
    ck_assert_ptr_eq(pr_zygote_selector_find_evictable(selector, is_zygote_idle), get_handle(2));
    zygotes[2].is_busy = true;
    /* Zygote 0 is idle, but it was selected for the latest job. */
    ck_assert_ptr_null(pr_zygote_selector_find_evictable(selector, is_zygote_idle));
}
END_TEST

PR_TEST_SUITE("host/supervisor/zygote_selector") {
    tcase_add_checked_fixture(test_case, create_selector, free_selector);
    tcase_add_test(test_case, test_module_is_preloaded_only_after_threshold);
    tcase_add_test(test_case, test_library_is_preloaded_at_once_with_all_plain_modules);
    tcase_add_test(test_case, test_job_gets_smallest_superset_of_its_imports);
    tcase_add_test(test_case, test_seventh_zygote_preloads_all_plain_modules);
    tcase_add_test(test_case, test_third_library_zygote_preloads_earlier_libraries);
    tcase_add_test(test_case, test_incompatible_jobs_get_separate_zygotes);
    tcase_add_test(test_case, test_jobs_alternate_between_shards);
    tcase_add_test(test_case, test_planned_zygote_has_many_runs_and_gets_next_job);
    tcase_add_test(test_case, test_announced_batch_shares_one_zygote);
    tcase_add_test(test_case, test_removed_zygote_is_not_selected);
    tcase_add_test(test_case, test_capacity_allows_16_zygotes_per_shard);
    tcase_add_test(test_case, test_over_capacity_reuses_closest_zygote);
    tcase_add_test(test_case, test_eviction_picks_least_recently_used_idle_zygote);
}
