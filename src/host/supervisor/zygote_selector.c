#include "host/supervisor/zygote_selector.h"

#include "host/supervisor/preload_set.h"

/* A zygote forks one child at a time, so jobs are spread over shards with separate zygotes. */
constexpr int CPUS_PER_SHARD = 4;
constexpr int64_t MAX_ZYGOTES_PER_SHARD = 16;
constexpr int64_t MAX_RESIDENT_KB_PER_SHARD = 1 << 20;
/* The number of jobs that import a module before preloading it pays for a zygote's startup. */
constexpr unsigned PRELOAD_THRESHOLD = 8;
/* After this many compatible zygotes, the next one preloads every non-library module. */
constexpr int MAX_EXACT_SET_COUNT = 6;
/* After this many compatible zygotes with libraries, the next one preloads their modules too. */
constexpr int MAX_EXACT_LIBRARY_SET_COUNT = 2;

struct candidate {
    struct pr_zygote *zygote;
    struct pr_zygote_profile profile;
    int64_t resident_kb;
    uint64_t last_job_number; /* the selector's `job_count` when this zygote was last selected */
};

struct pr_zygote_selector {
    GPtrArray *candidates;
    int shard_count;
    bool many_runs;
    uint64_t job_count;
    unsigned import_counts[PR_PRELOAD_BIT_COUNT]; /* saturates at PRELOAD_THRESHOLD */
    pr_preload_set announced_modules;
    size_t announced_job_count; /* counts only the jobs that import a preloadable module */
};

struct pr_zygote_selector *pr_zygote_selector_new(int cpu_count) {
    struct pr_zygote_selector *selector = g_new0(struct pr_zygote_selector, 1);
    selector->candidates = g_ptr_array_new_with_free_func(g_free);
    selector->shard_count = (cpu_count + CPUS_PER_SHARD - 1) / CPUS_PER_SHARD;
    return selector;
}

void pr_zygote_selector_free(struct pr_zygote_selector *selector) {
    g_ptr_array_unref(selector->candidates);
    g_free(selector);
}

static struct candidate *get_candidate(const struct pr_zygote_selector *selector, unsigned index) {
    return selector->candidates->pdata[index];
}

/* Returns the index of `zygote`, which must be registered. */
static unsigned find_candidate_index(const struct pr_zygote_selector *selector,
                                     const struct pr_zygote *zygote) {
    for (unsigned i = 0; i < selector->candidates->len; i++)
        if (get_candidate(selector, i)->zygote == zygote)
            return i;
    g_assert_not_reached();
}

void pr_zygote_selector_add_zygote(struct pr_zygote_selector *selector, struct pr_zygote *zygote,
                                   const struct pr_zygote_profile *profile) {
    struct candidate candidate = {
        .zygote = zygote, .profile = *profile, .last_job_number = selector->job_count};
    g_ptr_array_add(selector->candidates, g_memdup2(&candidate, sizeof candidate));
}

void pr_zygote_selector_remove_zygote(struct pr_zygote_selector *selector,
                                      const struct pr_zygote *zygote) {
    g_ptr_array_remove_index(selector->candidates, find_candidate_index(selector, zygote));
}

void pr_zygote_selector_set_resident_size(struct pr_zygote_selector *selector,
                                          const struct pr_zygote *zygote, int64_t resident_kb) {
    get_candidate(selector, find_candidate_index(selector, zygote))->resident_kb = resident_kb;
}

bool pr_zygote_selector_is_over_capacity(const struct pr_zygote_selector *selector) {
    int64_t resident_kb = 0;
    for (unsigned i = 0; i < selector->candidates->len; i++)
        resident_kb += get_candidate(selector, i)->resident_kb;
    return selector->candidates->len > MAX_ZYGOTES_PER_SHARD * selector->shard_count ||
           resident_kb > MAX_RESIDENT_KB_PER_SHARD * selector->shard_count;
}

struct pr_zygote *pr_zygote_selector_find_evictable(const struct pr_zygote_selector *selector,
                                                    bool (*is_idle)(const struct pr_zygote *)) {
    const struct candidate *oldest = nullptr;
    for (unsigned i = 0; i < selector->candidates->len; i++) {
        const struct candidate *candidate = get_candidate(selector, i);
        if (is_idle(candidate->zygote) && candidate->last_job_number != selector->job_count &&
            (!oldest || candidate->last_job_number < oldest->last_job_number))
            oldest = candidate;
    }
    return oldest ? oldest->zygote : nullptr;
}

void pr_zygote_selector_announce_job(struct pr_zygote_selector *selector,
                                     const struct pr_job *job) {
    pr_preload_set modules = pr_detect_job_preloads(job);
    selector->announced_modules |= modules;
    selector->announced_job_count += modules != 0;
}

bool pr_zygote_selector_has_announced_batch(const struct pr_zygote_selector *selector) {
    return selector->announced_job_count >= PRELOAD_THRESHOLD;
}

