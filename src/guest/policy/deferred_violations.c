#include "guest/policy/deferred_violations.h"

#include "guest/policy/ast_fields.h"
#include "guest/policy/ast_nodes.h"
#include "guest/policy/violations.h"

enum truth_value { TRUTH_UNKNOWN, TRUTH_FALSE, TRUTH_TRUE };

/* Maps each reserved module name to its violation. */
static PyObject *deferred_violations;

PyObject *pr_find_deferred_violation(PyObject *module_name) {
    return deferred_violations ? PyDict_GetItem(deferred_violations, module_name) : nullptr;
}

static bool is_variable(PyObject *node, PyObject *name) {
    PyObject *id =
        pr_ast_node_has_type(node, "Name") ? pr_ast_get_string_field(node, PY_NAME("id")) : nullptr;
    return id && PyUnicode_Compare(id, name) == 0;
}

/* Returns whether `node` is "__main__", or a tuple, list or set of only that string. */
static bool is_main_literal(PyObject *node) {
    PyObject *elements = pr_ast_get_field(node, PY_NAME("elts"));
    if (elements && !pr_list_get_item_or_null(elements, 1))
        node = pr_list_get_item_or_null(elements, 0);
    PyObject *value = pr_ast_get_string_field(node, PY_NAME("value"));
    return value && pr_str_equals_ascii(value, "__main__");
}

static enum truth_value evaluate_comparison(PyObject *node) {
    PyObject *operators = pr_ast_get_field(node, PY_NAME("ops"));
    PyObject *operation = pr_list_get_item_or_null(operators, 0);
    PyObject *left = pr_ast_get_field(node, PY_NAME("left"));
    PyObject *right = pr_list_get_item_or_null(pr_ast_get_field(node, PY_NAME("comparators")), 0);
    if (pr_list_get_item_or_null(operators, 1) ||
        !((is_variable(left, PY_NAME("__name__")) && is_main_literal(right)) ||
          (is_variable(right, PY_NAME("__name__")) && is_main_literal(left))))
        return TRUTH_UNKNOWN;
    if (pr_ast_node_has_type(operation, "Eq") || pr_ast_node_has_type(operation, "In"))
        return TRUTH_FALSE;
    return pr_ast_node_has_type(operation, "NotEq") || pr_ast_node_has_type(operation, "NotIn")
               ? TRUTH_TRUE
               : TRUTH_UNKNOWN;
}

/* Returns the value of the condition `node` in an imported module. */
static enum truth_value evaluate_condition(PyObject *node) {
    if (pr_ast_node_has_type(node, "Compare"))
        return evaluate_comparison(node);
    if (pr_ast_node_has_type(node, "Constant"))
        return PyObject_IsTrue(pr_ast_get_field(node, PY_NAME("value"))) ? TRUTH_TRUE : TRUTH_FALSE;
    if (is_variable(node, PY_NAME("TYPE_CHECKING")))
        return TRUTH_FALSE;
    PyObject *operation = pr_ast_get_field(node, PY_NAME("op")), *operand;
    if (pr_ast_node_has_type(operation, "Not")) {
        enum truth_value value = evaluate_condition(pr_ast_get_field(node, PY_NAME("operand")));
        return value == TRUTH_UNKNOWN ? value : value == TRUTH_TRUE ? TRUTH_FALSE : TRUTH_TRUE;
    }
    if (pr_ast_node_has_type(operation, "And")) {
        PR_FOR_EACH_LIST_ITEM(operand, pr_ast_get_field(node, PY_NAME("values"))) {
            if (evaluate_condition(operand) == TRUTH_FALSE)
                return TRUTH_FALSE;
        }
    }
    return TRUTH_UNKNOWN;
}

/* A list of statements, and the node that precedes them in the source. */
struct block {
    PyObject *statements, *previous_node;
};

static PyObject *get_last_item(PyObject *list) {
    return PyList_GET_ITEM(list, PyList_GET_SIZE(list) - 1);
}

/* Returns the branch of `statement` that an import does not run. Its members are null if there is
 * no such branch. */
static struct block find_skipped_block(PyObject *statement) {
    if (!pr_ast_node_has_type(statement, "If"))
        return (struct block){};
    PyObject *condition = pr_ast_get_field(statement, PY_NAME("test"));
    PyObject *body = pr_ast_get_field(statement, PY_NAME("body"));
    PyObject *else_body = pr_ast_get_field(statement, PY_NAME("orelse"));
    enum truth_value value = evaluate_condition(condition);
    if (value == TRUTH_FALSE)
        return (struct block){body, condition};
    return value == TRUTH_TRUE && pr_list_get_item_or_null(else_body, 0)
               ? (struct block){else_body, get_last_item(body)}
               : (struct block){};
}

static bool is_after_node(PyObject *violation, PyObject *node) {
    struct pr_source_location location = pr_violation_get_location(violation);
    int end_line = pr_ast_get_int_field(node, PY_NAME("end_lineno"));
    return location.line > end_line ||
           (location.line == end_line &&
            location.column > pr_ast_get_int_field(node, PY_NAME("end_col_offset")));
}

