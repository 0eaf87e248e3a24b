/* zygote_protocol.h: the messages between the host and a zygote. None of them carries job data.
 *
 * On a stream socket, the host sends one PR_MSG_ZYGOTE_CONFIG, and the zygote replies with
 * PR_MSG_ZYGOTE_INFO or PR_MSG_STARTUP_ERROR. After that, a packet socket carries PR_MSG_SPAWN and
 * PR_MSG_SIGNAL to the zygote, and PR_MSG_EXIT_EVENT to the host. */
#pragma once

#include "common/base/error.h"
#include "common/ipc/socket.h"
#include "common/model/limits.h"

enum pr_zygote_message_type : uint8_t {
    PR_MSG_ZYGOTE_CONFIG = 1, /* struct pr_zygote_config */
    PR_MSG_ZYGOTE_INFO,       /* struct pr_isolation_features */
    PR_MSG_STARTUP_ERROR,     /* struct pr_startup_error */
    PR_MSG_SPAWN,             /* struct pr_spawn_params */
    PR_MSG_SIGNAL,            /* struct pr_signal_request */
    PR_MSG_EXIT_EVENT,        /* struct pr_exit_event */
    PR_MSG_MONITOR_REPORT,    /* struct pr_monitor_report, on PR_FD_MONITOR */
    PR_MSG_WORKSPACE,         /* private to guest/zygote/cold_start.c */
};

/* The descriptors that a zygote inherits. PR_FD_LIBRARY is open only in the preload embedding. */
constexpr int PR_FD_STARTUP = 3;
constexpr int PR_FD_REQUESTS = 4;
constexpr int PR_FD_LIBRARY = 5;

/* The descriptors of a zygote's child. They are high, so that a program's first open() returns 3.
 */
constexpr int PR_FD_CHANNEL = 60;
constexpr int PR_FD_RPC = 61;
/* Used only by a run with no test runner, and closed in the program's process. */
constexpr int PR_FD_MONITOR = PR_FD_RPC;
constexpr int PR_FD_SANDBOX_STDOUT = 62;
constexpr int PR_FD_SANDBOX_STDERR = 63;
constexpr int PR_FD_END = 64; /* one past the last descriptor above */

/* The RLIMIT_STACK that a zygote inherits, so that the memory limit bounds deep recursion. */
constexpr int64_t PR_MAIN_STACK_SIZE = 1 << 30;

/* A rule is a list of "+name" (allowed) and "-name" (denied). The name "*" sets the default. */
enum pr_rule_kind {
    PR_RULE_BUILTINS,
    PR_RULE_IMPORTS,
    PR_RULE_ATTRIBUTES,
    PR_RULE_KEYWORDS,
    PR_RULE_KIND_COUNT
};

/* The sockets that a child may create. Any mode but PR_NETWORK_NONE applies only to a child that
 * may start processes, which then gets a private network namespace. */
enum pr_network_mode : uint8_t { PR_NETWORK_NONE, PR_NETWORK_UNIX, PR_NETWORK_LOOPBACK };

struct pr_zygote_options {
    bool use_namespaces, use_landlock;
    bool landlock_optional; /* a kernel without Landlock is not an error */
    bool runs_python;
    bool is_restricted; /* the policy has Python rules */
    enum pr_network_mode network;
    bool has_libraries; /* figures are saved, and preloading gets a writable home directory */
    bool many_runs;     /* startup does extra work that makes each fork cheaper */
    bool cold_start;    /* see guest/zygote/cold_start.h */
    int64_t hash_seed, max_int_digits;
};

/* Every array is null-terminated. */
struct pr_zygote_config {
    struct pr_zygote_options options;
    const char *workspace_root; /* the parent of all workspaces when there are no namespaces */
    char **readable_paths, **writable_paths;
    char **dataset_names, **dataset_paths; /* parallel arrays */
    char **env;                            /* "NAME=value" */
    const char *policy_name;
    char **rules[PR_RULE_KIND_COUNT];
    char **exposed_attributes; /* "module:attribute" for each attribute that a restricted module
                                  exposes */
    char **preload_modules, **site_paths;
};

