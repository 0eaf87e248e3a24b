#include "cli/commands/eval.h"

#include "cli/exit_status.h"
#include "cli/item_runner.h"
#include "cli/job_setup.h"
#include "cli/option_values.h"
#include "cli/print.h"
#include "common/base/os.h"
#include "host/benchmark/benchmark.h"
#include "host/grading/cross_check.h"
#include "host/policy/policy_file.h"
#include "host/report/json_output.h"
#include "host/report/terminal_output.h"
#include "host/supervisor/readable_paths.h"
#include "host/util/file_writer.h"
#include "host/util/json_writer.h"

struct evaluation {
    const struct pr_cli_options *options;
    GHashTable *problems;
    struct pr_json_file *samples;
    struct pr_pool *pool;
    struct pr_job job;
    size_t sample_count, task_count, review_count, verdict_counts[PR_VERDICT_COUNT];
    struct pr_error reread_error; /* Set if the samples file changed after its validation. */
};

struct sample {
    struct pr_output_item *item;
    json_t *object;
    struct pr_benchmark_problem *problem;
    GString *source;
    struct pr_result *result;
    struct pr_cross_check *cross_check; /* null until the sealed job has finished */
};

/* Reports the result of `sample`, and frees `sample`. */
static void finish_sample(struct sample *sample) {
    cleanup_result struct pr_result *result = sample->result;
    struct evaluation *evaluation = sample->item->context;
    evaluation->verdict_counts[result->verdict]++;
    evaluation->review_count += result->needs_review;
    sample->problem->graded_count += result->verdict != PR_INTERNAL_ERROR;
    sample->problem->passed_count += result->verdict == PR_PASS;
    g_autofree char *result_string = pr_benchmark_format_result(result);
    if (evaluation->options->json)
        pr_format_sample_json(sample->item->printed_text, sample->object, result, result_string);
    if (evaluation->options->output_directory)
        pr_format_sample_json(sample->item->results_text, sample->object, result, result_string);
    pr_output_item_mark_finished(sample->item);
    json_decref(sample->object);
    g_string_free(sample->source, true);
    pr_cross_check_free(sample->cross_check);
    g_free(sample);
}

static struct pr_job make_sample_job(const struct evaluation *evaluation,
                                     struct pr_benchmark_problem *problem, const GString *source) {
    struct pr_job job = evaluation->job;
    pr_benchmark_configure_job(problem, &job);
    job.program.source = pr_string_to_span(source);
    return job;
}

static void on_cross_check_result(void *context, size_t index, struct pr_result *result) {
    struct sample *sample = context;
    if (pr_cross_check_merge_result(sample->cross_check, index, result))
        finish_sample(sample);
}

static void on_sealed_result(void *context, size_t, struct pr_result *result) {
    struct sample *sample = context;
    const struct evaluation *evaluation = sample->item->context;
    struct pr_job job = make_sample_job(evaluation, sample->problem, sample->source);
    sample->result = result;
    sample->cross_check =
        pr_cross_check_new(&job, &sample->result, 1, (struct pr_cross_check_options){});
    if (!sample->cross_check) {
        finish_sample(sample);
        return;
    }
    job = pr_cross_check_get_job(sample->cross_check);
    job.on_result = on_cross_check_result;
    job.context = sample;
    pr_pool_submit_job(evaluation->pool, &job);
}

static void start_sample(struct pr_output_item *item) {
    struct evaluation *evaluation = item->context;
    struct pr_error err;
    json_auto_t *object = pr_json_file_read_object(evaluation->samples, &err);
    struct pr_benchmark_problem *problem =
        object ? pr_benchmark_find_problem(evaluation->problems, object, &err) : nullptr;
    if (!problem) {
        pr_error_set(&evaluation->reread_error, PR_BAD_INPUT,
                     "%s: the samples file changed while it was being read",
                     evaluation->options->operands[1]);
        pr_output_item_mark_finished(item);
        return;
    }
    struct sample *sample = g_new(struct sample, 1);
    *sample = (struct sample){.item = item,
                              .object = json_incref(object),
                              .problem = problem,
                              .source = pr_benchmark_build_sample_source(problem, object)};
    struct pr_job job = make_sample_job(evaluation, problem, sample->source);
    job.on_result = on_sealed_result;
    job.context = sample;
    if (job.program.source.size <= PR_MAX_SOURCE_SIZE) {
        pr_pool_submit_job(evaluation->pool, &job);
        return;
    }
    sample->result = pr_result_new();
    pr_result_set_verdict(sample->result, PR_NO_SUBMISSION,
                          "the source is larger than the limit of %d MB", PR_MAX_SOURCE_SIZE >> 20);
    finish_sample(sample);
}

