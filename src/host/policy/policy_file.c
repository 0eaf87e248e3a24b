#include "host/policy/policy_file.h"

#include "common/model/python_names.h"
#include "config.h"
#include "host/policy/datasets.h"
#include "host/util/install_paths.h"

#include <inttypes.h>

constexpr int MAX_EXTENDS_DEPTH = 16;
/* sys.set_int_max_str_digits() rejects any smaller value except 0. */
constexpr int MIN_INT_DIGITS = 640;

/* The root target of each file in an `extends` chain. The fields' target is `policy`. */
struct loader {
    struct pr_policy *policy;
    int extends_depth;
};

/* The state of one pass over a section such as `imports:`. */
struct rule_reader {
    struct pr_policy *policy;
    enum pr_rule_kind kind;
    void *decision;
    bool is_wildcard_pass;
};

static bool load_reference(struct loader *loader, const char *reference, const char *base_directory,
                           struct pr_error *err);

/* Returns the scalar at `cursor`, or null with an error if it is not a Python name. */
static const char *get_python_name(struct pr_yaml_cursor cursor, bool allow_dots) {
    const char *name = pr_yaml_get_string(cursor);
    if (!name || pr_is_python_name(name, allow_dots))
        return name;
    pr_yaml_set_error(cursor, "'%.80s' is not a Python name; write a list of names as [a, b]",
                      name);
    return nullptr;
}

static bool check_rule_name(struct pr_yaml_cursor cursor, enum pr_rule_kind kind,
                            const char *name) {
    if (kind == PR_RULE_BUILTINS && !pr_is_builtin_name(name))
        return pr_yaml_set_error(cursor, "'%.80s' is not a builtin that a policy can allow or deny",
                                 name);
    if (kind == PR_RULE_KEYWORDS && !pr_is_keyword(name))
        return pr_yaml_set_error(cursor, "'%.80s' is not a keyword that a policy can allow or deny",
                                 name);
    return get_python_name(cursor, kind == PR_RULE_IMPORTS) != nullptr;
}

static bool read_rule_name(struct pr_yaml_cursor cursor, void *target) {
    struct rule_reader *reader = target;
    const char *name = pr_yaml_get_string(cursor);
    if (!name)
        return false;
    bool is_wildcard = strcmp(name, "*") == 0;
    if (!is_wildcard && !check_rule_name(cursor, reader->kind, name))
        return false;
    if (is_wildcard == reader->is_wildcard_pass)
        pr_policy_set_decision(reader->policy, reader->kind, name, reader->decision);
    return true;
}

static bool read_allow_list(struct pr_yaml_cursor cursor, void *reader) {
    ((struct rule_reader *)reader)->decision = PR_ALLOWED;
    return pr_yaml_read_sequence(cursor, read_rule_name, reader);
}

static bool read_deny_list(struct pr_yaml_cursor cursor, void *reader) {
    ((struct rule_reader *)reader)->decision = PR_DENIED;
    return pr_yaml_read_sequence(cursor, read_rule_name, reader);
}

/* Reads the section in two passes. The first applies only "*", so that the other names are
 * exceptions to it regardless of their order. */
static bool read_rule(struct pr_yaml_cursor cursor, struct pr_policy *policy,
                      enum pr_rule_kind kind) {
    static const struct pr_yaml_field fields[] = {
        {.key = "allow", .read = read_allow_list},
        {.key = "deny", .read = read_deny_list},
        {},
    };
    struct rule_reader reader = {.policy = policy, .kind = kind, .is_wildcard_pass = true};
    if (!pr_yaml_read_fields(cursor, fields, &reader))
        return false;
    reader.is_wildcard_pass = false;
    return pr_yaml_read_fields(cursor, fields, &reader);
}

static bool read_builtins(struct pr_yaml_cursor cursor, void *policy) {
    return read_rule(cursor, policy, PR_RULE_BUILTINS);
}

