#include "cli/commands/exec.h"

#include "cli/exit_status.h"
#include "cli/foreground.h"
#include "cli/job_setup.h"
#include "cli/option_values.h"
#include "common/base/os.h"
#include "host/policy/policy_file.h"

constexpr int DEFAULT_PROCESS_LIMIT = 64;

static bool allow_path(struct pr_policy *policy, const char *option, struct pr_error *err) {
    bool is_writable = g_str_has_suffix(option, ":rw"),
         has_suffix = is_writable || g_str_has_suffix(option, ":ro");
    g_autofree char *path = g_strndup(option, strlen(option) - (has_suffix ? strlen(":rw") : 0));
    if (access(path, F_OK) != 0)
        return pr_error_set_errno(err, PR_BAD_INPUT, "--dir %s", path);
    cleanup_free char *resolved_path = realpath(path, nullptr);
    if (!resolved_path || strcmp(resolved_path, "/") == 0 ||
        pr_path_is_within(resolved_path, "/proc"))
        return pr_error_set(err, PR_BAD_INPUT,
                            "--dir %s: a sandbox cannot be given access to / or /proc", path);
    g_ptr_array_add(is_writable ? policy->writable_paths : policy->readable_paths,
                    g_canonicalize_filename(path, nullptr));
    return true;
}

/* If `*command` is the path of a file, makes it absolute and readable. A relative path refers to
 * this process's working directory, not to the sandbox's. */
static void allow_command_path(struct pr_policy *policy, char **command) {
    if (!strchr(*command, '/') || !g_file_test(*command, G_FILE_TEST_IS_REGULAR))
        return;
    g_autofree char *relative = *command;
    *command = g_canonicalize_filename(relative, nullptr);
    g_ptr_array_add(policy->readable_paths, g_strdup(*command));
}

static int get_exit_status(const struct pr_result *result) {
    return result->verdict == PR_INTERNAL_ERROR ? PR_EXEC_EXIT_ERROR
           : result->limit                      ? PR_EXEC_EXIT_LIMIT_EXCEEDED
                                                : result->exit_code;
}

int pr_handle_exec_command(const struct pr_cli_options *options, struct pr_error *err) {
    cleanup_policy struct pr_policy *policy =
        pr_policy_load_with_overrides(&options->overrides, "open", nullptr, err);
    g_autoptr(GPtrArray) env =
        policy ? pr_parse_env_options(options->exec.variables, err) : nullptr;
    if (!env)
        return -1;
    for (char **option = options->exec.directories; option && *option; option++)
        if (!allow_path(policy, *option, err))
            return -1;
    g_auto(GStrv) args = g_strdupv(options->operands);
    allow_command_path(policy, &args[0]);
    struct pr_job job = pr_cli_make_job(policy, options);
    job.kind = PR_JOB_COMMAND;
    job.command = (struct pr_command_options){.argv = args, .env = (char **)env->pdata};
    cleanup_pool struct pr_pool *pool = pr_cli_create_pool(options, err);
    struct pr_isolation_features features;
    if (!pool || !pr_pool_wait_for_zygote(pool, &job, &features, err))
        return -1;
    /* Most programs start subprocesses, so allow them wherever namespaces can contain them. */
    if (features.has_namespaces && !options->overrides.limits.processes &&
        job.limits.processes == 1)
        job.limits.processes = DEFAULT_PROCESS_LIMIT;
    cleanup_result struct pr_result *result = pr_run_foreground_job(pool, job, options, true, err);
    return result ? get_exit_status(result) : -1;
}
