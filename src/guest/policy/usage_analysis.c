#include "guest/policy/usage_analysis.h"

#include "common/model/python_names.h"
#include "guest/policy/ast_fields.h"
#include "guest/policy/ast_nodes.h"
#include "guest/policy/recursion.h"
#include "guest/policy/rule_checks.h"

constexpr int MAX_NAME_PART_COUNT = 6;

/* A binding is one of these two objects, or the full name of an import as a str. */
#define BOUND_BY_DEFINITION Py_True
#define BOUND_BY_ASSIGNMENT Py_False

/* The items of the tuple that describes one read of a name. */
enum reference_field {
    REFERENCE_NAME, /* dotted */
    REFERENCE_NODE,
    REFERENCE_IS_CALLED,
    REFERENCE_CALLEES, /* the callee set of the enclosing function */
    REFERENCE_FIELD_COUNT,
};

struct scope {
    struct scope *parent;
    PyObject *bindings;   /* name -> binding */
    PyObject *references; /* a list, resolved when the scope ends */
};

struct analyzer {
    PyObject *uses;
    PyObject *call_graph;      /* see recursion.h; a method is named ".name" */
    PyObject *callees;         /* the current function's set in `call_graph` */
    PyObject *attribute_reads; /* a list of (".name", node) */
    struct scope *scope;
    PyObject *located_node; /* the innermost node that has a line number */
    PyObject *called_node;  /* the expression that the current call invokes */
    bool over_approximate, in_class_body;
    int depth;
};

static bool visit_node(struct analyzer *analyzer, PyObject *node);

/* Records a use of `name` at `node`. Steals `name`, which may be null after a failure. */
static bool record_use(struct analyzer *analyzer, PyObject *name, PyObject *node) {
    cleanup_pyobject PyObject *owned = name, *empty_list = owned ? PyList_New(0) : nullptr;
    PyObject *locations =
        empty_list ? PyDict_SetDefault(analyzer->uses, owned, empty_list) : nullptr;
    return locations && pr_list_append_new(locations, Py_BuildValue("ii", pr_ast_get_line(node),
                                                                    pr_ast_get_column(node)));
}

/* Calls record_use for the imported `full_name`, without a prefix "builtins.". Steals `full_name`.
 */
static bool record_imported_use(struct analyzer *analyzer, PyObject *full_name, PyObject *node) {
    cleanup_pyobject PyObject *owned = full_name;
    return owned &&
           record_use(analyzer, PyObject_CallMethod(owned, "removeprefix", "s", "builtins."), node);
}

/* Records a use of each row of `table` that lists the type of `node`. */
static bool record_syntax_uses(struct analyzer *analyzer, PyObject *node,
                               const struct pr_syntax_construct *table) {
    for (const struct pr_syntax_construct *row = table;
         (row = pr_ast_find_construct(row, Py_TYPE(node)->tp_name)); row++)
        if (!record_use(analyzer, PyUnicode_FromString(row->name), analyzer->located_node))
            return false;
    return true;
}

/* Binds `name`, which may be null, in the current scope. An import takes precedence over later
 * bindings, so that `if False: def nlargest` cannot hide it, and an assignment replaces nothing. */
static bool bind_name(struct analyzer *analyzer, PyObject *name, PyObject *binding) {
    if (!name)
        return true;
    PyObject *previous = PyDict_GetItem(analyzer->scope->bindings, name);
    bool keeps_previous = previous && (PyUnicode_Check(previous) || binding == BOUND_BY_ASSIGNMENT);
    return keeps_previous || PyDict_SetItem(analyzer->scope->bindings, name, binding) == 0;
}

/* Visits `value` if it is a node, or its items if it is a list. `value` may be null. */
static bool visit_value(struct analyzer *analyzer, PyObject *value) {
    if (!value || !PyList_Check(value))
        return !value || !pr_ast_is_node(value) || visit_node(analyzer, value);
    PyObject *child;
    PR_FOR_EACH_LIST_ITEM(child, value) {
        if (!visit_value(analyzer, child))
            return false;
    }
    return true;
}

