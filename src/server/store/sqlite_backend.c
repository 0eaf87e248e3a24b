#include "server/store/sqlite_backend.h"

#include "server/core/scheduler.h"

#include <fcntl.h>
#include <sqlite3.h>

constexpr int APPLICATION_ID = 0x50726f63; /* "Proc" */
constexpr int BUSY_TIMEOUT_MS = 10'000;

/* The table `queue` has one small row for each unfinished job. `brief` is the job payload, and
 * `place` is the position in the queue. Renaming a column requires a new format version. */
static const char SCHEMA[] =
    "CREATE TABLE jobs (id TEXT PRIMARY KEY, kind TEXT, fingerprint TEXT, bundle TEXT,"
    " keeps_brief INTEGER, created INTEGER, finished INTEGER, result TEXT, brief TEXT);"
    "CREATE INDEX jobs_by_end ON jobs (finished) WHERE finished IS NOT NULL;"
    "CREATE TABLE queue (place INTEGER PRIMARY KEY, id TEXT UNIQUE, bundle TEXT,"
    " attempts INTEGER DEFAULT 0, renewed INTEGER);"
    "CREATE INDEX queue_by_lease ON queue (renewed);"
    "CREATE TABLE bundles (id TEXT PRIMARY KEY, bytes BLOB);";

/* Selects the columns of enum pr_job_column for the unexpired job `:id`. */
#define SELECT_JOB(payload_expression)                                                             \
    "SELECT jobs.id, CASE WHEN finished THEN 3 WHEN renewed THEN 2 ELSE 1 END, kind, "             \
    "fingerprint, " payload_expression ", jobs.bundle, result, attempts, created, finished "       \
    "FROM jobs LEFT JOIN queue USING (id) "                                                        \
    "WHERE id = :id AND (finished IS NULL OR finished > :now - :retention)"

struct connection {
    sqlite3 *database;
    GHashTable *statements; /* maps the address of an SQL literal to its prepared statement */
    char *location;
    struct pr_store_limits limits;
    bool is_fully_synchronous;
};

/* The state of one transaction. Once `has_failed` is set, all further statements are skipped. */
struct query {
    struct connection *connection;
    struct pr_transaction *transaction;
    struct pr_error *err;
    int64_t now_ms;
    bool has_failed;
};

/* Records the database's last error, unless `query` has already failed. Returns false. */
static bool record_failure(struct query *query) {
    if (!query->has_failed)
        pr_error_set(query->err, PR_SYSTEM, "%s: %s", query->connection->location,
                     sqlite3_errmsg(query->connection->database));
    query->has_failed = true;
    return false;
}

/* Binds the named parameters that `statement` uses. A null string or a zero is left as NULL. */
static void bind_parameters(sqlite3_stmt *statement, const struct query *query,
                            const struct pr_stored_job *job) {
    const struct {
        const char *name, *string;
        int64_t integer;
    } parameters[] = {
        {.name = ":id", .string = job->id},
        {.name = ":kind", .string = job->kind},
        {.name = ":fingerprint", .string = job->fingerprint},
        {.name = ":payload", .string = job->payload},
        {.name = ":bundle", .string = job->bundle_id},
        {.name = ":result", .string = job->result},
        {.name = ":retains_payload", .integer = job->retains_payload},
        {.name = ":created", .integer = job->created_ms},
        {.name = ":now", .integer = query->now_ms},
        {.name = ":retention", .integer = query->connection->limits.retention_ms},
        {.name = ":lease", .integer = PR_LEASE_TIMEOUT_MS},
    };
    PR_FOR_EACH(parameter, parameters) {
        int index = sqlite3_bind_parameter_index(statement, parameter->name);
        if (index && parameter->string)
            sqlite3_bind_text(statement, index, parameter->string, -1, SQLITE_TRANSIENT);
        else if (index && parameter->integer)
            sqlite3_bind_int64(statement, index, parameter->integer);
    }
    int bytes_index = sqlite3_bind_parameter_index(statement, ":bytes");
    if (bytes_index)
        sqlite3_bind_blob64(statement, bytes_index,
                            g_bytes_get_data(query->transaction->bundle, nullptr),
                            g_bytes_get_size(query->transaction->bundle), SQLITE_STATIC);
}

