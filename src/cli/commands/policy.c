#include "cli/commands/policy.h"

#include "cli/exit_status.h"
#include "cli/print.h"
#include "host/policy/policy_file.h"
#include "host/report/json_output.h"
#include "host/report/terminal_output.h"
#include "host/util/json_writer.h"

static bool format_policy_list(GString *text, bool json, struct pr_error *err) {
    g_autoptr(GPtrArray) names = pr_policy_list_builtin_names(err);
    json_auto_t *policies = json_array();
    for (size_t i = 0; names && i < names->len; i++) {
        cleanup_policy struct pr_policy *policy = pr_policy_load(names->pdata[i], nullptr, err);
        if (!policy)
            return false;
        json_array_append_new(policies,
                              json_pack("{so so}", "name", pr_string_to_json(policy->name),
                                        "description", pr_string_to_json(policy->description)));
        if (!json)
            g_string_append_printf(text, "%-10s%s\n", policy->name,
                                   pr_span_from_string(policy->description).data);
    }
    if (json)
        pr_json_append_line(text, json_pack("{sO}", "policies", policies));
    return names != nullptr;
}

static bool format_policy(GString *text, const char *reference, bool json, struct pr_error *err) {
    cleanup_policy struct pr_policy *policy = pr_policy_load(reference, nullptr, err);
    if (policy && json)
        pr_format_policy_json(text, policy);
    else if (policy)
        pr_format_policy_text(text, policy);
    return policy != nullptr;
}

int pr_handle_policy_command(const struct pr_cli_options *options, struct pr_error *err) {
    g_autoptr(GString) text = g_string_new(nullptr);
    bool succeeded;
    if (options->operand_count == 1 && strcmp(options->operands[0], "list") == 0)
        succeeded = format_policy_list(text, options->json, err);
    else if (options->operand_count == 2 && strcmp(options->operands[0], "show") == 0)
        succeeded = format_policy(text, options->operands[1], options->json, err);
    else
        succeeded = pr_error_set(err, PR_BAD_INPUT, "usage: proctor policy list | show NAME|FILE");
    return succeeded && pr_print_text(STDOUT_FILENO, text, err) ? PR_EXIT_PASS : -1;
}
