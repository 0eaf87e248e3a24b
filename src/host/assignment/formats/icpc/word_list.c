#include "host/assignment/formats/icpc/word_list.h"

static bool read_word(struct pr_yaml_cursor cursor, void *words) {
    const char *text = pr_yaml_get_string(cursor);
    if (text)
        g_ptr_array_add(words, g_strdup(text));
    return text != nullptr;
}

bool pr_icpc_read_word_list(struct pr_yaml_cursor cursor, void *target) {
    static const struct pr_yaml_field named_validator_fields[] = {
        {.key = "flags", .read = pr_icpc_read_word_list}, {}};
    GPtrArray **words = target;
    g_clear_pointer(words, g_ptr_array_unref);
    *words = g_ptr_array_new_null_terminated(1, g_free, true);
    if (cursor.node->type == YAML_MAPPING_NODE)
        return pr_yaml_read_known_fields(cursor, named_validator_fields, target);
    if (cursor.node->type == YAML_SEQUENCE_NODE)
        return pr_yaml_read_sequence(cursor, read_word, *words);
    const char *text = pr_yaml_get_string(cursor);
    if (!text)
        return false;
    g_auto(GStrv) tokens = g_strsplit_set(text, " \t\r\n", -1);
    for (char **token = tokens; *token; token++)
        if (**token)
            g_ptr_array_add(*words, g_strdup(*token));
    return true;
}

bool pr_icpc_has_word(GPtrArray *words, const char *word) {
    return words && g_ptr_array_find_with_equal_func(words, word, g_str_equal, nullptr);
}
