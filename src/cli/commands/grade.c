#include "cli/commands/grade.h"

#include "cli/exit_status.h"
#include "cli/grade_artifacts.h"
#include "cli/job_setup.h"
#include "cli/print.h"
#include "host/assignment/loader.h"
#include "host/grading/grade.h"
#include "host/grading/preparation.h"
#include "host/report/grade_format.h"
#include "host/report/text_format.h"

int pr_handle_grade_command(const struct pr_cli_options *options, struct pr_error *err) {
    const struct pr_grade_format *format =
        pr_grade_format_find(options->format, options->json, err);
    cleanup_assignment struct pr_assignment *assignment =
        format ? pr_assignment_load(options->operands[0], &options->overrides, err) : nullptr;
    cleanup_pool struct pr_pool *pool = assignment ? pr_cli_create_pool(options, err) : nullptr;
    struct pr_grader grader;
    if (!pool || !pr_preparation_run(&grader, pool, assignment, nullptr, err))
        return -1;
    grader.lists_artifacts = options->artifacts_directory != nullptr;
    struct pr_file_selector selector = pr_assignment_get_file_selector(assignment);
    cleanup_submission struct pr_submission *submission =
        pr_submission_load_path(options->operands[1], &selector, err);
    if (!submission)
        return -1;
    cleanup_grade struct pr_grade *grade =
        format->requires_score ? pr_grade_submission_checked(&grader, submission, err)
                               : pr_grade_submission(&grader, submission);
    if (!grade)
        return -1;
    if (!format->uses_color)
        pr_configure_color(nullptr);
    g_autoptr(GString) text = g_string_new(nullptr);
    format->format(text, grade, options->audience);
    return pr_print_text(STDOUT_FILENO, text, err) &&
                   pr_save_grade_artifacts(options, grade, nullptr, err)
               ? pr_get_verdict_exit_status(grade->verdict)
               : -1;
}