static bool visit_field(struct analyzer *analyzer, PyObject *node, PyObject *field_name) {
    return visit_value(analyzer, pr_ast_get_field(node, field_name));
}

static bool visit_children(struct analyzer *analyzer, PyObject *node) {
    PyObject *field_name;
    PR_FOR_EACH_LIST_ITEM(field_name, pr_ast_find_node_kind(node)->child_fields) {
        if (!visit_field(analyzer, node, field_name))
            return false;
    }
    return true;
}

/* Returns a borrowed reference to the identifier of the Name `node`, or null for any other node. */
static PyObject *get_identifier(PyObject *node) {
    return pr_ast_get_string_field(node, PY_NAME("id"));
}

/* Returns "a.b.c" if `node` is such an expression with at most `max_part_count` parts, and None
 * otherwise. */
static PyObject *get_dotted_name(PyObject *node, int max_part_count) {
    if (pr_ast_node_has_type(node, "Name"))
        return Py_XNewRef(get_identifier(node));
    if (!pr_ast_node_has_type(node, "Attribute") || max_part_count == 1)
        Py_RETURN_NONE;
    cleanup_pyobject PyObject *prefix =
        get_dotted_name(pr_ast_get_field(node, PY_NAME("value")), max_part_count - 1);
    if (!prefix || prefix == Py_None)
        return TAKE_PTR(prefix);
    return PyUnicode_FromFormat("%U.%U", prefix, pr_ast_get_string_field(node, PY_NAME("attr")));
}

static bool record_reference(struct analyzer *analyzer, PyObject *node) {
    cleanup_pyobject PyObject *name = get_dotted_name(node, MAX_NAME_PART_COUNT);
    if (!name || name == Py_None)
        return name != nullptr;
    PyObject *is_called = node == analyzer->called_node ? Py_True : Py_False;
    return pr_list_append_new(
        analyzer->scope->references,
        PyTuple_Pack(REFERENCE_FIELD_COUNT, name, node, is_called, analyzer->callees));
}

/* Resolves `reference` in `scope`, or passes it to the parent scope if `scope` does not bind it. */
static bool resolve_reference(struct analyzer *analyzer, const struct scope *scope,
                              PyObject *reference) {
    PyObject *const *fields = PySequence_Fast_ITEMS(reference);
    PyObject *name = fields[REFERENCE_NAME], *node = fields[REFERENCE_NODE];
    cleanup_pyobject PyObject *variable = pr_get_first_name_part(name);
    if (!variable)
        return false;
    PyObject *binding = PyDict_GetItem(scope->bindings, variable);
    if (!binding && scope->parent)
        return PyList_Append(scope->parent->references, reference) == 0;
    if (binding && PyUnicode_Check(binding)) {
        cleanup_pyobject PyObject *suffix =
            PyUnicode_Substring(name, PyUnicode_GET_LENGTH(variable), PY_SSIZE_T_MAX);
        return suffix && record_imported_use(analyzer, PyUnicode_Concat(binding, suffix), node);
    }
    if (binding == BOUND_BY_DEFINITION)
        return PySet_Add(fields[REFERENCE_CALLEES], name) == 0;
    /* At module level, `sum = 0` does not shadow a call of sum(); otherwise `sum = sum` would. */
    bool is_shadowed = binding && (scope->parent || fields[REFERENCE_IS_CALLED] == Py_False);
    return is_shadowed || record_use(analyzer, Py_NewRef(name), node);
}

/* Calls `visit` for `node` in a new scope, and then resolves the references of that scope. */
static bool visit_in_new_scope(struct analyzer *analyzer, PyObject *node,
                               bool (*visit)(struct analyzer *, PyObject *)) {
    cleanup_pyobject PyObject *bindings = PyDict_New(), *references = PyList_New(0);
    struct scope scope = {
        .parent = analyzer->scope, .bindings = bindings, .references = references};
    analyzer->scope = &scope;
    bool succeeded = bindings && references && visit(analyzer, node);
    analyzer->scope = scope.parent;
    PyObject *reference;
    PR_FOR_EACH_LIST_ITEM(reference, references) {
        succeeded = succeeded && resolve_reference(analyzer, &scope, reference);
    }
    return succeeded;
}

