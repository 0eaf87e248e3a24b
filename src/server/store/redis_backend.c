#include "server/store/redis_backend.h"

#include "common/base/os.h"
#include "server/core/scheduler.h"

#include <hiredis/hiredis.h>
#include <inttypes.h>

static const char SCRIPT[] = {
#embed "redis.lua"
    , 0};

constexpr int DEFAULT_PORT = 6379;
constexpr time_t CONNECT_TIMEOUT_SECONDS = 2;
constexpr time_t REPLY_TIMEOUT_SECONDS = 10;
constexpr int64_t RECONNECT_DELAY_US = 200'000;
constexpr size_t INTEGER_STRING_SIZE = 24;

struct connection {
    GUri *url;
    struct pr_store_limits limits;
    char *script_sha1;
    redisContext *redis;     /* null while disconnected */
    int64_t last_failure_us; /* the time of the last failed connection attempt */
};

/* The arguments of redisCommandArgv. */
struct argument_list {
    GArray *values, *sizes;
    GStringChunk *integer_strings;
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(redisReply, freeReplyObject)

/* Sets `err` from `error_reply` or, if that is null, from the connection's state. Disconnects and
 * returns false. */
static bool disconnect_with_error(struct connection *connection, const redisReply *error_reply,
                                  struct pr_error *err) {
    pr_error_set(err, PR_SYSTEM, "Redis at %s: %s", g_uri_get_host(connection->url),
                 error_reply         ? error_reply->str
                 : connection->redis ? connection->redis->errstr
                                     : "out of memory");
    g_clear_pointer(&connection->redis, redisFree);
    return false;
}

/* Takes ownership of `raw_reply` and returns it. If it is null or an error reply, disconnects and
 * returns null instead. */
static redisReply *filter_error_reply(struct connection *connection, void *raw_reply,
                                      struct pr_error *err) {
    g_autoptr(redisReply) reply = raw_reply;
    if (reply && reply->type != REDIS_REPLY_ERROR)
        return g_steal_pointer(&reply);
    disconnect_with_error(connection, reply, err);
    return nullptr;
}

/* Like filter_error_reply, but frees the reply. */
static bool check_reply(struct connection *connection, void *raw_reply, struct pr_error *err) {
    g_autoptr(redisReply) reply = filter_error_reply(connection, raw_reply, err);
    return reply != nullptr;
}

static void append_bytes(struct argument_list *arguments, struct pr_span bytes) {
    g_array_append_val(arguments->values, bytes.data);
    g_array_append_val(arguments->sizes, bytes.size);
}

/* Appends `string`, or an empty argument if it is null. */
static void append_string(struct argument_list *arguments, const char *string) {
    append_bytes(arguments, pr_span_from_string(string));
}

static void append_integer(struct argument_list *arguments, int64_t integer) {
    char digits[INTEGER_STRING_SIZE];
    snprintf(digits, sizeof digits, "%" PRId64, integer);
    append_string(arguments, g_string_chunk_insert(arguments->integer_strings, digits));
}

static void append_job(struct argument_list *arguments, const struct pr_stored_job *job) {
    const char *strings[] = {job->id,      job->kind,      job->fingerprint,
                             job->payload, job->bundle_id, job->result};
    PR_FOR_EACH(string, strings) {
        append_string(arguments, *string);
    }
    append_integer(arguments, job->retains_payload);
    append_integer(arguments, job->created_ms);
}

/* Runs `operation_name` of redis.lua, and returns the reply or null with `err` set. */
static redisReply *run_script(struct connection *connection, const char *operation_name,
                              const struct pr_transaction *transaction, bool sends_bundle,
                              struct pr_error *err) {
    g_autoptr(GArray) values = g_array_new(false, false, sizeof(char *));
    g_autoptr(GArray) sizes = g_array_new(false, false, sizeof(size_t));
    g_autoptr(GStringChunk) integer_strings = g_string_chunk_new(INTEGER_STRING_SIZE);
    struct argument_list arguments = {
        .values = values, .sizes = sizes, .integer_strings = integer_strings};
    const char *strings[] = {"EVALSHA", connection->script_sha1, "0", operation_name,
                             g_get_host_name()};
    PR_FOR_EACH(string, strings) {
        append_string(&arguments, *string);
    }
    append_integer(&arguments, PR_LEASE_TIMEOUT_MS);
    append_integer(&arguments, connection->limits.retention_ms);
    append_integer(&arguments, (int64_t)connection->limits.queue_limit);
    append_integer(&arguments, (int64_t)transaction->count);
    struct pr_span bundle = pr_span_from_string(nullptr);
    if (sends_bundle)
        bundle.data = g_bytes_get_data(transaction->bundle, &bundle.size);
    append_bytes(&arguments, bundle);
    for (size_t i = 0; transaction->jobs && i < transaction->jobs->len; i++)
        append_job(&arguments, pr_transaction_get_job(transaction, i));
    void *reply =
        redisCommandArgv(connection->redis, (int)values->len, (const char **)(void *)values->data,
                         (size_t *)(void *)sizes->data);
    return filter_error_reply(connection, reply, err);
}

static bool send_credentials(struct connection *connection, struct pr_error *err) {
    const char *user = g_uri_get_user(connection->url);
    const char *password = g_uri_get_password(connection->url);
    return !password ||
           check_reply(connection,
                       *user ? redisCommand(connection->redis, "AUTH %s %s", user, password)
                             : redisCommand(connection->redis, "AUTH %s", password),
                       err);
}

static bool select_database(struct connection *connection, struct pr_error *err) {
    const char *path = g_uri_get_path(connection->url);
    return strlen(path) < 2 ||
           check_reply(connection, redisCommand(connection->redis, "SELECT %s", path + 1), err);
}

static bool connect_to_server(struct connection *connection, struct pr_error *err) {
    int port = g_uri_get_port(connection->url);
    connection->redis =
        redisConnectWithTimeout(g_uri_get_host(connection->url), port > 0 ? port : DEFAULT_PORT,
                                (struct timeval){.tv_sec = CONNECT_TIMEOUT_SECONDS});
    if (!connection->redis || connection->redis->err ||
        redisSetTimeout(connection->redis, (struct timeval){.tv_sec = REPLY_TIMEOUT_SECONDS}) !=
            REDIS_OK)
        return disconnect_with_error(connection, nullptr, err);
    if (!send_credentials(connection, err) || !select_database(connection, err) ||
        !check_reply(connection, redisCommand(connection->redis, "SCRIPT LOAD %s", SCRIPT), err))
        return false;
    g_autoptr(redisReply) version = run_script(
        connection, "open", &(struct pr_transaction){.count = PR_STORE_FORMAT_VERSION}, false, err);
    if (version && pr_backend_check_version("Redis", version->integer, err))
        return true;
    g_clear_pointer(&connection->redis, redisFree);
    return false;
}

/* Copies `rows` into the jobs of `transaction`. A row is the modified flag followed by the columns.
 */
static void parse_rows(struct pr_transaction *transaction, const redisReply *rows) {
    for (size_t i = 0; i < rows->elements && rows->element[i]->elements == PR_COLUMN_COUNT + 1;
         i++) {
        redisReply **row = rows->element[i]->element;
        const char *columns[PR_COLUMN_COUNT];
        for (size_t column = 0; column < PR_COLUMN_COUNT; column++)
            columns[column] = row[column + 1]->str;
        struct pr_stored_job *job = i < transaction->jobs->len
                                        ? pr_transaction_get_job(transaction, i)
                                        : pr_transaction_add_job(transaction, "");
        pr_stored_job_parse_row(job, columns);
        job->was_modified = row[0]->integer;
    }
}

static bool try_transaction(struct connection *connection, struct pr_transaction *transaction,
                            bool sends_bundle, struct pr_error *err) {
    static const char *const operation_names[PR_STORE_OPERATION_COUNT] = {
        [PR_STORE_ADD] = "add",
        [PR_STORE_GET] = "get",
        [PR_STORE_CLAIM] = "claim",
        [PR_STORE_RENEW] = "renew",
        [PR_STORE_FINISH] = "finish",
        [PR_STORE_REMOVE] = "remove",
        [PR_STORE_FETCH_BUNDLE] = "fetch_bundle",
        [PR_STORE_PURGE] = "purge",
    };
    g_autoptr(redisReply) reply = run_script(connection, operation_names[transaction->operation],
                                             transaction, sends_bundle, err);
    if (!reply)
        return false;
    if (reply->type == REDIS_REPLY_STATUS && strcmp(reply->str, "BUNDLE") == 0 && !sends_bundle)
        return try_transaction(connection, transaction, true, err);
    if (reply->type == REDIS_REPLY_STATUS)
        return pr_error_set_queue_full(err);
    if (reply->type == REDIS_REPLY_STRING)
        transaction->bundle = g_bytes_new(reply->str, reply->len);
    if (reply->type == REDIS_REPLY_INTEGER)
        transaction->count = (size_t)reply->integer;
    parse_rows(transaction, reply);
    return true;
}

/* Every operation is idempotent, so a transaction is retried once after a lost connection. For a
 * short time after a failed connection attempt, transactions fail immediately so that no backlog
 * accumulates. */
static bool execute_transaction(void *pointer, struct pr_transaction *transaction,
                                struct pr_error *err) {
    struct connection *connection = pointer;
    if (connection->redis) {
        bool succeeded = try_transaction(connection, transaction, false, err);
        if (connection->redis)
            return succeeded;
    }
    if (pr_get_monotonic_us() - connection->last_failure_us < RECONNECT_DELAY_US)
        return pr_error_set(err, PR_SYSTEM, "Redis at %s is unreachable",
                            g_uri_get_host(connection->url));
    if (connect_to_server(connection, err))
        return try_transaction(connection, transaction, false, err);
    connection->last_failure_us = pr_get_monotonic_us();
    return false;
}

static void close_connection(void *pointer) {
    struct connection *connection = pointer;
    g_clear_pointer(&connection->redis, redisFree);
    g_uri_unref(connection->url);
    g_free(connection->script_sha1);
    g_free(connection);
}

static void *open_connection(const char *location, struct pr_store_limits limits,
                             struct pr_error *err) {
    g_autoptr(GUri) url = g_uri_parse(location, G_URI_FLAGS_HAS_PASSWORD, nullptr);
    if (!url || strcmp(g_uri_get_scheme(url), "redis") != 0 ||
        pr_span_from_string(g_uri_get_host(url)).size == 0) {
        pr_error_set(
            err, PR_BAD_INPUT,
            "--store: expected a file, or redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE]");
        return nullptr;
    }
    struct connection *connection = g_new(struct connection, 1);
    *connection = (struct connection){
        .url = g_steal_pointer(&url),
        .limits = limits,
        .script_sha1 = g_compute_checksum_for_string(G_CHECKSUM_SHA1, SCRIPT, -1),
    };
    if (connect_to_server(connection, err))
        return connection;
    close_connection(connection);
    return nullptr;
}

const struct pr_store_backend pr_redis_backend = {
    .open_connection = open_connection,
    .execute_transaction = execute_transaction,
    .close_connection = close_connection,
};
