#include "cli/commands/doctor.h"

#include "cli/doctor/diagnosis.h"
#include "cli/exit_status.h"
#include "cli/print.h"
#include "host/report/text_format.h"
#include "host/util/json_writer.h"

static void format_findings(GString *text, const char *heading, const GPtrArray *findings,
                            const char *ok_label, const char *failure_label) {
    if (findings->len > 0)
        g_string_append_printf(text, "%s\n", heading);
    for (size_t i = 0; i < findings->len; i++) {
        const struct pr_finding *finding = findings->pdata[i];
        g_autofree char *label =
            g_strdup_printf("  %-7s", finding->is_ok ? ok_label : failure_label);
        g_autofree char *line = g_strdup_printf("%-22s%s", finding->name, finding->detail);
        pr_append_styled_text(text, finding->is_ok ? PR_STYLE_SUCCESS : PR_STYLE_WARNING, label);
        pr_append_single_line(text, g_strchomp(line));
        g_string_append_c(text, '\n');
        if (!finding->is_ok)
            pr_append_indented_block(text, "           ", pr_span_from_string(finding->remedy));
    }
}

static json_t *encode_findings(const GPtrArray *findings, const char *status_key) {
    json_t *list = json_array();
    for (size_t i = 0; i < findings->len; i++) {
        const struct pr_finding *finding = findings->pdata[i];
        json_array_append_new(list, json_pack("{ss sb so ss?}", "name", finding->name, status_key,
                                              finding->is_ok, "detail",
                                              pr_string_to_json(finding->detail), "remedy",
                                              finding->is_ok ? nullptr : finding->remedy));
    }
    return list;
}

static void format_diagnosis(GString *text, const struct pr_diagnosis *diagnosis) {
    format_findings(text, "Isolation features", diagnosis->features, "on", "off");
    format_findings(text, "\nLibraries", diagnosis->libraries, "yes", "no");
    format_findings(text, "\nSelf-test", diagnosis->tests, "pass", "FAIL");
    g_string_append_c(text, '\n');
    pr_append_indented_block(text, "", pr_span_from_string(diagnosis->summary));
}

int pr_handle_doctor_command(const struct pr_cli_options *options, struct pr_error *err) {
    cleanup_diagnosis struct pr_diagnosis diagnosis = {};
    if (!pr_diagnose_system(&diagnosis,
                            options->overrides.policy ? options->overrides.policy : "science", err))
        return -1;
    g_autoptr(GString) text = g_string_new(nullptr);
    if (options->json)
        pr_json_append_line(text, json_pack("{sb ss? so so so so}", "passed", diagnosis.has_passed,
                                            "tier", diagnosis.isolation_mode, "message",
                                            pr_string_to_json(diagnosis.summary), "layers",
                                            encode_findings(diagnosis.features, "on"), "libraries",
                                            encode_findings(diagnosis.libraries, "installed"),
                                            "tests", encode_findings(diagnosis.tests, "passed")));
    else
        format_diagnosis(text, &diagnosis);
    if (!pr_print_text(STDOUT_FILENO, text, err))
        return -1;
    return diagnosis.has_passed ? PR_EXIT_PASS : PR_EXIT_NOT_PASS;
}
