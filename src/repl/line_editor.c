#include "repl/line_editor.h"

#include "common/base/identifier.h"
#include "host/report/terminal_output.h"
#include "host/util/file_reader.h"
#include "repl/history.h"

#include <histedit.h>
#include <langinfo.h>
#include <locale.h>
#include <signal.h>
#include <wchar.h>

#define ENABLE_BRACKETED_PASTE "\033[?2004h"
#define DISABLE_BRACKETED_PASTE "\033[?2004l"
#define PASTE_END "\033[201~"

/* libedit treats the prompt text between two of these characters as having zero width. */
constexpr char ZERO_WIDTH_DELIMITER = '\1';
constexpr glong MAX_LISTED_COMPLETIONS = 200;

struct pr_line_editor {
    EditLine *line;
    History *history;
    struct pr_input *input;
    pr_completion_function *get_completions;
    void *context;
    bool is_continuation, supports_bracketed_paste;
    char prompt[32];
};

static struct pr_line_editor *get_editor(EditLine *line) {
    struct pr_line_editor *editor;
    el_get(line, EL_CLIENTDATA, &editor);
    return editor;
}

/* The space comes last, because libedit drops an escape sequence at the end of the prompt. */
static char *get_prompt(EditLine *line) {
    struct pr_line_editor *editor = get_editor(line);
    g_snprintf(editor->prompt, sizeof editor->prompt,
               pr_is_color_enabled() ? "\1\033[1;35m\1%s\1\033[0m\1 " : "%s ",
               editor->is_continuation ? "..." : ">>>");
    return editor->prompt;
}

static void set_bracketed_paste(const struct pr_line_editor *editor, bool is_enabled) {
    if (editor->supports_bracketed_paste)
        fputs(is_enabled ? ENABLE_BRACKETED_PASTE : DISABLE_BRACKETED_PASTE, stdout);
    fflush(stdout);
}

static void suspend_process(struct pr_line_editor *editor) {
    set_bracketed_paste(editor, false);
    el_set(editor->line, EL_PREP_TERM, 0);
    raise(SIGSTOP);
    el_set(editor->line, EL_PREP_TERM, 1);
    set_bracketed_paste(editor, true);
    el_set(editor->line, EL_REFRESH);
}

/* Waits for more input. Returns false if end of file or a signal aborts the current line. */
static bool wait_for_input(struct pr_line_editor *editor) {
    struct pr_input *input = editor->input;
    if (pr_input_take_signal(input, PR_INPUT_SIGWINCH)) {
        el_resize(editor->line);
        fputs("\r\033[J", stdout);
        el_set(editor->line, EL_REFRESH);
    }
    if (pr_input_take_signal(input, PR_INPUT_SIGTSTP))
        suspend_process(editor);
    pr_input_fill_buffer(input, -1);
    return !pr_input_is_at_eof(input) && !pr_input_is_signal_pending(input, PR_INPUT_SIGINT) &&
           !pr_input_is_terminating(input);
}

static int read_character(EditLine *line, wchar_t *character) {
    struct pr_line_editor *editor = get_editor(line);
    for (;;) {
        struct pr_span buffered = pr_input_peek_buffer(editor->input);
        ssize_t size = (ssize_t)mbrtowc(character, buffered.data, buffered.size, &(mbstate_t){});
        if (size == -2 && !wait_for_input(editor))
            return 0;
        if (size != -2)
            pr_input_consume_bytes(editor->input, (size_t)MAX(size, 1));
        if (size >= 0)
            return 1;
    }
}

/* Inserts pasted text literally: a tab does not complete, and a newline does not submit. */
static unsigned char on_paste(EditLine *line, wint_t) {
    g_autoptr(GString) text = g_string_new(nullptr);
    wchar_t previous = 0;
    for (wchar_t next; !g_str_has_suffix(text->str + MAX(text->len, 8) - 8, PASTE_END);
         previous = next) {
        if (!read_character(line, &next))
            return CC_EOF;
        /* libedit has the terminal swap CR and LF, so a CRLF can arrive in either order. */
        bool is_end_of_crlf =
            (next == '\r' && previous == '\n') || (next == '\n' && previous == '\r');
        if (is_end_of_crlf)
            next = 0;
        else if (next)
            g_string_append_unichar(text, next == '\r' ? '\n' : (gunichar)next);
    }
    g_string_truncate(text, text->len - strlen(PASTE_END));
    el_insertstr(line, text->str);
    return CC_REFRESH;
}

static void print_completions(EditLine *line, char **completions) {
    int columns = 80;
    el_get(line, EL_GETTC, "co", &columns, nullptr);
    glong width = 1, count = g_strv_length(completions),
          listed_count = MIN(count, MAX_LISTED_COMPLETIONS);
    for (glong i = 0; i < listed_count; i++)
        width = MAX(width, g_utf8_strlen(completions[i], -1) + 2);
    g_autoptr(GString) out = g_string_new("\n");
    for (glong i = 1; i <= listed_count; i++) {
        pr_append_padded_text(out, completions[i - 1], width);
        if (i == listed_count || i % MAX(columns / width, 1) == 0)
            pr_end_line(out);
    }
    if (count > listed_count)
        g_string_append_printf(out, "and %ld more\n", count - listed_count);
    fputs(out->str, stdout);
}

/* Returns the length of the common prefix of `completions`. They come from the sandbox, so the
 * prefix stops at the first character that cannot be part of an identifier. */
