#include "host/supervisor/zygote_profile.h"

#include "common/ipc/zygote_protocol.h"
#include "config.h"
#include "host/linux/cpu_affinity.h"
#include "host/supervisor/readable_paths.h"

bool pr_zygote_profile_has_job_preloads(const struct pr_zygote_profile *profile,
                                        const struct pr_job *job) {
    pr_preload_set modules = pr_detect_job_preloads(job);
    return !(modules & ~profile->preloads) &&
           profile->has_libraries == (pr_preload_set_find_libraries(job->policy, modules) != 0);
}

static GPtrArray *create_string_list() {
    return g_ptr_array_new_null_terminated(1, g_free, true);
}

/* Returns "+name" for each allowed name in `rule`, and "-name" for each denied one. */
static GPtrArray *list_rule_entries(GTree *rule) {
    GPtrArray *entries = create_string_list();
    for (GTreeNode *node = g_tree_node_first(rule); node; node = g_tree_node_next(node))
        g_ptr_array_add(entries, g_strconcat(g_tree_node_value(node) == PR_ALLOWED ? "+" : "-",
                                             g_tree_node_key(node), nullptr));
    return entries;
}

/* Returns "module:attribute" for each attribute that a module in `restricted_modules` exposes. */
static GPtrArray *list_exposed_attributes(GTree *restricted_modules) {
    GPtrArray *entries = create_string_list();
    for (GTreeNode *module = g_tree_node_first(restricted_modules); module;
         module = g_tree_node_next(module))
        for (GTreeNode *attribute = g_tree_node_first(g_tree_node_value(module)); attribute;
             attribute = g_tree_node_next(attribute))
            g_ptr_array_add(entries, g_strconcat(g_tree_node_key(module), ":",
                                                 g_tree_node_key(attribute), nullptr));
    return entries;
}

static bool has_libraries(const struct pr_policy *policy) {
    return g_tree_nnodes(policy->libraries) > 0;
}

/* Sizes the libraries' thread pools to the CPU share. Extra threads would only spin while they
 * wait for each other. */
static void add_library_variables(GPtrArray *variables, const struct pr_zygote_profile *profile) {
    static const char *const thread_pool_prefixes[] = {"OPENBLAS", "OMP", "MKL", "NUMBA"};
    static const char *const fixed_variables[] = {
        "GOMP_SPINCOUNT=10000", "OPENBLAS_THREAD_TIMEOUT=16", "KMP_BLOCKTIME=1", "MPLBACKEND=Agg",
        "JE_ARROW_MALLOC_CONF=background_thread:false"};
    int thread_count =
        (int)CLAMP((profile->policy->limits.millicpus + 999) / 1000, 1, pr_get_cpu_count());
    PR_FOR_EACH(prefix, thread_pool_prefixes) {
        g_ptr_array_add(variables, g_strdup_printf("%s_NUM_THREADS=%d", *prefix, thread_count));
    }
    PR_FOR_EACH(variable, fixed_variables) {
        g_ptr_array_add(variables, g_strdup(*variable));
    }
    g_ptr_array_add(variables, g_strdup_printf("LOKY_MAX_CPU_COUNT=%d", thread_count));
    /* This makes scikit-learn's `n_jobs` work without subprocesses. */
    if (!profile->runs_programs)
        g_ptr_array_add(variables, g_strdup("JOBLIB_MULTIPROCESSING=0"));
}

static GPtrArray *list_environment_variables(const struct pr_zygote_profile *profile) {
    GPtrArray *variables = create_string_list();
    if (has_libraries(profile->policy))
        add_library_variables(variables, profile);
    if (profile->runs_programs) {
        g_autofree char *search_path = pr_build_search_path(profile->policy);
        g_ptr_array_add(variables, g_strconcat("PATH=", search_path, nullptr));
        /* Without /proc, the loader needs this to expand $ORIGIN for programs in that directory. */
        g_ptr_array_add(variables, g_strdup("LD_ORIGIN_PATH=" PYTHON_PREFIX "/bin"));
    }
    return variables;
}

/* multiprocessing needs Unix sockets. A command gets them only with a private network, because
 * --dir may expose the host's sockets. */
static enum pr_network_mode select_network_mode(const struct pr_zygote_profile *profile) {
    if (!profile->runs_programs)
        return PR_NETWORK_NONE;
    if (profile->policy->has_private_network)
        return PR_NETWORK_LOOPBACK;
    return profile->runs_python ? PR_NETWORK_UNIX : PR_NETWORK_NONE;
}

/* Modules may be preloaded only after the file system is isolated, and a namespace monitor would
 * have to fork the sandbox again. */
static bool can_cold_start(const struct pr_zygote_profile *profile) {
    return profile->runs_python && !profile->many_runs && !profile->runs_programs &&
           !profile->preloads && !has_libraries(profile->policy);
}

/* Transfers `list` to `owner` and returns its null-terminated strings. */
static char **retain_list(GPtrArray *owner, GPtrArray *list) {
    g_ptr_array_add(owner, list);
    return (char **)list->pdata;
}

void pr_zygote_profile_encode_config(struct pr_buffer *out, const struct pr_zygote_profile *profile,
                                     enum pr_isolation_mode mode, const char *workspace_root) {
    const struct pr_policy *policy = profile->policy;
    pr_preload_set preloads = profile->skips_preloading ? 0 : profile->preloads;
    g_autoptr(GPtrArray) lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    struct pr_zygote_config config = {
        .options = {.use_namespaces = mode != PR_ISOLATION_LANDLOCK,
                    .use_landlock = mode != PR_ISOLATION_NAMESPACES,
                    .landlock_optional = mode == PR_ISOLATION_AUTO,
                    .runs_python = profile->runs_python,
                    .network = select_network_mode(profile),
                    .has_libraries = has_libraries(policy),
                    .many_runs = profile->many_runs,
                    .cold_start = can_cold_start(profile),
                    .is_restricted = pr_policy_has_restrictions(policy),
                    .hash_seed = policy->hash_seed,
                    .max_int_digits = policy->max_int_digits},
        .workspace_root = workspace_root,
        .readable_paths =
            retain_list(lists, pr_list_readable_paths(policy, profile->runs_programs)),
        .writable_paths = retain_list(lists, pr_list_writable_paths(policy)),
        .dataset_names = (char **)policy->dataset_names->pdata,
        .dataset_paths = (char **)policy->dataset_paths->pdata,
        .env = retain_list(lists, list_environment_variables(profile)),
        .policy_name = policy->name,
        .exposed_attributes =
            retain_list(lists, list_exposed_attributes(policy->restricted_modules)),
        .preload_modules = retain_list(lists, pr_preload_set_list_modules(policy, preloads)),
        .site_paths = retain_list(lists, pr_list_site_paths(policy)),
    };
    for (int kind = 0; kind < PR_RULE_KIND_COUNT; kind++)
        config.rules[kind] = retain_list(lists, list_rule_entries(policy->rules[kind]));
    pr_zygote_config_encode(out, &config);
}
