#include "repl/console.h"

#include "common/base/os.h"
#include "host/report/terminal_output.h"

static bool has_partial_line, has_write_failed;

bool pr_console_forward_output(int stream, struct pr_span bytes) {
    if (bytes.size > 0)
        has_partial_line = bytes.data[bytes.size - 1] != '\n' && isatty(stream);
    has_write_failed |= !pr_forward_output(stream, bytes);
    return !has_write_failed;
}

void pr_console_write_text(int stream, const GString *text) {
    if (has_partial_line)
        (void)!pr_write_all(isatty(STDOUT_FILENO) ? STDOUT_FILENO : STDERR_FILENO,
                            pr_span_from_string("\n"));
    has_partial_line = false;
    has_write_failed |= !pr_write_all(stream, pr_string_to_span(text));
}

void pr_console_print_message(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autoptr(GString) line = g_string_new(nullptr);
    pr_append_single_line(line, message);
    pr_end_line(line);
    pr_console_write_text(STDERR_FILENO, line);
}

void pr_console_set_partial_line(bool is_partial) {
    has_partial_line = is_partial;
}

bool pr_console_has_write_failed() {
    return has_write_failed;
}
