/* python_names.h: the builtins, keywords and syntax constructs that policies and code constraints
 * can name. The host validates files against these tables and the guest enforces them. */
#pragma once

/* The null-terminated list of builtins that a policy can allow. Constants and exception classes are
 * always available, and any other builtin never is. */
extern const char *const pr_builtin_names[];

struct pr_syntax_construct {
    const char *name;
    const char *ast_node_types; /* the matching `ast` class names, each surrounded by spaces */
};

/* Both tables end with a null name. Only code constraints can name the constructs of the second. */
extern const struct pr_syntax_construct pr_keywords[];
extern const struct pr_syntax_construct pr_syntax_constructs[];

bool pr_is_builtin_name(const char *name);
/* Returns whether `name` is in pr_keywords, which omits keywords such as `else`. */
bool pr_is_keyword(const char *name);
