#include "host/util/json_to_yaml.h"

#include "common/base/buffer.h"

#include <float.h>

constexpr int MAX_DEPTH = 8;

/* The `add_` functions below return the ID of the new node, or 0 on failure. */
struct builder {
    yaml_document_t *document;
    GPtrArray *node_locations;
    struct pr_error *err;
};

static bool set_out_of_memory_error(struct pr_error *err, const char *location) {
    return pr_error_set(err, PR_SYSTEM, "out of memory while reading `%s`", location);
}

/* Returns a newly allocated string with the fewest digits that parse as `value` again. */
static char *format_real(double value) {
    for (int digit_count = DBL_DIG;; digit_count++) {
        g_autofree char *text = g_strdup_printf("%.*g", digit_count, value);
        if (digit_count == DBL_DECIMAL_DIG || g_ascii_strtod(text, nullptr) == value)
            return g_steal_pointer(&text);
    }
}

/* Returns a newly allocated string for a number, a boolean or null. */
static char *format_scalar(const json_t *value) {
    if (json_is_integer(value))
        return g_strdup_printf("%" JSON_INTEGER_FORMAT, json_integer_value(value));
    if (json_is_real(value))
        return format_real(json_real_value(value));
    return g_strdup(json_is_true(value) ? "true" : json_is_false(value) ? "false" : "");
}

/* Records `location` for the node that was just added, and returns `node_id`. */
static int record_node(struct builder *builder, int node_id, const char *location) {
    if (!node_id)
        set_out_of_memory_error(builder->err, location);
    g_ptr_array_add(builder->node_locations, g_strdup(location));
    return node_id;
}

static int add_scalar(struct builder *builder, struct pr_span text, yaml_scalar_style_t style,
                      const char *location) {
    int node_id = yaml_document_add_scalar(builder->document, nullptr,
                                           (const yaml_char_t *)text.data, (int)text.size, style);
    return record_node(builder, node_id, location);
}

static int add_value(struct builder *builder, json_t *value, const char *location, int depth);

static int add_object(struct builder *builder, json_t *object, const char *location, int depth) {
    int mapping_id = record_node(
        builder, yaml_document_add_mapping(builder->document, nullptr, YAML_ANY_MAPPING_STYLE),
        location);
    if (!mapping_id)
        return 0;
    const char *key;
    json_t *field;
    json_object_foreach(object, key, field) {
        if (json_is_null(field))
            continue;
        g_autofree char *field_location = g_strdup_printf("%s.%.60s", location, key);
        int key_id = add_scalar(builder, pr_span_from_string(key), YAML_DOUBLE_QUOTED_SCALAR_STYLE,
                                location);
        int value_id = key_id ? add_value(builder, field, field_location, depth + 1) : 0;
        if (!value_id)
            return 0;
        if (!yaml_document_append_mapping_pair(builder->document, mapping_id, key_id, value_id))
            return set_out_of_memory_error(builder->err, field_location);
    }
    return mapping_id;
}

static int add_array(struct builder *builder, json_t *array, const char *location, int depth) {
    int sequence_id = record_node(
        builder, yaml_document_add_sequence(builder->document, nullptr, YAML_ANY_SEQUENCE_STYLE),
        location);
    for (size_t i = 0; sequence_id && i < json_array_size(array); i++) {
        g_autofree char *item_location = g_strdup_printf("%s[%zu]", location, i);
        int item_id = add_value(builder, json_array_get(array, i), item_location, depth + 1);
        if (!item_id)
            return 0;
        if (!yaml_document_append_sequence_item(builder->document, sequence_id, item_id))
            return set_out_of_memory_error(builder->err, item_location);
    }
    return sequence_id;
}

static int add_value(struct builder *builder, json_t *value, const char *location, int depth) {
    if (depth > MAX_DEPTH)
        return pr_error_set(builder->err, PR_BAD_INPUT,
                            "%s: the value is nested more than %d levels deep", location,
                            MAX_DEPTH);
    if (json_is_object(value))
        return add_object(builder, value, location, depth);
    if (json_is_array(value))
        return add_array(builder, value, location, depth);
    if (json_is_string(value))
        return add_scalar(builder,
                          (struct pr_span){json_string_value(value), json_string_length(value)},
                          YAML_DOUBLE_QUOTED_SCALAR_STYLE, location);
    g_autofree char *text = format_scalar(value);
    return add_scalar(builder, pr_span_from_string(text), YAML_PLAIN_SCALAR_STYLE, location);
}

bool pr_convert_json_to_yaml(json_t *value, const char *root_name, yaml_document_t *document,
                             GPtrArray *node_locations, struct pr_error *err) {
    if (!yaml_document_initialize(document, nullptr, nullptr, nullptr, 1, 1))
        return set_out_of_memory_error(err, root_name);
    struct builder builder = {.document = document, .node_locations = node_locations, .err = err};
    return add_value(&builder, value, root_name, 0) != 0;
}