static bool read_imports(struct pr_yaml_cursor cursor, void *policy) {
    return read_rule(cursor, policy, PR_RULE_IMPORTS);
}

static bool read_attributes(struct pr_yaml_cursor cursor, void *policy) {
    return read_rule(cursor, policy, PR_RULE_ATTRIBUTES);
}

static bool read_keywords(struct pr_yaml_cursor cursor, void *policy) {
    return read_rule(cursor, policy, PR_RULE_KEYWORDS);
}

static bool read_allowed_attribute(struct pr_yaml_cursor cursor, void *attributes) {
    const char *name = get_python_name(cursor, false);
    if (name)
        g_tree_insert(attributes, g_strdup(name), PR_ALLOWED);
    return name != nullptr;
}

static bool read_restricted_module(struct pr_yaml_cursor key, struct pr_yaml_cursor value,
                                   void *policy) {
    const char *module = get_python_name(key, true);
    return module && pr_yaml_read_sequence(value, read_allowed_attribute,
                                           pr_policy_restrict_module(policy, module));
}

static bool read_restricted_modules(struct pr_yaml_cursor cursor, void *policy) {
    return pr_yaml_read_mapping(cursor, read_restricted_module, policy);
}

static bool read_preload_module(struct pr_yaml_cursor cursor, void *policy) {
    const char *module = get_python_name(cursor, true);
    if (module)
        g_ptr_array_add(((struct pr_policy *)policy)->preload_modules, g_strdup(module));
    return module != nullptr;
}

static bool read_preload_modules(struct pr_yaml_cursor cursor, void *policy) {
    return pr_yaml_read_sequence(cursor, read_preload_module, policy);
}

static bool read_library(struct pr_yaml_cursor key, struct pr_yaml_cursor value, void *target) {
    struct pr_policy *policy = target;
    const char *package = pr_yaml_get_string(key);
    size_t first_index = policy->preload_modules->len;
    if (!package || !read_preload_modules(value, policy))
        return false;
    for (size_t i = first_index; i < policy->preload_modules->len; i++)
        g_tree_insert(policy->libraries, g_strdup(policy->preload_modules->pdata[i]),
                      g_strdup(package));
    return true;
}

static bool read_libraries(struct pr_yaml_cursor cursor, void *policy) {
    return pr_yaml_read_mapping(cursor, read_library, policy);
}

static bool read_shell_timeout(struct pr_yaml_cursor cursor, void *timeout_ms) {
    const char *text = pr_yaml_get_string(cursor);
    *(int64_t *)timeout_ms = 0;
    return text &&
           (g_ascii_strcasecmp(text, "none") == 0 ||
            pr_parse_duration(text, timeout_ms, cursor.err) || pr_yaml_add_error_location(cursor));
}

static bool read_network_mode(struct pr_yaml_cursor cursor, void *target) {
    bool *is_private = target;
    const char *text = pr_yaml_get_string(cursor);
    *is_private = text && g_ascii_strcasecmp(text, "private") == 0;
    return text &&
           (*is_private || g_ascii_strcasecmp(text, "none") == 0 ||
            pr_yaml_set_error(cursor, "network: expected private or none, not '%.80s'", text));
}

static char *resolve_path(const char *base_directory, const char *path) {
    return base_directory && !g_path_is_absolute(path)
               ? g_build_filename(base_directory, path, nullptr)
               : g_strdup(path);
}

static bool add_virtual_environment(struct pr_yaml_cursor cursor, struct pr_policy *policy,
                                    const char *directory) {
    g_autofree char *site_packages =
        g_build_filename(directory, "lib/python" PYTHON_RELEASE "/site-packages", nullptr);
    if (!g_file_test(site_packages, G_FILE_TEST_IS_DIR))
        return pr_yaml_set_error(cursor,
                                 "site: the virtual environment %s is for another Python version; "
                                 "create it with " PYTHON_EXECUTABLE " -m venv",
                                 directory);
    g_ptr_array_add(policy->virtual_environments, g_strdup(directory));
    g_ptr_array_add(policy->site_directories, TAKE_PTR(site_packages));
    return true;
}

