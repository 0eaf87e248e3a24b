#include "host/report/terminal_output.h"

#include <inttypes.h>

constexpr size_t LINE_WIDTH = 96;
constexpr int LABEL_WIDTH = 14;
constexpr int MIME_TYPE_WIDTH = 26;

static void append_padding(GString *out, glong used_width, glong width) {
    g_string_append_printf(out, "%*s", (int)MAX(width - used_width, 1), "");
}

void pr_append_padded_text(GString *out, const char *text, glong width) {
    size_t offset = out->len;
    pr_append_single_line(out, text);
    append_padding(out, g_utf8_strlen(out->str + offset, -1), width);
}

void pr_append_verdict(GString *out, enum pr_verdict verdict, glong width) {
    struct pr_short_string label = pr_format_verdict_label(verdict);
    bool is_ungraded = verdict == PR_INTERNAL_ERROR || verdict == PR_NO_SUBMISSION;
    pr_append_styled_text(out,
                          verdict == PR_PASS ? PR_STYLE_SUCCESS
                          : is_ungraded      ? PR_STYLE_WARNING
                                             : PR_STYLE_ERROR,
                          label.text);
    if (width)
        append_padding(out, (glong)strlen(label.text), width);
}

void pr_end_line(GString *out) {
    while (out->len > 0 && out->str[out->len - 1] == ' ')
        g_string_truncate(out, out->len - 1);
    g_string_append_c(out, '\n');
}

void pr_format_violations(GString *out, const char *indent, const char *file_name,
                          const struct pr_result *result) {
    for (size_t i = 0; i < result->violations->len; i++) {
        const struct pr_violation *violation =
            &g_array_index(result->violations, struct pr_violation, i);
        g_string_append(out, indent);
        pr_append_single_line(out, file_name);
        g_string_append_printf(out,
                               violation->column > 0 ? ":%d:%d: "
                               : violation->line > 0 ? ":%d: "
                                                     : ": ",
                               violation->line, violation->column);
        g_autofree char *message = g_strdup_printf("%s [%s]", violation->message, violation->rule);
        pr_append_single_line(out, message);
        g_string_append_printf(out, "\n%s  ", indent);
        pr_append_single_line(out, violation->hint);
        pr_end_line(out);
    }
}

void pr_format_run_result(GString *out, const char *file_name, const struct pr_result *result) {
    if (result->verdict == PR_PASS)
        return;
    pr_format_violations(out, "", file_name, result);
    g_string_append(out, "proctor: ");
    pr_append_verdict(out, result->verdict, 0);
    if (result->violations->len == 0) {
        g_string_append(out, ": ");
        pr_append_single_line(out, result->message);
    }
    pr_end_line(out);
}

void pr_format_static_check_result(GString *out, const char *file_name,
                                   const struct pr_result *result) {
    pr_format_violations(out, "", file_name, result);
    if (result->violations->len > 0)
        return;
    /* The message for an unreadable file already contains the file name. */
    if (result->verdict != PR_NO_SUBMISSION) {
        pr_append_single_line(out, file_name);
        g_string_append(out, ": ");
        pr_append_verdict(out, result->verdict, 0);
        g_string_append(out, *result->message ? ": " : "");
    }
    pr_append_single_line(out, result->message);
    pr_end_line(out);
}

void pr_format_verdict_counts(GString *out, const size_t *counts) {
    for (enum pr_verdict verdict = 0; verdict < PR_VERDICT_COUNT; verdict++) {
        if (counts[verdict] == 0)
            continue;
        g_string_append_printf(out, "%8zu  ", counts[verdict]);
        pr_append_verdict(out, verdict, 0);
        pr_end_line(out);
    }
}

void pr_format_review_count(GString *out, size_t count) {
    if (count > 0)
        g_string_append_printf(out, "%zu need%s review\n", count, count == 1 ? "s" : "");
}

