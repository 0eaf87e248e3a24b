#include "cli/commands/verify.h"

#include "cli/exit_status.h"
#include "cli/job_setup.h"
#include "cli/print.h"
#include "host/assignment/loader.h"
#include "host/grading/verify.h"
#include "host/report/text_format.h"
#include "host/util/json_writer.h"

static void format_check(GString *text, const struct pr_verification_check *check) {
    static const struct {
        enum pr_text_style style;
        const char *label;
    } status_labels[] = {[PR_VERIFICATION_PASSED] = {PR_STYLE_SUCCESS, "ok    "},
                         [PR_VERIFICATION_WARNING] = {PR_STYLE_WARNING, "weak  "},
                         [PR_VERIFICATION_FAILED] = {PR_STYLE_ERROR, "FAIL  "}};
    pr_append_styled_text(text, status_labels[check->status].style,
                          status_labels[check->status].label);
    pr_append_single_line(text, check->subject);
    g_string_append_c(text, '\n');
    for (size_t i = 0; i < check->findings->len; i++) {
        g_string_append(text, "        ");
        pr_append_single_line(text, check->findings->pdata[i]);
        g_string_append_c(text, '\n');
    }
}

static json_t *encode_check(const struct pr_verification_check *check) {
    return json_pack("{ss so sb so}", "check", check->kind, "subject",
                     pr_string_to_json(check->subject), "passed",
                     check->status != PR_VERIFICATION_FAILED, "findings",
                     pr_string_array_to_json(check->findings));
}

int pr_handle_verify_command(const struct pr_cli_options *options, struct pr_error *err) {
    cleanup_assignment struct pr_assignment *assignment =
        pr_assignment_load(options->operands[0], &options->overrides, err);
    cleanup_pool struct pr_pool *pool = assignment ? pr_cli_create_pool(options, err) : nullptr;
    g_autoptr(GPtrArray) checks = pool ? pr_verify_assignment(pool, assignment, err) : nullptr;
    if (!checks)
        return -1;
    g_autoptr(GString) text = g_string_new(nullptr);
    json_auto_t *list = json_array();
    bool passed = true;
    for (size_t i = 0; i < checks->len; i++) {
        const struct pr_verification_check *check = checks->pdata[i];
        passed &= check->status != PR_VERIFICATION_FAILED;
        json_array_append_new(list, encode_check(check));
        format_check(text, check);
    }
    g_string_append_printf(text, "%u test%s; the assignment %s\n", assignment->tests->len,
                           assignment->tests->len == 1 ? "" : "s",
                           passed ? "is ready" : "has errors");
    if (options->json)
        pr_json_append_line(g_string_truncate(text, 0),
                            json_pack("{sb sI sO ss si}", "passed", passed, "test_count",
                                      (json_int_t)assignment->tests->len, "checks", list,
                                      "assignment_hash", assignment->hash, "format_version", 1));
    if (!pr_print_text(STDOUT_FILENO, text, err))
        return -1;
    return passed ? PR_EXIT_PASS : PR_EXIT_NOT_PASS;
}