static void reset_statement(sqlite3_stmt *statement) {
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
}

/* A cached statement that is positioned on a row. Its cleanup resets the statement. */
typedef sqlite3_stmt result_row;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(result_row, reset_statement)

/* Runs the string literal `sql` with the parameters of `job`, which may be null. Returns the first
 * row, or null if there is none or the statement fails. */
static result_row *fetch_row(struct query *query, const char *sql,
                             const struct pr_stored_job *job) {
    struct connection *connection = query->connection;
    if (query->has_failed)
        return nullptr;
    sqlite3_stmt *statement = g_hash_table_lookup(connection->statements, sql);
    if (!statement) {
        if (sqlite3_prepare_v2(connection->database, sql, -1, &statement, nullptr) != SQLITE_OK) {
            record_failure(query);
            return nullptr;
        }
        g_hash_table_insert(connection->statements, (char *)sql, statement);
    }
    bind_parameters(statement, query, job ? job : &(struct pr_stored_job){});
    int status = sqlite3_step(statement);
    if (status == SQLITE_ROW)
        return statement;
    if (status != SQLITE_DONE)
        record_failure(query);
    reset_statement(statement);
    return nullptr;
}

/* Runs `sql` like fetch_row, and returns whether it modified a row. */
static bool run_statement(struct query *query, const char *sql, const struct pr_stored_job *job) {
    g_autoptr(result_row) row = fetch_row(query, sql, job);
    return !row && !query->has_failed && sqlite3_changes(query->connection->database) > 0;
}

/* Returns the first column of the first row of `sql`, or 0 if there is no row. */
static int64_t fetch_integer(struct query *query, const char *sql,
                             const struct pr_stored_job *job) {
    g_autoptr(result_row) row = fetch_row(query, sql, job);
    return row ? sqlite3_column_int64(row, 0) : 0;
}

/* Runs the semicolon-separated statements in `sql`, without parameters or caching. */
static bool run_script(struct query *query, const char *sql) {
    return !query->has_failed && (sqlite3_exec(query->connection->database, sql, nullptr, nullptr,
                                               nullptr) == SQLITE_OK ||
                                  record_failure(query));
}

/* Overwrites `job` with the row that `sql` selects. Returns false if there is no row. */
static bool fetch_job(struct query *query, const char *sql, struct pr_stored_job *job) {
    g_autoptr(result_row) row = fetch_row(query, sql, job);
    if (!row)
        return false;
    const char *columns[PR_COLUMN_COUNT];
    for (int i = 0; i < PR_COLUMN_COUNT; i++)
        columns[i] = (const char *)sqlite3_column_text(row, i);
    pr_stored_job_parse_row(job, columns);
    return true;
}

static bool find_job(struct query *query, struct pr_stored_job *job) {
    return fetch_job(query, SELECT_JOB("CASE WHEN keeps_brief THEN brief END"), job);
}

static void get_job(struct query *query, struct pr_stored_job *job) {
    find_job(query, job);
}

static size_t count_unfinished_jobs(struct query *query) {
    return (size_t)fetch_integer(query, "SELECT count(*) FROM queue", nullptr);
}

static void add_job(struct query *query, struct pr_stored_job *job) {
    if (job->fingerprint && find_job(query, job))
        return;
    job->was_modified = run_statement(
        query,
        "REPLACE INTO jobs VALUES (:id, :kind, :fingerprint, :bundle, :retains_payload, :created, "
        "CASE WHEN :result IS NOT NULL THEN :now END, :result, :payload)",
        job);
    job->state = job->result ? PR_STORED_DONE : PR_STORED_QUEUED;
    if (job->result)
        return;
    if (query->transaction->bundle &&
        !fetch_integer(query, "SELECT 1 FROM bundles WHERE id = :bundle", job))
        run_statement(query, "INSERT INTO bundles VALUES (:bundle, :bytes)", job);
    run_statement(query, "INSERT INTO queue (id, bundle) VALUES (:id, :bundle)", job);
    if (count_unfinished_jobs(query) > query->connection->limits.queue_limit) {
        pr_error_set_queue_full(query->err);
        query->has_failed = true;
    }
}

