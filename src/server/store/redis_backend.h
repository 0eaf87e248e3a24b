/* redis_backend.h: the job store in Redis. redis.lua implements the operations; this module
 * manages the connection and encodes the script's arguments. */
#pragma once

#include "server/store/backend.h"

extern const struct pr_store_backend pr_redis_backend;
