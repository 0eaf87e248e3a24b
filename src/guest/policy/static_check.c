#include "guest/policy/static_check.h"

#include "guest/policy/ast_fields.h"
#include "guest/policy/ast_nodes.h"
#include "guest/policy/compiled_policy.h"
#include "guest/policy/rule_checks.h"
#include "guest/policy/violations.h"

struct scope {
    struct scope *parent;
    PyObject *shadowed_builtins; /* the set of denied builtins whose names the scope binds */
    PyObject *builtin_uses; /* a list of (name, violation), valid unless a scope binds the name */
};

struct checker {
    PyObject *violations;
    struct scope *scope;
    PyObject *module_variables; /* variable -> name of its imported module, or None once rebound */
    PyObject *located_node;     /* the innermost node that has a line number */
    int depth;
    bool in_optional_import_block, has_star_import;
};

static bool visit_node(struct checker *checker, PyObject *node);

/* Records `check_result` at the current location, unless it is None. Steals `check_result`. */
static bool record_check_result(struct checker *checker, PyObject *check_result) {
    cleanup_pyobject PyObject *violation = check_result;
    return violation == Py_None ||
           (violation &&
            pr_list_append_new(checker->violations,
                               pr_violation_add_location(violation, checker->located_node)));
}

/* Records that `scope` binds `name`, which may be null. */
static bool bind_name(struct checker *checker, struct scope *scope, PyObject *name) {
    if (!name)
        return true;
    /* After this binding, the variable may refer to something other than its module. */
    if (PyDict_GetItem(checker->module_variables, name) &&
        PyDict_SetItem(checker->module_variables, name, Py_None) != 0)
        return false;
    return !pr_compiled_policy_denies_builtin(name) ||
           PySet_Add(scope->shadowed_builtins, name) == 0;
}

static bool bind_name_in_all_scopes(struct checker *checker, PyObject *name) {
    if (!name || !PyUnicode_CheckExact(name))
        return true;
    for (struct scope *scope = checker->scope; scope; scope = scope->parent)
        if (!bind_name(checker, scope, name))
            return false;
    return true;
}

static bool visit_field(struct checker *checker, PyObject *node, PyObject *field_name) {
    cleanup_pyobject PyObject *value = Py_XNewRef(pr_ast_get_field(node, field_name));
    if (!value || !PyList_Check(value))
        return !value || !pr_ast_is_node(value) || visit_node(checker, value);
    PyObject *child;
    PR_FOR_EACH_LIST_ITEM(child, value) {
        if (pr_ast_is_node(child) && !visit_node(checker, child))
            return false;
    }
    return true;
}

static bool visit_children(struct checker *checker, PyObject *node) {
    PyObject *field_name;
    PR_FOR_EACH_LIST_ITEM(field_name, pr_ast_find_node_kind(node)->child_fields) {
        if (!visit_field(checker, node, field_name))
            return false;
    }
    return true;
}

/* Calls `visit` for `node` in a new scope. Appends the uses of denied builtins that this scope does
 * not shadow to `unresolved_uses`. */
static bool visit_in_new_scope(struct checker *checker, PyObject *node, PyObject *unresolved_uses,
                               bool (*visit)(struct checker *, PyObject *)) {
    cleanup_pyobject PyObject *shadowed_builtins = PySet_New(nullptr),
                              *builtin_uses = PyList_New(0);
    struct scope scope = {.parent = checker->scope,
                          .shadowed_builtins = shadowed_builtins,
                          .builtin_uses = builtin_uses};
    checker->scope = &scope;
    bool succeeded = shadowed_builtins && builtin_uses && visit(checker, node);
    checker->scope = scope.parent;
    PyObject *use;
    PR_FOR_EACH_LIST_ITEM(use, builtin_uses) {
        if (succeeded && PySet_Contains(shadowed_builtins, PyTuple_GET_ITEM(use, 0)) != 1)
            succeeded = PyList_Append(unresolved_uses, use) == 0;
    }
    return succeeded;
}

