#include "repl/outcome_text.h"

#include "host/report/terminal_output.h"

static void append_traceback(GString *out, const char *traceback) {
    g_auto(GStrv) lines = g_strsplit(traceback, "\n", -1);
    for (char **line = lines; *line && (**line || line[1]); line++) {
        g_autoptr(GString) escaped = g_string_new(nullptr);
        pr_append_escaped_text(escaped, pr_span_from_string(*line), "\t");
        if (g_str_has_prefix(*line, "Traceback ") || g_str_has_prefix(*line, "  File "))
            pr_append_styled_text(out, PR_STYLE_DIM, escaped->str);
        else if (**line && **line != ' ')
            pr_append_styled_text(out, PR_STYLE_ERROR, escaped->str);
        else
            g_string_append(out, escaped->str);
        g_string_append_c(out, '\n');
    }
}

static void append_written_files(GString *out, const struct pr_artifacts *artifacts) {
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    for (size_t i = 0; i < pr_artifacts_get_count(artifacts); i++)
        g_ptr_array_add(paths, pr_artifacts_get_file(artifacts, i)->path);
    g_autoptr(GString) line = g_string_new("Wrote ");
    pr_append_truncated_list(line, paths);
    pr_append_styled_text(out, PR_STYLE_DIM, line->str);
    pr_end_line(out);
}

void pr_format_entry_outcome(GString *out, const struct pr_executor_outcome *outcome,
                             int entry_number, bool lists_files) {
    const struct pr_result *result = outcome->result;
    g_autofree char *file_name = g_strdup_printf("<entry %d>", entry_number);
    bool has_traceback = *result->error.traceback && result->violations->len == 0;
    bool is_ordinary_exception = result->verdict == PR_SYNTAX_ERROR ||
                                 (result->verdict == PR_RUNTIME_ERROR && result->denials->len == 0);
    bool has_exited = result->exit_code >= 0 && outcome->variables == PR_VARIABLES_KEPT;
    if (has_traceback)
        append_traceback(out, result->error.traceback);
    if (!(has_traceback && is_ordinary_exception) && !has_exited)
        pr_format_run_result(out, file_name, result);
    if (lists_files && pr_artifacts_get_count(result->artifacts) > 0)
        append_written_files(out, result->artifacts);
    if (outcome->variables == PR_VARIABLES_ROLLED_BACK)
        g_string_append(out, "The variables are as they were before this entry.\n");
    if (outcome->variables == PR_VARIABLES_LOST && result->verdict != PR_INTERNAL_ERROR)
        g_string_append(out, "The rollback failed, and the variables were lost.\n");
}