/* Appends a PR_MSG_ZYGOTE_CONFIG frame to `out`. */
void pr_zygote_config_encode(struct pr_buffer *out, const struct pr_zygote_config *config);
/* Returns false if `in` is malformed. The caller owns the arrays in `config`, even on failure, and
 * their strings point into the frame. */
[[nodiscard]] bool pr_zygote_config_decode(struct pr_reader *in, struct pr_zygote_config *config);

/* The isolation that is in effect in a started zygote, and facts about its interpreter. */
struct pr_isolation_features {
    bool has_namespaces;
    bool has_listener; /* children can install a seccomp filter with a listener */
    enum pr_network_mode network;
    int landlock_abi; /* 0 without Landlock */
    int64_t resident_kb;
    char python_version[32];
};

/* Fails with PR_UNSUPPORTED if `features` cannot enforce `limits`. */
[[nodiscard]] bool pr_isolation_features_check_limits(const struct pr_isolation_features *features,
                                                      const struct pr_limits *limits,
                                                      struct pr_error *err);

/* The flags identify the failures for which the host has a fallback. */
struct pr_startup_error {
    bool namespaces_denied, preload_has_threads;
    struct pr_error error;
};

enum pr_process_role : uint8_t {
    PR_ROLE_SANDBOX,
    PR_ROLE_TEST_RUNNER,
    PR_ROLE_COMMAND,
    PR_ROLE_SESSION
};

/* A request to fork one child. The message carries the child's descriptors. */
struct pr_spawn_params {
    uint64_t id;
    enum pr_process_role role;
    struct pr_limits limits;
    uint64_t workspace_key;    /* children with the same nonzero key share a workspace */
    int64_t hard_cpu_limit_ms; /* enforced by the kernel, in case the host stalls */
    bool has_monitor_socket;   /* PR_FD_MONITOR is among the descriptors */
    /* PR_MSG_READY carries the working directory, which passes to the host if it has artifacts when
     * the child exits. */
    bool sends_directory;
    int target_fds[PR_MAX_FD_COUNT]; /* the number that each descriptor gets in the child */
};

/* A pseudo-signal that makes a namespace monitor send the host a TCP socket from the run's network
 * namespace. */
constexpr int PR_MONITOR_CREATE_SOCKET = 255;
/* The pid of a run's first program process, within its PID namespace. */
constexpr pid_t PR_NAMESPACE_MAIN_PID = 2;

/* Sent by a namespace monitor, or its init process, when a process of a session exits. */
struct pr_monitor_report {
    pid_t pid;  /* within the namespace; 0 in the reply to PR_MONITOR_CREATE_SOCKET */
    int status; /* a wait status */
};

struct pr_signal_request {
    uint64_t id; /* of the spawn request */
    int signal;
    pid_t pid; /* one process of a session, or 0 for every process of the request */
};

/* Sent when the last process of a spawn request exits, and for each earlier process of a session.
 */
struct pr_exit_event {
    uint64_t id; /* of the spawn request */
    int status;  /* a wait status */
    pid_t pid;
    bool has_remaining_processes;
    bool directory_transferred; /* the host now owns the working directory and its contents */
    int64_t cpu_us, peak_kb;
    int64_t disk_bytes, disk_files;
    struct pr_error error; /* set if the child could not be started, or its zygote failed */
};

/* Sends a frame of `type` whose only field is the `size` bytes at `body`. `fds` may be null. */
[[nodiscard]] bool pr_send_fixed_frame(int socket, uint8_t type, const void *body, size_t size,
                                       const struct pr_fds *fds);
#define pr_send_struct(socket, type, body, fds)                                                    \
    pr_send_fixed_frame(socket, type, body, sizeof *(body), fds)
/* Blocks for such a frame, and fails if its type or size differs. The frame must carry descriptors
 * or be the last one sent: otherwise the read could consume part of the next frame. */
[[nodiscard]] bool pr_await_fixed_frame(int socket, uint8_t type, void *body, size_t size,
                                        struct pr_fds *fds);
#define pr_await_struct(socket, type, body, fds)                                                   \
    pr_await_fixed_frame(socket, type, body, sizeof *(body), fds)