static bool visit_name(struct checker *checker, PyObject *node) {
    PyObject *name = pr_ast_get_string_field(node, PY_NAME("id"));
    if (!name || !pr_ast_node_has_type(pr_ast_get_field(node, PY_NAME("ctx")), "Load"))
        return bind_name(checker, checker->scope, name);
    if (pr_is_dunder(name) && !pr_compiled_policy_allows_name(PR_RULE_ATTRIBUTES, name))
        return record_check_result(checker, pr_rule_check_attribute(name));
    cleanup_pyobject PyObject *violation = pr_rule_check_builtin(name);
    if (!violation || violation == Py_None)
        return violation != nullptr;
    return pr_list_append_new(
        checker->scope->builtin_uses,
        Py_BuildValue("ON", name, pr_violation_add_location(violation, checker->located_node)));
}

/* Checks `module.name`. An attribute that the real module lacks is not a violation of its `views`
 * entry, because code often reads, under a condition, what only another Python version has. */
static PyObject *check_module_attribute(PyObject *module, PyObject *name) {
    cleanup_pyobject PyObject *violation = pr_rule_check_import(module, name);
    if (!violation || violation == Py_None || !pr_compiled_policy_get_module_attributes(module))
        return TAKE_PTR(violation);
    cleanup_pyobject PyObject *real_module = PyImport_Import(module);
    PyErr_Clear();
    return real_module && PyObject_HasAttr(real_module, name) ? TAKE_PTR(violation)
                                                              : pr_rule_check_attribute(name);
}

/* Returns the name of the module that the expression `node` refers to, or null if unknown. */
static PyObject *find_referenced_module(const struct checker *checker, PyObject *node) {
    PyObject *variable =
        pr_ast_node_has_type(node, "Name") ? pr_ast_get_string_field(node, PY_NAME("id")) : nullptr;
    PyObject *module = variable ? PyDict_GetItem(checker->module_variables, variable) : nullptr;
    return module == Py_None ? nullptr : module;
}

static bool visit_attribute(struct checker *checker, PyObject *node) {
    PyObject *name = pr_ast_get_string_field(node, PY_NAME("attr"));
    PyObject *module = find_referenced_module(checker, pr_ast_get_field(node, PY_NAME("value")));
    if (name && !record_check_result(checker, module ? check_module_attribute(module, name)
                                                     : pr_rule_check_attribute(name)))
        return false;
    return visit_field(checker, node, PY_NAME("value"));
}

static bool check_import(struct checker *checker, PyObject *module, PyObject *member) {
    return checker->in_optional_import_block ||
           record_check_result(checker, pr_rule_check_import(module, member));
}

/* Binds the variable of `import module [as alias]`. `import a.b` binds a to the package a, and
 * `import a.b as c` binds c to the module a.b. */
static bool bind_module(struct checker *checker, PyObject *module, PyObject *alias) {
    cleanup_pyobject PyObject *violation = pr_rule_check_import(module, nullptr);
    cleanup_pyobject PyObject *package = pr_get_first_name_part(module);
    if (!violation || !package)
        return false;
    PyObject *variable = alias ? alias : package, *value = alias ? module : package;
    PyObject *previous = PyDict_GetItem(checker->module_variables, variable);
    if (previous && previous != Py_None && PyUnicode_Compare(previous, value) == 0)
        return true;
    return bind_name(checker, checker->scope, variable) &&
           (violation != Py_None || PyDict_SetDefault(checker->module_variables, variable, value));
}

static bool visit_import(struct checker *checker, PyObject *node) {
    PyObject *item;
    PR_FOR_EACH_LIST_ITEM(item, pr_ast_get_field(node, PY_NAME("names"))) {
        PyObject *module = pr_ast_get_string_field(item, PY_NAME("name"));
        if (module &&
            !(check_import(checker, module, nullptr) &&
              bind_module(checker, module, pr_ast_get_string_field(item, PY_NAME("asname")))))
            return false;
    }
    return true;
}

