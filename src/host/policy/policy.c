#include "host/policy/policy.h"

constexpr int64_t MB = 1 << 20;
constexpr int64_t DEFAULT_MAX_INT_DIGITS = 4300;
constexpr struct pr_limits DEFAULT_LIMITS = {.time_ms = 3000,
                                             .memory = 256 * MB,
                                             .output = 16 * MB,
                                             .disk = 16 * MB,
                                             .files = 1000,
                                             .threads = 256,
                                             .processes = 1};

const char *const pr_rule_keys[PR_RULE_KIND_COUNT] = {
    [PR_RULE_BUILTINS] = "builtins",
    [PR_RULE_IMPORTS] = "imports",
    [PR_RULE_ATTRIBUTES] = "attributes",
    [PR_RULE_KEYWORDS] = "keywords",
};

static int compare_names(const void *left, const void *right, void *) {
    return strcmp(left, right);
}

/* Returns an empty tree that owns its string keys. `free_value` may be null. */
static GTree *create_name_tree(GDestroyNotify free_value) {
    return g_tree_new_full(compare_names, nullptr, g_free, free_value);
}

static void visit_string_arrays(struct pr_policy *policy, void (*visit)(GPtrArray **array)) {
    GPtrArray **arrays[] = {
        &policy->preload_modules, &policy->site_directories,     &policy->virtual_environments,
        &policy->readable_paths,  &policy->writable_paths,       &policy->dataset_names,
        &policy->dataset_paths,   &policy->dataset_source_paths, &policy->dataset_versions};
    PR_FOR_EACH(array, arrays) {
        visit(*array);
    }
}

static void init_string_array(GPtrArray **array) {
    *array = g_ptr_array_new_null_terminated(1, g_free, true);
}

static void free_string_array(GPtrArray **array) {
    g_ptr_array_unref(*array);
}

struct pr_policy *pr_policy_new(const char *name) {
    struct pr_policy *policy = g_rc_box_new0(struct pr_policy);
    policy->name = g_utf8_make_valid(name, -1);
    policy->limits = DEFAULT_LIMITS;
    policy->max_int_digits = DEFAULT_MAX_INT_DIGITS;
    policy->restricted_modules = create_name_tree((GDestroyNotify)g_tree_unref);
    for (enum pr_rule_kind kind = 0; kind < PR_RULE_KIND_COUNT; kind++) {
        bool is_allowlist = kind == PR_RULE_BUILTINS || kind == PR_RULE_IMPORTS;
        policy->rules[kind] = create_name_tree(nullptr);
        pr_policy_set_decision(policy, kind, "*", is_allowlist ? PR_DENIED : PR_ALLOWED);
    }
    policy->libraries = create_name_tree(g_free);
    visit_string_arrays(policy, init_string_array);
    return policy;
}

static void clear_policy(void *pointer) {
    struct pr_policy *policy = pointer;
    PR_FOR_EACH(rule, policy->rules) {
        g_tree_unref(*rule);
    }
    g_tree_unref(policy->restricted_modules);
    g_tree_unref(policy->libraries);
    visit_string_arrays(policy, free_string_array);
    g_free(policy->name);
    g_free(policy->description);
}

struct pr_policy *pr_policy_ref(struct pr_policy *policy) {
    return g_rc_box_acquire(policy);
}

void pr_policy_unref(struct pr_policy *policy) {
    if (policy)
        g_rc_box_release_full(policy, clear_policy);
}

bool pr_is_python_name(const char *name, bool allow_dots) {
    bool is_component_start = true;
    for (; *name; name++) {
        bool is_letter = g_ascii_isalpha(*name) || *name == '_' || (unsigned char)*name >= 0x80;
        bool is_continuation = g_ascii_isdigit(*name) || (allow_dots && *name == '.');
        if (!is_letter && (is_component_start || !is_continuation))
            return false;
        is_component_start = *name == '.';
    }
    return !is_component_start;
}

void pr_policy_set_decision(struct pr_policy *policy, enum pr_rule_kind kind, const char *name,
                            void *decision) {
    bool is_wildcard = strcmp(name, "*") == 0;
    if (is_wildcard)
        g_tree_remove_all(policy->rules[kind]);
    g_tree_insert(policy->rules[kind], g_strdup(name), decision);
    if (kind != PR_RULE_IMPORTS)
        return;
    /* A decision about a package also applies to its submodules. */
    g_autofree char *prefix = is_wildcard ? g_strdup("") : g_strconcat(name, ".", nullptr);
    for (GTreeNode *node; (node = g_tree_lower_bound(policy->restricted_modules, prefix)) &&
                          g_str_has_prefix(g_tree_node_key(node), prefix);) {
        g_tree_remove(policy->rules[kind], g_tree_node_key(node));
        g_tree_remove(policy->restricted_modules, g_tree_node_key(node));
    }
    g_tree_remove(policy->restricted_modules, name);
}

bool pr_policy_allow_import(struct pr_policy *policy, const char *module, struct pr_error *err) {
    if (!pr_is_python_name(module, true))
        return pr_error_set(err, PR_BAD_INPUT, "'%.80s' is not the name of a module", module);
    pr_policy_set_decision(policy, PR_RULE_IMPORTS, module, PR_ALLOWED);
    return true;
}

GTree *pr_policy_restrict_module(struct pr_policy *policy, const char *module) {
    GTree *attributes = g_tree_lookup(policy->restricted_modules, module);
    if (!attributes) {
        attributes = create_name_tree(nullptr);
        g_tree_insert(attributes, g_strdup("__name__"), PR_ALLOWED);
        g_tree_insert(attributes, g_strdup("__doc__"), PR_ALLOWED);
        g_tree_insert(policy->restricted_modules, g_strdup(module), attributes);
    }
    g_tree_insert(policy->rules[PR_RULE_IMPORTS], g_strdup(module), PR_ALLOWED);
    return attributes;
}

GPtrArray *pr_policy_get_names(GTree *tree, void *value) {
    GPtrArray *names = g_ptr_array_new_null_terminated(1, nullptr, true);
    for (GTreeNode *node = g_tree_node_first(tree); node; node = g_tree_node_next(node))
        if (!value || g_tree_node_value(node) == value)
            g_ptr_array_add(names, g_tree_node_key(node));
    return names;
}

bool pr_policy_has_restrictions(const struct pr_policy *policy) {
    PR_FOR_EACH(rule, policy->rules) {
        g_autoptr(GPtrArray) denied_names = pr_policy_get_names(*rule, PR_DENIED);
        if (denied_names->len > 0)
            return true;
    }
    return g_tree_nnodes(policy->restricted_modules) > 0;
}
