#include "cli/commands/screen.h"

#include "cli/exit_status.h"
#include "cli/item_runner.h"
#include "cli/job_setup.h"
#include "host/policy/policy_file.h"
#include "host/report/json_output.h"
#include "host/report/terminal_output.h"
#include "host/util/file_reader.h"

struct static_check_batch {
    const struct pr_cli_options *options;
    struct pr_pool *pool;
    struct pr_job job;
    int exit_status; /* The highest status of any file so far. */
};

struct source_file {
    struct pr_output_item *item;
    GString *source;
    char *name;
};

static void finish_item(struct pr_output_item *item, const struct pr_result *result) {
    struct static_check_batch *batch = item->context;
    const char *path = batch->options->operands[item->index];
    if (batch->options->json)
        pr_format_static_check_json(item->printed_text, path, result);
    else
        pr_format_static_check_result(item->printed_text, path, result);
    int status = result->verdict == PR_NO_SUBMISSION ? PR_EXIT_BAD_INPUT
                                                     : pr_get_verdict_exit_status(result->verdict);
    batch->exit_status = MAX(batch->exit_status, status);
    pr_output_item_mark_finished(item);
}

static void on_result(void *context, size_t, struct pr_result *owned_result) {
    cleanup_result struct pr_result *result = owned_result;
    g_autofree struct source_file *file = context;
    finish_item(file->item, result);
    g_string_free(file->source, true);
    g_free(file->name);
}

static void start_file_check(struct pr_output_item *item) {
    const struct static_check_batch *batch = item->context;
    const char *path = batch->options->operands[item->index];
    struct pr_error err;
    GString *source = pr_read_source(path, &err);
    if (!source) {
        cleanup_result struct pr_result *result = pr_result_new();
        pr_result_set_verdict(result, PR_NO_SUBMISSION, "%s", err.message);
        finish_item(item, result);
        return;
    }
    struct source_file *file = g_new(struct source_file, 1);
    *file =
        (struct source_file){.item = item, .source = source, .name = pr_cli_get_source_name(path)};
    struct pr_job job = batch->job;
    job.program.source = pr_string_to_span(source);
    job.program.file_name = file->name;
    job.context = file;
    pr_pool_submit_job(batch->pool, &job);
}

int pr_handle_screen_command(const struct pr_cli_options *options, struct pr_error *err) {
    cleanup_policy struct pr_policy *policy =
        pr_policy_load_with_overrides(&options->overrides, nullptr, nullptr, err);
    cleanup_pool struct pr_pool *pool = policy ? pr_cli_create_pool(options, err) : nullptr;
    if (!pool)
        return -1;
    struct static_check_batch batch = {.options = options,
                                       .pool = pool,
                                       .job = pr_cli_make_job(policy, options),
                                       .exit_status = PR_EXIT_PASS};
    batch.job.kind = PR_JOB_STATIC_CHECK;
    batch.job.on_result = on_result;
    batch.job.limits.processes = 1;
    struct pr_isolation_features features;
    return pr_pool_wait_for_zygote(pool, &batch.job, &features, err) &&
                   pr_run_items_in_order(pool, options->operand_count, start_file_check, &batch,
                                         nullptr, err)
               ? batch.exit_status
               : -1;
}
