/* access.h: decides which clients may use the HTTP server, by token and by origin. */
#pragma once

#include "common/base/error.h"

struct pr_access;

/* Reads one token from each line of `token_file`. If `token_file` is null, no token is required.
 * Returns null and sets `err` on failure. */
struct pr_access *pr_access_new(const char *token_file, struct pr_error *err);
/* Frees `access`, which may be null. */
void pr_access_free(struct pr_access *access);

static inline void pr_access_freep(struct pr_access **access) {
    pr_access_free(*access);
}

#define cleanup_access [[gnu::cleanup(pr_access_freep)]]

bool pr_access_is_token_required(const struct pr_access *access);
/* Returns whether `token`, which may be null, is valid or no token is required. */
bool pr_access_is_token_accepted(const struct pr_access *access, const char *token);
/* Returns a static error message if a request with these headers may come from a web page, and
 * otherwise null. Each header may be null. */
const char *pr_access_find_origin_error(const struct pr_access *access, const char *host_header,
                                        const char *origin_header);
