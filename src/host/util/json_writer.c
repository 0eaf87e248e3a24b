#include "host/util/json_writer.h"

constexpr size_t DEFAULT_PRECISION = 15;
constexpr size_t ROUND_TRIP_PRECISION = 17;

json_t *pr_span_to_json(struct pr_span bytes) {
    /* Jansson is tried first because GLib would also replace NUL, which JSON can represent. */
    json_t *string = json_stringn(bytes.data, bytes.size);
    if (string)
        return string;
    g_autofree char *valid_utf8 = g_utf8_make_valid(bytes.data, (gssize)bytes.size);
    return json_string(valid_utf8);
}

json_t *pr_string_to_json(const char *string) {
    return pr_span_to_json(pr_span_from_string(string));
}

json_t *pr_string_array_to_json(const GPtrArray *strings) {
    json_t *array = json_array();
    for (size_t i = 0; i < strings->len; i++)
        json_array_append_new(array, pr_string_to_json(strings->pdata[i]));
    return array;
}

static int append_chunk(const char *chunk, size_t size, void *out) {
    g_string_append_len(out, chunk, (gssize)size);
    return 0;
}

static void append_line(GString *out, const json_t *value, size_t precision) {
    json_dump_callback(value, append_chunk, out,
                       JSON_ENSURE_ASCII | JSON_REAL_PRECISION(precision));
    g_string_append_c(out, '\n');
}

void pr_json_append_line(GString *out, json_t *value) {
    append_line(out, value, DEFAULT_PRECISION);
    json_decref(value);
}

static bool needs_round_trip_precision(json_t *value) {
    const char *key;
    json_t *field;
    json_object_foreach(value, key, field) {
        if (needs_round_trip_precision(field))
            return true;
    }
    for (size_t i = 0; i < json_array_size(value); i++)
        if (needs_round_trip_precision(json_array_get(value, i)))
            return true;
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    double number = json_real_value(value);
    return number != 0 && g_ascii_strtod(g_ascii_formatd(digits, sizeof digits, "%.15g", number),
                                         nullptr) != number;
}

void pr_json_append_exact_line(GString *out, json_t *value) {
    append_line(out, value,
                needs_round_trip_precision(value) ? ROUND_TRIP_PRECISION : DEFAULT_PRECISION);
    json_decref(value);
}

void pr_json_append_full_precision_line(GString *out, const json_t *value) {
    append_line(out, value, ROUND_TRIP_PRECISION);
}