static bool read_site_directory(struct pr_yaml_cursor cursor, void *target) {
    struct pr_policy *policy = target;
    const char *text = pr_yaml_get_string(cursor);
    if (!text)
        return false;
    g_autofree char *base_directory = g_path_get_dirname(cursor.path);
    g_autofree char *path = resolve_path(base_directory, text);
    cleanup_free char *real_path = realpath(path, nullptr);
    if (!real_path)
        return pr_yaml_set_error(cursor, "site: %s: %s", path, g_strerror(errno));
    g_autofree char *venv_config_path = g_build_filename(real_path, "pyvenv.cfg", nullptr);
    if (access(venv_config_path, F_OK) == 0)
        return add_virtual_environment(cursor, policy, real_path);
    g_ptr_array_add(policy->site_directories, g_strdup(real_path));
    return true;
}

static bool read_site_directories(struct pr_yaml_cursor cursor, void *policy) {
    return pr_yaml_read_sequence(cursor, read_site_directory, policy);
}

static bool read_integer(struct pr_yaml_cursor cursor, const char *key, int64_t max_value,
                         int64_t *value) {
    const char *text = pr_yaml_get_string(cursor);
    return text &&
           (g_ascii_string_to_signed(text, 10, 0, max_value, value, nullptr) ||
            pr_yaml_set_error(cursor, "%s: expected an integer from 0 to %" PRId64 ", not '%.40s'",
                              key, max_value, text));
}

static bool read_hash_seed(struct pr_yaml_cursor cursor, void *hash_seed) {
    return read_integer(cursor, "hash_seed", UINT32_MAX, hash_seed);
}

static bool read_max_int_digits(struct pr_yaml_cursor cursor, void *target) {
    int64_t *digit_count = target;
    return read_integer(cursor, "int_digits", INT_MAX, digit_count) &&
           (*digit_count == 0 || *digit_count >= MIN_INT_DIGITS ||
            pr_yaml_set_error(cursor,
                              "int_digits: expected 0 (no limit) or at least %d, not %" PRId64,
                              MIN_INT_DIGITS, *digit_count));
}

static bool read_parent_policy(struct pr_yaml_cursor cursor, void *) {
    struct loader *loader = cursor.root_target;
    const char *reference = pr_yaml_get_string(cursor);
    if (!reference)
        return false;
    if (++loader->extends_depth > MAX_EXTENDS_DEPTH)
        return pr_yaml_set_error(
            cursor, "the policies extend each other in a cycle, or more than %d levels deep",
            MAX_EXTENDS_DEPTH);
    g_autofree char *base_directory = g_path_get_dirname(cursor.path);
    if (load_reference(loader, reference, base_directory, cursor.err))
        return true;
    /* The error for a cycle gets only one location, not one for each level. */
    return loader->extends_depth <= MAX_EXTENDS_DEPTH && pr_yaml_add_error_location(cursor);
}

#define POLICY_OFFSET(member) offsetof(struct pr_policy, member)

/* Fields are read in this order, so `extends` comes before everything that overrides it. */
static const struct pr_yaml_field policy_fields[] = {
    {.key = "version", .read = pr_yaml_read_version},
    {.key = "extends", .read = read_parent_policy},
    {.key = "description", .read = pr_yaml_read_string, .offset = POLICY_OFFSET(description)},
    {.key = "limits", .read = pr_limits_read_yaml, .offset = POLICY_OFFSET(limits)},
    {.key = "builtins", .read = read_builtins},
    {.key = "imports", .read = read_imports},
    {.key = "views", .read = read_restricted_modules},
    {.key = "attributes", .read = read_attributes},
    {.key = "keywords", .read = read_keywords},
    {.key = "preload", .read = read_preload_modules},
    {.key = "libraries", .read = read_libraries},
    {.key = "site", .read = read_site_directories},
    {.key = "shell", .read = read_shell_timeout, .offset = POLICY_OFFSET(shell_timeout_ms)},
    {.key = "network", .read = read_network_mode, .offset = POLICY_OFFSET(has_private_network)},
    {.key = "hash_seed", .read = read_hash_seed, .offset = POLICY_OFFSET(hash_seed)},
    {.key = "int_digits", .read = read_max_int_digits, .offset = POLICY_OFFSET(max_int_digits)},
    {},
};

