#include "server/core/request_constraints.h"

#include "host/policy/policy_file.h"
#include "host/report/json_output.h"
#include "host/supervisor/readable_paths.h"
#include "host/util/file_reader.h"

struct pr_request_constraints {
    GTree *allowed_policies; /* maps an interned name to a policy that `interned_policies` owns */
    /* Maps a serialized policy to its only instance, because each instance gets separate zygotes.
     */
    GHashTable *interned_policies;
    const char *default_policy_name, *compat_policy_name;
    struct pr_limits limits;
    bool trusted;
};

/* Takes ownership of `loaded_policy` and returns the shared instance that equals it. Returns null
 * if `loaded_policy` is null. */
static struct pr_policy *intern_policy(struct pr_request_constraints *constraints,
                                       struct pr_policy *loaded_policy) {
    cleanup_policy struct pr_policy *policy = loaded_policy;
    if (!policy)
        return nullptr;
    g_autoptr(GString) key = g_string_new(nullptr);
    pr_format_policy_json(key, policy);
    if (!g_hash_table_contains(constraints->interned_policies, key->str))
        g_hash_table_insert(constraints->interned_policies, g_strdup(key->str), TAKE_PTR(policy));
    return g_hash_table_lookup(constraints->interned_policies, key->str);
}

/* Returns a lowercase copy of `name` without a YAML extension. */
static char *normalize_policy_name(const char *name) {
    bool has_extension = pr_has_extension(name, ".yaml") || pr_has_extension(name, ".yml");
    return g_ascii_strdown(name, has_extension ? strrchr(name, '.') - name : -1);
}

/* Loads and allows the policy `reference`. Returns its name in requests, or null on failure. */
static const char *allow_policy(struct pr_request_constraints *constraints, const char *reference,
                                const struct pr_policy_overrides *overrides, struct pr_error *err) {
    struct pr_policy_overrides additions = {.allowed_imports = overrides->allowed_imports,
                                            .datasets = overrides->datasets};
    struct pr_policy *policy = intern_policy(
        constraints, pr_policy_load_with_overrides(&additions, reference, nullptr, err));
    if (!policy)
        return nullptr;
    g_autofree char *name = normalize_policy_name(policy->name);
    const char *interned_name = g_intern_string(name);
    g_tree_insert(constraints->allowed_policies, (char *)interned_name, policy);
    return interned_name;
}

static bool load_policies(struct pr_request_constraints *constraints,
                          const struct pr_policy_overrides *overrides, char *const *references,
                          struct pr_error *err) {
    g_autoptr(GPtrArray) builtin_names = nullptr;
    if (!references && !overrides->policy) {
        builtin_names = pr_policy_list_builtin_names(err);
        if (!builtin_names)
            return false;
        references = (char **)builtin_names->pdata;
    }
    const char *first_name = nullptr;
    for (; references && *references; references++) {
        const char *name = allow_policy(constraints, *references, overrides, err);
        if (!name)
            return false;
        first_name = first_name ? first_name : name;
    }
    if (overrides->policy)
        constraints->default_policy_name =
            allow_policy(constraints, overrides->policy, overrides, err);
    else
        constraints->default_policy_name =
            g_tree_lookup(constraints->allowed_policies, "standard") ? "standard" : first_name;
    constraints->compat_policy_name =
        !overrides->policy && g_tree_lookup(constraints->allowed_policies, "open")
            ? "open"
            : constraints->default_policy_name;
    return constraints->default_policy_name != nullptr;
}

struct pr_request_constraints *
pr_request_constraints_new(const struct pr_policy_overrides *overrides,
                           char *const *allowed_policies, bool trusted, struct pr_error *err) {
    struct pr_request_constraints *constraints = g_new(struct pr_request_constraints, 1);
    *constraints = (struct pr_request_constraints){
        .allowed_policies = g_tree_new((GCompareFunc)strcmp),
        .interned_policies =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)pr_policy_unref),
        .limits = overrides->limits,
        .trusted = trusted,
    };
    if (load_policies(constraints, overrides, allowed_policies, err))
        return constraints;
    pr_request_constraints_free(constraints);
    return nullptr;
}

