#include "guest/isolation/isolation.h"

#include "common/base/credentials.h"
#include "common/base/directory.h"
#include "common/base/os.h"
#include "common/base/procfs.h"
#include "guest/isolation/landlock.h"
#include "guest/isolation/mounts.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

constexpr int MAX_THREAD_EXIT_POLL_COUNT = 200;
constexpr useconds_t THREAD_EXIT_POLL_INTERVAL_US = 1'000;

static struct {
    const struct pr_zygote_config *config;
    struct pr_isolation_features features;
    pid_t zygote_pid;
    int status_fd; /* /proc/self/status, opened while /proc is still accessible */
    bool has_allowlist;
    int64_t address_space_size;
    struct pr_child_filter child_filters[2][2]; /* by [allows processes][allows exec] */
} state;

static bool check_file_isolation(const struct pr_zygote_options *options, struct pr_error *err) {
    return options->use_namespaces || (options->use_landlock && !options->landlock_optional) ||
           pr_error_set(err, PR_UNSUPPORTED,
                        "the zygote configuration requires neither namespaces nor Landlock");
}

/* Occupies the target descriptors of a child, so that no received descriptor has such a number. */
static bool reserve_child_fds(struct pr_error *err) {
    for (int fd = PR_FD_CHANNEL; fd < PR_FD_END; fd++)
        if (dup2(STDIN_FILENO, fd) < 0)
            return pr_error_set_system(err, "cannot reserve descriptor %d", fd);
    return true;
}

/* Makes the OOM killer choose runs before other processes. Failure is not an error. */
static void raise_oom_score() {
    (void)!pr_write_existing_file(AT_FDCWD, "/proc/self/oom_score_adj", "1000");
}

static bool open_status_file(struct pr_error *err) {
    state.status_fd = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
    return state.status_fd >= 0 ||
           pr_error_set_system(err,
                               "cannot open /proc/self/status; measuring a run requires /proc");
}

/* Must run after root privileges are dropped, because runs access `paths` without them. */
static bool check_paths_accessible(char *const *paths, struct pr_error *err) {
    for (; *paths; paths++)
        if (access(*paths, F_OK) != 0)
            return pr_error_set_errno(err, PR_BAD_INPUT, "runs use uid %d, which cannot access %s",
                                      (int)getuid(), *paths);
    return true;
}

/* Marks `failure` as a reason to fall back to Landlock if its error is a denial. Returns false. */
static bool record_namespace_failure(struct pr_startup_error *failure) {
    failure->namespaces_denied = failure->error.kind == PR_UNSUPPORTED;
    return false;
}

static bool detect_landlock(const struct pr_zygote_options *options, struct pr_error *err) {
    if (!options->use_landlock)
        return true;
    state.features.landlock_abi = pr_landlock_get_abi(err);
    return state.features.landlock_abi > 0 ||
           (options->landlock_optional && err->kind == PR_UNSUPPORTED);
}

/* With namespaces, the zygote keeps the capabilities of its user namespace to mount workspaces. */
static bool restrict_privileges(struct pr_error *err) {
    if (!state.features.has_namespaces && !pr_drop_capabilities(err))
        return false;
    if (prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) != 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0)
        return pr_error_set_system(err, "cannot clear PR_SET_DUMPABLE and set PR_SET_NO_NEW_PRIVS");
    return true;
}

static void build_child_filters() {
    for (int allows_processes = 0; allows_processes < 2; allows_processes++)
        for (int allows_exec = 0; allows_exec < 2; allows_exec++)
            pr_child_filter_build(&state.child_filters[allows_processes][allows_exec],
                                  &state.features, allows_processes, allows_exec);
}

