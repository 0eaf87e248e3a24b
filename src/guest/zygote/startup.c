#include "guest/zygote/startup.h"

#include "common/ipc/sandbox_protocol.h"
#include "common/ipc/zygote_protocol.h"
#include "guest/isolation/isolation.h"
#include "guest/zygote/cold_start.h"
#include "guest/zygote/fork_server.h"
#include "guest/zygote/huge_pages.h"
#include "guest/zygote/interpreter.h"
#include "guest/zygote/warm_up.h"

#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>

static bool receive_config(struct pr_zygote_config *config, struct pr_error *err) {
    /* The buffer is static because the strings of `config` point into it. */
    static struct pr_receive_buffer receive_buffer = {.max_frame_size = PR_MAX_REQUEST_FRAME_SIZE};
    struct pr_frame frame;
    if (!pr_await_frame(PR_FD_STARTUP, &receive_buffer, &frame, nullptr))
        return pr_error_set_system(
            err,
            "cannot read a configuration from descriptor %d (only proctor starts this program)",
            PR_FD_STARTUP);
    return (frame.type == PR_MSG_ZYGOTE_CONFIG && pr_zygote_config_decode(&frame.fields, config)) ||
           pr_error_set(err, PR_SYSTEM,
                        "cannot decode the zygote configuration: proctor and proctor-zygote come "
                        "from different builds");
}

static bool set_environment(const struct pr_zygote_config *config, struct pr_error *err) {
    for (char **variable = config->env; *variable; variable++)
        if (putenv(*variable) != 0)
            return pr_error_set_system(err, "cannot set the environment variable %s", *variable);
    return true;
}

static bool set_up_zygote(const struct pr_zygote_config *config, struct pr_startup_error *failure) {
    const struct pr_zygote_options *options = &config->options;
    struct pr_error *err = &failure->error;
    if (options->many_runs)
        pr_huge_pages_open_maps();
    if (!set_environment(config, err) || !pr_isolation_init(config, failure) ||
        !pr_fork_server_init(err))
        return false;
    if (options->cold_start && !pr_cold_start_fork_child(err))
        return false;
    if (!pr_isolation_enter_namespaces(failure))
        return false;
    if (options->runs_python && !options->cold_start && !pr_interpreter_start(config, err))
        return false;
    if (!pr_isolation_finish_setup(failure))
        return false;
    /* The memory layout is optimized last, because each step above fragments the heap. */
    if (options->many_runs) {
        pr_fill_heap_gaps();
        pr_huge_pages_remap_memory();
    }
    return pr_isolation_install_allowlist(err);
}

static bool send_zygote_info() {
    struct pr_isolation_features features = *pr_isolation_get_features();
    pr_interpreter_get_version(features.python_version, sizeof features.python_version);
    return pr_send_struct(PR_FD_STARTUP, PR_MSG_ZYGOTE_INFO, &features, nullptr);
}

void pr_run_zygote() {
    unsetenv("LD_BIND_NOW");
    umask(022);
    prctl(PR_SET_NAME, "proctor", 0, 0, 0);

    static struct pr_zygote_config config;
    struct pr_startup_error failure = {};
    bool is_ready = receive_config(&config, &failure.error) && set_up_zygote(&config, &failure);
    if (is_ready && send_zygote_info())
        pr_fork_server_handle_requests();
    if (!is_ready && !pr_send_struct(PR_FD_STARTUP, PR_MSG_STARTUP_ERROR, &failure, nullptr))
        fprintf(stderr, "proctor-zygote: %s\n", failure.error.message);
    pr_fork_server_kill_children();
    pr_isolation_cleanup();
    _exit(is_ready ? EXIT_SUCCESS : EXIT_FAILURE);
}
