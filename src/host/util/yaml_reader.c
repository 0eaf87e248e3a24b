#include "host/util/yaml_reader.h"

#include "host/util/json_to_yaml.h"

constexpr int MAX_DEPTH = 32;
/* Aliases can repeat a merge any number of times, so the merges into one mapping are counted. */
constexpr int MAX_MERGE_COUNT = 64;
constexpr int FORMAT_VERSION = 1;

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(yaml_parser_t, yaml_parser_delete)

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(yaml_event_t, yaml_event_delete)

char *pr_yaml_format_location(struct pr_yaml_cursor cursor) {
    if (cursor.node_locations)
        return g_strdup(cursor.node_locations->pdata[cursor.node - cursor.document->nodes.start]);
    return g_strdup_printf("%s:%zu", cursor.path, cursor.node->start_mark.line + 1);
}

bool pr_yaml_add_error_location(struct pr_yaml_cursor cursor) {
    g_autofree char *location = pr_yaml_format_location(cursor);
    return pr_error_add_context(cursor.err, "%s", location);
}

bool pr_yaml_set_error(struct pr_yaml_cursor cursor, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    pr_error_set(cursor.err, PR_BAD_INPUT, "%s", message);
    return pr_yaml_add_error_location(cursor);
}

static void init_parser(yaml_parser_t *parser, const GString *bytes) {
    yaml_parser_initialize(parser);
    yaml_parser_set_input_string(parser, (const unsigned char *)bytes->str, bytes->len);
}

/* Returns a hint for a syntax error at `line_number` that a tab or a no-break space may have
 * caused, or "". Editors display neither character. */
static const char *get_whitespace_hint(const GString *bytes, size_t line_number) {
    const char *line = bytes->str;
    for (const char *newline; line_number > 1 && (newline = strchr(line, '\n')); line_number--)
        line = newline + 1;
    size_t line_length = strcspn(line, "\n");
    if (memchr(line, '\t', line_length))
        return "; the line contains a tab, where YAML requires spaces";
    return memmem(bytes->str, (size_t)(line - bytes->str) + line_length, "\xC2\xA0", 2)
               ? "; there is a no-break space on or before this line"
               : "";
}

static bool set_syntax_error(const yaml_parser_t *parser, const char *path, const GString *bytes,
                             struct pr_error *err) {
    size_t line_number = parser->problem_mark.line + 1;
    /* For an encoding error, libyaml reports a byte offset instead of a line. */
    bool is_encoding_error = parser->error == YAML_READER_ERROR;
    for (size_t i = 0; is_encoding_error && i < MIN(parser->problem_offset, bytes->len); i++)
        line_number += bytes->str[i] == '\n';
    size_t context_line_number = parser->context_mark.line + 1;
    g_autofree char *context =
        parser->context && context_line_number != line_number
            ? g_strdup_printf(" %s that begins on line %zu", parser->context, context_line_number)
            : g_strdup("");
    return pr_error_set(err, PR_BAD_INPUT, "%s:%zu: invalid YAML: %s%s%s", path, line_number,
                        parser->problem ? parser->problem : "out of memory", context,
                        is_encoding_error ? "; save the file as UTF-8"
                                          : get_whitespace_hint(bytes, line_number));
}

/* Checks that `bytes` is a single document of at most MAX_DEPTH levels. This runs before loading,
 * because libyaml's time is quadratic in the depth. */
static bool check_structure(const char *path, const GString *bytes, struct pr_error *err) {
    g_auto(yaml_parser_t) parser;
    init_parser(&parser, bytes);
    for (int depth = 0, document_count = 0;;) {
        g_auto(yaml_event_t) event = {};
        if (!yaml_parser_parse(&parser, &event))
            return set_syntax_error(&parser, path, bytes, err);
        depth += event.type == YAML_MAPPING_START_EVENT || event.type == YAML_SEQUENCE_START_EVENT;
        depth -= event.type == YAML_MAPPING_END_EVENT || event.type == YAML_SEQUENCE_END_EVENT;
        document_count += event.type == YAML_DOCUMENT_START_EVENT;
        if (document_count > 1)
            return pr_error_set(err, PR_BAD_INPUT,
                                "%s:%zu: a second YAML document begins here; only one is allowed",
                                path, event.start_mark.line + 1);
        if (depth > MAX_DEPTH)
            return pr_error_set(err, PR_BAD_INPUT,
                                "%s:%zu: the value is nested more than %d levels deep", path,
                                event.start_mark.line + 1, MAX_DEPTH);
        if (event.type == YAML_STREAM_END_EVENT)
            return true;
    }
}

static bool read_document(const char *path, yaml_document_t *document,
                          const GPtrArray *node_locations, pr_yaml_reader *read, void *target,
                          struct pr_error *err) {
    struct pr_yaml_cursor root = {.path = path,
                                  .document = document,
                                  .node = yaml_document_get_root_node(document),
                                  .err = err,
                                  .root_target = target,
                                  .node_locations = node_locations};
    return !root.node || read(root, target);
}

