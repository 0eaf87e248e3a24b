#include "cli/doctor/diagnosis.h"

#include "cli/doctor/self_test.h"
#include "config.h"
#include "host/linux/cgroup.h"
#include "host/policy/policy_file.h"
#include "host/supervisor/pool.h"
#include "host/supervisor/readable_paths.h"

static const char namespaces_remedy[] =
    "Ubuntu 24.04 and later: give the program proctor an AppArmor profile that allows `userns`.\n"
    "Debian 10: sysctl kernel.unprivileged_userns_clone=1. Others: raise "
    "user.max_user_namespaces.\n"
    "Docker's default profile denies them; Landlock alone is enough there.";
static const char landlock_remedy[] = "Use Linux 5.13 or later with `landlock` in the lsm= boot "
                                      "option, and in Docker, version 23 or later.";
static const char landlock_only_caveats[] =
    "With Landlock alone, a program can read the size and timestamps of a file whose path it\n"
    "guesses, the disk quota is polled, chmod and utime do nothing, and subprocesses are denied.";

static struct pr_job make_empty_job(const struct pr_policy *policy) {
    return (struct pr_job){
        .policy = policy, .limits = policy->limits, .program.file_name = "empty.py"};
}

/* Runs `job` in a new pool. Starting the zygote is not a sufficient probe, because only a sandbox
 * performs the last confinement steps. */
static bool run_probe_job(enum pr_isolation_mode mode, struct pr_job job,
                          struct pr_isolation_features *features, struct pr_error *err) {
    cleanup_pool struct pr_pool *pool = pr_pool_new(1, mode, err);
    if (!pool || !pr_pool_wait_for_zygote(pool, &job, features, err))
        return false;
    cleanup_result struct pr_result *result = pr_pool_run_job(pool, job);
    return result->verdict == PR_PASS || pr_error_set(err, PR_UNSUPPORTED, "%s", result->message);
}

static void probe_filesystem_isolation(GPtrArray *findings, const struct pr_policy *policy) {
    struct pr_isolation_features features = {};
    struct pr_error probe_error;
    bool is_available =
        run_probe_job(PR_ISOLATION_NAMESPACES, make_empty_job(policy), &features, &probe_error);
    pr_add_finding(findings, "user namespaces", is_available, namespaces_remedy, "%s",
                   is_available ? "a minimal read-only root, and no network" : probe_error.message);
    if (run_probe_job(PR_ISOLATION_LANDLOCK, make_empty_job(policy), &features, &probe_error))
        pr_add_finding(findings, "Landlock", true, nullptr, "ABI %d", features.landlock_abi);
    else
        pr_add_finding(findings, "Landlock", false, landlock_remedy, "%s", probe_error.message);
}

static void probe_optional_features(GPtrArray *findings, const struct pr_policy *policy,
                                    enum pr_isolation_mode mode) {
    struct pr_job job = make_empty_job(policy);
    struct pr_isolation_features features;
    struct pr_error probe_error;
    job.limits.processes = 2;
    bool is_available = run_probe_job(mode, job, &features, &probe_error);
    pr_add_finding(findings, "subprocesses", is_available,
                   "Subprocesses need user namespaces, and Linux 5.14 or later.", "%s",
                   is_available ? "a PID namespace for each run that may start processes"
                                : probe_error.message);
    const char *cgroup_path = getenv("PROCTOR_CGROUP");
    is_available = cgroup_path && *cgroup_path && pr_cgroup_is_usable(cgroup_path);
    pr_add_finding(findings, "cgroup", is_available,
                   "Optional. Set PROCTOR_CGROUP to a cgroup v2 directory that is delegated to\n"
                   "this user and has +cpu in its cgroup.subtree_control.",
                   "%s", is_available ? cgroup_path : "--cpus uses SIGSTOP and SIGCONT instead");
}

