/* Fuzzes the comparison and the display of a program's output. The input is the expected output,
 * '|', and the actual output. */
#include "host/assignment/compare.h"
#include "host/report/text_format.h"
#include "target.h"

size_t fuzz_accepted_count;

/* Returns the form of `text` that PR_COMPARE_LINES compares. This is a slow, simple reference
 * implementation. */
static GString *normalize_lines(struct pr_span text) {
    GString *normalized = g_string_new(nullptr);
    for (size_t i = 0; i <= text.size; i++) {
        const char *ignored = i == text.size ? " \t\r\n" : text.data[i] == '\n' ? " \t\r" : "";
        while (normalized->len > 0 && normalized->str[normalized->len - 1] &&
               strchr(ignored, normalized->str[normalized->len - 1]))
            g_string_truncate(normalized, normalized->len - 1);
        g_string_append_len(normalized, text.data + i, i < text.size);
    }
    return normalized;
}

/* Requires that the displayed form of `text` is valid UTF-8 without terminal control characters. */
static void require_safe_display(struct pr_span text) {
    g_autoptr(GString) displayed = g_string_new(nullptr);
    pr_append_indented_block(displayed, "", text);
    pr_append_escaped_text(displayed, text, "");
    REQUIRE(g_utf8_validate(displayed->str, (gssize)displayed->len, nullptr));
    for (const char *cursor = displayed->str; *cursor; cursor = g_utf8_next_char(cursor))
        REQUIRE(*cursor == '\n' || *cursor == '\t' || !g_unichar_iscntrl(g_utf8_get_char(cursor)));
}

/* Requires that stripping arbitrary prompt ranges, taken from the bytes of `range_bytes`, leaves a
 * subsequence of `output`. */
static void require_stripped_subsequence(struct pr_span range_bytes, struct pr_span output) {
    struct pr_prompt prompts[16] = {};
    size_t prompt_count = MIN(range_bytes.size / 2, PR_COUNT(prompts));
    for (size_t i = 0; i < prompt_count; i++)
        prompts[i] = (struct pr_prompt){(uint32_t)(int8_t)range_bytes.data[2 * i],
                                        (uint32_t)(int8_t)range_bytes.data[2 * i + 1]};
    cleanup_buffer struct pr_buffer stripped = {};
    pr_strip_prompts(&stripped, output, prompts, prompt_count);
    size_t matched_size = 0;
    for (size_t i = 0; i < output.size && matched_size < stripped.size; i++)
        matched_size += output.data[i] == stripped.data[matched_size];
    REQUIRE(!stripped.failed && matched_size == stripped.size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *text = (const char *)data, *separator = size ? memchr(text, '|', size) : nullptr;
    if (!separator)
        return 0;
    struct pr_span expected = {text, (size_t)(separator - text)};
    struct pr_span actual = {separator + 1, size - expected.size - 1};
    g_autoptr(GString) expected_lines = normalize_lines(expected);
    g_autoptr(GString) actual_lines = normalize_lines(actual);
    struct pr_difference difference;
    bool matches_exactly = pr_compare_output(&(struct pr_comparison){.mode = PR_COMPARE_EXACT},
                                             expected, actual, &difference);
    REQUIRE(matches_exactly ==
            (expected.size == actual.size && memcmp(expected.data, actual.data, actual.size) == 0));
    bool matches_lines = pr_compare_output(&(struct pr_comparison){.mode = PR_COMPARE_LINES},
                                           expected, actual, &difference);
    REQUIRE(matches_lines == (bool)g_string_equal(expected_lines, actual_lines));
    REQUIRE(matches_lines || difference.expected.data || difference.actual.data);
    /* Each of these accepts every output that PR_COMPARE_LINES accepts. */
    const struct pr_comparison lenient_comparisons[] = {
        {.mode = PR_COMPARE_LINES, .tolerance = 1e-6},
        {.mode = PR_COMPARE_TOKENS},
        {.mode = PR_COMPARE_TOKENS, .tolerance = 1e-6},
        {.mode = PR_COMPARE_CONTAINS},
        {.mode = PR_COMPARE_PACKAGE,
         .token_rules = &(struct pr_token_rules){.absolute_tolerance = 1e-6}}};
    PR_FOR_EACH(comparison, lenient_comparisons) {
        REQUIRE(pr_compare_output(comparison, expected, actual, &difference) || !matches_lines);
    }
    require_safe_display(actual);
    require_stripped_subsequence(expected, actual);
    fuzz_accepted_count +=
        pr_compare_output(&lenient_comparisons[0], expected, actual, &difference);
    return 0;
}

void generate_fuzz_seeds(void (*add_seed)(struct pr_span seed)) {
    add_seed(pr_span_from_string("1 2\n\n3\n|1 2 \r\n\t\n3\n\n"));
    add_seed(pr_span_from_string("(-1.5e3, 2) .5|(-1500.0000001, 2.0) 0.5"));
    add_seed(pr_span_from_string("é\033[0m\xc2\x9b\xff|é\033[0m\xc2\x9b\xff\n"));
}