bool pr_yaml_read_file(const char *path, pr_yaml_reader *read, void *target, struct pr_error *err) {
    g_autoptr(GString) bytes = pr_read_file(path, path, PR_MAX_YAML_SIZE, true, err);
    return bytes && pr_yaml_read_text(path, bytes, read, target, err);
}

bool pr_yaml_read_text(const char *path, const GString *bytes, pr_yaml_reader *read, void *target,
                       struct pr_error *err) {
    if (!check_structure(path, bytes, err))
        return false;
    g_auto(yaml_parser_t) parser;
    init_parser(&parser, bytes);
    g_auto(yaml_document_t) document = {};
    if (!yaml_parser_load(&parser, &document))
        return set_syntax_error(&parser, path, bytes, err);
    return read_document(path, &document, nullptr, read, target, err);
}

bool pr_yaml_read_json(json_t *value, const char *root_name, pr_yaml_reader *read, void *target,
                       struct pr_error *err) {
    g_auto(yaml_document_t) document = {};
    g_autoptr(GPtrArray) node_locations = g_ptr_array_new_with_free_func(g_free);
    return pr_convert_json_to_yaml(value, root_name, &document, node_locations, err) &&
           read_document(root_name, &document, node_locations, read, target, err);
}

static struct pr_yaml_cursor move_to_node(struct pr_yaml_cursor cursor, int node_id) {
    cursor.node = yaml_document_get_node(cursor.document, node_id);
    cursor.depth++;
    return cursor;
}

static bool is_empty_node(struct pr_yaml_cursor cursor) {
    return cursor.node->type == YAML_SCALAR_NODE && cursor.node->data.scalar.length == 0 &&
           cursor.node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
}

const char *pr_yaml_get_string(struct pr_yaml_cursor cursor) {
    const yaml_node_t *node = cursor.node;
    if (node->type != YAML_SCALAR_NODE)
        pr_yaml_set_error(cursor, "expected a single value, not a list or mapping; quote a value "
                                  "that begins with [ or {");
    else if (strlen((const char *)node->data.scalar.value) != node->data.scalar.length)
        pr_yaml_set_error(cursor, "the value contains a NUL character");
    else
        return (const char *)node->data.scalar.value;
    return nullptr;
}

/* The pairs of a mapping and of the mappings that it merges. */
struct pair_collector {
    GArray *pairs;         /* of yaml_node_pair_t */
    GHashTable *key_nodes; /* lowercase key -> the last mapping node in which it was seen */
    int merge_count;
    const yaml_node_t *merged_nodes[MAX_MERGE_COUNT];
};

static bool is_merge_key(const yaml_node_t *key) {
    return key->type == YAML_SCALAR_NODE && key->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
           strcmp((const char *)key->data.scalar.value, "<<") == 0;
}

static bool collect_pairs(struct pr_yaml_cursor cursor, struct pair_collector *collector);

static bool merge_mapping(struct pr_yaml_cursor cursor, void *target) {
    struct pair_collector *collector = target;
    if (cursor.node->type != YAML_MAPPING_NODE)
        return pr_yaml_set_error(cursor, "the value of << must be a mapping or a list of mappings");
    if (collector->merge_count == MAX_MERGE_COUNT)
        return pr_yaml_set_error(cursor, "more than %d mappings are merged into one",
                                 MAX_MERGE_COUNT);
    bool is_merged = false;
    for (int i = 0; i < collector->merge_count; i++)
        is_merged |= collector->merged_nodes[i] == cursor.node;
    collector->merged_nodes[collector->merge_count++] = cursor.node;
    return is_merged || collect_pairs(cursor, collector);
}

/* Prepends the pairs of the mapping at `cursor` whose keys are new, and then those that it merges.
 * The first mapping that has a key therefore supplies its value. */
static bool collect_pairs(struct pr_yaml_cursor cursor, struct pair_collector *collector) {
    if (cursor.depth >= MAX_DEPTH)
        return pr_yaml_set_error(cursor, "the value is nested more than %d levels deep", MAX_DEPTH);
    g_autoptr(GArray) new_pairs = g_array_new(false, false, sizeof(yaml_node_pair_t));
    int merge_value_id = 0;
    for (const yaml_node_pair_t *pair = cursor.node->data.mapping.pairs.start;
         pair < cursor.node->data.mapping.pairs.top; pair++) {
        struct pr_yaml_cursor key = move_to_node(cursor, pair->key);
        const char *name = pr_yaml_get_string(key);
        if (!name)
            return false;
        char *lowercase_name = g_ascii_strdown(name, -1);
        const yaml_node_t *previous_node =
            g_hash_table_lookup(collector->key_nodes, lowercase_name);
        g_hash_table_insert(collector->key_nodes, lowercase_name, cursor.node);
        if (previous_node == cursor.node)
            return pr_yaml_set_error(key, "duplicate key '%s'", name);
        if (is_merge_key(key.node))
            merge_value_id = pair->value;
        else if (!previous_node)
            g_array_append_vals(new_pairs, pair, 1);
    }
    g_array_prepend_vals(collector->pairs, new_pairs->data, new_pairs->len);
    return !merge_value_id ||
           pr_yaml_read_sequence(move_to_node(cursor, merge_value_id), merge_mapping, collector);
}

