/* ast_nodes.h: the table of known AST node types. The static check refuses any other type, so that
 * new syntax in a later Python cannot pass unchecked. */
#pragma once

#include "guest/python/python.h"

/* What a visitor must do at a node, besides visiting its children. */
enum pr_node_role {
    PR_NODE_PLAIN,
    PR_NODE_LEAF,
    PR_NODE_NAME,
    PR_NODE_ATTRIBUTE,
    PR_NODE_IMPORT,
    PR_NODE_IMPORT_FROM,
    PR_NODE_DEFINITION, /* binds its name in the enclosing scope, and opens a scope */
    PR_NODE_SCOPE,
    PR_NODE_BINDING, /* binds the name in its field `name`, `arg` or `rest` */
    PR_NODE_GLOBAL,
    PR_NODE_WALRUS,
    PR_NODE_CLASS_PATTERN,
    PR_NODE_TRY,
    PR_NODE_IF,
};

struct pr_node_kind {
    PyTypeObject *type;
    enum pr_node_role role;
    PyObject *child_fields;     /* a list of the names of the fields that may hold nodes */
    const char *denied_keyword; /* null if the policy allows this syntax */
};

struct pr_syntax_construct;

/* Builds the table, unless it is already built. pr_ast_find_node_kind and pr_ast_is_node need it.
 */
[[nodiscard]] bool pr_ast_nodes_init();

/* Returns the row for the type of `node`, or null if that type is unknown. */
const struct pr_node_kind *pr_ast_find_node_kind(PyObject *node);
bool pr_ast_is_node(PyObject *object);

/* Returns true if `node` is not null and its class is called `type_name`. */
bool pr_ast_node_has_type(PyObject *node, const char *type_name);

/* Returns the first row, starting at `row`, that lists the node type `type_name`. Returns null at
 * the end of the table. */
const struct pr_syntax_construct *pr_ast_find_construct(const struct pr_syntax_construct *row,
                                                        const char *type_name);

/* Returns a borrowed reference to the name that the definition or binding `node` binds, or null. */
PyObject *pr_ast_get_bound_name(PyObject *node);

/* Returns true if all syntax of this Python is known, and the policy denies no keyword. */
bool pr_ast_is_all_syntax_allowed();