void pr_format_artifact_list(GString *out, const struct pr_artifacts *artifacts) {
    for (size_t i = 0; i < pr_artifacts_get_count(artifacts); i++) {
        const struct pr_artifact *artifact = pr_artifacts_get_file(artifacts, i);
        g_string_append_printf(out, "%10" PRId64 "  ", artifact->size);
        pr_append_padded_text(out, artifact->mime_type, MIME_TYPE_WIDTH);
        pr_append_single_line(out, artifact->path);
        pr_end_line(out);
    }
}

/* Appends `label`, `prefix` and `words`, wrapped at LINE_WIDTH. */
static void append_wrapped_list(GString *out, const char *label, const char *prefix,
                                const GPtrArray *words) {
    size_t line_offset = out->len;
    pr_append_padded_text(out, label, LABEL_WIDTH);
    g_string_append(out, prefix);
    for (size_t i = 0; i < words->len; i++) {
        const char *word = words->pdata[i];
        if (out->len - line_offset + strlen(word) > LINE_WIDTH) {
            pr_end_line(out);
            line_offset = out->len;
            append_padding(out, 0, LABEL_WIDTH);
        }
        pr_append_single_line(out, word);
        g_string_append_c(out, ' ');
    }
    pr_end_line(out);
}

static void append_limits(GString *out, struct pr_limits limits) {
    limits.wall_ms = pr_limits_get_wall_ms(&limits);
    g_autoptr(GPtrArray) settings = g_ptr_array_new_with_free_func(g_free);
    PR_FOR_EACH(limit, pr_limit_table) {
        int64_t value = pr_limit_get_value(limit, &limits);
        if (!value)
            continue;
        g_autofree char *text = pr_limit_format_value(limit, value);
        g_ptr_array_add(settings, g_strconcat(limit->key, "=", text, nullptr));
    }
    append_wrapped_list(out, "limits", "", settings);
}

static void append_rule(GString *out, const struct pr_policy *policy, enum pr_rule_kind kind) {
    GTree *rule = policy->rules[kind];
    bool allows_by_default = g_tree_lookup(rule, "*") == PR_ALLOWED;
    g_autoptr(GPtrArray) exceptions =
        pr_policy_get_names(rule, allows_by_default ? PR_DENIED : PR_ALLOWED);
    const char *prefix = exceptions->len == 0 ? (allows_by_default ? "all" : "none")
                                              : (allows_by_default ? "all but: " : "only: ");
    append_wrapped_list(out, pr_rule_keys[kind], prefix, exceptions);
    if (allows_by_default || kind != PR_RULE_IMPORTS)
        return;
    g_autoptr(GPtrArray) denied_modules = pr_policy_get_names(rule, PR_DENIED);
    g_ptr_array_remove_index(denied_modules, 0); /* the wildcard "*" sorts first */
    if (denied_modules->len > 0)
        append_wrapped_list(out, "", "and never: ", denied_modules);
}

void pr_format_policy_text(GString *out, const struct pr_policy *policy) {
    g_autofree char *heading = g_strjoin(": ", policy->name, policy->description, nullptr);
    pr_append_single_line(out, heading);
    g_string_append(out, "\n\n");
    append_limits(out, policy->limits);
    for (enum pr_rule_kind kind = 0; kind < PR_RULE_KIND_COUNT; kind++)
        append_rule(out, policy, kind);
    for (GTreeNode *module = g_tree_node_first(policy->restricted_modules); module;
         module = g_tree_node_next(module)) {
        g_autofree char *label = g_strconcat("of ", g_tree_node_key(module), nullptr);
        g_autoptr(GPtrArray) attributes = pr_policy_get_names(g_tree_node_value(module), nullptr);
        append_wrapped_list(out, label, "only: ", attributes);
    }
    if (policy->shell_timeout_ms)
        g_string_append_printf(out, "%-*s%gs timeout for each command\n", LABEL_WIDTH, "shell",
                               (double)policy->shell_timeout_ms / 1000);
    if (policy->has_private_network)
        g_string_append_printf(out, "%-*sprivate: loopback only, with no external access\n",
                               LABEL_WIDTH, "network");
    if (policy->dataset_names->len > 0)
        append_wrapped_list(out, "data", "", policy->dataset_names);
    if (policy->site_directories->len > 0)
        append_wrapped_list(out, "site", "", policy->site_directories);
}
