/* dataset_paths.h: the paths of the policy's datasets, as a zygote's children see them. Each
 * dataset appears in the working directory as a symbolic link to a read-only path. */
#pragma once

#include <limits.h>

/* Creates the link of each dataset in `directory_fd`. Sets errno on failure. */
[[nodiscard]] bool pr_create_dataset_links(int directory_fd);
/* Writes the absolute path of `relative_path` to `target`, ignoring the link, which the run may
 * have replaced. Returns false if `relative_path` is in no dataset. */
bool pr_resolve_dataset_path(const char *relative_path, char target[PATH_MAX]);
/* Returns true if the absolute `path` is in a dataset, or in the /artifacts alias of the working
 * directory. */
bool pr_is_dataset_or_artifact_path(const char *path);
