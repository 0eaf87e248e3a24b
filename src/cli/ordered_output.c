#include "cli/ordered_output.h"

#include "cli/print.h"
#include "host/report/progress_bar.h"
#include "host/util/file_writer.h"

/* While a slow item blocks the output, later items start until their output reaches this size. */
constexpr size_t MAX_BUFFERED_SIZE = 24 << 20;
constexpr size_t ITEM_OVERHEAD_SIZE = 256;

struct pr_ordered_output {
    int fd;
    bool is_terminal;
    struct pr_atomic_file *results_file; /* May be null. */
    struct pr_progress_bar *progress_bar;
    GQueue queue; /* The unwritten items, as struct queued_item. */
    size_t item_count, added_count, finished_count;
    size_t buffered_size;
    struct pr_error item_error;
};

struct queued_item {
    struct pr_output_item item; /* The first member, so that the pointers are convertible. */
    struct pr_ordered_output *output;
    bool is_finished;
};

struct pr_ordered_output *pr_ordered_output_new(int fd, size_t item_count,
                                                const char *output_directory,
                                                struct pr_error *err) {
    struct pr_atomic_file *results_file =
        output_directory ? pr_atomic_file_open(output_directory, "results.jsonl", err) : nullptr;
    if (output_directory && !results_file)
        return nullptr;
    struct pr_ordered_output *output = g_new(struct pr_ordered_output, 1);
    *output = (struct pr_ordered_output){.fd = fd,
                                         .is_terminal = isatty(fd),
                                         .results_file = results_file,
                                         .progress_bar = pr_progress_bar_new(item_count),
                                         .queue = G_QUEUE_INIT,
                                         .item_count = item_count};
    return output;
}

static void free_queued_item(void *pointer) {
    struct queued_item *queued = pointer;
    g_string_free(queued->item.printed_text, true);
    g_string_free(queued->item.results_text, true);
    g_free(queued);
}

void pr_ordered_output_free(struct pr_ordered_output *output) {
    if (!output)
        return;
    pr_progress_bar_erase(output->progress_bar);
    pr_progress_bar_free(output->progress_bar);
    pr_atomic_file_free(output->results_file);
    g_queue_clear_full(&output->queue, free_queued_item);
    g_free(output);
}

static size_t get_memory_size(const struct pr_output_item *item) {
    return item->printed_text->allocated_len + item->results_text->allocated_len +
           ITEM_OVERHEAD_SIZE;
}

bool pr_ordered_output_can_add_item(const struct pr_ordered_output *output) {
    return output->added_count < output->item_count && output->buffered_size < MAX_BUFFERED_SIZE;
}

struct pr_output_item *pr_ordered_output_add_item(struct pr_ordered_output *output, void *context) {
    struct queued_item *queued = g_new(struct queued_item, 1);
    *queued = (struct queued_item){.item = {.index = output->added_count++,
                                            .context = context,
                                            .printed_text = g_string_new(nullptr),
                                            .results_text = g_string_new(nullptr)},
                                   .output = output};
    g_queue_push_tail(&output->queue, queued);
    return &queued->item;
}

static bool write_item(struct pr_ordered_output *output, const struct pr_output_item *item,
                       struct pr_error *err) {
    if (output->is_terminal && item->printed_text->len > 0)
        pr_progress_bar_erase(output->progress_bar);
    return (!output->results_file ||
            pr_atomic_file_write(output->results_file, pr_string_to_span(item->results_text),
                                 err)) &&
           pr_print_text(output->fd, item->printed_text, err);
}

bool pr_ordered_output_flush_items(struct pr_ordered_output *output, struct pr_error *err) {
    if (output->item_error.kind) {
        *err = output->item_error;
        return false;
    }
    for (struct queued_item *queued;
         (queued = g_queue_peek_head(&output->queue)) && queued->is_finished;) {
        if (!write_item(output, &queued->item, err))
            return false;
        output->buffered_size -= get_memory_size(&queued->item);
        free_queued_item(g_queue_pop_head(&output->queue));
    }
    pr_progress_bar_update(output->progress_bar, output->finished_count);
    return true;
}

bool pr_ordered_output_is_complete(const struct pr_ordered_output *output) {
    return output->added_count == output->item_count && output->queue.length == 0;
}

bool pr_ordered_output_commit_results(struct pr_ordered_output *output, struct pr_error *err) {
    return !output->results_file || pr_atomic_file_commit(output->results_file, err);
}

void pr_output_item_set_error(struct pr_output_item *item, const struct pr_error *err) {
    ((struct queued_item *)item)->output->item_error = *err;
}

void pr_output_item_mark_finished(struct pr_output_item *item) {
    struct queued_item *queued = (struct queued_item *)item;
    queued->is_finished = true;
    queued->output->finished_count++;
    queued->output->buffered_size += get_memory_size(item);
}
