#include "cli/doctor/self_test.h"

#include "cli/doctor/finding.h"
#include "common/base/directory.h"
#include "host/policy/limit_table.h"

#include <arpa/inet.h>
#include <sys/stat.h>

/* A program that passes if the statement `attempt` raises OSError. Its arguments are the temporary
 * directory, the listener's port and the host's pid. */
#define EXPECT_DENIAL(attempt)                                                                     \
    "import os, socket, sys\ndirectory, port, pid = sys.argv[1:]\n"                                \
    "try:\n    " attempt                                                                           \
    "\nexcept OSError:\n    sys.exit()\nsys.exit('the operation was allowed')\n"

static const struct {
    const char *name, *source;
    enum pr_verdict expected_verdict;
    struct pr_limits limits;
} probes[] = {
    {.name = "runs a program",
     .source = "open('file', 'w').write('x')\nassert open('file').read() == 'x'\n",
     .expected_verdict = PR_PASS},
    {.name = "hides files",
     .source = EXPECT_DENIAL("open(directory + '/secret').read()"),
     .expected_verdict = PR_PASS},
    {.name = "keeps files whole",
     .source = EXPECT_DENIAL("open(directory + '/secret', 'a')"),
     .expected_verdict = PR_PASS},
    {.name = "denies the network",
     .source = EXPECT_DENIAL("socket.socket().connect(('127.0.0.1', int(port)))"),
     .expected_verdict = PR_PASS},
    {.name = "denies signals",
     .source = EXPECT_DENIAL("os.kill(int(pid), 0)"),
     .expected_verdict = PR_PASS},
    {.name = "denies new processes",
     .source = EXPECT_DENIAL("os.fork() or os._exit(0)"),
     .expected_verdict = PR_PASS},
    {.name = "limits CPU time",
     .source = "for _ in range(10**9): pass\n",
     .expected_verdict = PR_TIME_LIMIT,
     .limits = {.time_ms = 50}},
    {.name = "limits wall time",
     .source = "import time\ntime.sleep(5)\n",
     .expected_verdict = PR_TIME_LIMIT,
     .limits = {.wall_ms = 100}},
    {.name = "limits memory",
     .source = "data = b'x' * (64 << 20)\n",
     .expected_verdict = PR_MEMORY_LIMIT,
     .limits = {.memory = 16 << 20}},
    {.name = "limits output",
     .source = "print('x' * 10000)\n",
     .expected_verdict = PR_OUTPUT_LIMIT,
     .limits = {.output = 1000}},
    {.name = "limits files",
     .source = "for n in range(40): open(str(n), 'w').close()\n",
     .expected_verdict = PR_FILE_LIMIT,
     .limits = {.files = 10}},
    {.name = "limits threads",
     .source = "import threading, time\nfor _ in range(8): threading.Thread(target=time.sleep, "
               "args=[2]).start()\n",
     .expected_verdict = PR_THREAD_LIMIT,
     .limits = {.threads = 4}},
};

static int open_listener(int *port, struct pr_error *err) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    cleanup_fd int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (listener < 0 || bind(listener, (struct sockaddr *)&address, size) != 0 ||
        listen(listener, 1) != 0 ||
        getsockname(listener, (struct sockaddr *)&address, &size) != 0) {
        pr_error_set_system(err, "cannot listen on a loopback port for the self-test");
        return -1;
    }
    *port = ntohs(address.sin_port);
    return pr_take_fd(&listener);
}

static void run_probes(struct pr_pool *pool, const struct pr_policy *policy, char **args,
                       GPtrArray *findings) {
    PR_FOR_EACH(probe, probes) {
        struct pr_job job = {.policy = policy,
                             .limits = policy->limits,
                             .program.file_name = "probe.py",
                             .program.source = pr_span_from_string(probe->source),
                             .run.args = args};
        pr_limits_apply_overrides(&job.limits, &probe->limits);
        cleanup_result struct pr_result *result = pr_pool_run_job(pool, job);
        bool is_ok = result->verdict == probe->expected_verdict;
        pr_add_finding(findings, probe->name, is_ok, "Please report this, and include this output.",
                       "%s%s%s", is_ok ? "" : pr_verdict_get_name(result->verdict),
                       is_ok ? "" : ": ", is_ok ? "" : result->message);
    }
}

/* The file is readable and writable by every user, so that only the isolation can deny access. */
static bool create_targets_and_probe(struct pr_pool *pool, const struct pr_policy *policy,
                                     char *directory, GPtrArray *findings, struct pr_error *err) {
    g_autofree char *secret = g_build_filename(directory, "secret", nullptr);
    if (!g_file_set_contents(secret, "secret", -1, nullptr) || chmod(secret, 0666) != 0)
        return pr_error_set_system(err, "cannot write %s", secret);
    int port;
    cleanup_fd int listener = open_listener(&port, err);
    if (listener < 0)
        return false;
    g_autofree char *port_text = g_strdup_printf("%d", port),
                    *pid_text = g_strdup_printf("%d", (int)getpid());
    run_probes(pool, policy, (char *[]){directory, port_text, pid_text, nullptr}, findings);
    return true;
}

bool pr_run_self_test(struct pr_pool *pool, const struct pr_policy *open_policy,
                      GPtrArray *findings, struct pr_error *err) {
    char directory[PATH_MAX];
    g_autofree char *temporary = g_canonicalize_filename(g_get_tmp_dir(), nullptr);
    if (!pr_directory_create_private(temporary, directory, sizeof directory, err))
        return false;
    bool succeeded = create_targets_and_probe(pool, open_policy, directory, findings, err);
    pr_directory_remove_tree(directory);
    return succeeded;
}
