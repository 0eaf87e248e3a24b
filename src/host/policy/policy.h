/* policy.h: the model of a policy, which says what a submission may use. policy_file.h loads one.
 */
#pragma once

#include "common/ipc/zygote_protocol.h"
#include "host/policy/limit_table.h"

/* The values in the trees of `pr_policy.rules`. */
#define PR_ALLOWED GINT_TO_POINTER('+')
#define PR_DENIED GINT_TO_POINTER('-')

/* A policy is reference-counted, and must not be modified once it is shared. Every GPtrArray holds
 * strings and is null-terminated. */
struct pr_policy {
    char *name, *description;
    struct pr_limits limits;
    /* Each tree maps a name to PR_ALLOWED or PR_DENIED. The name "*" holds the default. */
    GTree *rules[PR_RULE_KIND_COUNT];
    /* Maps a module name to a GTree whose keys are the module's allowed attributes. */
    GTree *restricted_modules;
    GPtrArray *preload_modules, *site_directories;
    /* Maps each third-party module in `preload_modules` to the name of its package. */
    GTree *libraries;
    GPtrArray *virtual_environments; /* the root directories of those that `site:` names */
    int64_t shell_timeout_ms;        /* of one shell command; 0 disables the shell */
    bool has_private_network;        /* applies only to a run that may start processes */
    /* These are parallel arrays. A dataset has a name in the working directory, a path that runs
     * read, the path of its original, and a version string that changes with its contents. */
    GPtrArray *dataset_names, *dataset_paths, *dataset_source_paths, *dataset_versions;
    /* Only `proctor exec` adds these host paths. */
    GPtrArray *readable_paths, *writable_paths;
    int64_t hash_seed, max_int_digits;
};

/* Command-line options that override an assignment's settings. */
struct pr_policy_overrides {
    char *policy;           /* a policy name or path; may be null */
    char **allowed_imports; /* each is a comma-separated list of modules; may be null */
    char **datasets;        /* each is PATH or PATH:NAME; may be null */
    struct pr_limits limits;
};

/* The YAML and JSON key of each kind of rule. */
extern const char *const pr_rule_keys[PR_RULE_KIND_COUNT];

/* Returns a policy called `name` that has the default limits and allows no builtin or import. */
struct pr_policy *pr_policy_new(const char *name);
struct pr_policy *pr_policy_ref(struct pr_policy *policy);
/* Releases a reference to `policy`, which may be null. */
void pr_policy_unref(struct pr_policy *policy);

static inline void pr_policy_freep(struct pr_policy **policy) {
    pr_policy_unref(*policy);
}

#define cleanup_policy [[gnu::cleanup(pr_policy_freep)]]

/* Sets `name` in the rule `kind` to `decision`, which is PR_ALLOWED or PR_DENIED. The name "*"
 * first removes the rule's other decisions. An import decision also removes the attribute
 * restrictions of that module and its submodules. */
void pr_policy_set_decision(struct pr_policy *policy, enum pr_rule_kind kind, const char *name,
                            void *decision);
/* Allows importing all of `module`. Fails if `module` is not a valid module name. */
[[nodiscard]] bool pr_policy_allow_import(struct pr_policy *policy, const char *module,
                                          struct pr_error *err);
/* Allows importing `module`, restricted to an attribute allowlist. Returns the allowlist, a
 * borrowed tree to which the caller adds newly allocated names with the value PR_ALLOWED. */
GTree *pr_policy_restrict_module(struct pr_policy *policy, const char *module);
/* Returns whether `policy` denies any name or restricts any module. */
bool pr_policy_has_restrictions(const struct pr_policy *policy);
/* Returns a new null-terminated array of the keys of `tree` that have `value`, or of all keys if
 * `value` is null. The keys are borrowed and sorted. */
GPtrArray *pr_policy_get_names(GTree *tree, void *value);
/* Returns whether `name` is an identifier or, if `allow_dots`, identifiers joined by dots. */
bool pr_is_python_name(const char *name, bool allow_dots);
