#include "cli/commands/batch.h"

#include "cli/exit_status.h"
#include "cli/grade_artifacts.h"
#include "cli/item_runner.h"
#include "cli/job_setup.h"
#include "cli/print.h"
#include "common/base/os.h"
#include "host/assignment/loader.h"
#include "host/assignment/test_kinds.h"
#include "host/grading/journal.h"
#include "host/grading/preparation.h"
#include "host/report/class_report.h"
#include "host/report/grade_json.h"
#include "host/report/grade_text.h"
#include "host/report/gradebook.h"
#include "host/report/json_output.h"
#include "host/report/score_diff.h"
#include "host/report/text_format.h"
#include "host/submission/lms.h"
#include "host/supervisor/readable_paths.h"

constexpr size_t MAX_NAME_WIDTH = 40;
constexpr size_t MAX_LISTED_SUBMISSION_COUNT = 20;

struct batch {
    const struct pr_cli_options *options;
    struct pr_grader grader;
    struct pr_roster roster;
    struct pr_class_statistics statistics;
    struct pr_gradebook *gradebook;
    GHashTable *previous_scores;
    struct pr_journal *journal;     /* Null without --out. */
    struct pr_class_report *report; /* Null without --out. */
    size_t resumed_count, listed_count;
    int name_width;
};

static void clear_batch(struct batch *batch) {
    pr_class_report_free(batch->report);
    pr_journal_close(batch->journal);
    g_clear_pointer(&batch->previous_scores, g_hash_table_unref);
    pr_gradebook_free(batch->gradebook);
    pr_class_statistics_clear(&batch->statistics);
    pr_roster_clear(&batch->roster);
}

/* With an HTML report, only the first submissions that are ungraded or need review get a line on
 * standard output. */
static bool should_print_summary(struct batch *batch, const struct pr_grade *grade) {
    bool is_ungraded = grade->verdict == PR_NO_SUBMISSION || grade->verdict == PR_INTERNAL_ERROR;
    return !batch->report || ((is_ungraded || pr_grade_needs_review(grade)) &&
                              batch->listed_count++ < MAX_LISTED_SUBMISSION_COUNT);
}

static void report_grade(struct pr_output_item *item, const struct pr_grade *grade) {
    struct batch *batch = item->context;
    const struct pr_cli_options *options = batch->options;
    if (options->json || options->output_directory)
        pr_format_grade_json(options->output_directory ? item->results_text : item->printed_text,
                             grade, options->audience);
    if (options->json && options->output_directory)
        g_string_assign(item->printed_text, item->results_text->str);
    if (!options->json && should_print_summary(batch, grade))
        pr_format_grade_summary(item->printed_text, grade, options->audience, batch->name_width);
    pr_class_statistics_add_grade(&batch->statistics, item->index, grade);
    struct pr_error err;
    if (batch->report && !pr_class_report_add_grade(batch->report, item->index, grade, &err))
        pr_output_item_set_error(item, &err);
    pr_output_item_mark_finished(item);
}

static void on_grade(void *context, const struct pr_grade *grade) {
    struct pr_output_item *item = context;
    const struct batch *batch = item->context;
    struct pr_error err;
    if (!pr_save_grade_artifacts(batch->options, grade, grade->submission->author.key, &err) ||
        (batch->journal && !pr_journal_append_grade(batch->journal, grade, &err)))
        pr_output_item_set_error(item, &err);
    report_grade(item, grade);
}

static void start_submission(struct pr_output_item *item) {
    struct batch *batch = item->context;
    const struct pr_student *student = pr_roster_get_student(&batch->roster, item->index);
    struct pr_file_selector selector = pr_assignment_get_file_selector(batch->grader.assignment);
    cleanup_submission struct pr_submission *submission = pr_submission_load_entries(
        &student->author, student->entries, pr_author_get_label(&student->author), &selector);
    cleanup_grade struct pr_grade *journaled_grade =
        batch->journal ? pr_journal_find_grade(batch->journal, submission) : nullptr;
    batch->resumed_count += journaled_grade != nullptr;
    if (journaled_grade)
        report_grade(item, journaled_grade);
    else
        pr_grade_start(&batch->grader, submission, on_grade, item);
}

