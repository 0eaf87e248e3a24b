#include "cli/commands/sessions.h"

#include "cli/exit_status.h"
#include "cli/print.h"
#include "host/policy/limit_table.h"
#include "host/report/terminal_output.h"
#include "host/util/json_writer.h"
#include "repl/session_file.h"

static const char *get_string_field(const json_t *session, const char *key) {
    return pr_span_from_string(json_string_value(json_object_get(session, key))).data;
}

static bool format_session_list(GString *out, bool json, struct pr_error *err) {
    json_auto_t *sessions = pr_list_saved_sessions(err);
    if (sessions && json)
        pr_json_append_line(out, json_pack("{sO}", "sessions", sessions));
    else if (sessions && json_array_size(sessions) == 0)
        g_string_append(out,
                        "There are no saved sessions. `proctor repl --session NAME` saves one.\n");
    for (size_t i = 0; !json && i < json_array_size(sessions); i++) {
        json_t *session = json_array_get(sessions, i);
        g_autofree char *size =
            g_format_size((guint64)json_integer_value(json_object_get(session, "size")));
        pr_append_padded_text(out, get_string_field(session, "name"), 24);
        g_string_append_printf(out, "%.10s %.5s  ", get_string_field(session, "saved_at"),
                               get_string_field(session, "saved_at") + 11);
        pr_append_padded_text(out, get_string_field(session, "policy"), 12);
        g_string_append_printf(out, "%s\n", g_strdelimit(size, "?", ' '));
    }
    return sessions != nullptr;
}

static bool remove_session(const char *name, json_t *removed, struct pr_error *err) {
    cleanup_session_file struct pr_session_file *file = pr_session_file_acquire_lock(name, err);
    return file && pr_session_file_delete_state(file, err) &&
           json_array_append_new(removed, pr_string_to_json(name)) == 0;
}

static bool remove_named_sessions(char **names, json_t *removed, struct pr_error *err) {
    for (; *names; names++)
        if (!remove_session(*names, removed, err))
            return false;
    return true;
}

/* Removes the sessions that were last saved more than `age` ago, except those that are open. */
static bool remove_old_sessions(const char *age, json_t *removed, struct pr_error *err) {
    int64_t age_ms;
    json_auto_t *sessions =
        pr_parse_duration(age, &age_ms, err) ? pr_list_saved_sessions(err) : nullptr;
    for (size_t i = 0; i < json_array_size(sessions); i++) {
        json_t *session = json_array_get(sessions, i);
        g_autoptr(GDateTime) saved_at =
            g_date_time_new_from_iso8601(get_string_field(session, "saved_at"), nullptr);
        if (time(nullptr) - g_date_time_to_unix(saved_at) > age_ms / 1000 &&
            !remove_session(get_string_field(session, "name"), removed, err) &&
            err->errnum != EWOULDBLOCK)
            return false;
    }
    return sessions != nullptr;
}

static void format_removed_sessions(GString *out, json_t *removed, bool json) {
    if (json)
        pr_json_append_line(out, json_pack("{sO}", "removed", removed));
    for (size_t i = 0; !json && i < json_array_size(removed); i++)
        g_string_append_printf(out, "Removed %s\n", json_string_value(json_array_get(removed, i)));
}

int pr_handle_sessions_command(const struct pr_cli_options *options, struct pr_error *err) {
    g_autoptr(GString) out = g_string_new(nullptr);
    json_auto_t *removed = json_array();
    const char *action = options->operand_count > 0 ? options->operands[0] : "list";
    bool succeeded, is_listing = options->operand_count <= 1 && strcmp(action, "list") == 0;
    if (is_listing)
        succeeded = format_session_list(out, options->json, err);
    else if (options->operand_count >= 2 && strcmp(action, "remove") == 0)
        succeeded = remove_named_sessions(options->operands + 1, removed, err);
    else if (options->operand_count == 2 && strcmp(action, "clean") == 0)
        succeeded = remove_old_sessions(options->operands[1], removed, err);
    else
        succeeded = pr_error_set(err, PR_BAD_INPUT,
                                 "usage: proctor sessions [list | remove NAME... | clean AGE]");
    if (!is_listing && (succeeded || json_array_size(removed) > 0))
        format_removed_sessions(out, removed, options->json);
    return pr_print_text(STDOUT_FILENO, out, err) && succeeded ? PR_EXIT_PASS : -1;
}
