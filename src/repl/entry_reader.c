#include "repl/entry_reader.h"

#include "host/util/file_reader.h"
#include "repl/block_scanner.h"
#include "repl/console.h"

#include <stdio.h>

constexpr int PASTE_TIMEOUT_MS = 20;
constexpr size_t MAX_LOOKAHEAD_SIZE = 64 << 10;

/* A typed blank line ends a block, but a piped or pasted block may contain blank lines. Returns
 * whether input that has already arrived continues the block. */
static bool has_buffered_continuation(struct pr_input *input,
                                      const struct pr_block_scanner *scanner) {
    for (;;) {
        struct pr_span buffered = pr_input_peek_buffer(input);
        const char *code = buffered.data + strspn(buffered.data, " \t\r\n"), *line = code;
        while (line > buffered.data && line[-1] != '\n' && line[-1] != '\r')
            line--;
        bool is_continuation = *code && pr_block_scanner_is_continuation(scanner, line);
        if (strpbrk(code, "\r\n") || buffered.size > MAX_LOOKAHEAD_SIZE ||
            !pr_input_fill_buffer(input, PASTE_TIMEOUT_MS))
            return is_continuation;
    }
}

static enum pr_read_status read_lines(struct pr_input *input, struct pr_line_editor *editor,
                                      bool is_continuation, GString *lines) {
    if (editor)
        return pr_line_editor_read_lines(editor, is_continuation, lines);
    if (pr_input_is_terminal(input))
        fputs(is_continuation ? "... " : ">>> ", stderr);
    enum pr_read_status status = pr_input_read_line(input, lines, PR_MAX_SOURCE_SIZE + 1);
    pr_normalize_text(lines);
    if (lines->len > 0 && lines->str[lines->len - 1] != '\n')
        g_string_append_c(lines, '\n');
    return status;
}

const char *pr_get_shell_command(const char *entry) {
    entry += strspn(entry, " \t");
    return *entry == '!' ? entry + 1 : nullptr;
}

enum pr_read_status pr_read_entry(struct pr_input *input, struct pr_line_editor *editor,
                                  GString *entry) {
    cleanup_block_scanner struct pr_block_scanner *scanner = pr_block_scanner_new();
    pr_console_write_text(STDOUT_FILENO, nullptr);
    while (entry->len <= PR_MAX_SOURCE_SIZE) {
        g_autoptr(GString) lines = g_string_new(nullptr);
        enum pr_read_status status = read_lines(input, editor, entry->len > 0, lines);
        if (status != PR_READ_LINE && pr_input_is_terminal(input))
            fputc('\n', stderr);
        if (status == PR_READ_EOF && entry->len > 0 && !pr_input_is_terminating(input))
            break;
        if (status != PR_READ_LINE)
            return status;
        g_string_append_len(entry, lines->str, (gssize)lines->len);
        if (pr_get_shell_command(entry->str) && !g_str_has_suffix(entry->str, "\\\n"))
            break;
        pr_block_scanner_add_lines(scanner, pr_string_to_span(lines));
        enum pr_block_state state = pr_block_scanner_get_state(scanner);
        if (state == PR_BLOCK_COMPLETE ||
            (state == PR_BLOCK_AT_BLANK_LINE && !has_buffered_continuation(input, scanner)))
            break;
    }
    while (entry->len > 0 && g_ascii_isspace(entry->str[entry->len - 1]))
        g_string_truncate(entry, entry->len - 1);
    return PR_READ_LINE;
}
