#include "preload_fixture.h"

#include "unit.h"

constexpr int PLAIN_MODULE_COUNT = 20;

static GPtrArray *create_empty_list() {
    return g_ptr_array_new_null_terminated(1, nullptr, true);
}

static GTree *create_empty_tree() {
    return g_tree_new((GCompareFunc)g_strcmp0);
}

static void add_library_module(struct pr_policy *policy, char *library, char *module) {
    g_ptr_array_add(policy->preload_modules, module);
    g_tree_insert(policy->libraries, module, library);
}

const struct pr_policy *pr_get_preload_policy() {
    static struct pr_policy policy;
    if (policy.name)
        return &policy;
    policy = (struct pr_policy){
        .name = "fixture",
        .restricted_modules = create_empty_tree(),
        .libraries = create_empty_tree(),
        .preload_modules = create_empty_list(),
        .site_directories = create_empty_list(),
        .virtual_environments = create_empty_list(),
        .dataset_names = create_empty_list(),
        .dataset_paths = create_empty_list(),
        .dataset_source_paths = create_empty_list(),
        .readable_paths = create_empty_list(),
        .writable_paths = create_empty_list(),
    };
    for (int kind = 0; kind < PR_RULE_KIND_COUNT; kind++)
        policy.rules[kind] = create_empty_tree();
    for (int i = 0; i < PLAIN_MODULE_COUNT; i++)
        g_ptr_array_add(policy.preload_modules, g_strdup_printf("m%d", i));
    add_library_module(&policy, "numpy", "numpy");
    add_library_module(&policy, "numpy", "numpy.random");
    add_library_module(&policy, "pandas", "pandas");
    add_library_module(&policy, "scipy", "scipy");
    return &policy;
}

struct pr_job pr_make_preload_job(const char *source) {
    return (struct pr_job){.kind = PR_JOB_RUN,
                           .policy = pr_get_preload_policy(),
                           .limits.processes = 1,
                           .program.source = pr_span_from_string(source)};
}

void pr_assert_preloads(pr_preload_set modules, const char *expected_names) {
    g_autoptr(GPtrArray) names = pr_preload_set_list_modules(pr_get_preload_policy(), modules);
    g_autofree char *actual_names = g_strjoinv(" ", (char **)names->pdata);
    ck_assert_str_eq(actual_names, expected_names);
}