static bool read_policy(struct pr_yaml_cursor cursor, void *loader) {
    return pr_yaml_read_fields(cursor, policy_fields, ((struct loader *)loader)->policy);
}

GPtrArray *pr_policy_list_builtin_names(struct pr_error *err) {
    g_autofree char *directory = pr_get_policy_directory();
    g_autoptr(GPtrArray) file_names = pr_list_directory(directory, err);
    if (!file_names) {
        err->kind = PR_SYSTEM;
        return nullptr;
    }
    GPtrArray *names = g_ptr_array_new_null_terminated(file_names->len, g_free, true);
    for (size_t i = 0; i < file_names->len; i++) {
        const char *file_name = file_names->pdata[i];
        if (g_str_has_suffix(file_name, ".yaml"))
            g_ptr_array_add(names, g_strndup(file_name, strcspn(file_name, ".")));
    }
    return names;
}

/* Applies the policy `reference`, after those that it extends, to `loader->policy`. */
static bool load_reference(struct loader *loader, const char *reference, const char *base_directory,
                           struct pr_error *err) {
    if (strpbrk(reference, "/.")) {
        g_autofree char *path = resolve_path(base_directory, reference);
        return pr_yaml_read_file(path, read_policy, loader, err);
    }
    g_autofree char *directory = pr_get_policy_directory(), *name = g_ascii_strdown(reference, -1);
    g_autofree char *path = g_strdup_printf("%s/%s.yaml", directory, name);
    if (g_file_test(path, G_FILE_TEST_EXISTS))
        return pr_yaml_read_file(path, read_policy, loader, err);
    g_autoptr(GPtrArray) builtin_names = pr_policy_list_builtin_names(err);
    if (!builtin_names)
        return false;
    g_autofree char *choices = g_strjoinv(", ", (char **)builtin_names->pdata);
    return pr_error_set(err, PR_BAD_INPUT, "no policy is named '%.80s'; use %s, or a file's path",
                        reference, choices);
}

struct pr_policy *pr_policy_load(const char *reference, const char *base_directory,
                                 struct pr_error *err) {
    g_autofree char *name = g_path_get_basename(reference);
    cleanup_policy struct pr_policy *policy = pr_policy_new(name);
    struct loader loader = {.policy = policy};
    return load_reference(&loader, reference, base_directory, err) ? TAKE_PTR(policy) : nullptr;
}

struct pr_policy *pr_policy_load_with_overrides(const struct pr_policy_overrides *overrides,
                                                const char *reference, const char *base_directory,
                                                struct pr_error *err) {
    cleanup_policy struct pr_policy *policy =
        overrides->policy ? pr_policy_load(overrides->policy, nullptr, err)
                          : pr_policy_load(reference ? reference : "standard", base_directory, err);
    if (!policy)
        return nullptr;
    for (char **option = overrides->allowed_imports; option && *option; option++) {
        g_auto(GStrv) modules = g_strsplit(*option, ",", -1);
        for (char **module = modules; *module; module++)
            if (!pr_policy_allow_import(policy, g_strstrip(*module), err))
                return nullptr;
    }
    for (char **option = overrides->datasets; option && *option; option++)
        if (!pr_policy_add_dataset(policy, *option, err))
            return nullptr;
    return TAKE_PTR(policy);
}
