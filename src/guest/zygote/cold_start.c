#include "guest/zygote/cold_start.h"

#include "guest/isolation/isolation.h"
#include "guest/isolation/mounts.h"
#include "guest/zygote/child.h"
#include "guest/zygote/interpreter.h"

#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>

/* The body of PR_MSG_WORKSPACE, which follows PR_MSG_SPAWN. Its descriptors are, in order: the
 * shared namespaces and the mount namespace, if there are namespaces; the ruleset, if there is
 * Landlock; and the working directory. */
struct workspace_message {
    int64_t zygote_address_space_size;
    char path[sizeof((struct pr_workspace){}).path];
};

static struct {
    pid_t pid;
    int socket;
} waiting_child = {.socket = -1};

static void append_fd_if_open(struct pr_fds *fds, int fd) {
    if (fd >= 0)
        fds->fd[fds->count++] = fd;
}

static bool send_workspace(int socket, const struct pr_child_setup *setup, struct pr_error *err) {
    [[gnu::cleanup(pr_fds_close)]] struct pr_fds namespace_fds = {};
    if (pr_isolation_get_features()->has_namespaces &&
        !pr_mounts_open_shared_namespaces(&namespace_fds, err))
        return false;
    struct pr_fds fds = namespace_fds;
    append_fd_if_open(&fds, setup->workspace->mount_namespace_fd);
    append_fd_if_open(&fds, setup->workspace->ruleset_fd);
    append_fd_if_open(&fds, setup->workspace->directory_fd);
    struct workspace_message message = {.zygote_address_space_size =
                                            setup->zygote_address_space_size};
    memcpy(message.path, setup->workspace->path, sizeof message.path);
    return pr_send_struct(socket, PR_MSG_WORKSPACE, &message, &fds) ||
           pr_error_set_system(err, "cannot send the workspace to the cold-start sandbox");
}

/* Fills `workspace`, and the members of `setup` that the child could not inherit. */
static bool receive_workspace(int socket, struct pr_workspace *workspace,
                              struct pr_child_setup *setup, struct pr_error *err) {
    const struct pr_isolation_features *features = pr_isolation_get_features();
    bool has_landlock = features->landlock_abi > 0;
    int expected_fd_count =
        (features->has_namespaces ? PR_SHARED_NAMESPACE_COUNT + 1 : 0) + has_landlock + 1;
    struct workspace_message message;
    struct pr_fds fds = {};
    if (!pr_await_struct(socket, PR_MSG_WORKSPACE, &message, &fds) ||
        fds.count != expected_fd_count)
        return pr_error_set(err, PR_SYSTEM,
                            "the cold-start sandbox received no workspace with %d descriptors",
                            expected_fd_count);
    workspace->directory_fd = fds.fd[--fds.count];
    workspace->ruleset_fd = has_landlock ? fds.fd[--fds.count] : -1;
    workspace->mount_namespace_fd = features->has_namespaces ? fds.fd[--fds.count] : -1;
    memcpy(workspace->path, message.path, sizeof workspace->path);
    setup->namespace_fds = fds;
    setup->zygote_address_space_size = message.zygote_address_space_size;
    return true;
}

/* A dl_iterate_phdr callback that write-faults the initialized data of the first object, which is
 * the executable. Python's startup writes to most of those pages, and one batch is cheaper than a
 * fault for each. Failure is not an error. */
static int prefault_program_data(struct dl_phdr_info *program, size_t, void *) {
    uintptr_t start = 0, end = 0, page_size = (uintptr_t)sysconf(_SC_PAGESIZE);
    for (int i = 0; i < program->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &program->dlpi_phdr[i];
        uintptr_t address = program->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_W)
            end = address + segment->p_filesz;
        else if (segment->p_type == PT_GNU_RELRO)
            start = (address + segment->p_memsz) / page_size * page_size;
    }
    if (start && start < end)
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        madvise((void *)start, end - start, MADV_POPULATE_WRITE);
    return 1;
}

[[noreturn]] static void run_child(int socket) {
    /* The host detects the zygote's exit by EOF on these sockets. */
    close(PR_FD_STARTUP);
    close(PR_FD_REQUESTS);
    dl_iterate_phdr(prefault_program_data, nullptr);
    struct pr_error err;
    bool has_interpreter = pr_interpreter_start(pr_isolation_get_config(), &err);
    /* A startup error is reported on the channel, which arrives with the spawn request. */
    struct pr_spawn_params params;
    struct pr_fds fds = {};
    if (!pr_await_struct(socket, PR_MSG_SPAWN, &params, &fds))
        _exit(EXIT_FAILURE);
    struct pr_workspace workspace;
    struct pr_child_setup setup = {.params = &params, .fds = &fds, .workspace = &workspace};
    if (!has_interpreter || !receive_workspace(socket, &workspace, &setup, &err))
        pr_confinement_exit_with_error(&setup, &err);
    pr_child_run_role(&setup, PR_INTERPRETER_STARTED_IN_CHILD);
}

bool pr_cold_start_fork_child(struct pr_error *err) {
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
        return pr_error_set_system(err, "cannot create a socket pair for the cold-start sandbox");
    cleanup_fd int parent_socket = sockets[0], child_socket = sockets[1];
    waiting_child.pid = fork();
    if (waiting_child.pid == 0) {
        close(parent_socket);
        run_child(child_socket);
    }
    if (waiting_child.pid < 0)
        return pr_error_set_system(err, "cannot fork the cold-start sandbox");
    waiting_child.socket = pr_take_fd(&parent_socket);
    return true;
}

pid_t pr_cold_start_assign_request(const struct pr_child_setup *setup, struct pr_error *err) {
    if (waiting_child.socket < 0 && !pr_cold_start_fork_child(err))
        return -1;
    cleanup_fd int socket = pr_take_fd(&waiting_child.socket);
    if (!pr_send_struct(socket, PR_MSG_SPAWN, setup->params, setup->fds)) {
        pr_error_set_system(err, "cannot send the spawn request to the cold-start sandbox");
        return -1;
    }
    return send_workspace(socket, setup, err) ? waiting_child.pid : -1;
}

void pr_cold_start_cancel_child() {
    pr_close_fd(&waiting_child.socket);
}