/* Reports at most one violation for the statement `node`. */
static bool visit_import_from(struct checker *checker, PyObject *node) {
    PyObject *module = pr_ast_get_string_field(node, PY_NAME("module")), *item;
    bool is_absolute = module && pr_ast_get_int_field(node, PY_NAME("level")) == 0;
    Py_ssize_t initial_count = PyList_GET_SIZE(checker->violations);
    PR_FOR_EACH_LIST_ITEM(item, pr_ast_get_field(node, PY_NAME("names"))) {
        PyObject *member = pr_ast_get_string_field(item, PY_NAME("name"));
        PyObject *alias = pr_ast_get_string_field(item, PY_NAME("asname"));
        checker->has_star_import |= member && pr_str_equals_ascii(member, "*");
        bool has_violation = PyList_GET_SIZE(checker->violations) > initial_count;
        if ((is_absolute && !has_violation && !check_import(checker, module, member)) ||
            !bind_name(checker, checker->scope, alias ? alias : member))
            return false;
    }
    return true;
}

/* Returns true if `expression` is `name` or `something.name`. */
static bool has_final_name(PyObject *expression, const char *name) {
    PyObject *final_name = nullptr;
    if (pr_ast_node_has_type(expression, "Name"))
        final_name = pr_ast_get_string_field(expression, PY_NAME("id"));
    else if (pr_ast_node_has_type(expression, "Attribute"))
        final_name = pr_ast_get_string_field(expression, PY_NAME("attr"));
    return final_name && pr_str_equals_ascii(final_name, name);
}

/* Applies has_final_name to `expression`, or to each of its elements if it is a tuple. */
static bool references_name(PyObject *expression, const char *name) {
    if (!pr_ast_node_has_type(expression, "Tuple"))
        return has_final_name(expression, name);
    PyObject *element;
    PR_FOR_EACH_LIST_ITEM(element, pr_ast_get_field(expression, PY_NAME("elts"))) {
        if (has_final_name(element, name))
            return true;
    }
    return false;
}

static bool catches_import_error(PyObject *try_node) {
    PyObject *handler;
    PR_FOR_EACH_LIST_ITEM(handler, pr_ast_get_field(try_node, PY_NAME("handlers"))) {
        PyObject *type = pr_ast_get_field(handler, PY_NAME("type"));
        if (references_name(type, "ImportError") || references_name(type, "ModuleNotFoundError"))
            return true;
    }
    return false;
}

/* Visits the `try` or `if` statement `node`. If `has_optional_imports`, the imports in its body are
 * not checked, because the code works without them. */
static bool visit_conditional_block(struct checker *checker, PyObject *node,
                                    bool has_optional_imports) {
    bool was_optional = checker->in_optional_import_block, succeeded = true;
    PyObject *field_name;
    PR_FOR_EACH_LIST_ITEM(field_name, pr_ast_find_node_kind(node)->child_fields) {
        checker->in_optional_import_block =
            was_optional || (has_optional_imports && pr_str_equals_ascii(field_name, "body"));
        succeeded = succeeded && visit_field(checker, node, field_name);
    }
    checker->in_optional_import_block = was_optional;
    return succeeded;
}

static bool visit_global(struct checker *checker, PyObject *node) {
    PyObject *names = pr_ast_get_field(node, PY_NAME("names")), *name;
    PR_FOR_EACH_LIST_ITEM(name, names) {
        if (!bind_name_in_all_scopes(checker, name))
            return false;
    }
    return true;
}

static bool visit_walrus(struct checker *checker, PyObject *node) {
    PyObject *target = pr_ast_get_field(node, PY_NAME("target"));
    return bind_name_in_all_scopes(checker, pr_ast_get_field(target, PY_NAME("id"))) &&
           visit_children(checker, node);
}

/* Checks the keywords of a pattern such as `case C(name=x)`, which read attributes. */
static bool visit_class_pattern(struct checker *checker, PyObject *node) {
    PyObject *names = pr_ast_get_field(node, PY_NAME("kwd_attrs")), *name;
    PR_FOR_EACH_LIST_ITEM(name, names) {
        if (PyUnicode_CheckExact(name) &&
            !record_check_result(checker, pr_rule_check_attribute(name)))
            return false;
    }
    return visit_children(checker, node);
}

