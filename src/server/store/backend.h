/* backend.h: the interface that each database implements for the job store. Its functions block. */
#pragma once

#include "server/store/transaction.h"

constexpr int PR_STORE_FORMAT_VERSION = 1;
/* A job whose lease is not renewed for this long can be claimed by another worker. */
constexpr int64_t PR_LEASE_TIMEOUT_MS = 5000;

struct pr_store_limits {
    size_t queue_limit;   /* the maximum number of unfinished jobs */
    int64_t retention_ms; /* the lifetime of a result */
};

struct pr_store_backend {
    /* Returns a new connection to `location`, or null with `err` set. */
    void *(*open_connection)(const char *location, struct pr_store_limits limits,
                             struct pr_error *err);
    /* Executes `transaction` atomically, and stores the output in it. */
    bool (*execute_transaction)(void *connection, struct pr_transaction *transaction,
                                struct pr_error *err);
    void (*close_connection)(void *connection);
};

/* Fails unless `version`, which was read from `store_name`, is PR_STORE_FORMAT_VERSION. */
[[nodiscard]] bool pr_backend_check_version(const char *store_name, int64_t version,
                                            struct pr_error *err);
