#include "host/assignment/inline_numbers.h"

#include <jansson.h>

/* No protocol nests an assignment's cases more deeply than this. */
constexpr size_t MAX_TRACKED_DEPTH = 8;

/* For each open object, the key of the value being scanned. An array's key is empty. */
struct key_path {
    struct pr_span keys[MAX_TRACKED_DEPTH];
    size_t depth;
};

static bool is_key(struct pr_span key, const char *name) {
    return key.size == strlen(name) && g_ascii_strncasecmp(key.data, name, key.size) == 0;
}

static bool is_case_text_field(const struct key_path *path) {
    static const char *const field_names[] = {"name", "call", "expect", "stdin", "stdout"};
    if (path->depth < 3 || path->depth > MAX_TRACKED_DEPTH)
        return false;
    const struct pr_span *field = &path->keys[path->depth - 1];
    /* A single case needs no enclosing array. */
    const struct pr_span *cases = field[-1].size == 0 ? field - 2 : field - 1;
    if (cases == path->keys || !is_key(*cases, "cases") || !is_key(cases[-1], "assignment"))
        return false;
    PR_FOR_EACH(name, field_names) {
        if (is_key(*field, *name))
            return true;
    }
    return false;
}

/* Returns the offset of the quote that closes the string whose text begins at `offset`. */
static size_t find_string_end(struct pr_span json, size_t offset) {
    while (offset < json.size && json.data[offset] != '"')
        offset += json.data[offset] == '\\' ? 2 : 1;
    return MIN(offset, json.size);
}

static size_t find_number_end(struct pr_span json, size_t offset) {
    while (offset < json.size && json.data[offset] && strchr("0123456789+-.eE", json.data[offset]))
        offset++;
    return offset;
}

/* Returns whether `text` has the syntax of a JSON number, whatever its magnitude. */
static bool is_valid_number(struct pr_span text) {
    json_error_t error;
    json_auto_t *value = json_loadb(text.data, text.size, JSON_DECODE_ANY, &error);
    return value || (json_error_code(&error) == json_error_numeric_overflow &&
                     (size_t)error.position == text.size);
}

static void set_current_key(struct key_path *path, struct pr_span key) {
    if (path->depth > 0 && path->depth <= MAX_TRACKED_DEPTH)
        path->keys[path->depth - 1] = key;
}

/* Updates `path` for the `byte`, which is outside strings. */
static void update_path(struct key_path *path, char byte, struct pr_span last_string) {
    if (byte == '{' || byte == '[') {
        path->depth++;
        set_current_key(path, (struct pr_span){});
    } else if ((byte == '}' || byte == ']') && path->depth > 0) {
        path->depth--;
    } else if (byte == ':') {
        set_current_key(path, last_string);
    } else if (byte == ',') {
        set_current_key(path, (struct pr_span){});
    }
}

GString *pr_quote_inline_case_numbers(struct pr_span json) {
    if (json.size == 0 || !memmem(json.data, json.size, "\"assignment\"", strlen("\"assignment\"")))
        return nullptr;
    GString *quoted = nullptr;
    struct key_path path = {};
    struct pr_span last_string = {};
    size_t copied_size = 0;
    for (size_t offset = 0; offset < json.size; offset++) {
        char byte = json.data[offset];
        update_path(&path, byte, last_string);
        if (byte == '"') {
            size_t end = find_string_end(json, offset + 1);
            last_string = (struct pr_span){json.data + offset + 1, end - offset - 1};
            offset = end;
        } else if (byte == '-' || g_ascii_isdigit(byte)) {
            struct pr_span number = {json.data + offset, find_number_end(json, offset) - offset};
            if (is_case_text_field(&path) && is_valid_number(number)) {
                quoted = quoted ? quoted : g_string_sized_new(json.size);
                g_string_append_len(quoted, json.data + copied_size,
                                    (gssize)(offset - copied_size));
                g_string_append_printf(quoted, "\"%.*s\"", (int)number.size, number.data);
                copied_size = offset + number.size;
            }
            offset += number.size - 1;
        }
    }
    if (quoted)
        g_string_append_len(quoted, json.data + copied_size, (gssize)(json.size - copied_size));
    return quoted;
}