static bool visit_by_role(struct checker *checker, PyObject *node, enum pr_node_role role) {
    switch (role) {
    case PR_NODE_LEAF:
        return true;
    case PR_NODE_NAME:
        return visit_name(checker, node);
    case PR_NODE_ATTRIBUTE:
        return visit_attribute(checker, node);
    case PR_NODE_IMPORT:
        return visit_import(checker, node);
    case PR_NODE_IMPORT_FROM:
        return visit_import_from(checker, node);
    case PR_NODE_DEFINITION:
        return bind_name(checker, checker->scope, pr_ast_get_bound_name(node)) &&
               visit_by_role(checker, node, PR_NODE_SCOPE);
    case PR_NODE_SCOPE:
        return visit_in_new_scope(checker, node, checker->scope->builtin_uses, visit_children);
    case PR_NODE_BINDING:
        return bind_name(checker, checker->scope, pr_ast_get_bound_name(node)) &&
               visit_children(checker, node);
    case PR_NODE_GLOBAL:
        return visit_global(checker, node);
    case PR_NODE_WALRUS:
        return visit_walrus(checker, node);
    case PR_NODE_CLASS_PATTERN:
        return visit_class_pattern(checker, node);
    case PR_NODE_TRY:
        return visit_conditional_block(checker, node, catches_import_error(node));
    case PR_NODE_IF:
        return visit_conditional_block(
            checker, node,
            references_name(pr_ast_get_field(node, PY_NAME("test")), "TYPE_CHECKING"));
    case PR_NODE_PLAIN:
        break;
    }
    return visit_children(checker, node);
}

static bool check_node(struct checker *checker, PyObject *node) {
    const struct pr_node_kind *kind = pr_ast_find_node_kind(node);
    if (!kind)
        return record_check_result(
            checker, pr_violation_new("syntax", "Rewrite the code without this syntax.",
                                      "the syntax %s", Py_TYPE(node)->tp_name));
    if (kind->denied_keyword &&
        !record_check_result(checker,
                             pr_violation_new("keyword", "Solve the task without this construct.",
                                              "the keyword '%s'", kind->denied_keyword)))
        return false;
    return visit_by_role(checker, node, kind->role);
}

static bool visit_node(struct checker *checker, PyObject *node) {
    if (checker->depth == PR_MAX_AST_DEPTH)
        return PyErr_Format(PyExc_RecursionError,
                            "the source is nested too deeply (more than %d levels)",
                            PR_MAX_AST_DEPTH);
    PyObject *outer_located_node = checker->located_node;
    if (PyObject_HasAttr(node, PY_NAME("lineno")))
        checker->located_node = node;
    checker->depth++;
    bool succeeded = check_node(checker, node);
    checker->depth--;
    checker->located_node = outer_located_node;
    return succeeded;
}

PyObject *pr_static_check_find_violations(PyObject *tree, PyObject *defined_names) {
    cleanup_pyobject PyObject *violations = PyList_New(0), *module_variables = PyDict_New();
    cleanup_pyobject PyObject *unresolved_uses = PyList_New(0);
    struct checker checker = {.violations = violations, .module_variables = module_variables};
    if (!violations || !module_variables || !unresolved_uses || !pr_ast_nodes_init() ||
        !visit_in_new_scope(&checker, tree, unresolved_uses, visit_node))
        return nullptr;
    PyObject *use;
    PR_FOR_EACH_LIST_ITEM(use, unresolved_uses) {
        bool is_builtin = defined_names && !checker.has_star_import &&
                          !PyDict_GetItem(defined_names, PyTuple_GET_ITEM(use, 0));
        if (is_builtin && PyList_Append(violations, PyTuple_GET_ITEM(use, 1)) != 0)
            return nullptr;
    }
    pr_violations_sort_by_location(violations);
    return TAKE_PTR(violations);
}