bool pr_yaml_read_mapping(struct pr_yaml_cursor cursor, pr_yaml_pair_reader *read, void *target) {
    if (cursor.node->type != YAML_MAPPING_NODE)
        return is_empty_node(cursor) ||
               pr_yaml_set_error(cursor, "expected a mapping of \"key: value\" entries");
    g_autoptr(GArray) pairs = g_array_new(false, false, sizeof(yaml_node_pair_t));
    g_autoptr(GHashTable) key_nodes =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    struct pair_collector collector = {.pairs = pairs, .key_nodes = key_nodes};
    if (!merge_mapping(cursor, &collector))
        return false;
    for (size_t i = 0; i < pairs->len; i++) {
        const yaml_node_pair_t *pair = &g_array_index(pairs, yaml_node_pair_t, i);
        if (!read(move_to_node(cursor, pair->key), move_to_node(cursor, pair->value), target))
            return false;
    }
    return true;
}

struct field_matcher {
    const struct pr_yaml_field *fields;
    yaml_node_t **value_nodes; /* parallel to `fields`; null for an absent field */
    bool allow_unknown_keys;
};

static bool match_field(struct pr_yaml_cursor key, struct pr_yaml_cursor value, void *target) {
    struct field_matcher *matcher = target;
    const char *name = pr_yaml_get_string(key);
    for (size_t i = 0; matcher->fields[i].key; i++)
        if (g_ascii_strcasecmp(name, matcher->fields[i].key) == 0) {
            matcher->value_nodes[i] = value.node;
            return true;
        }
    if (matcher->allow_unknown_keys)
        return true;
    g_autoptr(GString) valid_keys = g_string_new(nullptr);
    for (size_t i = 0; matcher->fields[i].key; i++)
        g_string_append_printf(valid_keys, i ? ", %s" : "%s", matcher->fields[i].key);
    return pr_yaml_set_error(key, "unknown key '%.80s'; the valid keys are %s", name,
                             valid_keys->str);
}

static bool read_fields(struct pr_yaml_cursor cursor, const struct pr_yaml_field *fields,
                        bool allow_unknown_keys, void *target) {
    size_t field_count = 0;
    while (fields[field_count].key)
        field_count++;
    g_autofree yaml_node_t **value_nodes = g_new0(yaml_node_t *, field_count);
    struct field_matcher matcher = {
        .fields = fields, .value_nodes = value_nodes, .allow_unknown_keys = allow_unknown_keys};
    if (!pr_yaml_read_mapping(cursor, match_field, &matcher))
        return false;
    cursor.depth++;
    for (size_t i = 0; i < field_count; i++) {
        cursor.node = value_nodes[i];
        if (cursor.node && !fields[i].read(cursor, (char *)target + fields[i].offset))
            return false;
    }
    return true;
}

bool pr_yaml_read_fields(struct pr_yaml_cursor cursor, const struct pr_yaml_field *fields,
                         void *target) {
    return read_fields(cursor, fields, false, target);
}

bool pr_yaml_read_known_fields(struct pr_yaml_cursor cursor, const struct pr_yaml_field *fields,
                               void *target) {
    return read_fields(cursor, fields, true, target);
}

bool pr_yaml_read_sequence(struct pr_yaml_cursor cursor, pr_yaml_reader *read, void *target) {
    if (cursor.node->type != YAML_SEQUENCE_NODE)
        return is_empty_node(cursor) || read(cursor, target);
    for (const yaml_node_item_t *item_id = cursor.node->data.sequence.items.start;
         item_id < cursor.node->data.sequence.items.top; item_id++) {
        struct pr_yaml_cursor item = move_to_node(cursor, *item_id);
        if (!is_empty_node(item) && !read(item, target))
            return false;
    }
    return true;
}

bool pr_yaml_read_string(struct pr_yaml_cursor cursor, void *target) {
    char **string = target;
    const char *text = pr_yaml_get_string(cursor);
    g_free(*string);
    *string = g_strdup(text);
    return text != nullptr;
}

bool pr_yaml_read_bool(struct pr_yaml_cursor cursor, void *target) {
    static const char *const spellings[] = {"false", "true", "no", "yes", "off", "on"};
    const char *text = pr_yaml_get_string(cursor);
    for (size_t i = 0; text && i < PR_COUNT(spellings); i++)
        if (g_ascii_strcasecmp(text, spellings[i]) == 0) {
            *(bool *)target = i % 2 == 1;
            return true;
        }
    return text && pr_yaml_set_error(cursor, "expected true or false, not '%.80s'", text);
}

bool pr_yaml_read_version(struct pr_yaml_cursor cursor, void *) {
    const char *text = pr_yaml_get_string(cursor);
    return text &&
           (g_ascii_string_to_unsigned(text, 10, 1, FORMAT_VERSION, nullptr, nullptr) ||
            pr_yaml_set_error(cursor, "this proctor reads version %d of the format, not '%.20s'",
                              FORMAT_VERSION, text));
}