static bool visit_parameters_and_body(struct analyzer *analyzer, PyObject *node) {
    PyObject *parameters = pr_ast_get_field(node, PY_NAME("args"));
    PyObject *const field_names[] = {PY_NAME("posonlyargs"), PY_NAME("args"), PY_NAME("vararg"),
                                     PY_NAME("kwonlyargs"), PY_NAME("kwarg")};
    PR_FOR_EACH(field_name, field_names) {
        if (!visit_field(analyzer, parameters, *field_name))
            return false;
    }
    return visit_field(analyzer, node, PY_NAME("body"));
}

/* Adds the function `name` to the call graph, and binds `name` unless the function is a method.
 * Returns a borrowed reference to its callee set. */
static PyObject *define_function(struct analyzer *analyzer, PyObject *node, PyObject *name) {
    bool is_method = analyzer->in_class_body;
    cleanup_pyobject PyObject *key = PyUnicode_FromFormat(is_method ? ".%U" : "%U", name);
    cleanup_pyobject PyObject *new_entry =
        key ? Py_BuildValue("ON", node, PySet_New(nullptr)) : nullptr;
    PyObject *entry = new_entry ? PyDict_SetDefault(analyzer->call_graph, key, new_entry) : nullptr;
    return entry && (is_method || bind_name(analyzer, name, BOUND_BY_DEFINITION))
               ? PyTuple_GET_ITEM(entry, 1)
               : nullptr;
}

/* Visits the function or lambda `node`. `name` is null for an anonymous lambda. */
static bool visit_function(struct analyzer *analyzer, PyObject *node, PyObject *name) {
    /* Default values and decorators are evaluated in the enclosing scope. */
    PyObject *parameters = pr_ast_get_field(node, PY_NAME("args"));
    if (!visit_field(analyzer, parameters, PY_NAME("defaults")) ||
        !visit_field(analyzer, parameters, PY_NAME("kw_defaults")) ||
        !visit_field(analyzer, node, PY_NAME("decorator_list")))
        return false;
    PyObject *outer_callees = analyzer->callees;
    PyObject *callees = name ? define_function(analyzer, node, name) : outer_callees;
    if (!callees)
        return false;
    bool was_in_class_body = analyzer->in_class_body;
    analyzer->callees = callees;
    analyzer->in_class_body = false;
    bool succeeded = visit_in_new_scope(analyzer, node, visit_parameters_and_body);
    analyzer->callees = outer_callees;
    analyzer->in_class_body = was_in_class_body;
    return succeeded;
}

static bool visit_class(struct analyzer *analyzer, PyObject *node) {
    bool was_in_class_body = analyzer->in_class_body;
    analyzer->in_class_body = true;
    bool succeeded = bind_name(analyzer, pr_ast_get_bound_name(node), BOUND_BY_DEFINITION) &&
                     visit_in_new_scope(analyzer, node, visit_children);
    analyzer->in_class_body = was_in_class_body;
    return succeeded;
}

/* Records a use of `full_name` and of each of its parent packages. */
static bool record_import(struct analyzer *analyzer, PyObject *full_name, PyObject *node) {
    for (Py_ssize_t end = PY_SSIZE_T_MAX; end > 0;
         end = PyUnicode_FindChar(full_name, '.', 0, end, -1))
        if (!record_imported_use(analyzer, PyUnicode_Substring(full_name, 0, end), node))
            return false;
    return true;
}

