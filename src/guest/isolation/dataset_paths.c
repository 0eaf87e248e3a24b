#include "guest/isolation/dataset_paths.h"

#include "common/base/os.h"
#include "guest/isolation/isolation.h"
#include "guest/isolation/mounts.h"

#include <stdio.h>
#include <string.h>

/* Writes the path of dataset `index`, followed by `suffix`, to `target`. Returns false if the
 * result is too long. */
static bool format_dataset_path(size_t index, const char *suffix, char target[PATH_MAX]) {
    const struct pr_zygote_config *config = pr_isolation_get_config();
    int length = pr_isolation_get_features()->has_namespaces
                     ? snprintf(target, PATH_MAX, PR_DATASETS_PATH "/%s%s",
                                config->dataset_names[index], suffix)
                     : snprintf(target, PATH_MAX, "%s%s", config->dataset_paths[index], suffix);
    return length < PATH_MAX;
}

bool pr_create_dataset_links(int directory_fd) {
    char *const *names = pr_isolation_get_config()->dataset_names;
    char target[PATH_MAX];
    for (size_t i = 0; names[i]; i++)
        if (!format_dataset_path(i, "", target) || symlinkat(target, directory_fd, names[i]) != 0)
            return false;
    return true;
}

bool pr_resolve_dataset_path(const char *relative_path, char target[PATH_MAX]) {
    char *const *names = pr_isolation_get_config()->dataset_names;
    for (size_t i = 0; names[i]; i++)
        if (pr_path_is_within(relative_path, names[i]))
            return format_dataset_path(i, relative_path + strlen(names[i]), target);
    return false;
}

bool pr_is_dataset_or_artifact_path(const char *path) {
    char *const *names = pr_isolation_get_config()->dataset_names;
    char dataset_path[PATH_MAX];
    for (size_t i = 0; names[i]; i++)
        if (format_dataset_path(i, "", dataset_path) && pr_path_is_within(path, dataset_path))
            return true;
    return pr_path_is_within(path, PR_ARTIFACTS_PATH);
}
