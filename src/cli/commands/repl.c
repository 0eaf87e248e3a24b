#include "cli/commands/repl.h"

#include "cli/job_setup.h"
#include "host/policy/policy_file.h"
#include "host/supervisor/readable_paths.h"
#include "repl/repl.h"

int pr_handle_repl_command(const struct pr_cli_options *options, struct pr_error *err) {
    cleanup_policy struct pr_policy *policy =
        pr_policy_load_with_overrides(&options->overrides, nullptr, nullptr, err);
    if (!policy)
        return -1;
    cleanup_session_file struct pr_session_file *file = nullptr;
    if (options->session_name) {
        file = pr_session_file_acquire_lock(options->session_name, err);
        if (!file ||
            !pr_check_path_unreadable(pr_session_file_get_directory(file), policy, true, err))
            return -1;
    }
    struct pr_repl_config config = {.job = pr_cli_make_job(policy, options),
                                    .prints_json = options->json,
                                    .artifacts_directory = options->artifacts_directory,
                                    .session_file = file};
    g_autoptr(GArray) ports = pr_cli_open_ports(options, &config.job, err);
    cleanup_pool struct pr_pool *pool = ports ? pr_cli_create_pool(options, err) : nullptr;
    config.job.ports = ports;
    return pool ? pr_repl_run_loop(&config, pool, err) : -1;
}
