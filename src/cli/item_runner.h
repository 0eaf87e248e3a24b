/* item_runner.h: runs many items on the pool and prints their output in input order. */
#pragma once

#include "cli/ordered_output.h"
#include "host/supervisor/pool.h"

/* Calls `start_item` for each of `item_count` items as `pool` has free slots, and returns when all
 * are written. Each item must be marked as finished, by `start_item` or by a callback of its job.
 * Also writes results.jsonl in `output_directory`, unless that is null. */
[[nodiscard]] bool pr_run_items_in_order(struct pr_pool *pool, size_t item_count,
                                         void (*start_item)(struct pr_output_item *item),
                                         void *context, const char *output_directory,
                                         struct pr_error *err);
