#include "host/assignment/formats/icpc/constants.h"

#include "common/ipc/file_list.h"

/* Aliases can repeat a large value, so the table and each value need a limit. */
constexpr unsigned MAX_PLACEHOLDER_COUNT = 10'000;
constexpr size_t MAX_VALUE_SIZE = 10'000;

struct constant {
    GHashTable *table;
    const char *name;
    bool has_value;
};

/* Adds the scalar at `cursor` as the `variant` of `constant`. */
static bool add_variant(struct constant *constant, const char *variant,
                        struct pr_yaml_cursor cursor) {
    const char *text = pr_yaml_get_string(cursor);
    if (!text)
        return false;
    if (g_hash_table_size(constant->table) >= MAX_PLACEHOLDER_COUNT ||
        strlen(constant->name) + strlen(variant) + strlen(text) > MAX_VALUE_SIZE)
        return pr_yaml_set_error(cursor, "the constants exceed the limit of %u values of %zu bytes",
                                 MAX_PLACEHOLDER_COUNT, MAX_VALUE_SIZE);
    g_hash_table_insert(constant->table, g_strdup_printf("{{%s.%s}}", constant->name, variant),
                        g_strdup(text));
    if (strcmp(variant, "value") == 0) {
        constant->has_value = true;
        g_hash_table_insert(constant->table, g_strdup_printf("{{%s}}", constant->name),
                            g_strdup(text));
    }
    return true;
}

static bool read_variant(struct pr_yaml_cursor key, struct pr_yaml_cursor value, void *constant) {
    return add_variant(constant, pr_yaml_get_string(key), value);
}

static bool read_constant(struct pr_yaml_cursor key, struct pr_yaml_cursor value, void *table) {
    struct constant constant = {.table = table, .name = pr_yaml_get_string(key)};
    if (value.node->type != YAML_MAPPING_NODE)
        return add_variant(&constant, "value", value);
    return pr_yaml_read_mapping(value, read_variant, &constant) &&
           (constant.has_value ||
            pr_yaml_set_error(key, "the constant '%.40s' needs the key value", constant.name));
}

bool pr_icpc_read_constants(struct pr_yaml_cursor cursor, void *target) {
    return pr_yaml_read_mapping(cursor, read_constant, target);
}

void pr_icpc_substitute_constants(GHashTable *constants, GString *text) {
    if (!constants)
        return;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, constants);
    for (void *placeholder, *value; g_hash_table_iter_next(&iterator, &placeholder, &value);)
        g_string_replace(text, placeholder, value, 0);
}

void pr_icpc_substitute_constants_in_files(GHashTable *constants, struct pr_span file_list,
                                           struct pr_buffer *output) {
    struct pr_input_file file;
    PR_FOR_EACH_INPUT_FILE(file, file_list) {
        g_autoptr(GString) text = g_string_new_len(file.bytes.data, (gssize)file.bytes.size);
        if (!memchr(text->str, '\0', text->len))
            pr_icpc_substitute_constants(constants, text);
        file.bytes = pr_string_to_span(text);
        pr_input_file_encode(output, file);
    }
}