static bool parse_late_penalty(const char *option, struct pr_late_penalty *penalty,
                               struct pr_error *err) {
    g_autofree char *number = g_strstrip(g_strdup(option));
    penalty->is_percentage = g_str_has_suffix(number, "%");
    number[strlen(number) - penalty->is_percentage] = '\0';
    return (pr_parse_points(g_strchomp(number), &penalty->amount) &&
            (!penalty->is_percentage || penalty->amount <= 100 * (int64_t)PR_POINT)) ||
           pr_error_set(
               err, PR_BAD_INPUT,
               "--late-penalty %.40s: expected points, such as 2, or a percentage of the score, "
               "such as 10%%",
               option);
}

static bool read_inputs(struct batch *batch, const struct pr_assignment *assignment,
                        struct pr_error *err) {
    const struct pr_cli_options *options = batch->options;
    if ((options->batch.gradebook_path && !options->output_directory) ||
        (options->batch.column && !options->batch.gradebook_path))
        return pr_error_set(err, PR_BAD_INPUT,
                            options->batch.gradebook_path
                                ? "--gradebook needs --out, the directory for the filled-in copy"
                                : "--column needs --gradebook");
    const char *excluded_directories[] = {assignment->path,
                                          options->output_directory ? options->output_directory
                                                                    : options->artifacts_directory,
                                          options->artifacts_directory, nullptr};
    if (!pr_roster_load(&batch->roster, options->operands[1], excluded_directories, err))
        return false;
    batch->gradebook = options->batch.gradebook_path
                           ? pr_gradebook_load(options->batch.gradebook_path, options->batch.column,
                                               assignment, &batch->roster, err)
                           : pr_gradebook_new();
    const char *previous_path = options->batch.previous_results_path;
    return batch->gradebook &&
           (!previous_path ||
            (batch->previous_scores = pr_read_previous_scores(previous_path, err)));
}

static bool open_outputs(struct batch *batch, struct pr_error *err) {
    const struct pr_assignment *assignment = batch->grader.assignment;
    const char *output_directory = batch->options->output_directory;
    g_autoptr(GString) policy = g_string_new(nullptr);
    pr_format_policy_json(policy, assignment->policy);
    return (batch->journal = pr_journal_open(output_directory, &batch->grader, policy->str, err)) &&
           pr_check_path_unreadable(output_directory, assignment->policy,
                                    assignment->allows_subprocesses, err) &&
           (batch->report = pr_class_report_open(output_directory, &batch->statistics, err));
}

/* Without a reference solution, a faulty test shows up only as one that no submission passes. */
static void warn_about_unpassed_tests(const struct pr_class_statistics *statistics,
                                      GString *warnings) {
    const struct pr_assignment *assignment = statistics->assignment;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (size_t i = 0; !assignment->reference_solution && i < assignment->tests->len; i++) {
        const struct pr_test *test = assignment->tests->pdata[i];
        if (statistics->pass_counts[i] == 0 && pr_test_is_grouped(test))
            g_ptr_array_add(names, test->name);
    }
    if (names->len == 0)
        return;
    pr_append_truncated_list(g_string_append(warnings, "proctor: nobody passed "), names);
    g_string_append(
        warnings,
        ". Put a solution in solutions/pass, and check the tests with `proctor verify`.\n");
}