static size_t get_common_prefix_length(char **completions) {
    const char *first = completions[0], *end = first;
    while (*end == '_' || g_unichar_isalnum(g_utf8_get_char(end))) {
        const char *next = g_utf8_next_char(end);
        for (char **completion = completions; *completion; completion++)
            if (strncmp(*completion, first, (size_t)(next - first)) != 0)
                return (size_t)(end - first);
        end = next;
    }
    return (size_t)(end - first);
}

static unsigned char on_tab(EditLine *line, wint_t) {
    struct pr_line_editor *editor = get_editor(line);
    const LineInfo *info = el_line(line);
    g_autofree char *text_before_cursor =
        g_strndup(info->buffer, (size_t)(info->cursor - info->buffer));
    const char *row = strrchr(text_before_cursor, '\n') ? strrchr(text_before_cursor, '\n') + 1
                                                        : text_before_cursor;
    if (!row[strspn(row, " \t")])
        return el_insertstr(line, "    ") == 0 ? CC_REFRESH : CC_ERROR;
    g_autoptr(GString) response = editor->get_completions(editor->context, text_before_cursor);
    if (!response || response->len == 0 ||
        !g_utf8_validate_len(response->str, response->len, nullptr))
        return CC_REFRESH_BEEP;
    g_auto(GStrv) completions = g_strsplit(response->str, "\n", -1);
    size_t typed_length = 0, length = strlen(text_before_cursor),
           prefix_length = get_common_prefix_length(completions);
    while (typed_length < length &&
           pr_is_identifier_char(text_before_cursor[length - typed_length - 1]))
        typed_length++;
    if (prefix_length <= typed_length && completions[1]) {
        print_completions(line, completions);
        return CC_REDISPLAY;
    }
    g_autofree char *suffix = g_strndup(completions[0] + MIN(typed_length, prefix_length),
                                        prefix_length - MIN(typed_length, prefix_length));
    el_insertstr(line, suffix);
    return CC_REFRESH;
}

static void bind_keys(EditLine *line) {
    static const char *const bindings[][2] = {
        {"^I", "complete-or-indent"},      {"\\e[200~", "insert-paste"},
        {"^R", "em-inc-search-prev"},      {"^W", "ed-delete-prev-word"},
        {"\\e[3~", "ed-delete-next-char"}, {"\\e[1~", "ed-move-to-beg"},
        {"\\e[4~", "ed-move-to-end"},      {"\\e[1;5C", "em-next-word"},
        {"\\e[1;5D", "ed-prev-word"},
    };
    el_set(line, EL_EDITOR, "emacs");
    el_source(line, nullptr);
    el_wset(line, EL_ADDFN, L"complete-or-indent", L"Complete a name, or indent", on_tab);
    el_wset(line, EL_ADDFN, L"insert-paste", L"Insert pasted text", on_paste);
    PR_FOR_EACH(binding, bindings) {
        el_set(line, EL_BIND, (*binding)[0], (*binding)[1], nullptr);
    }
}

static void load_history(struct pr_line_editor *editor) {
    HistEvent event;
    editor->history = history_init();
    history(editor->history, &event, H_SETSIZE, PR_MAX_HISTORY_COUNT);
    history(editor->history, &event, H_SETUNIQUE, 1);
    g_autoptr(GPtrArray) entries = pr_history_load_entries();
    for (size_t i = 0; i < entries->len; i++)
        history(editor->history, &event, H_ENTER, entries->pdata[i]);
    el_set(editor->line, EL_HIST, history, editor->history);
}

struct pr_line_editor *pr_line_editor_new(struct pr_input *input,
                                          pr_completion_function *get_completions, void *context) {
    /* Python source is UTF-8, regardless of the user's locale. */
    if (!setlocale(LC_CTYPE, "") || strcmp(nl_langinfo(CODESET), "UTF-8") != 0)
        setlocale(LC_CTYPE, "C.UTF-8");
    EditLine *line = el_init("proctor", stdin, stdout, stderr);
    if (!line)
        return nullptr;
    struct pr_line_editor *editor = g_new(struct pr_line_editor, 1);
    *editor =
        (struct pr_line_editor){.line = line,
                                .input = input,
                                .get_completions = get_completions,
                                .context = context,
                                .supports_bracketed_paste = g_strcmp0(getenv("TERM"), "dumb") != 0};
    el_set(line, EL_CLIENTDATA, editor);
    el_set(line, EL_PROMPT_ESC, get_prompt, ZERO_WIDTH_DELIMITER);
    el_wset(line, EL_GETCFN, read_character);
    bind_keys(line);
    load_history(editor);
    return editor;
}

void pr_line_editor_free(struct pr_line_editor *editor) {
    if (!editor)
        return;
    el_end(editor->line);
    history_end(editor->history);
    g_free(editor);
}

enum pr_read_status pr_line_editor_read_lines(struct pr_line_editor *editor, bool is_continuation,
                                              GString *text) {
    editor->is_continuation = is_continuation;
    el_set(editor->line, EL_PREP_TERM, 1);
    set_bracketed_paste(editor, true);
    const char *entered = el_gets(editor->line, &(int){});
    set_bracketed_paste(editor, false);
    if (pr_input_take_signal(editor->input, PR_INPUT_SIGINT))
        return PR_READ_INTERRUPTED;
    if (!entered || !g_str_has_suffix(entered, "\n"))
        return PR_READ_EOF;
    g_string_append(text, entered);
    return PR_READ_LINE;
}

void pr_line_editor_add_history(struct pr_line_editor *editor, const char *entry) {
    if (history(editor->history, &(HistEvent){}, H_ENTER, entry) > 0)
        pr_history_append_entry(entry);
}
