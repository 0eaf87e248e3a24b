/* bundle.h: serializes an assignment directory, so that a queued job can carry it to another
 * machine. A bundle has the format of common/ipc/file_list.h. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"

#include <glib.h>

/* Returns a new bundle of `path`, which is a directory or one test file, or null on failure. */
GBytes *pr_bundle_pack_path(const char *path, struct pr_error *err);
/* Returns a newly allocated digest of the metadata of the files that the bundle of `path` would
 * contain. The digest changes when one of them changes. Reads no file contents. */
char *pr_bundle_compute_fingerprint(const char *path);
/* Extracts `bundle` into a new private temporary directory and returns its path, or null on
 * failure. The caller removes the directory and frees the path. */
char *pr_bundle_unpack_files(struct pr_span bundle, struct pr_error *err);
