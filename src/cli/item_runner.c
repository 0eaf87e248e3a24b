#include "cli/item_runner.h"

bool pr_run_items_in_order(struct pr_pool *pool, size_t item_count,
                           void (*start_item)(struct pr_output_item *item), void *context,
                           const char *output_directory, struct pr_error *err) {
    cleanup_ordered_output struct pr_ordered_output *output =
        pr_ordered_output_new(STDOUT_FILENO, item_count, output_directory, err);
    if (!output)
        return false;
    bool succeeded = true;
    while (succeeded && !pr_ordered_output_is_complete(output)) {
        while (pr_ordered_output_can_add_item(output) && pr_pool_has_free_slot(pool))
            start_item(pr_ordered_output_add_item(output, context));
        pr_pool_process_events(pool);
        succeeded = pr_ordered_output_flush_items(output, err);
    }
    /* Running jobs point to their items, so they must finish before the items are freed. */
    while (pr_pool_process_events(pool))
        continue;
    return succeeded && pr_ordered_output_commit_results(output, err);
}