void pr_request_constraints_free(struct pr_request_constraints *constraints) {
    if (!constraints)
        return;
    g_tree_unref(constraints->allowed_policies);
    g_hash_table_unref(constraints->interned_policies);
    g_free(constraints);
}

bool pr_request_constraints_is_trusted(const struct pr_request_constraints *constraints) {
    return constraints->trusted;
}

const struct pr_limits *
pr_request_constraints_get_limits(const struct pr_request_constraints *constraints) {
    return &constraints->limits;
}

const char *
pr_request_constraints_get_default_name(const struct pr_request_constraints *constraints,
                                        bool is_compat_api) {
    return is_compat_api ? constraints->compat_policy_name : constraints->default_policy_name;
}

const struct pr_policy *
pr_request_constraints_get_default_policy(const struct pr_request_constraints *constraints) {
    return g_tree_lookup(constraints->allowed_policies, constraints->default_policy_name);
}

struct pr_policy *pr_request_constraints_resolve_policy(struct pr_request_constraints *constraints,
                                                        const char *name, bool trusted,
                                                        const char *base_path,
                                                        struct pr_error *err) {
    g_autofree char *key = normalize_policy_name(name);
    struct pr_policy *allowed_policy = g_tree_lookup(constraints->allowed_policies, key);
    if (trusted && (!allowed_policy || strpbrk(name, "/.")))
        return intern_policy(constraints, pr_policy_load(name, base_path, err));
    if (allowed_policy)
        return allowed_policy;
    g_autoptr(GPtrArray) names = pr_policy_get_names(constraints->allowed_policies, nullptr);
    g_autofree char *joined_names = g_strjoinv(", ", (char **)names->pdata);
    pr_error_set(err, PR_BAD_INPUT,
                 "policy: this server does not allow '%.80s'; allowed policies: %s", name,
                 joined_names);
    return nullptr;
}

struct pr_policy *
pr_request_constraints_load_with_datasets(struct pr_request_constraints *constraints,
                                          const char *name, char **datasets, struct pr_error *err) {
    struct pr_policy_overrides additions = {.datasets = datasets};
    return intern_policy(constraints,
                         pr_policy_load_with_overrides(&additions, name, nullptr, err));
}

bool pr_request_constraints_check_unreadable(const struct pr_request_constraints *constraints,
                                             const char *path, struct pr_error *err) {
    for (GTreeNode *node = g_tree_node_first(constraints->allowed_policies); node;
         node = g_tree_node_next(node)) {
        const struct pr_policy *policy = g_tree_node_value(node);
        bool allows_subprocesses = MAX(policy->limits.processes, constraints->limits.processes) > 1;
        if (!pr_check_path_unreadable(path, policy, allows_subprocesses, err))
            return false;
    }
    return true;
}

bool pr_check_requested_limits(const struct pr_limits *requested_limits,
                               const struct pr_limits *max_limits, struct pr_error *err) {
    struct pr_limits effective = *max_limits, maximum = *max_limits;
    pr_limits_apply_overrides(&effective, requested_limits);
    /* A lower `cpus` limit increases the derived wall time, so compare the derived values. */
    effective.wall_ms = pr_limits_get_wall_ms(&effective);
    maximum.wall_ms = pr_limits_get_wall_ms(&maximum);
    PR_FOR_EACH(limit, pr_limit_table) {
        int64_t value = pr_limit_get_value(limit, &effective);
        int64_t max_value = pr_limit_get_value(limit, &maximum);
        if (max_value == 0 || value <= max_value)
            continue;
        g_autofree char *formatted_value = pr_limit_format_value(limit, value);
        g_autofree char *formatted_max = pr_limit_format_value(limit, max_value);
        return pr_error_set(err, PR_BAD_INPUT, "limits: %s of %s is above this server's %s",
                            limit->key, formatted_value, formatted_max);
    }
    return true;
}