/* Validates every sample first, so that an invalid line cannot abort a partly graded file. */
static bool validate_samples(struct evaluation *evaluation, struct pr_error *err) {
    for (json_t *next; (next = pr_json_file_read_object(evaluation->samples, err));
         evaluation->sample_count++) {
        json_auto_t *object = next;
        struct pr_benchmark_problem *problem =
            pr_benchmark_find_problem(evaluation->problems, object, err);
        if (!problem)
            return pr_json_file_add_error_location(evaluation->samples, err);
        g_autoptr(GString) source = pr_benchmark_build_sample_source(problem, object);
        struct pr_job job = make_sample_job(evaluation, problem, source);
        pr_pool_announce_job(evaluation->pool, &job);
        evaluation->task_count += problem->sample_count++ == 0;
    }
    pr_json_file_rewind(evaluation->samples);
    return !err->kind && (evaluation->sample_count > 0 ||
                          pr_error_set(err, PR_BAD_INPUT, "%s: the file contains no samples",
                                       evaluation->options->operands[1]));
}

static bool write_summary(const struct evaluation *evaluation, const GArray *k_values,
                          int64_t elapsed_us, struct pr_error *err) {
    const struct pr_cli_options *options = evaluation->options;
    g_autoptr(GString) text = g_string_new(nullptr), summary_line = g_string_new(nullptr);
    json_t *summary = json_pack("{sI sI sI sI si}", "samples", (json_int_t)evaluation->sample_count,
                                "tasks", (json_int_t)evaluation->task_count, "passed",
                                (json_int_t)evaluation->verdict_counts[PR_PASS], "needs_review",
                                (json_int_t)evaluation->review_count, "format_version", 1);
    g_string_append_printf(text, "%zu samples of %zu of the %u problems in %.2f s\n",
                           evaluation->sample_count, evaluation->task_count,
                           g_hash_table_size(evaluation->problems), (double)elapsed_us / 1e6);
    pr_format_verdict_counts(text, evaluation->verdict_counts);
    pr_format_review_count(text, evaluation->review_count);
    for (size_t i = 0; i < k_values->len; i++) {
        size_t k = g_array_index(k_values, guint64, i);
        g_autofree char *name = g_strdup_printf("pass@%zu", k);
        double mean;
        if (pr_benchmark_compute_pass_at_k(evaluation->problems, k, &mean)) {
            json_object_set_new(summary, name, json_real(mean));
            g_string_append_printf(text, "%s: %.4f\n", name, mean);
        } else if (options->eval.k_values) {
            g_string_append_printf(
                text, "%s: undefined, because a problem has fewer than %zu graded samples\n", name,
                k);
        }
    }
    pr_json_append_line(summary_line, summary);
    return (options->json || pr_print_text(STDOUT_FILENO, text, err)) &&
           (!options->eval.summary_path ||
            pr_write_file(options->eval.summary_path, summary_line, err));
}

static bool check_paths(const struct pr_cli_options *options, const struct pr_job *job,
                        struct pr_error *err) {
    g_autofree char *directory =
        options->eval.summary_path ? g_path_get_dirname(options->eval.summary_path) : nullptr;
    if (directory && access(options->eval.summary_path, W_OK) != 0 &&
        (errno != ENOENT || access(directory, W_OK) != 0))
        return pr_error_set_errno(err, PR_BAD_INPUT, "--summary %s", options->eval.summary_path);
    return pr_check_path_unreadable(options->operands[0], job->policy, job->limits.processes > 1,
                                    err) &&
           pr_check_path_unreadable(options->operands[1], job->policy, job->limits.processes > 1,
                                    err);
}

int pr_handle_eval_command(const struct pr_cli_options *options, struct pr_error *err) {
    int64_t start_us = pr_get_monotonic_us();
    g_autoptr(GArray) k_values = pr_parse_k_option(options->eval.k_values, err);
    cleanup_policy struct pr_policy *policy =
        k_values ? pr_policy_load_with_overrides(&options->overrides, nullptr, nullptr, err)
                 : nullptr;
    g_autoptr(GHashTable) problems = nullptr;
    cleanup_pool struct pr_pool *pool = policy ? pr_cli_create_pool(options, err) : nullptr;
    if (!pool)
        return -1;
    struct pr_job job = pr_cli_make_job(policy, options);
    problems = pr_pool_prestart_zygote(pool, &job, err)
                   ? pr_benchmark_load_problems(options->operands[0], err)
                   : nullptr;
    cleanup_json_file struct pr_json_file *samples =
        problems ? pr_json_file_open(options->operands[1], err) : nullptr;
    if (!samples)
        return -1;
    struct evaluation evaluation = {
        .options = options, .problems = problems, .samples = samples, .pool = pool, .job = job};
    struct pr_isolation_features features;
    if (!check_paths(options, &evaluation.job, err) || !validate_samples(&evaluation, err) ||
        !pr_pool_wait_for_zygote(pool, &evaluation.job, &features, err) ||
        !pr_run_items_in_order(pool, evaluation.sample_count, start_sample, &evaluation,
                               options->output_directory, err))
        return -1;
    *err = evaluation.reread_error;
    if (err->kind || !write_summary(&evaluation, k_values, pr_get_monotonic_us() - start_us, err))
        return -1;
    return evaluation.verdict_counts[PR_INTERNAL_ERROR] > 0 ? PR_EXIT_INTERNAL_ERROR : PR_EXIT_PASS;
}