/* Leases the job whose ID `sql` selects. Returns false if it selects none. */
static bool claim_job(struct query *query, const char *sql) {
    g_autoptr(result_row) row = fetch_row(query, sql, nullptr);
    if (!row)
        return false;
    struct pr_stored_job *job =
        pr_transaction_add_job(query->transaction, (const char *)sqlite3_column_text(row, 0));
    g_clear_pointer(&row, reset_statement);
    run_statement(query, "UPDATE queue SET renewed = :now, attempts = attempts + 1 WHERE id = :id",
                  job);
    return fetch_job(query, SELECT_JOB("brief"), job);
}

/* A renewal time in the future means that the clock was set back, so that lease also expires. */
static void claim_jobs(struct query *query) {
    if (claim_job(query, "SELECT id FROM queue "
                         "WHERE renewed < :now - :lease OR renewed > :now + :lease LIMIT 1"))
        return;
    while (query->transaction->jobs->len < query->transaction->count &&
           claim_job(query, "SELECT id FROM queue WHERE renewed IS NULL ORDER BY place LIMIT 1"))
        continue;
}

static void renew_lease(struct query *query, struct pr_stored_job *job) {
    bool is_queued = run_statement(query, "UPDATE queue SET renewed = :now WHERE id = :id", job);
    job->state = is_queued ? PR_STORED_RUNNING : PR_STORED_ABSENT;
}

static bool dequeue_job(struct query *query, const struct pr_stored_job *job) {
    return run_statement(query, "DELETE FROM queue WHERE id = :id", job);
}

static void finish_job(struct query *query, struct pr_stored_job *job) {
    job->was_modified = dequeue_job(query, job) &&
                        run_statement(query,
                                      "UPDATE jobs SET result = :result, finished = :now, "
                                      "brief = CASE WHEN keeps_brief THEN brief END WHERE id = :id",
                                      job);
    job->finished_ms = query->now_ms;
}

static void remove_job(struct query *query, struct pr_stored_job *job) {
    job->was_modified = find_job(query, job);
    dequeue_job(query, job);
    run_statement(query, "DELETE FROM jobs WHERE id = :id", job);
}

static void fetch_bundle(struct query *query, struct pr_stored_job *job) {
    g_autoptr(result_row) row =
        fetch_row(query, "SELECT bytes FROM bundles WHERE id = :bundle", job);
    if (row)
        query->transaction->bundle =
            g_bytes_new(sqlite3_column_blob(row, 0), (size_t)sqlite3_column_bytes(row, 0));
}

static void purge_expired_records(struct query *query) {
    run_statement(query,
                  "DELETE FROM jobs WHERE rowid IN "
                  "(SELECT rowid FROM jobs WHERE finished <= :now - :retention LIMIT 10000)",
                  nullptr);
    run_statement(
        query,
        "DELETE FROM bundles WHERE id NOT IN (SELECT bundle FROM queue WHERE bundle IS NOT NULL)",
        nullptr);
    query->transaction->count = count_unfinished_jobs(query);
}

/* Waits for fsync only in transactions that are acknowledged to a client: queueing and removal.
 * After a power failure, the work of any other lost transaction is repeated. */
