#include "host/assignment/compare.h"

#include "common/base/float_compare.h"
#include "common/base/identifier.h"

/* Bounds the bytes that PR_COMPARE_CONTAINS compares, which could otherwise grow quadratically. */
constexpr size_t MAX_SEARCH_COST = 1'000'000'000;
constexpr int MAX_UTF8_SIZE = 4;

const char *const pr_compare_mode_names[PR_COMPARE_MODE_COUNT] = {
    [PR_COMPARE_UNSET] = "",
    [PR_COMPARE_LINES] = "lines",
    [PR_COMPARE_TOKENS] = "tokens",
    [PR_COMPARE_EXACT] = "exact",
    [PR_COMPARE_CONTAINS] = "contains",
    [PR_COMPARE_REGEX] = "regex",
    [PR_COMPARE_PACKAGE] = "package",
    [PR_COMPARE_VALIDATOR] = "validator",
};

/* Returns whether `offset` is within `text` and the byte there is one of `characters`. */
static bool has_any_character(struct pr_span text, size_t offset, const char *characters) {
    return offset < text.size && text.data[offset] && strchr(characters, text.data[offset]);
}

static struct pr_span trim_trailing_whitespace(struct pr_span text) {
    while (text.size > 0 && has_any_character(text, text.size - 1, " \t\r\n"))
        text.size--;
    return text;
}

/* Removes the first line of `remaining` and returns it with its newline. At the end of the text,
 * returns a span whose `data` is null. */
static struct pr_span pop_line(struct pr_span *remaining) {
    if (remaining->size == 0)
        return (struct pr_span){};
    const char *newline = memchr(remaining->data, '\n', remaining->size);
    struct pr_span line = {remaining->data,
                           newline ? (size_t)(newline - remaining->data) + 1 : remaining->size};
    *remaining = (struct pr_span){remaining->data + line.size, remaining->size - line.size};
    return line;
}

/* Like pop_line, for a whitespace-separated token. Adds the skipped newlines to `line_number`. */
static struct pr_span pop_token(struct pr_span *remaining, size_t *line_number) {
    size_t start = 0;
    for (; start < remaining->size && g_ascii_isspace(remaining->data[start]); start++)
        *line_number += remaining->data[start] == '\n';
    size_t end = start;
    while (end < remaining->size && !g_ascii_isspace(remaining->data[end]))
        end++;
    struct pr_span token = {end > start ? remaining->data + start : nullptr, end - start};
    *remaining = (struct pr_span){remaining->data + end, remaining->size - end};
    return token;
}

