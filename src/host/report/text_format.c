#include "host/report/text_format.h"

#include "common/base/os.h"

constexpr int MAX_BLOCK_LINE_COUNT = 20;
constexpr size_t MAX_BLOCK_LINE_LENGTH = 300;
constexpr size_t MAX_LIST_ITEM_COUNT = 10;
constexpr size_t MAX_UTF8_SEQUENCE_SIZE = 4;
/* g_utf8_get_char_validated returns this for a truncated sequence, and more for an invalid one. */
constexpr gunichar INCOMPLETE_CHARACTER = (gunichar)-2;

static bool is_color_enabled;

static bool is_control_character(gunichar character) {
    bool is_bidi_control = (character >= 0x202A && character <= 0x202E) ||
                           (character >= 0x2066 && character <= 0x2069);
    return is_bidi_control || g_unichar_iscntrl(character) || character == 0xFFFE ||
           character == 0xFFFF;
}

static bool is_invisible_character(gunichar character) {
    return is_control_character(character) || (character != ' ' && g_unichar_isspace(character)) ||
           g_unichar_iszerowidth(character) || g_unichar_type(character) == G_UNICODE_FORMAT;
}

static void append_escape_sequence(GString *out, gunichar character) {
    const char *short_form = character == '\n'   ? "\\n"
                             : character == '\t' ? "\\t"
                             : character == '\r' ? "\\r"
                                                 : nullptr;
    if (short_form)
        g_string_append(out, short_form);
    else
        g_string_append_printf(out,
                               character > 0xFFFF ? "\\U%08x"
                               : character > 0xFF ? "\\u%04x"
                                                  : "\\x%02x",
                               character);
}

static void append_with_escapes(GString *out, struct pr_span text, const char *allowed_controls,
                                bool (*needs_escape)(gunichar character)) {
    for (const char *cursor = text.data, *end = cursor + text.size; cursor < end;) {
        const char *ascii_end = cursor;
        while (ascii_end < end && g_ascii_isprint(*ascii_end))
            ascii_end++;
        if (ascii_end > cursor) {
            g_string_append_len(out, cursor, ascii_end - cursor);
            cursor = ascii_end;
            continue;
        }
        gunichar character = g_utf8_get_char_validated(cursor, end - cursor);
        bool is_valid = character < INCOMPLETE_CHARACTER;
        const char *next = is_valid ? g_utf8_next_char(cursor) : cursor + 1;
        if (is_valid && (!needs_escape(character) || strchr(allowed_controls, *cursor)))
            g_string_append_len(out, cursor, next - cursor);
        else
            append_escape_sequence(out, is_valid ? character : (unsigned char)*cursor);
        cursor = next;
    }
}

void pr_append_escaped_text(GString *out, struct pr_span text, const char *allowed_controls) {
    append_with_escapes(out, text, allowed_controls, is_control_character);
}

void pr_append_single_line(GString *out, const char *text) {
    pr_append_escaped_text(out, pr_span_from_string(text), "");
}

void pr_append_escaped_markup(GString *out, struct pr_span text, const char *allowed_controls) {
    g_autoptr(GString) printable = g_string_sized_new(text.size);
    pr_append_escaped_text(printable, text, allowed_controls);
    g_autofree char *markup = g_markup_escape_text(printable->str, (gssize)printable->len);
    g_string_append(out, markup);
}

void pr_append_with_visible_whitespace(GString *out, struct pr_span text, bool mark_spaces) {
    g_autoptr(GString) escaped = g_string_new(nullptr);
    append_with_escapes(escaped, text, "", is_invisible_character);
    if (mark_spaces)
        g_string_replace(escaped, " ", PR_VISIBLE_SPACE, 0);
    g_string_append(out, escaped->str);
}

void pr_append_truncated_list(GString *out, const GPtrArray *strings) {
    for (size_t i = 0; i < MIN(strings->len, MAX_LIST_ITEM_COUNT); i++)
        pr_append_single_line(g_string_append(out, i ? ", " : ""), strings->pdata[i]);
    g_string_append(out, strings->len > MAX_LIST_ITEM_COUNT ? " and more" : "");
}

void pr_append_indented_block(GString *out, const char *indent, struct pr_span text) {
    for (int line_count = 0; text.size > 0; line_count++) {
        g_string_append(out, indent);
        if (line_count == MAX_BLOCK_LINE_COUNT) {
            g_string_append(out, "...\n");
            return;
        }
        const char *newline = memchr(text.data, '\n', text.size);
        size_t length = newline ? (size_t)(newline - text.data) : text.size;
        pr_append_escaped_text(out, (struct pr_span){text.data, MIN(length, MAX_BLOCK_LINE_LENGTH)},
                               "\t");
        g_string_append(out, length > MAX_BLOCK_LINE_LENGTH ? "...\n" : "\n");
        size_t consumed_size = length + (newline != nullptr);
        text = (struct pr_span){text.data + consumed_size, text.size - consumed_size};
    }
}

struct pr_short_string pr_format_verdict_label(enum pr_verdict verdict) {
    struct pr_short_string label;
    g_strlcpy(label.text, pr_verdict_get_name(verdict), sizeof label.text);
    g_strdelimit(label.text, "_", ' ');
    return label;
}

void pr_configure_color(FILE *stream) {
    const char *no_color = getenv("NO_COLOR");
    is_color_enabled = stream && isatty(fileno(stream)) && !(no_color && *no_color) &&
                       g_strcmp0(getenv("TERM"), "dumb") != 0;
}

bool pr_is_color_enabled() {
    return is_color_enabled;
}

void pr_append_styled_text(GString *out, enum pr_text_style style, const char *text) {
    if (is_color_enabled)
        g_string_append_printf(out, "\033[%dm%s\033[0m", style, text);
    else
        g_string_append(out, text);
}

/* Returns the size of the truncated UTF-8 sequence at the end of `text`, or 0 if there is none. */
static size_t get_incomplete_suffix_size(const GString *text) {
    for (size_t size = 1; size < MAX_UTF8_SEQUENCE_SIZE && size <= text->len; size++) {
        const char *suffix = text->str + text->len - size;
        if ((unsigned char)*suffix >= 0xC0)
            return g_utf8_get_char_validated(suffix, (gssize)size) == INCOMPLETE_CHARACTER ? size
                                                                                           : 0;
    }
    return 0;
}

bool pr_forward_output(int fd, struct pr_span bytes) {
    /* A read can end inside a UTF-8 sequence, so each stream retains the incomplete bytes. */
    static GString *pending_by_fd[STDERR_FILENO + 1];
    if (!isatty(fd))
        return pr_write_all(fd, bytes);
    if (!pending_by_fd[fd])
        pending_by_fd[fd] = g_string_new(nullptr);
    GString *pending = g_string_append_len(pending_by_fd[fd], bytes.data, (gssize)bytes.size);
    size_t complete_size = pending->len - get_incomplete_suffix_size(pending);
    g_autoptr(GString) escaped = g_string_new(nullptr);
    pr_append_escaped_text(escaped, (struct pr_span){pending->str, complete_size}, "\n\t\r");
    g_string_erase(pending, 0, (gssize)complete_size);
    return pr_write_all(fd, pr_string_to_span(escaped));
}