/* Counts the imports of `job`, and returns the modules that its zygote should have preloaded. */
static pr_preload_set choose_preloads(struct pr_zygote_selector *selector,
                                      const struct pr_job *job) {
    pr_preload_set modules = pr_detect_job_preloads(job);
    /* One zygote for the whole batch costs less than one for each distinct set of imports. */
    if (modules && pr_zygote_selector_has_announced_batch(selector) &&
        !(modules & ~selector->announced_modules))
        return selector->announced_modules;
    if (pr_preload_set_find_libraries(job->policy, modules))
        return modules;
    for (size_t bit = 0; modules && bit < PR_PRELOAD_BIT_COUNT; bit++) {
        if (!(modules >> bit & 1) || selector->import_counts[bit] == PRELOAD_THRESHOLD)
            continue;
        selector->import_counts[bit]++;
        modules &= ~((pr_preload_set)1 << bit);
    }
    return modules;
}

/* A summary of the zygotes whose profiles differ from a requested one only in their preloads. */
struct compatible_zygotes {
    struct candidate *smallest_superset; /* has every requested module, and the fewest others */
    struct candidate *closest;           /* lacks the fewest requested modules */
    int count, library_zygote_count;
    pr_preload_set all_preloads;
};

static bool is_compatible(const struct pr_zygote_profile *first,
                          const struct pr_zygote_profile *second) {
    return first->policy == second->policy && first->runs_python == second->runs_python &&
           first->runs_programs == second->runs_programs &&
           first->shard_index == second->shard_index;
}

static int count_missing_modules(const struct candidate *candidate, pr_preload_set modules) {
    return pr_preload_set_count_modules(modules & ~candidate->profile.preloads);
}

static int count_preloads(const struct candidate *candidate) {
    return pr_preload_set_count_modules(candidate->profile.preloads);
}

static struct compatible_zygotes find_compatible_zygotes(const struct pr_zygote_selector *selector,
                                                         const struct pr_zygote_profile *profile) {
    struct compatible_zygotes found = {};
    for (unsigned i = 0; i < selector->candidates->len; i++) {
        struct candidate *candidate = get_candidate(selector, i);
        if (!is_compatible(&candidate->profile, profile))
            continue;
        found.count++;
        found.library_zygote_count += candidate->profile.has_libraries;
        found.all_preloads |= candidate->profile.preloads;
        int missing_count = count_missing_modules(candidate, profile->preloads);
        if (!found.closest ||
            missing_count < count_missing_modules(found.closest, profile->preloads))
            found.closest = candidate;
        if (missing_count == 0 &&
            (!found.smallest_superset ||
             count_preloads(candidate) < count_preloads(found.smallest_superset)))
            found.smallest_superset = candidate;
    }
    return found;
}

/* Adds modules to `profile` to bound the number of zygotes. A zygote with a library takes seconds
 * to start, so each new one serves more jobs than the previous one. */
static void extend_preloads(struct pr_zygote_profile *profile,
                            const struct compatible_zygotes *compatible) {
    const struct pr_policy *policy = profile->policy;
    profile->has_libraries = pr_preload_set_find_libraries(policy, profile->preloads) != 0;
    if (profile->has_libraries || compatible->count >= MAX_EXACT_SET_COUNT)
        profile->preloads |=
            PR_ALL_POLICY_MODULES & ~pr_preload_set_find_libraries(policy, PR_ALL_POLICY_MODULES);
    if (profile->has_libraries && compatible->library_zygote_count >= MAX_EXACT_LIBRARY_SET_COUNT) {
        profile->preloads |= compatible->all_preloads;
        profile->preloads |= pr_preload_set_find_libraries(policy, profile->preloads);
    }
}

static struct pr_zygote_selection select_zygote(struct pr_zygote_selector *selector,
                                                const struct pr_job *job, pr_preload_set preloads,
                                                int shard_index) {
    bool is_command = job->kind == PR_JOB_COMMAND;
    struct pr_zygote_profile profile = {
        .policy = job->policy,
        .runs_python = !is_command,
        .runs_programs = is_command || job->limits.processes > 1,
        .preloads = preloads,
        .many_runs = selector->many_runs && !is_command,
        .shard_index = shard_index,
    };
    struct compatible_zygotes compatible = find_compatible_zygotes(selector, &profile);
    struct candidate *selected = compatible.smallest_superset;
    if (!selected && pr_zygote_selector_is_over_capacity(selector))
        selected = compatible.closest;
    if (selected) {
        selected->last_job_number = selector->job_count;
        return (struct pr_zygote_selection){selected->zygote, selected->profile};
    }
    extend_preloads(&profile, &compatible);
    return (struct pr_zygote_selection){.profile = profile};
}

static int get_next_shard_index(const struct pr_zygote_selector *selector) {
    return (int)(selector->job_count % (uint64_t)selector->shard_count);
}

struct pr_zygote_selection pr_zygote_selector_assign_job(struct pr_zygote_selector *selector,
                                                         const struct pr_job *job) {
    int shard_index = get_next_shard_index(selector);
    selector->job_count++;
    return select_zygote(selector, job, choose_preloads(selector, job), shard_index);
}

struct pr_zygote_selection pr_zygote_selector_plan_job(struct pr_zygote_selector *selector,
                                                       const struct pr_job *job) {
    selector->many_runs = true;
    return select_zygote(selector, job, choose_preloads(selector, job),
                         get_next_shard_index(selector));
}

struct pr_zygote_selection
pr_zygote_selector_plan_announced_batch(struct pr_zygote_selector *selector,
                                        const struct pr_job *job) {
    selector->many_runs = true;
    return select_zygote(selector, job, selector->announced_modules,
                         get_next_shard_index(selector));
}
