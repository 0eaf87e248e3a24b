#include "host/assignment/code_constraints.h"

#include "common/model/python_names.h"
#include "host/assignment/points.h"
#include "host/policy/policy.h"

constexpr unsigned MAX_CONSTRAINT_COUNT = 1000;

static bool is_construct_name(const char *name) {
    for (const struct pr_syntax_construct *construct = pr_syntax_constructs; construct->name;
         construct++)
        if (strcmp(construct->name, name) == 0)
            return true;
    return false;
}

/* Removes the last character of `word` if it is `suffix`, and returns whether it did. */
static bool strip_suffix(char *word, char suffix) {
    size_t length = strlen(word);
    if (length == 0 || word[length - 1] != suffix)
        return false;
    word[length - 1] = '\0';
    return true;
}

static bool is_syntax_name(const char *name) {
    return pr_is_keyword(name) || is_construct_name(name);
}

/* Returns the newly allocated canonical form of `text`. Accepts spellings such as "sum()", "For",
 * "loops", "classes" and "list comprehension". */
static char *normalize_name(const char *text) {
    g_autofree char *name = g_strstrip(g_strdup(text));
    if (g_str_has_suffix(name, "()"))
        name[strlen(name) - strlen("()")] = '\0';
    g_autofree char *word = g_strdelimit(g_ascii_strdown(name, -1), " _", '-');
    bool is_known = is_syntax_name(word) || pr_is_builtin_name(word) ||
                    (strip_suffix(word, 's') &&
                     (is_syntax_name(word) || (strip_suffix(word, 'e') && is_syntax_name(word))));
    return is_known ? g_steal_pointer(&word) : g_steal_pointer(&name);
}

static bool add_constraint(struct pr_yaml_cursor cursor, struct pr_code_constraints *constraints,
                           const char *prefix) {
    const char *text = pr_yaml_get_string(cursor);
    if (!text)
        return false;
    g_autofree char *name = normalize_name(text);
    bool is_attribute = *name == '.';
    if (!is_construct_name(name) && !pr_is_python_name(name + is_attribute, !is_attribute))
        return pr_yaml_set_error(
            cursor, "'%.40s' is not a builtin, .method, module.function, keyword or construct",
            name);
    g_ptr_array_add(constraints->entries, g_strconcat(prefix, name, nullptr));
    return constraints->entries->len <= MAX_CONSTRAINT_COUNT ||
           pr_yaml_set_error(cursor, "the number of rules exceeds the limit of %u",
                             MAX_CONSTRAINT_COUNT);
}

static bool read_forbidden_name(struct pr_yaml_cursor cursor, void *constraints) {
    return add_constraint(cursor, constraints, "-");
}

static bool read_required_name(struct pr_yaml_cursor cursor, void *constraints) {
    return add_constraint(cursor, constraints, "+");
}

static bool read_forbidden_names(struct pr_yaml_cursor cursor, void *constraints) {
    return pr_yaml_read_sequence(cursor, read_forbidden_name, constraints);
}

static bool read_required_names(struct pr_yaml_cursor cursor, void *constraints) {
    return pr_yaml_read_sequence(cursor, read_required_name, constraints);
}

static bool read_violation_action(struct pr_yaml_cursor cursor, void *target) {
    struct pr_code_constraints *constraints = target;
    const char *text = pr_yaml_get_string(cursor);
    if (!text)
        return false;
    if (g_ascii_strcasecmp(text, "zero") == 0)
        constraints->action = PR_VIOLATION_ZERO_SCORE;
    else if (g_ascii_strcasecmp(text, "warn") == 0)
        constraints->action = PR_VIOLATION_WARN;
    else if (pr_parse_points(text, &constraints->penalty))
        constraints->action = PR_VIOLATION_DEDUCT_POINTS;
    else
        return pr_yaml_set_error(
            cursor, "on_violation is zero, warn, or the points to deduct, such as 2; not '%.40s'",
            text);
    return true;
}

bool pr_code_constraints_read_yaml(struct pr_yaml_cursor cursor, void *constraints) {
    static const struct pr_yaml_field fields[] = {
        {.key = "forbid", .read = read_forbidden_names},
        {.key = "require", .read = read_required_names},
        {.key = "on_violation", .read = read_violation_action},
        {},
    };
    return pr_yaml_read_fields(cursor, fields, constraints);
}
