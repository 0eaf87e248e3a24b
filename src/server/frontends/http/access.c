#include "server/frontends/http/access.h"

#include "host/util/file_reader.h"
#include "server/core/encoding.h"
#include "server/frontends/http/address.h"

constexpr size_t MAX_TOKEN_FILE_SIZE = 1 << 20;

struct pr_access {
    GHashTable *token_digests; /* null if no token is required */
};

static bool read_tokens(struct pr_access *access, const char *path, struct pr_error *err) {
    g_autoptr(GString) contents = pr_read_file(path, path, MAX_TOKEN_FILE_SIZE, true, err);
    if (!contents || !pr_check_is_text(contents, path, err))
        return false;
    access->token_digests = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    g_auto(GStrv) lines =
        g_strsplit_set(pr_strip_bom(pr_string_to_span(contents)).data, "\r\n", -1);
    for (char **line = lines; *line; line++)
        if (*g_strstrip(*line) && **line != '#')
            g_hash_table_add(access->token_digests, pr_compute_sha256(pr_span_from_string(*line)));
    return g_hash_table_size(access->token_digests) > 0 ||
           pr_error_set(err, PR_BAD_INPUT, "--token-file %s contains no token", path);
}

struct pr_access *pr_access_new(const char *token_file, struct pr_error *err) {
    cleanup_access struct pr_access *access = g_new0(struct pr_access, 1);
    return !token_file || read_tokens(access, token_file, err) ? TAKE_PTR(access) : nullptr;
}

void pr_access_free(struct pr_access *access) {
    if (access)
        g_clear_pointer(&access->token_digests, g_hash_table_unref);
    g_free(access);
}

bool pr_access_is_token_required(const struct pr_access *access) {
    return access->token_digests != nullptr;
}

/* Compares digests, so that the lookup time reveals nothing about a valid token. */
bool pr_access_is_token_accepted(const struct pr_access *access, const char *token) {
    if (!access->token_digests)
        return true;
    g_autofree char *digest = token ? pr_compute_sha256(pr_span_from_string(token)) : nullptr;
    return digest && g_hash_table_contains(access->token_digests, digest);
}

/* Any web page can make a browser send a request to loopback, and with DNS rebinding can read the
 * response. The browser then sends that page as the Origin, or the rebound name as the Host. */
const char *pr_access_find_origin_error(const struct pr_access *access, const char *host_header,
                                        const char *origin_header) {
    const char *separator = origin_header ? strstr(origin_header, "://") : nullptr;
    if (origin_header && !(separator && host_header &&
                           g_ascii_strcasecmp(separator + strlen("://"), host_header) == 0))
        return "the Origin header does not match the Host header; cross-origin requests are not "
               "allowed";
    if (!host_header || pr_access_is_token_required(access))
        return nullptr;
    const char *port;
    g_autofree char *host = pr_address_split_port(host_header, &port);
    if (g_ascii_strcasecmp(host, "localhost") == 0 || pr_address_is_loopback(host))
        return nullptr;
    return "the Host header must be localhost or a loopback address, because this server has no "
           "--token-file";
}