static void select_durability(struct query *query) {
    const struct pr_transaction *transaction = query->transaction;
    bool must_be_durable =
        transaction->operation == PR_STORE_REMOVE ||
        (transaction->operation == PR_STORE_ADD && !pr_transaction_get_job(transaction, 0)->result);
    if (must_be_durable != query->connection->is_fully_synchronous &&
        run_script(query,
                   must_be_durable ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = NORMAL"))
        query->connection->is_fully_synchronous = must_be_durable;
}

static bool execute_transaction(void *connection, struct pr_transaction *transaction,
                                struct pr_error *err) {
    static const struct operation {
        void (*run_per_job)(struct query *query, struct pr_stored_job *job);
        void (*run_once)(struct query *query);
    } operations[PR_STORE_OPERATION_COUNT] = {
        [PR_STORE_ADD] = {.run_per_job = add_job},
        [PR_STORE_GET] = {.run_per_job = get_job},
        [PR_STORE_CLAIM] = {.run_once = claim_jobs},
        [PR_STORE_RENEW] = {.run_per_job = renew_lease},
        [PR_STORE_FINISH] = {.run_per_job = finish_job},
        [PR_STORE_REMOVE] = {.run_per_job = remove_job},
        [PR_STORE_FETCH_BUNDLE] = {.run_per_job = fetch_bundle},
        [PR_STORE_PURGE] = {.run_once = purge_expired_records},
    };
    const struct operation *operation = &operations[transaction->operation];
    struct query query = {.connection = connection, .transaction = transaction, .err = err};
    select_durability(&query);
    run_statement(&query, transaction->operation == PR_STORE_GET ? "BEGIN" : "BEGIN IMMEDIATE",
                  nullptr);
    query.now_ms = g_get_real_time() / 1000;
    if (operation->run_once)
        operation->run_once(&query);
    for (size_t i = 0; operation->run_per_job && i < transaction->jobs->len; i++)
        operation->run_per_job(&query, pr_transaction_get_job(transaction, i));
    run_statement(&query, "COMMIT", nullptr);
    if (query.has_failed)
        sqlite3_exec(query.connection->database, "ROLLBACK", nullptr, nullptr, nullptr);
    return !query.has_failed;
}

/* Creates the schema in an empty database; otherwise checks the application ID and the version. */
static bool initialize_schema(struct query *query) {
    const char *location = query->connection->location;
    run_script(query, "BEGIN IMMEDIATE");
    int64_t version = fetch_integer(query, "PRAGMA user_version", nullptr);
    if (!query->has_failed &&
        fetch_integer(query, "SELECT count(*) FROM sqlite_master", nullptr) == 0) {
        g_autofree char *pragmas =
            g_strdup_printf("PRAGMA application_id = %d; PRAGMA user_version = %d", APPLICATION_ID,
                            PR_STORE_FORMAT_VERSION);
        return run_script(query, SCHEMA) && run_script(query, pragmas) &&
               run_script(query, "COMMIT");
    }
    if (fetch_integer(query, "PRAGMA application_id", nullptr) != APPLICATION_ID)
        return !query->has_failed &&
               pr_error_set(
                   query->err, PR_BAD_INPUT,
                   "%s: this database is not a job store; its application_id is not proctor's",
                   location);
    return pr_backend_check_version(location, version, query->err) && run_script(query, "COMMIT");
}

static void finalize_statement(void *statement) {
    sqlite3_finalize(statement);
}

static void close_connection(void *pointer) {
    struct connection *connection = pointer;
    g_hash_table_unref(connection->statements);
    sqlite3_close(connection->database);
    g_free(connection->location);
    g_free(connection);
}

static void *open_connection(const char *location, struct pr_store_limits limits,
                             struct pr_error *err) {
    /* Create the file with mode 0600, because it will contain source code and hidden tests. */
    g_autofree char *path = g_canonicalize_filename(location, nullptr);
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0) {
        pr_error_set_errno(err, PR_BAD_INPUT, "cannot open --store %s", location);
        return nullptr;
    }
    close(fd);
    struct connection *connection = g_new(struct connection, 1);
    *connection = (struct connection){
        .statements = g_hash_table_new_full(nullptr, nullptr, nullptr, finalize_statement),
        .location = g_strdup(location),
        .limits = limits,
        .is_fully_synchronous = true,
    };
    struct query query = {
        .connection = connection, .transaction = &(struct pr_transaction){}, .err = err};
    if (sqlite3_open_v2(path, &connection->database, SQLITE_OPEN_READWRITE, nullptr) != SQLITE_OK ||
        sqlite3_busy_timeout(connection->database, BUSY_TIMEOUT_MS) != SQLITE_OK)
        record_failure(&query);
    else if (initialize_schema(&query) &&
             run_script(&query, "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL"))
        return connection;
    err->kind = PR_BAD_INPUT;
    close_connection(connection);
    return nullptr;
}

const struct pr_store_backend pr_sqlite_backend = {
    .open_connection = open_connection,
    .execute_transaction = execute_transaction,
    .close_connection = close_connection,
};