/* Removes the `violations` in `block`, or only those of `rule` if that is not null. Returns the
 * first of them, None if there is none, or null on failure. */
static PyObject *remove_violations(PyObject *violations, struct block block, const char *rule) {
    cleanup_pyobject PyObject *first_violation = Py_NewRef(Py_None);
    for (Py_ssize_t i = PyList_GET_SIZE(violations); i-- > 0;) {
        PyObject *violation = PyList_GET_ITEM(violations, i);
        if (!is_after_node(violation, block.previous_node) ||
            is_after_node(violation, get_last_item(block.statements)) ||
            (rule && !pr_violation_has_rule(violation, rule)))
            continue;
        Py_SETREF(first_violation, Py_NewRef(violation));
        if (PySequence_DelItem(violations, i) != 0)
            return nullptr;
    }
    return TAKE_PTR(first_violation);
}

/* Returns a new node of the class `type_name`, with `field_name` set to `value`, on `line`. */
static PyObject *create_node(const char *type_name, const char *field_name, PyObject *value,
                             int line) {
    cleanup_pyobject PyObject *type = pr_import_attribute("_ast", type_name);
    cleanup_pyobject PyObject *fields =
        type ? Py_BuildValue("{sOsisisisi}", field_name, value, "lineno", line, "end_lineno", line,
                             "col_offset", 0, "end_col_offset", 0)
             : nullptr;
    return fields ? PyObject_VectorcallDict(type, nullptr, 0, fields) : nullptr;
}

/* Replaces the contents of `statements` by an import statement that raises `violation`. */
static bool replace_statements(PyObject *statements, PyObject *violation) {
    if (!deferred_violations)
        deferred_violations = PyDict_New();
    if (!deferred_violations)
        return false;
    int line = pr_violation_get_location(violation).line;
    cleanup_pyobject PyObject *name =
        PyUnicode_FromFormat("<violation %zd>", PyDict_GET_SIZE(deferred_violations));
    cleanup_pyobject PyObject *alias = name ? create_node("alias", "name", name, line) : nullptr;
    cleanup_pyobject PyObject *aliases = alias ? Py_BuildValue("[O]", alias) : nullptr;
    return aliases && PyDict_SetItem(deferred_violations, name, violation) == 0 &&
           PyList_SetSlice(statements, 0, PY_SSIZE_T_MAX, nullptr) == 0 &&
           pr_list_append_new(statements, create_node("Import", "names", aliases, line));
}

/* Returns the number of uses of the variable `name` in `value`, a node or a list of nodes. The
 * static check has bounded the depth of the tree. */
static size_t count_variable_uses(PyObject *value, PyObject *name) {
    size_t count = 0;
    PyObject *item;
    PR_FOR_EACH_LIST_ITEM(item, value) {
        count += count_variable_uses(item, name);
    }
    const struct pr_node_kind *kind = value ? pr_ast_find_node_kind(value) : nullptr;
    if (!kind)
        return count;
    PR_FOR_EACH_LIST_ITEM(item, kind->child_fields) {
        count += count_variable_uses(pr_ast_get_field(value, item), name);
    }
    return count + is_variable(value, name);
}

/* Returns whether the blocks that an import skips use `name`, and no other of `statements` does. */
static bool is_used_only_by_skipped_blocks(PyObject *statements, PyObject *name) {
    size_t count = 0;
    PyObject *statement;
    PR_FOR_EACH_LIST_ITEM(statement, statements) {
        count += count_variable_uses(find_skipped_block(statement).statements, name);
    }
    return count > 0 && count == count_variable_uses(statements, name);
}

static bool remove_script_function_imports(PyObject *statements, PyObject *violations) {
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(statements); i++) {
        PyObject *statement = PyList_GET_ITEM(statements, i);
        if (!pr_ast_node_has_type(statement, "FunctionDef") ||
            !is_used_only_by_skipped_blocks(statements, pr_ast_get_bound_name(statement)))
            continue;
        struct block block = {pr_ast_get_field(statement, PY_NAME("body")),
                              i > 0 ? PyList_GET_ITEM(statements, i - 1) : nullptr};
        cleanup_pyobject PyObject *violation = remove_violations(violations, block, "import");
        if (!violation)
            return false;
    }
    return true;
}

bool pr_defer_violations(PyObject *tree, PyObject *violations) {
    PyObject *statements = pr_ast_get_field(tree, PY_NAME("body")), *statement;
    if (!statements || !PyList_Check(statements))
        return true;
    if (!remove_script_function_imports(statements, violations))
        return false;
    PR_FOR_EACH_LIST_ITEM(statement, statements) {
        struct block block = find_skipped_block(statement);
        cleanup_pyobject PyObject *violation =
            block.statements ? remove_violations(violations, block, nullptr) : Py_NewRef(Py_None);
        if (!violation ||
            (violation != Py_None && !replace_statements(block.statements, violation)))
            return false;
    }
    return true;
}
