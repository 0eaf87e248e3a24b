#include "cli/commands/run.h"

#include "cli/exit_status.h"
#include "cli/foreground.h"
#include "cli/job_setup.h"
#include "host/policy/policy_file.h"
#include "host/util/file_reader.h"

int pr_handle_run_command(const struct pr_cli_options *options, struct pr_error *err) {
    const char *path = options->operands[0];
    cleanup_policy struct pr_policy *policy =
        pr_policy_load_with_overrides(&options->overrides, nullptr, nullptr, err);
    g_autoptr(GString) source = policy ? pr_read_source(path, err) : nullptr;
    cleanup_pool struct pr_pool *pool = source ? pr_cli_create_pool(options, err) : nullptr;
    if (!pool)
        return -1;
    g_autofree char *file_name = pr_cli_get_source_name(path);
    struct pr_job job = pr_cli_make_job(policy, options);
    job.program.file_name = file_name;
    job.program.source = pr_string_to_span(source);
    job.run.args = options->operands + 1;
    cleanup_result struct pr_result *result =
        pr_run_foreground_job(pool, job, options, strcmp(path, "-") != 0, err);
    return result ? pr_get_verdict_exit_status(result->verdict) : -1;
}