bool pr_isolation_init(const struct pr_zygote_config *config, struct pr_startup_error *failure) {
    const struct pr_zygote_options *options = &config->options;
    struct pr_error *err = &failure->error;
    state.config = config;
    state.zygote_pid = getpid();
    state.features.has_namespaces = options->use_namespaces;
    state.features.network = options->use_namespaces ? options->network : PR_NETWORK_NONE;
    if (!check_file_isolation(options, err) || !reserve_child_fds(err))
        return false;
    raise_oom_score();
    if (!open_status_file(err) || !pr_drop_root_privileges(err) ||
        !check_paths_accessible(config->readable_paths, err) ||
        !check_paths_accessible(config->writable_paths, err) ||
        !check_paths_accessible(config->dataset_paths, err))
        return false;
    if (options->use_namespaces && !pr_mounts_enter_user_namespace(err))
        return record_namespace_failure(failure);
    if (!detect_landlock(options, err) || !restrict_privileges(err))
        return false;
    state.features.has_listener = pr_seccomp_probe_listener();
    build_child_filters();
    return true;
}

bool pr_isolation_enter_namespaces(struct pr_startup_error *failure) {
    return !state.features.has_namespaces ||
           pr_mounts_enter_new_root(state.config, &failure->error) ||
           record_namespace_failure(failure);
}

const char *pr_isolation_create_preload_home(struct pr_error *err) {
    if (!state.features.has_namespaces)
        return state.config->workspace_root;
    return pr_mounts_mount_preload_home(err) ? PR_WORKSPACE_PATH : nullptr;
}

/* Returns the number that follows `label` in /proc/self/status, or 0. */
static int64_t read_status_field(const char *label) {
    pr_procfs_text status = {};
    return pread(state.status_fd, status, sizeof status - 1, 0) > 0
               ? pr_procfs_parse_field(status, label)
               : 0;
}

static bool is_single_threaded() {
    return read_status_field("\nThreads:") <= 1;
}

/* Forks once, because OpenBLAS stops its threads in a fork handler, and then waits briefly for
 * exiting threads. Returns true if only the calling thread remains. */
static bool stop_other_threads() {
    if (is_single_threaded())
        return true;
    pid_t child_pid = fork();
    if (child_pid == 0)
        _exit(EXIT_SUCCESS);
    if (child_pid > 0)
        waitpid(child_pid, nullptr, 0);
    for (int i = 0; i < MAX_THREAD_EXIT_POLL_COUNT && !is_single_threaded(); i++)
        usleep(THREAD_EXIT_POLL_INTERVAL_US);
    return is_single_threaded();
}

bool pr_isolation_finish_setup(struct pr_startup_error *failure) {
    pr_mounts_unmount_preload_home();
    /* A fork copies only the calling thread, so a lock that another thread holds would never be
     * released in the child. */
    failure->preload_has_threads = !stop_other_threads();
    state.address_space_size = read_status_field("\nVmSize:") * 1024;
    state.features.resident_kb = read_status_field("\nVmRSS:");
    pr_close_fd(&state.status_fd);
    if (failure->preload_has_threads)
        return pr_error_set(&failure->error, PR_SYSTEM,
                            "a preloaded module started a thread in the zygote");
    return state.address_space_size > 0 ||
           pr_error_set(&failure->error, PR_SYSTEM,
                        "cannot read the zygote's VmSize from /proc/self/status");
}

bool pr_isolation_install_allowlist(struct pr_error *err) {
    if (!state.has_allowlist)
        state.has_allowlist = pr_seccomp_install_allowlist(&state.features, err);
    return state.has_allowlist;
}

void pr_isolation_cleanup() {
    if (state.config && *state.config->workspace_root)
        pr_directory_remove_tree(state.config->workspace_root);
}

const struct pr_zygote_config *pr_isolation_get_config() {
    return state.config;
}

const struct pr_isolation_features *pr_isolation_get_features() {
    return &state.features;
}

pid_t pr_isolation_get_zygote_pid() {
    return state.zygote_pid;
}

int64_t pr_isolation_get_address_space_size() {
    return state.address_space_size;
}

const struct pr_child_filter *pr_isolation_get_child_filter(bool allows_processes,
                                                            bool allows_exec) {
    return &state.child_filters[allows_processes][allows_exec];
}
