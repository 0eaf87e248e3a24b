#include "host/supervisor/zygote.h"

#include "common/base/directory.h"
#include "common/ipc/sandbox_protocol.h"
#include "config.h"
#include "host/linux/zygote_launcher.h"
#include "host/supervisor/fd_watcher.h"
#include "host/util/install_paths.h"

#include <event2/event.h>
#include <limits.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

constexpr time_t STARTUP_TIMEOUT_SECONDS = 120;
constexpr size_t MAX_LOG_EXCERPT_SIZE = 400;

struct pr_zygote {
    const struct pr_zygote_owner *owner;
    struct pr_zygote_profile profile;
    pid_t pid;
    int log_fd;
    struct pr_fd_watcher startup_socket, request_socket;
    struct pr_receive_buffer receive_buffer;
    struct event *startup_timer;
    char workspace_root[PATH_MAX]; /* empty unless the mode is PR_ISOLATION_LANDLOCK */
    bool is_ready;
    struct pr_isolation_features features;
    GHashTable *requests; /* ID -> struct pr_spawn_request */
    uint64_t last_request_id;
};

static void kill_process(const struct pr_zygote *zygote) {
    if (zygote->pid > 0)
        kill(zygote->pid, SIGKILL);
}

/* Closes the sockets, which makes the process kill its children and exit. Returns its wait
 * status. */
static int stop_process(struct pr_zygote *zygote) {
    pr_fd_watcher_close(&zygote->startup_socket);
    pr_fd_watcher_close(&zygote->request_socket);
    int status = 0;
    if (zygote->pid > 0)
        TEMP_FAILURE_RETRY(waitpid(zygote->pid, &status, 0));
    zygote->pid = 0;
    if (*zygote->workspace_root)
        pr_directory_remove_tree(zygote->workspace_root);
    *zygote->workspace_root = '\0';
    pr_buffer_free(&zygote->receive_buffer.bytes);
    zygote->receive_buffer.consumed_size = 0;
    return status;
}

void pr_zygote_begin_shutdown(struct pr_zygote *zygote) {
    pr_fd_watcher_close(&zygote->request_socket);
}

void pr_zygote_free(struct pr_zygote *zygote) {
    stop_process(zygote);
    pr_close_fd(&zygote->log_fd);
    event_free(zygote->startup_timer);
    g_hash_table_unref(zygote->requests);
    g_free(zygote);
}

static void finish_request(struct pr_spawn_request *request, const struct pr_exit_event *event) {
    pr_spawn_request_cancel(request);
    request->on_exit(request, event);
}

/* Reports `error` to the owner and to every request, and frees `zygote`. */
static void fail_zygote(struct pr_zygote *zygote, const struct pr_error *error) {
    zygote->is_ready = false;
    zygote->owner->on_failure(zygote->owner->context, zygote, error);
    stop_process(zygote);
    struct pr_exit_event event = {.error = *error};
    /* The callback of one request may cancel others, which invalidates the iterator. */
    while (g_hash_table_size(zygote->requests) > 0) {
        GHashTableIter iterator;
        void *request = nullptr;
        g_hash_table_iter_init(&iterator, zygote->requests);
        g_hash_table_iter_next(&iterator, nullptr, &request);
        finish_request(request, &event);
    }
    pr_zygote_free(zygote);
}

static void handle_unexpected_exit(struct pr_zygote *zygote) {
    int status = stop_process(zygote);
    char log[MAX_LOG_EXCERPT_SIZE] = {};
    (void)!read(zygote->log_fd, log, sizeof log - 1);
    g_strstrip(log);
    const char *separator = *log ? ": " : "";
    struct pr_error error;
    if (WIFSIGNALED(status))
        pr_error_set(&error, PR_SYSTEM, "the zygote process was terminated by signal %d (%s)%s%s",
                     WTERMSIG(status), g_strsignal(WTERMSIG(status)), separator, log);
    else
        pr_error_set(&error, PR_SYSTEM, "the zygote process exited with status %d%s%s",
                     WEXITSTATUS(status), separator, log);
    fail_zygote(zygote, &error);
}

void pr_zygote_abort(struct pr_zygote *zygote, const struct pr_error *error) {
    kill_process(zygote);
    fail_zygote(zygote, error);
}

/* A failed send kills the zygote, and the event loop then reports its exit. */
static void send_request(struct pr_zygote *zygote, struct pr_spawn_request *request) {
    if (!pr_send_struct(zygote->request_socket.fd, PR_MSG_SPAWN, &request->params, &request->fds))
        kill_process(zygote);
    pr_fds_close(&request->fds);
}

