/* zip_reader.h: reads the members of a zip archive into memory. Nothing is extracted to disk.
 * Error messages call the archive or member `display_name`. */
#pragma once

#include "host/util/file_reader.h"

#include <stdint.h>

/* A reference-counted open archive. */
struct pr_zip;

struct pr_zip_member {
    const char *name; /* UTF-8, borrowed from the archive; null if the member is unreadable */
    uint64_t size;    /* the declared uncompressed size, which is untrusted */
    bool is_symlink;
};

/* Opens the regular file at `path`. Returns null on failure. */
struct pr_zip *pr_zip_open_file(const char *path, const char *display_name, struct pr_error *err);
/* Opens the archive in `bytes`. Takes ownership of `bytes`, also when it fails and returns null. */
struct pr_zip *pr_zip_open_bytes(GString *bytes, const char *display_name, struct pr_error *err);
struct pr_zip *pr_zip_ref(struct pr_zip *zip);
/* Releases a reference to `zip`, which may be null. */
void pr_zip_unref(struct pr_zip *zip);

static inline void pr_zip_freep(struct pr_zip **zip) {
    pr_zip_unref(*zip);
}

#define cleanup_zip [[gnu::cleanup(pr_zip_freep)]]

size_t pr_zip_count_members(const struct pr_zip *zip);
struct pr_zip_member pr_zip_get_member(const struct pr_zip *zip, size_t index);
/* Returns the decompressed member at `index`, which the caller frees. Returns null if the member is
 * corrupt or exceeds `max_size` bytes, whatever size it declares. */
GString *pr_zip_read_member(const struct pr_zip *zip, size_t index, const char *display_name,
                            size_t max_size, struct pr_error *err);