static void describe_base_features(GPtrArray *findings,
                                   const struct pr_isolation_features *features) {
    pr_add_finding(findings, "unprivileged user", true, nullptr,
                   "%s, with no capabilities and no_new_privs",
                   geteuid() == 0 ? "nobody (65534)" : "the current user");
    pr_add_finding(findings, "seccomp", true, nullptr, "an allowlist of system calls");
    pr_add_finding(findings, "seccomp listener", features->has_listener,
                   "Optional. The kernel lacks it, or an outer sandbox holds the only one.", "%s",
                   features->has_listener
                       ? "denied system calls are reported, threads are counted exactly, and "
                         "sessions roll back"
                       : "denied system calls are not reported, and threads are polled");
    pr_add_finding(findings, "Python", true, nullptr, "%s, " PYTHON_EXECUTABLE,
                   features->python_version);
}

static bool list_libraries(GPtrArray *findings, const char *policy_name, struct pr_error *err) {
    cleanup_policy struct pr_policy *policy = pr_policy_load(policy_name, nullptr, err);
    for (size_t i = 0; policy && i < policy->preload_modules->len; i++) {
        const char *module = policy->preload_modules->pdata[i],
                   *package = g_tree_lookup(policy->libraries, module);
        if (!package || strchr(module, '.'))
            continue;
        bool is_installed = pr_is_module_installed(policy, module);
        g_autofree char *install_hint = pr_format_install_hint(package);
        pr_add_finding(findings, package, is_installed, install_hint,
                       is_installed ? "import %s" : "%s is allowed, but not installed", module);
    }
    return policy != nullptr;
}

static void summarize_diagnosis(struct pr_diagnosis *diagnosis,
                                const struct pr_isolation_features *features) {
    enum pr_isolation_mode mode = !features->has_namespaces ? PR_ISOLATION_LANDLOCK
                                  : features->landlock_abi  ? PR_ISOLATION_BOTH
                                                            : PR_ISOLATION_NAMESPACES;
    diagnosis->isolation_mode = pr_isolation_mode_names[mode];
    diagnosis->has_passed = !pr_findings_has_failure(diagnosis->tests);
    diagnosis->summary = g_strdup_printf(
        "%s Isolation mode (tier): %s.%s%s",
        diagnosis->has_passed ? "Sandboxes are isolated."
                              : "The self-test failed; do not run untrusted code here.",
        diagnosis->isolation_mode, mode == PR_ISOLATION_LANDLOCK ? "\n" : "",
        mode == PR_ISOLATION_LANDLOCK ? landlock_only_caveats : "");
}

bool pr_diagnose_system(struct pr_diagnosis *diagnosis, const char *policy_name,
                        struct pr_error *err) {
    diagnosis->features = pr_findings_new();
    diagnosis->tests = pr_findings_new();
    diagnosis->libraries = pr_findings_new();
    enum pr_isolation_mode mode;
    cleanup_policy struct pr_policy *policy = pr_policy_load("open", nullptr, err);
    if (!policy || !list_libraries(diagnosis->libraries, policy_name, err) ||
        !pr_isolation_mode_read_environment(&mode, err))
        return false;
    probe_filesystem_isolation(diagnosis->features, policy);
    struct pr_isolation_features features;
    struct pr_error probe_error;
    if (!run_probe_job(mode, make_empty_job(policy), &features, &probe_error)) {
        diagnosis->summary = g_strdup_printf("proctor cannot start a sandbox on this machine:\n%s",
                                             probe_error.message);
        return true;
    }
    describe_base_features(diagnosis->features, &features);
    probe_optional_features(diagnosis->features, policy, mode);
    cleanup_pool struct pr_pool *pool = pr_pool_new(1, mode, err);
    if (!pool || !pr_run_self_test(pool, policy, diagnosis->tests, err))
        return false;
    summarize_diagnosis(diagnosis, &features);
    return true;
}

void pr_diagnosis_clear(struct pr_diagnosis *diagnosis) {
    g_clear_pointer(&diagnosis->features, g_ptr_array_unref);
    g_clear_pointer(&diagnosis->libraries, g_ptr_array_unref);
    g_clear_pointer(&diagnosis->tests, g_ptr_array_unref);
    g_clear_pointer(&diagnosis->summary, g_free);
}