static bool finish_outputs(struct batch *batch, GString *text, GString *warnings,
                           struct pr_error *err) {
    const char *output_directory = batch->options->output_directory;
    if (!pr_class_report_finish(batch->report, err) ||
        !pr_gradebook_save(batch->gradebook, &batch->statistics, output_directory, warnings, err))
        return false;
    /* After an internal error the journal stays, so that a rerun grades only unscored students. */
    if (batch->statistics.verdict_counts[PR_INTERNAL_ERROR] == 0)
        pr_journal_remove_file(batch->journal);
    if (batch->resumed_count > 0)
        g_string_append_printf(text, "%zu were already graded by an interrupted batch.\n",
                               batch->resumed_count);
    pr_append_single_line(g_string_append(text, "In "), output_directory);
    g_string_append(text, ": report.html, grades.csv");
    const char *lms_name = pr_lms_get_name(batch->roster.lms);
    if (lms_name)
        g_string_append_printf(text, " (for %s)", lms_name);
    g_string_append(text, ", feedback/ and results.jsonl\n");
    return true;
}

static bool print_summary(struct batch *batch, int64_t start_us, struct pr_error *err) {
    const struct pr_cli_options *options = batch->options;
    g_autoptr(GString) file_list = g_string_new(nullptr), warnings = g_string_new(nullptr);
    if (options->output_directory && !finish_outputs(batch, file_list, warnings, err))
        return false;
    g_autoptr(GString) text =
        g_string_new(options->output_directory && !batch->listed_count ? "" : "\n");
    pr_format_class_summary(text, &batch->statistics, pr_get_monotonic_us() - start_us);
    if (batch->previous_scores)
        pr_format_score_diff(options->json ? warnings : text, batch->previous_scores,
                             &batch->statistics);
    if (options->batch.late_penalty && batch->statistics.late_count == 0)
        g_string_append(
            warnings,
            "proctor: --late-penalty had no effect, because no submission is marked as late.\n");
    warn_about_unpassed_tests(&batch->statistics, warnings);
    return (options->json ||
            pr_print_text(STDOUT_FILENO, g_string_append(text, file_list->str), err)) &&
           pr_print_text(STDERR_FILENO, warnings, err);
}

static int compute_name_width(const struct pr_roster *roster) {
    size_t width = 0;
    for (size_t i = 0; i < roster->students->len; i++) {
        const struct pr_student *student = pr_roster_get_student(roster, i);
        width = MAX(width, strlen(pr_author_get_label(&student->author)));
    }
    return (int)MIN(width, MAX_NAME_WIDTH);
}

int pr_handle_batch_command(const struct pr_cli_options *options, struct pr_error *err) {
    int64_t start_us = pr_get_monotonic_us();
    struct pr_late_penalty penalty = {};
    if (options->batch.late_penalty &&
        !parse_late_penalty(options->batch.late_penalty, &penalty, err))
        return -1;
    cleanup_assignment struct pr_assignment *assignment =
        pr_assignment_load(options->operands[0], &options->overrides, err);
    [[gnu::cleanup(clear_batch)]] struct batch batch = {.options = options};
    cleanup_pool struct pr_pool *pool = assignment && read_inputs(&batch, assignment, err)
                                            ? pr_cli_create_pool(options, err)
                                            : nullptr;
    if (!pool || !pr_preparation_run(&batch.grader, pool, assignment, nullptr, err) ||
        !pr_check_path_unreadable(options->operands[1], assignment->policy,
                                  assignment->allows_subprocesses, err))
        return -1;
    size_t student_count = batch.roster.students->len;
    batch.grader.late_penalty = penalty;
    batch.grader.lists_artifacts = options->artifacts_directory != nullptr;
    batch.statistics = pr_class_statistics_new(assignment, &batch.roster);
    pr_grader_expect_submissions(&batch.grader, student_count);
    batch.name_width = compute_name_width(&batch.roster);
    if ((options->output_directory && !open_outputs(&batch, err)) ||
        !pr_run_items_in_order(pool, student_count, start_submission, &batch,
                               options->output_directory, err) ||
        !print_summary(&batch, start_us, err))
        return -1;
    return batch.statistics.verdict_counts[PR_INTERNAL_ERROR] > 0 ? PR_EXIT_INTERNAL_ERROR
                                                                  : PR_EXIT_PASS;
}
