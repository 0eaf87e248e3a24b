#include "cli/job_setup.h"

#include "host/policy/limit_table.h"
#include "host/supervisor/ports.h"

static bool create_artifacts_directory(const char *path, struct pr_error *err) {
    return !path || (g_mkdir_with_parents(path, 0777) == 0 && access(path, W_OK) == 0) ||
           pr_error_set_errno(err, PR_BAD_INPUT, "--artifacts %s", path);
}

struct pr_pool *pr_cli_create_pool(const struct pr_cli_options *options, struct pr_error *err) {
    enum pr_isolation_mode isolation_mode;
    if (!create_artifacts_directory(options->artifacts_directory, err) ||
        !pr_isolation_mode_read_environment(&isolation_mode, err))
        return nullptr;
    return pr_pool_new(options->job_count, isolation_mode, err);
}

struct pr_job pr_cli_make_job(const struct pr_policy *policy,
                              const struct pr_cli_options *options) {
    struct pr_job job = {.policy = policy, .limits = policy->limits};
    pr_limits_apply_overrides(&job.limits, &options->overrides.limits);
    return job;
}

char *pr_cli_get_source_name(const char *path) {
    g_autofree char *name = g_path_get_basename(path);
    bool is_valid = strcmp(path, "-") != 0 && g_utf8_validate(name, -1, nullptr);
    return g_strdup(is_valid ? name : "main.py");
}

GArray *pr_cli_open_ports(const struct pr_cli_options *options, const struct pr_job *job,
                          struct pr_error *err) {
    GArray *ports = pr_ports_open_listeners(options->exposed_ports, job, false, err);
    g_autoptr(GString) urls = g_string_new(nullptr);
    pr_ports_format_urls(urls, ports);
    fputs(urls->str, stderr);
    return ports;
}
