/* sqlite_backend.h: the job store in one SQLite file, which processes on one machine can share. */
#pragma once

#include "server/store/backend.h"

extern const struct pr_store_backend pr_sqlite_backend;