static bool visit_import(struct analyzer *analyzer, PyObject *node) {
    PyObject *from_module = pr_ast_get_string_field(node, PY_NAME("module")), *item;
    PR_FOR_EACH_LIST_ITEM(item, pr_ast_get_field(node, PY_NAME("names"))) {
        PyObject *name = pr_ast_get_string_field(item, PY_NAME("name"));
        PyObject *alias = pr_ast_get_string_field(item, PY_NAME("asname"));
        cleanup_pyobject PyObject *full_name =
            from_module ? PyUnicode_FromFormat("%U.%U", from_module, name) : Py_NewRef(name);
        cleanup_pyobject PyObject *first_part = full_name ? pr_get_first_name_part(name) : nullptr;
        if (!first_part || !record_import(analyzer, full_name, node) ||
            !bind_name(analyzer, alias ? alias : first_part,
                       from_module || alias ? full_name : first_part))
            return false;
    }
    return true;
}

/* Returns true if an attribute of the expression `owner` counts as a method of the program. Only
 * running the code could tell whether `items.append()` in a method `append` is recursive. */
static bool is_program_method_owner(const struct analyzer *analyzer, PyObject *owner) {
    PyObject *variable = get_identifier(owner);
    PyObject *function = get_identifier(pr_ast_get_field(owner, PY_NAME("func")));
    if (function && pr_str_equals_ascii(function, "super"))
        return false;
    return analyzer->over_approximate || (variable && (pr_str_equals_ascii(variable, "self") ||
                                                       pr_str_equals_ascii(variable, "cls")));
}

static bool record_attribute_read(struct analyzer *analyzer, PyObject *owner, PyObject *name,
                                  PyObject *node) {
    cleanup_pyobject PyObject *key = PyUnicode_FromFormat(".%U", name);
    return key &&
           (!is_program_method_owner(analyzer, owner) || PySet_Add(analyzer->callees, key) == 0) &&
           pr_list_append_new(analyzer->attribute_reads, PyTuple_Pack(2, key, node));
}

static bool is_load_context(PyObject *node) {
    return pr_ast_node_has_type(pr_ast_get_field(node, PY_NAME("ctx")), "Load");
}

static bool visit_attribute(struct analyzer *analyzer, PyObject *node) {
    if (is_load_context(node) &&
        !(record_reference(analyzer, node) &&
          record_attribute_read(analyzer, pr_ast_get_field(node, PY_NAME("value")),
                                pr_ast_get_string_field(node, PY_NAME("attr")), node)))
        return false;
    return visit_children(analyzer, node);
}

/* Treats getattr(owner, "name") as a read of `owner.name`. */
static bool visit_call(struct analyzer *analyzer, PyObject *node) {
    PyObject *args = pr_ast_get_field(node, PY_NAME("args"));
    analyzer->called_node = pr_ast_get_field(node, PY_NAME("func"));
    PyObject *function = get_identifier(analyzer->called_node);
    PyObject *attribute =
        pr_ast_get_string_field(pr_list_get_item_or_null(args, 1), PY_NAME("value"));
    if (function && attribute && pr_str_equals_ascii(function, "getattr") &&
        !record_attribute_read(analyzer, pr_list_get_item_or_null(args, 0), attribute, node))
        return false;
    return visit_children(analyzer, node);
}

static bool visit_assignment(struct analyzer *analyzer, PyObject *node) {
    PyObject *value = pr_ast_get_field(node, PY_NAME("value"));
    PyObject *target =
        get_identifier(pr_list_get_item_or_null(pr_ast_get_field(node, PY_NAME("targets")), 0));
    if (target && pr_ast_node_has_type(value, "Lambda"))
        return record_syntax_uses(analyzer, value, pr_keywords) &&
               visit_function(analyzer, value, target);
    /* Creating an alias, as in `total = sum`, counts as calling the builtin. */
    PyObject *bindings = analyzer->scope->bindings, *source = get_identifier(value);
    bool is_alias =
        target && source && !PyDict_GetItem(bindings, target) && !PyDict_GetItem(bindings, source);
    analyzer->called_node = is_alias ? value : nullptr;
    return visit_children(analyzer, node);
}