/* Returns false if the next frame is not a valid exit event. */
static bool dispatch_exit_event(struct pr_zygote *zygote) {
    struct pr_frame frame;
    if (pr_receive_buffer_pop_frame(&zygote->receive_buffer, &frame) != PR_FRAME_READY ||
        frame.type != PR_MSG_EXIT_EVENT)
        return false;
    struct pr_exit_event event;
    pr_get_struct(&frame.fields, &event);
    struct pr_spawn_request *request = g_hash_table_lookup(zygote->requests, &event.id);
    if (request && event.has_remaining_processes)
        request->on_process_exit(request, &event);
    else if (request)
        finish_request(request, &event);
    return pr_reader_is_complete(&frame.fields);
}

/* Drains the socket, so that no limit monitor samples a pid that has been reaped. */
static void on_request_socket_readable(void *context) {
    struct pr_zygote *zygote = context;
    ssize_t size;
    do
        size = pr_receive_bytes(zygote->request_socket.fd, &zygote->receive_buffer, nullptr,
                                MSG_DONTWAIT);
    while (size > 0 && dispatch_exit_event(zygote));
    if (size >= 0 || errno != EAGAIN)
        handle_unexpected_exit(zygote);
}

static bool create_workspace_root(struct pr_zygote *zygote, struct pr_error *err) {
    g_autofree char *parent = g_canonicalize_filename(g_get_tmp_dir(), nullptr);
    char path[sizeof zygote->workspace_root];
    if (!pr_directory_create_private(parent, path, sizeof path, err))
        return false;
    g_strlcpy(zygote->workspace_root, path, sizeof zygote->workspace_root);
    return true;
}

static bool send_config(struct pr_zygote *zygote, struct pr_error *err) {
    enum pr_isolation_mode mode = pr_isolation_probe_get_mode(zygote->owner->probe);
    if (mode == PR_ISOLATION_LANDLOCK && !create_workspace_root(zygote, err))
        return false;
    cleanup_buffer struct pr_buffer config = {};
    pr_zygote_profile_encode_config(&config, &zygote->profile, mode, zygote->workspace_root);
    /* If the process has exited already, its log explains more than the failed send does. */
    return pr_send_frames(zygote->startup_socket.fd, &config, nullptr) || errno == EPIPE ||
           errno == ECONNRESET ||
           pr_error_set_system(err, "cannot send the configuration to zygote process %d",
                               (int)zygote->pid);
}

void pr_zygote_prelaunch_process() {
    g_autofree char *path = pr_get_installed_program_path(ZYGOTE_FILE_NAME);
    pr_prelaunch_zygote(path);
}

static void on_startup_socket_readable(void *context);

static bool start_process(struct pr_zygote *zygote, struct pr_error *err) {
    g_autofree char *path = pr_get_installed_program_path(ZYGOTE_FILE_NAME);
    struct pr_zygote_process process;
    if (!pr_launch_zygote(path, zygote->profile.many_runs, &process, err))
        return false;
    pr_close_fd(&zygote->log_fd);
    zygote->log_fd = process.log_fd;
    zygote->pid = process.pid;
    cleanup_fd int request_fd = process.request_fd;
    struct event_base *loop = zygote->owner->loop;
    if (!pr_fd_watcher_open(&zygote->startup_socket, loop, process.startup_fd, EV_READ,
                            on_startup_socket_readable, zygote, err) ||
        !pr_fd_watcher_open(&zygote->request_socket, loop, pr_take_fd(&request_fd), EV_READ,
                            on_request_socket_readable, zygote, err))
        return false;
    /* The request socket is watched only after startup. Otherwise its EOF could be handled before
     * the startup error that explains it. */
    event_del(zygote->request_socket.event);
    event_add(zygote->startup_timer, &(struct timeval){.tv_sec = STARTUP_TIMEOUT_SECONDS});
    return send_config(zygote, err);
}

static void complete_startup(struct pr_zygote *zygote) {
    if (event_add(zygote->request_socket.event, nullptr) != 0) {
        struct pr_error error;
        pr_error_set_system(&error, "cannot watch the request socket of zygote process %d",
                            (int)zygote->pid);
        fail_zygote(zygote, &error);
        return;
    }
    zygote->is_ready = true;
    event_del(zygote->startup_timer);
    pr_fd_watcher_close(&zygote->startup_socket);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, zygote->requests);
    for (void *request; g_hash_table_iter_next(&iterator, nullptr, &request);)
        send_request(zygote, request);
    zygote->owner->on_ready(zygote->owner->context, zygote);
}

