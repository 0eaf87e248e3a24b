#include "guest/policy/ast_nodes.h"

#include "common/model/python_names.h"
#include "guest/policy/ast_fields.h"
#include "guest/policy/compiled_policy.h"

/* A Python after 3.15 may have node types that `known_types` does not list. */
constexpr int NEWEST_KNOWN_MINOR_VERSION = 15;

static const struct {
    enum pr_node_role role;
    const char *names; /* separated by spaces */
} known_types[] = {
    {PR_NODE_PLAIN,
     "Module Interactive Expression Return Delete Assign AugAssign AnnAssign For AsyncFor While "
     "With AsyncWith Match Raise Assert Expr BoolOp BinOp UnaryOp IfExp Dict Set Await Yield "
     "YieldFrom Compare Call FormattedValue JoinedStr Subscript Starred List Tuple Slice "
     "comprehension arguments keyword withitem match_case MatchValue MatchSequence MatchOr "
     "TypeAlias TemplateStr Interpolation"},
    {PR_NODE_LEAF, "Constant MatchSingleton Pass Break Continue Nonlocal TypeIgnore And Or Add Sub "
                   "Mult MatMult Div Mod Pow LShift RShift BitOr BitXor BitAnd FloorDiv Invert Not "
                   "UAdd USub Eq NotEq Lt LtE Gt GtE Is IsNot In NotIn"},
    {PR_NODE_NAME, "Name"},
    {PR_NODE_ATTRIBUTE, "Attribute"},
    {PR_NODE_IMPORT, "Import"},
    {PR_NODE_IMPORT_FROM, "ImportFrom"},
    {PR_NODE_DEFINITION, "FunctionDef AsyncFunctionDef ClassDef"},
    {PR_NODE_SCOPE, "Lambda ListComp SetComp DictComp GeneratorExp"},
    {PR_NODE_BINDING,
     "arg ExceptHandler MatchAs MatchStar MatchMapping TypeVar ParamSpec TypeVarTuple"},
    {PR_NODE_GLOBAL, "Global"},
    {PR_NODE_WALRUS, "NamedExpr"},
    {PR_NODE_CLASS_PATTERN, "MatchClass"},
    {PR_NODE_TRY, "Try TryStar"},
    {PR_NODE_IF, "If"},
};

/* The array is sorted by `type`. It is not a dict, because reference counting during a lookup would
 * write to pages shared with the zygote. */
static struct pr_node_kind kinds[128];
static size_t kind_count;
static PyObject *node_base_class;

static int compare_types(const void *left, const void *right) {
    uintptr_t a = (uintptr_t)((const struct pr_node_kind *)left)->type;
    uintptr_t b = (uintptr_t)((const struct pr_node_kind *)right)->type;
    return (a > b) - (a < b);
}

const struct pr_node_kind *pr_ast_find_node_kind(PyObject *node) {
    return bsearch(&(struct pr_node_kind){.type = Py_TYPE(node)}, kinds, kind_count, sizeof *kinds,
                   compare_types);
}

bool pr_ast_is_node(PyObject *object) {
    return PyObject_TypeCheck(object, (PyTypeObject *)node_base_class);
}

bool pr_ast_node_has_type(PyObject *node, const char *type_name) {
    return node && strcmp(Py_TYPE(node)->tp_name, type_name) == 0;
}

const struct pr_syntax_construct *pr_ast_find_construct(const struct pr_syntax_construct *row,
                                                        const char *type_name) {
    char delimited_name[40];
    snprintf(delimited_name, sizeof delimited_name, " %s ", type_name);
    while (row->name && !strstr(row->ast_node_types, delimited_name))
        row++;
    return row->name ? row : nullptr;
}

PyObject *pr_ast_get_bound_name(PyObject *node) {
    PyObject *field_name = pr_ast_node_has_type(node, "arg")            ? PY_NAME("arg")
                           : pr_ast_node_has_type(node, "MatchMapping") ? PY_NAME("rest")
                                                                        : PY_NAME("name");
    return pr_ast_get_string_field(node, field_name);
}

static bool is_keyword_allowed(const char *keyword) {
    cleanup_pyobject PyObject *name = PyUnicode_FromString(keyword);
    return name && pr_compiled_policy_allows_name(PR_RULE_KEYWORDS, name);
}

/* Returns a keyword that the node type `type_name` uses and the policy denies, or null. */
static const char *find_denied_keyword(const char *type_name) {
    if (!pr_compiled_policy_has_rules())
        return nullptr;
    for (const struct pr_syntax_construct *keyword = pr_keywords;
         (keyword = pr_ast_find_construct(keyword, type_name)); keyword++)
        if (!is_keyword_allowed(keyword->name))
            return keyword->name;
    return nullptr;
}

bool pr_ast_is_all_syntax_allowed() {
    for (const struct pr_syntax_construct *keyword = pr_keywords; keyword->name; keyword++)
        if (!is_keyword_allowed(keyword->name))
            return false;
    return PY_MINOR_VERSION <= NEWEST_KNOWN_MINOR_VERSION;
}

static PyObject *list_child_fields(PyObject *type) {
    cleanup_pyobject PyObject *all_fields = PyObject_GetAttrString(type, "_fields");
    cleanup_pyobject PyObject *child_fields = all_fields ? PyList_New(0) : nullptr;
    for (Py_ssize_t i = 0; child_fields && i < PyTuple_GET_SIZE(all_fields); i++) {
        PyObject *name = PyTuple_GET_ITEM(all_fields, i);
        if (!pr_str_equals_ascii(name, "ctx") && PyList_Append(child_fields, name) != 0)
            return nullptr;
    }
    return TAKE_PTR(child_fields);
}

static bool add_node_kind(PyObject *ast_module, const char *type_name, enum pr_node_role role) {
    PyObject *type = pr_get_optional_attribute(ast_module, type_name);
    if (!type)
        return true; /* The type belongs to a later version of Python. */
    kinds[kind_count] = (struct pr_node_kind){.type = (PyTypeObject *)type,
                                              .role = role,
                                              .child_fields = list_child_fields(type),
                                              .denied_keyword = find_denied_keyword(type_name)};
    return kinds[kind_count++].child_fields != nullptr;
}

bool pr_ast_nodes_init() {
    if (kind_count > 0)
        return true;
    cleanup_pyobject PyObject *ast_module = PyImport_ImportModule("_ast");
    node_base_class = ast_module ? PyObject_GetAttrString(ast_module, "AST") : nullptr;
    if (!node_base_class)
        return false;
    PR_FOR_EACH(row, known_types) {
        cleanup_free char *names = strdup(row->names);
        if (!names)
            return PyErr_NoMemory();
        for (char *remaining = names, *name; (name = strsep(&remaining, " "));)
            if (!add_node_kind(ast_module, name, row->role))
                return false;
    }
    qsort(kinds, kind_count, sizeof *kinds, compare_types);
    return true;
}