static bool visit_by_role(struct analyzer *analyzer, PyObject *node, enum pr_node_role role) {
    switch (role) {
    case PR_NODE_LEAF:
        return true;
    case PR_NODE_NAME:
        return is_load_context(node)
                   ? record_reference(analyzer, node)
                   : bind_name(analyzer, get_identifier(node), BOUND_BY_ASSIGNMENT);
    case PR_NODE_ATTRIBUTE:
        return visit_attribute(analyzer, node);
    case PR_NODE_IMPORT:
    case PR_NODE_IMPORT_FROM:
        return visit_import(analyzer, node);
    case PR_NODE_DEFINITION:
        return pr_ast_node_has_type(node, "ClassDef")
                   ? visit_class(analyzer, node)
                   : visit_function(analyzer, node, pr_ast_get_bound_name(node));
    case PR_NODE_SCOPE:
        return pr_ast_node_has_type(node, "Lambda")
                   ? visit_function(analyzer, node, nullptr)
                   : visit_in_new_scope(analyzer, node, visit_children);
    case PR_NODE_BINDING:
        return bind_name(analyzer, pr_ast_get_bound_name(node), BOUND_BY_ASSIGNMENT) &&
               (pr_ast_node_has_type(node, "arg") || visit_children(analyzer, node));
    default:
        return pr_ast_node_has_type(node, "Call")     ? visit_call(analyzer, node)
               : pr_ast_node_has_type(node, "Assign") ? visit_assignment(analyzer, node)
                                                      : visit_children(analyzer, node);
    }
}

static bool visit_node(struct analyzer *analyzer, PyObject *node) {
    const struct pr_node_kind *kind = pr_ast_find_node_kind(node);
    if (!kind)
        return PyErr_Format(PyExc_SyntaxError,
                            "cannot check the assignment's rules: unknown syntax %s",
                            Py_TYPE(node)->tp_name);
    if (analyzer->depth == PR_MAX_AST_DEPTH)
        return PyErr_Format(PyExc_SyntaxError,
                            "cannot check the assignment's rules: more than %d levels of nesting",
                            PR_MAX_AST_DEPTH);
    PyObject *outer_located_node = analyzer->located_node;
    if (PyObject_HasAttr(node, PY_NAME("lineno")))
        analyzer->located_node = node;
    analyzer->depth++;
    bool succeeded = record_syntax_uses(analyzer, node, pr_keywords) &&
                     record_syntax_uses(analyzer, node, pr_syntax_constructs) &&
                     visit_by_role(analyzer, node, kind->role);
    analyzer->depth--;
    analyzer->located_node = outer_located_node;
    return succeeded;
}

/* Records the attribute reads as uses. One that names a method of the program is an uncertain use.
 */
static bool record_attribute_uses(struct analyzer *analyzer) {
    PyObject *attribute_read;
    PR_FOR_EACH_LIST_ITEM(attribute_read, analyzer->attribute_reads) {
        PyObject *name = PyTuple_GET_ITEM(attribute_read, 0);
        bool is_use = analyzer->over_approximate || !PyDict_GetItem(analyzer->call_graph, name);
        if (is_use && !record_use(analyzer, Py_NewRef(name), PyTuple_GET_ITEM(attribute_read, 1)))
            return false;
    }
    return true;
}

static bool record_recursion_use(struct analyzer *analyzer) {
    PyObject *node = pr_find_recursive_function(analyzer->call_graph);
    return node == Py_None ||
           (node && record_use(analyzer, PyUnicode_FromString("recursion"), node));
}

PyObject *pr_analyze_usage(PyObject *tree, bool over_approximate) {
    cleanup_pyobject PyObject *uses = PyDict_New(), *call_graph = PyDict_New();
    cleanup_pyobject PyObject *module_callees = PySet_New(nullptr),
                              *attribute_reads = PyList_New(0);
    struct analyzer analyzer = {.uses = uses,
                                .call_graph = call_graph,
                                .callees = module_callees,
                                .attribute_reads = attribute_reads,
                                .located_node = tree,
                                .over_approximate = over_approximate};
    bool succeeded = uses && call_graph && module_callees && attribute_reads &&
                     visit_in_new_scope(&analyzer, tree, visit_node) &&
                     record_attribute_uses(&analyzer) && record_recursion_use(&analyzer);
    return succeeded ? TAKE_PTR(uses) : nullptr;
}