/* Returns whether `a` and `b` both exist and have the same bytes. */
static bool match_bytes(struct pr_span a, struct pr_span b) {
    return a.data && b.data && a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

static size_t count_digits(struct pr_span text, size_t offset) {
    size_t end = offset;
    while (end < text.size && g_ascii_isdigit(text.data[end]))
        end++;
    return end - offset;
}

struct number_literal {
    struct pr_span text; /* empty if there is no number */
    size_t integer_size; /* the size of the sign and the digits before any fraction or exponent */
};

/* Returns the decimal number that begins at offset `start` of `text`. */
static struct number_literal scan_number(struct pr_span text, size_t start) {
    size_t end = start + has_any_character(text, start, "-+");
    size_t digit_count = count_digits(text, end);
    end += digit_count;
    size_t integer_size = end - start;
    if (has_any_character(text, end, ".") && count_digits(text, end + 1) > 0)
        end += 1 + count_digits(text, end + 1);
    else if (digit_count == 0)
        return (struct number_literal){};
    size_t exponent_offset = end + 1 + has_any_character(text, end + 1, "-+");
    if (has_any_character(text, end, "eE") && count_digits(text, exponent_offset) > 0)
        end = exponent_offset + count_digits(text, exponent_offset);
    return (struct number_literal){{text.data + start, end - start}, integer_size};
}

static double parse_double(struct pr_span text) {
    g_autofree char *copy = g_strndup(text.data, text.size);
    return g_ascii_strtod(copy, nullptr);
}

/* An expected integer is never converted to a double, which would lose digits. It matches only the
 * same digits, optionally followed by a fraction of zeros. */
static bool match_numbers(struct number_literal expected, struct number_literal actual,
                          double tolerance) {
    if (expected.integer_size < expected.text.size) {
        double expected_value = parse_double(expected.text);
        return match_bytes(expected.text, actual.text) ||
               (isfinite(expected_value) &&
                pr_is_within_tolerance(parse_double(actual.text), expected_value, tolerance));
    }
    for (size_t i = actual.integer_size; i < actual.text.size; i++)
        if (actual.text.data[i] != '.' && actual.text.data[i] != '0')
            return false;
    return match_bytes(expected.text, (struct pr_span){actual.text.data, actual.integer_size});
}

/* Compares two lines or tokens. `tolerance` also applies to embedded numbers, as in (0.5, 1.25). */
static bool match_text(struct pr_span expected, struct pr_span actual, double tolerance) {
    if (tolerance == 0 || !expected.data || !actual.data)
        return match_bytes(expected, actual);
    size_t expected_offset = 0, actual_offset = 0;
    while (expected_offset < expected.size && actual_offset < actual.size) {
        struct number_literal expected_number = scan_number(expected, expected_offset);
        struct number_literal actual_number = scan_number(actual, actual_offset);
        if (expected_number.text.size == 0 && actual_number.text.size == 0) {
            if (expected.data[expected_offset++] != actual.data[actual_offset++])
                return false;
            continue;
        }
        if (expected_number.text.size == 0 || actual_number.text.size == 0 ||
            !match_numbers(expected_number, actual_number, tolerance))
            return false;
        expected_offset += expected_number.text.size;
        actual_offset += actual_number.text.size;
    }
    return expected_offset == expected.size && actual_offset == actual.size;
}

static bool match_lines(struct pr_span expected, struct pr_span actual,
                        const struct pr_comparison *comparison, struct pr_difference *difference) {
    bool is_exact = comparison->mode == PR_COMPARE_EXACT;
    if (!is_exact) {
        expected = trim_trailing_whitespace(expected);
        actual = trim_trailing_whitespace(actual);
    }
    if (match_bytes(expected, actual))
        return true;
    for (size_t line_number = 1; expected.size > 0 || actual.size > 0; line_number++) {
        struct pr_span expected_line = pop_line(&expected), actual_line = pop_line(&actual);
        *difference = (struct pr_difference){
            .line = line_number,
            .expected = is_exact ? expected_line : trim_trailing_whitespace(expected_line),
            .actual = is_exact ? actual_line : trim_trailing_whitespace(actual_line)};
        if (!match_text(difference->expected, difference->actual,
                        is_exact ? 0 : comparison->tolerance))
            return false;
    }
    return true;
}

static struct pr_span get_leading_whitespace(struct pr_span text) {
    size_t size = 0;
    while (size < text.size && g_ascii_isspace(text.data[size]))
        size++;
    return (struct pr_span){text.data, size};
}

static bool match_tokens(struct pr_span expected, struct pr_span actual,
                         const struct pr_comparison *comparison, struct pr_difference *difference) {
    const struct pr_token_rules *rules =
        comparison->mode == PR_COMPARE_PACKAGE ? comparison->token_rules : nullptr;
    size_t actual_line_number = 1, expected_line_number = 1;
    while (true) {
        *difference = (struct pr_difference){.line = actual_line_number,
                                             .expected = get_leading_whitespace(expected),
                                             .actual = get_leading_whitespace(actual)};
        if (rules && rules->space_sensitive &&
            !match_bytes(difference->expected, difference->actual))
            return false;
        struct pr_span expected_token = pop_token(&expected, &expected_line_number);
        struct pr_span actual_token = pop_token(&actual, &actual_line_number);
        *difference = (struct pr_difference){
            .line = actual_line_number, .expected = expected_token, .actual = actual_token};
        if (!expected_token.data || !actual_token.data)
            return !expected_token.data && !actual_token.data;
        if (!(rules ? pr_token_rules_match_token(rules, expected_token, actual_token)
                    : match_text(expected_token, actual_token, comparison->tolerance)))
            return false;
    }
}

/* Returns a copy of `text` without the whitespace at the end of each line and of the text. */
static GString *trim_lines(struct pr_span text) {
    GString *lines = g_string_sized_new(text.size);
    for (text = trim_trailing_whitespace(text); text.size > 0;) {
        struct pr_span line = trim_trailing_whitespace(pop_line(&text));
        g_string_append_len(lines, line.data, (gssize)line.size);
        if (text.size > 0)
            g_string_append_c(lines, '\n');
    }
    return lines;
}

/* Returns whether the UTF-8 character at `position` continues a word. Symbols such as the euro sign
 * do not, and neither do the wide characters of scripts that put no spaces between words. */
static bool is_word_character(const char *position) {
    if (!(*position & 0x80))
        return pr_is_identifier_char(*position);
    gunichar character = g_utf8_get_char_validated(position, -1);
    return g_unichar_validate(character) && !g_unichar_iswide(character) &&
           (g_unichar_isalpha(character) || g_unichar_isdigit(character) ||
            g_unichar_ismark(character));
}

/* Returns whether the byte at `offset` joins two parts of one number: a decimal point, the sign of
 * an exponent, or a separator of digit groups as in 9,000 and 1,00,000. */
static bool is_number_separator(struct pr_span text, size_t offset) {
    size_t digit_count = count_digits(text, offset + 1);
    if (offset == 0 || digit_count == 0)
        return false;
    if (has_any_character(text, offset, "+-"))
        return offset >= 2 && has_any_character(text, offset - 1, "eE") &&
               g_ascii_isdigit(text.data[offset - 2]);
    if (!g_ascii_isdigit(text.data[offset - 1]) || !has_any_character(text, offset, ".,'"))
        return false;
    if (text.data[offset] == '.')
        return true;
    size_t next_offset = offset + 1 + digit_count;
    bool has_valid_group =
        digit_count == 3 || (digit_count == 2 && has_any_character(text, next_offset, ",") &&
                             count_digits(text, next_offset + 1) == 3);
    /* A group before a separator has at most three digits. */
    return has_valid_group &&
           (offset < 4 || !g_ascii_isdigit(text.data[offset - 4]) ||
            !g_ascii_isdigit(text.data[offset - 3]) || !g_ascii_isdigit(text.data[offset - 2]));
}

/* Returns whether `position`, within `text`, is in the middle of a word or a number. */
static bool is_inside_token(const GString *text, const char *position) {
    size_t offset = (size_t)(position - text->str);
    if (offset == 0 || offset == text->len)
        return false;
    struct pr_span span = {text->str, text->len};
    const char *previous = position - 1;
    for (int i = 1; i < MAX_UTF8_SIZE && previous > text->str && (*previous & 0xC0) == 0x80; i++)
        previous--;
    return (is_word_character(previous) && is_word_character(position)) ||
           is_number_separator(span, offset) || is_number_separator(span, offset - 1);
}

/* Returns whether the `size` bytes at `start`, within `text`, are not part of a longer word or
 * number. For example, 1 is not found in 10, -1, .1, 1.5 or 1,000. */
static bool has_word_boundaries(const GString *text, const char *start, size_t size) {
    bool has_numeric_prefix =
        start > text->str && g_ascii_isdigit(*start) && (start[-1] == '-' || start[-1] == '.');
    return !has_numeric_prefix && !is_inside_token(text, start) &&
           !is_inside_token(text, start + size);
}

static bool match_substring(struct pr_span expected, struct pr_span actual) {
    g_autoptr(GString) needle = trim_lines(expected), haystack = trim_lines(actual);
    if (needle->len == 0)
        return true;
    const char *cursor = haystack->str, *end = haystack->str + haystack->len;
    for (size_t cost = 0; cost < MAX_SEARCH_COST; cost += needle->len) {
        const char *match = memmem(cursor, (size_t)(end - cursor), needle->str, needle->len);
        if (!match)
            return false;
        if (has_word_boundaries(haystack, match, needle->len))
            return true;
        cursor = match + 1;
    }
    return false;
}

GRegex *pr_compile_output_pattern(struct pr_span expected, struct pr_error *err) {
    g_autoptr(GString) pattern = trim_lines(expected);
    g_autoptr(GError) error = nullptr;
    /* The pattern is compiled alone first, so that an unbalanced parenthesis cannot close the
     * enclosing group. LIMIT_MATCH bounds backtracking. */
    g_autoptr(GRegex) unanchored = g_regex_new(pattern->str, 0, 0, &error);
    g_autofree char *anchored =
        g_strconcat("(*LIMIT_MATCH=20000000)\\A(?:", pattern->str, ")\\z", nullptr);
    GRegex *regex = unanchored ? g_regex_new(anchored, 0, 0, &error) : nullptr;
    if (!regex)
        pr_error_set(err, PR_BAD_INPUT, "the expected output is not a regular expression: %s",
                     error->message);
    return regex;
}

static bool match_pattern(const GRegex *pattern, struct pr_span actual) {
    g_autoptr(GString) lines = trim_lines(actual);
    g_autofree char *text = g_utf8_make_valid(lines->str, (gssize)lines->len);
    return g_regex_match(pattern, text, 0, nullptr);
}

bool pr_compare_output(const struct pr_comparison *comparison, struct pr_span expected,
                       struct pr_span actual, struct pr_difference *difference) {
    *difference = (struct pr_difference){};
    switch (comparison->mode) {
    case PR_COMPARE_TOKENS:
    case PR_COMPARE_PACKAGE:
        return match_tokens(expected, actual, comparison, difference);
    case PR_COMPARE_CONTAINS:
        return match_substring(expected, actual);
    case PR_COMPARE_REGEX:
        return match_pattern(comparison->pattern, actual);
    default:
        return match_lines(expected, actual, comparison, difference);
    }
}

/* Returns whether `prompt` is within `output`, and begins at or after `offset`. */
static bool is_valid_prompt(struct pr_prompt prompt, struct pr_span output, size_t offset) {
    return prompt.start >= offset && prompt.end >= prompt.start && prompt.end <= output.size;
}

void pr_extend_printed_prompt(struct pr_prompt *first_prompt, struct pr_span output) {
    if (first_prompt->start != first_prompt->end || first_prompt->end > output.size)
        return;
    while (first_prompt->start > 0 && output.data[first_prompt->start - 1] != '\n')
        first_prompt->start--;
}

bool pr_prompts_contain_text(struct pr_span text, struct pr_span output,
                             const struct pr_prompt *prompts, size_t prompt_count) {
    g_autoptr(GString) prompt_text = g_string_new(nullptr);
    size_t offset = 0;
    for (size_t i = 0; i < prompt_count; i++) {
        if (!is_valid_prompt(prompts[i], output, offset))
            continue;
        g_string_append_len(prompt_text, output.data + prompts[i].start,
                            prompts[i].end - prompts[i].start);
        offset = prompts[i].end;
    }
    g_autoptr(GString) needle = trim_lines(text);
    g_autoptr(GString) haystack = trim_lines((struct pr_span){prompt_text->str, prompt_text->len});
    return memmem(haystack->str, haystack->len, needle->str, needle->len) != nullptr;
}

void pr_strip_prompts(struct pr_buffer *stripped, struct pr_span output,
                      const struct pr_prompt *prompts, size_t prompt_count) {
    size_t offset = 0;
    for (size_t i = 0; i < prompt_count; i++) {
        if (!is_valid_prompt(prompts[i], output, offset))
            continue;
        pr_buffer_append(stripped, output.data + offset, prompts[i].start - offset);
        offset = prompts[i].end;
    }
    pr_buffer_append(stripped, output.data + offset, output.size - offset);
}
