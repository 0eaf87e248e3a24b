#include "guest/isolation/workspace.h"

#include "common/base/directory.h"
#include "guest/isolation/dataset_paths.h"
#include "guest/isolation/isolation.h"
#include "guest/isolation/landlock.h"
#include "guest/isolation/mounts.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

constexpr int MAX_IDLE_WORKSPACE_COUNT = 32;

struct workspace_entry {
    struct pr_workspace workspace; /* first, so that pr_workspace_release can cast to the entry */
    int64_t disk_limit, file_limit;
    struct workspace_entry *next;
};

static struct workspace_entry *idle_entries; /* most recently released first */

static void destroy_entry(struct workspace_entry *entry) {
    struct pr_workspace *workspace = &entry->workspace;
    if (!pr_isolation_get_features()->has_namespaces && *workspace->path)
        pr_directory_remove_tree(workspace->path);
    pr_close_fd(&workspace->mount_namespace_fd);
    pr_close_fd(&workspace->directory_fd);
    pr_close_fd(&workspace->ruleset_fd);
    free(entry);
}

static bool create_directory(struct pr_workspace *workspace, const struct pr_limits *limits,
                             struct pr_error *err) {
    if (pr_isolation_get_features()->has_namespaces) {
        snprintf(workspace->path, sizeof workspace->path, PR_WORKSPACE_PATH);
        return pr_mounts_create_workspace(limits, &workspace->mount_namespace_fd,
                                          &workspace->directory_fd, err);
    }
    /* destroy_entry removes `workspace->path`, so it is set only after the directory exists. */
    char path[sizeof workspace->path];
    if (!pr_directory_create_private(pr_isolation_get_config()->workspace_root, path, sizeof path,
                                     err))
        return false;
    memcpy(workspace->path, path, sizeof path);
    workspace->directory_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return workspace->directory_fd >= 0 ||
           pr_error_set_system(err, "cannot open the working directory %s", path);
}

static bool create_ruleset(struct pr_workspace *workspace, struct pr_error *err) {
    int abi = pr_isolation_get_features()->landlock_abi;
    if (abi == 0)
        return true;
    workspace->ruleset_fd =
        pr_landlock_create_ruleset(abi, pr_isolation_get_config(), workspace->directory_fd, err);
    return workspace->ruleset_fd >= 0;
}

static struct workspace_entry *create_entry(const struct pr_limits *limits, struct pr_error *err) {
    struct workspace_entry *entry = malloc(sizeof *entry);
    if (!entry) {
        pr_error_set_system(err, "cannot allocate a workspace");
        return nullptr;
    }
    *entry = (struct workspace_entry){
        .workspace = {.directory_fd = -1, .mount_namespace_fd = -1, .ruleset_fd = -1},
        .disk_limit = limits->disk,
        .file_limit = limits->files,
    };
    if (create_directory(&entry->workspace, limits, err) && create_ruleset(&entry->workspace, err))
        return entry;
    destroy_entry(entry);
    return nullptr;
}

/* Unlinks and returns an idle entry with the quotas of `limits`, or returns null. */
static struct workspace_entry *pop_idle_entry(const struct pr_limits *limits) {
    for (struct workspace_entry **link = &idle_entries; *link; link = &(*link)->next) {
        struct workspace_entry *entry = *link;
        if (entry->disk_limit == limits->disk && entry->file_limit == limits->files) {
            *link = entry->next;
            return entry;
        }
    }
    return nullptr;
}

/* Adds `entry` to the idle list, and destroys the oldest entry if the list is then too long. */
static void push_idle_entry(struct workspace_entry *entry) {
    entry->next = idle_entries;
    idle_entries = entry;
    for (int count = 1; entry->next && count < MAX_IDLE_WORKSPACE_COUNT; count++)
        entry = entry->next;
    if (entry->next)
        destroy_entry(TAKE_PTR(entry->next));
}

struct pr_workspace *pr_workspace_acquire(const struct pr_limits *limits, struct pr_error *err) {
    struct workspace_entry *entry = pop_idle_entry(limits);
    if (!entry)
        entry = create_entry(limits, err);
    if (!entry)
        return nullptr;
    if (pr_create_dataset_links(entry->workspace.directory_fd))
        return &entry->workspace;
    pr_error_set_system(err, "cannot create the dataset links in the working directory");
    destroy_entry(entry);
    return nullptr;
}

/* Returns true, and sets `usage`, if the host asked for artifacts and the directory has a regular
 * file other than the source. */
static bool find_artifacts(const struct workspace_entry *entry,
                           const struct pr_spawn_params *params, struct pr_directory_usage *usage) {
    int directory_fd = entry->workspace.directory_fd;
    if (!params->sends_directory || params->role == PR_ROLE_SESSION ||
        fchmod(directory_fd, S_IRWXU) != 0)
        return false;
    struct pr_directory_usage measured =
        pr_directory_measure_usage(directory_fd, ".", entry->file_limit);
    if (measured.regular_files <= measured.has_source)
        return false;
    *usage = measured;
    return true;
}

void pr_workspace_release(struct pr_workspace *workspace, const struct pr_spawn_params *params,
                          struct pr_exit_event *event) {
    struct workspace_entry *entry = (struct workspace_entry *)workspace;
    struct pr_directory_usage usage = {};
    event->directory_transferred = find_artifacts(entry, params, &usage);
    if (event->directory_transferred) {
        *workspace->path = '\0'; /* the host removes the directory */
        destroy_entry(entry);
    } else if (pr_directory_remove_contents(workspace->directory_fd, &usage)) {
        push_idle_entry(entry);
    } else {
        destroy_entry(entry);
    }
    event->disk_bytes = usage.bytes;
    event->disk_files = usage.files;
}