/* A process that fails its startup is partly confined, so each fallback needs a new process. */
static void handle_startup_error(struct pr_zygote *zygote, struct pr_startup_error *failure) {
    if (pr_isolation_probe_record_failure(zygote->owner->probe, failure) ||
        (failure->preload_has_threads && !zygote->profile.skips_preloading)) {
        zygote->profile.skips_preloading = failure->preload_has_threads;
        stop_process(zygote);
        if (start_process(zygote, &failure->error))
            return;
    }
    fail_zygote(zygote, &failure->error);
}

static void on_startup_socket_readable(void *context) {
    struct pr_zygote *zygote = context;
    struct pr_frame frame;
    if (!pr_await_frame(zygote->startup_socket.fd, &zygote->receive_buffer, &frame, nullptr)) {
        handle_unexpected_exit(zygote);
    } else if (frame.type == PR_MSG_ZYGOTE_INFO) {
        pr_get_struct(&frame.fields, &zygote->features);
        complete_startup(zygote);
    } else {
        struct pr_startup_error failure;
        pr_get_struct(&frame.fields, &failure);
        handle_startup_error(zygote, &failure);
    }
}

static void on_startup_timeout(evutil_socket_t, short, void *zygote) {
    kill_process(zygote);
}

struct pr_zygote *pr_zygote_start(const struct pr_zygote_owner *owner,
                                  const struct pr_zygote_profile *profile, struct pr_error *err) {
    struct pr_zygote *zygote = g_new(struct pr_zygote, 1);
    *zygote = (struct pr_zygote){
        .owner = owner,
        .profile = *profile,
        .log_fd = -1,
        .receive_buffer.max_frame_size = PR_MAX_REPORT_SIZE,
        .startup_timer = evtimer_new(owner->loop, on_startup_timeout, zygote),
        .requests = g_hash_table_new(g_int64_hash, g_int64_equal),
    };
    if (start_process(zygote, err))
        return zygote;
    pr_zygote_free(zygote);
    return nullptr;
}

const struct pr_zygote_profile *pr_zygote_get_profile(const struct pr_zygote *zygote) {
    return &zygote->profile;
}

const struct pr_isolation_features *pr_zygote_get_features(const struct pr_zygote *zygote) {
    return zygote->is_ready ? &zygote->features : nullptr;
}

bool pr_zygote_is_idle(const struct pr_zygote *zygote) {
    return zygote->is_ready && g_hash_table_size(zygote->requests) == 0;
}

void pr_zygote_submit_request(struct pr_zygote *zygote, struct pr_spawn_request *request) {
    request->zygote = zygote;
    request->params.id = ++zygote->last_request_id;
    g_hash_table_insert(zygote->requests, &request->params.id, request);
    if (zygote->is_ready)
        send_request(zygote, request);
}

void pr_spawn_request_send_signal(struct pr_spawn_request *request, int signal_number) {
    pr_spawn_request_signal_process(request, 0, signal_number);
}

void pr_spawn_request_signal_process(struct pr_spawn_request *request, pid_t pid,
                                     int signal_number) {
    const struct pr_zygote *zygote = request->zygote;
    struct pr_signal_request message = {
        .id = request->params.id, .signal = signal_number, .pid = pid};
    if (zygote && zygote->is_ready &&
        !pr_send_struct(zygote->request_socket.fd, PR_MSG_SIGNAL, &message, nullptr))
        kill_process(zygote);
}

void pr_spawn_request_cancel(struct pr_spawn_request *request) {
    if (request->zygote)
        g_hash_table_remove(request->zygote->requests, &request->params.id);
    request->zygote = nullptr;
    pr_fds_close(&request->fds);
}

void pr_spawn_request_kill_zygote(struct pr_spawn_request *request) {
    if (request->zygote)
        kill_process(request->zygote);
}

const struct pr_isolation_features *
pr_spawn_request_get_features(const struct pr_spawn_request *request) {
    return request->zygote ? pr_zygote_get_features(request->zygote) : nullptr;
}

bool pr_spawn_request_has_job_preloads(const struct pr_spawn_request *request,
                                       const struct pr_job *job) {
    return request->zygote && pr_zygote_profile_has_job_preloads(&request->zygote->profile, job);
}
