#include "server/core/assignment_loader.h"

#include "common/base/directory.h"
#include "host/assignment/loader.h"
#include "host/grading/preparation.h"
#include "server/core/bundle.h"
#include "server/core/request_constraints.h"

constexpr size_t MAX_CACHE_ENTRY_COUNT = 256;
constexpr size_t MAX_CACHE_SIZE = 256 << 20;
constexpr size_t MAX_CONCURRENT_PREPARATIONS = 8;
constexpr unsigned MAX_UNTRUSTED_TEST_COUNT = 10'000;

struct loaded_assignment {
    struct pr_pool *pool;
    struct pr_assignment *assignment;
    struct pr_grader grader;
    char *
        temporary_directory; /* holds the unpacked bundle until the preparation ends; may be null */
    struct pr_preparation *preparation; /* not null while the preparation is in progress */
    pr_assignment_ready_callback *on_ready;
    void *context;
};

static void remove_temporary_directory(struct loaded_assignment *loaded) {
    if (loaded->temporary_directory)
        pr_directory_remove_tree(loaded->temporary_directory);
    g_clear_pointer(&loaded->temporary_directory, g_free);
}

static void free_assignment(void *value) {
    struct loaded_assignment *loaded = value;
    g_clear_pointer(&loaded->preparation, pr_preparation_free);
    remove_temporary_directory(loaded);
    pr_assignment_free(loaded->assignment);
    g_free(loaded);
}

/* Replaces `directory`, which may be null, in the message of `err`, so that clients do not learn
 * server paths. Returns false. */
static bool redact_directory(const char *directory, struct pr_error *err) {
    g_autoptr(GString) message = g_string_new(err->message);
    if (directory && *directory == '/')
        g_string_replace(message, directory, "assignment", 0);
    g_strlcpy(err->message, message->str, sizeof err->message);
    return false;
}

/* Fails if `assignment` exceeds the server's limits or has too many tests. */
static bool constrain_untrusted_assignment(struct pr_assignment *assignment, struct pr_error *err) {
    struct pr_limits max_limits = assignment->policy->limits;
    pr_limits_apply_overrides(&max_limits, &assignment->base_limits);
    if (!pr_check_requested_limits(&assignment->defaults.limits, &max_limits, err))
        return false;
    for (size_t i = 0; i < assignment->tests->len; i++) {
        const struct pr_test *test = assignment->tests->pdata[i];
        if (!pr_check_requested_limits(&test->settings.limits, &max_limits, err))
            return false;
    }
    for (size_t i = 0; i < assignment->test_overrides->len; i++) {
        const struct pr_test_override *override = assignment->test_overrides->pdata[i];
        if (!pr_check_requested_limits(&override->settings.limits, &max_limits, err))
            return false;
    }
    /* An explicit time limit prevents a problem package from deriving a higher one. */
    assignment->base_limits.time_ms = max_limits.time_ms;
    return assignment->tests->len <= MAX_UNTRUSTED_TEST_COUNT ||
           pr_error_set(err, PR_BAD_INPUT, "assignment: %u cases exceed the limit of %u",
                        assignment->tests->len, MAX_UNTRUSTED_TEST_COUNT);
}

static bool read_assignment(struct loaded_assignment *loaded,
                            struct pr_request_constraints *constraints,
                            const struct pr_assignment_spec *spec, struct pr_error *err) {
    if (!spec->path && spec->bundle.size > 0) {
        loaded->temporary_directory = pr_bundle_unpack_files(spec->bundle, err);
        if (!loaded->temporary_directory)
            return false;
    }
    const char *path = spec->path ? spec->path : loaded->temporary_directory;
    struct pr_assignment *assignment =
        pr_assignment_load_from_request(path, spec->settings, spec->trusted, err);
    if (!assignment)
        return redact_directory(loaded->temporary_directory, err);
    loaded->assignment = assignment;
    const char *policy_name =
        assignment->policy_reference ? assignment->policy_reference : spec->default_policy_name;
    struct pr_policy *policy = pr_request_constraints_resolve_policy(
        constraints, policy_name, spec->trusted, path ? assignment->path : nullptr, err);
    if (!policy)
        return redact_directory(loaded->temporary_directory, err);
    assignment->policy = pr_policy_ref(policy);
    assignment->base_limits = spec->limits;
    return spec->trusted || constrain_untrusted_assignment(assignment, err);
}

static void *load_assignment(void *backend_context, const struct pr_assignment_spec *spec,
                             struct pr_error *err) {
    const struct pr_server_context *server = backend_context;
    struct loaded_assignment *loaded = g_new(struct loaded_assignment, 1);
    *loaded = (struct loaded_assignment){.pool = server->pool};
    if (read_assignment(loaded, server->constraints, spec, err))
        return loaded;
    free_assignment(loaded);
    return nullptr;
}

static void on_prepared(void *context, const struct pr_error *err) {
    struct loaded_assignment *loaded = context;
    loaded->preparation = nullptr;
    struct pr_error redacted_error;
    if (err) {
        redacted_error = *err;
        redact_directory(loaded->temporary_directory, &redacted_error);
    }
    remove_temporary_directory(loaded);
    loaded->on_ready(loaded->context, err ? &redacted_error : nullptr);
}

static void prepare_assignment(void *value, pr_assignment_ready_callback *on_ready, void *context) {
    struct loaded_assignment *loaded = value;
    loaded->on_ready = on_ready;
    loaded->context = context;
    loaded->preparation = pr_preparation_start(&loaded->grader, loaded->pool, loaded->assignment,
                                               on_prepared, loaded);
}

static void cancel_preparation(void *value) {
    const struct loaded_assignment *loaded = value;
    pr_preparation_cancel(loaded->preparation);
}

struct pr_assignment_cache *
pr_assignment_loader_create_cache(const struct pr_server_context *server) {
    static const struct pr_assignment_cache_backend backend = {
        .load_value = load_assignment,
        .prepare_value = prepare_assignment,
        .cancel_preparation = cancel_preparation,
        .free_value = free_assignment,
    };
    return pr_assignment_cache_new(&(struct pr_assignment_cache_options){
        .backend = &backend,
        .backend_context = (void *)server,
        .max_entry_count = MAX_CACHE_ENTRY_COUNT,
        .max_total_size = MAX_CACHE_SIZE,
        .max_concurrent_preparations = MAX_CONCURRENT_PREPARATIONS,
    });
}

const struct pr_grader *
pr_assignment_loader_get_grader(const struct pr_assignment_cache_entry *entry) {
    const struct loaded_assignment *loaded = pr_assignment_cache_get_value(entry);
    return &loaded->grader;
}
