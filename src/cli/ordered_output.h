/* ordered_output.h: writes the output of items that finish in any order, in the order in which they
 * were added, with bounded memory. Also draws the progress bar. */
#pragma once

#include "common/base/error.h"

#include <glib.h>

struct pr_ordered_output;

/* The ordered output owns each item, and frees it after writing it. */
struct pr_output_item {
    size_t index;
    void *context;
    GString *printed_text; /* The item's part of the output descriptor. */
    GString *results_text; /* The item's part of results.jsonl. */
};

/* Writes `item_count` items to `fd`, and to results.jsonl in `output_directory` unless that is
 * null. Returns null with `err` set if that file cannot be created. */
struct pr_ordered_output *pr_ordered_output_new(int fd, size_t item_count,
                                                const char *output_directory, struct pr_error *err);
/* Discards unwritten items. Does nothing if `output` is null. */
void pr_ordered_output_free(struct pr_ordered_output *output);

static inline void pr_ordered_output_freep(struct pr_ordered_output **output) {
    pr_ordered_output_free(*output);
}

#define cleanup_ordered_output [[gnu::cleanup(pr_ordered_output_freep)]]

/* Returns whether items remain to be added, and the finished items that wait for an earlier one are
 * within the memory bound. */
bool pr_ordered_output_can_add_item(const struct pr_ordered_output *output);
struct pr_output_item *pr_ordered_output_add_item(struct pr_ordered_output *output, void *context);
/* Writes the finished items that precede the first unfinished one. */
[[nodiscard]] bool pr_ordered_output_flush_items(struct pr_ordered_output *output,
                                                 struct pr_error *err);
/* Returns whether all `item_count` items have been written. */
bool pr_ordered_output_is_complete(const struct pr_ordered_output *output);
/* Atomically replaces results.jsonl, if there is an output directory. */
[[nodiscard]] bool pr_ordered_output_commit_results(struct pr_ordered_output *output,
                                                    struct pr_error *err);

/* Makes the next flush fail with `err`. The item must still be marked as finished. */
void pr_output_item_set_error(struct pr_output_item *item, const struct pr_error *err);
void pr_output_item_mark_finished(struct pr_output_item *item);
