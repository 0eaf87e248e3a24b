#include "guest/policy/compiler.h"

#include "guest/policy/ast_nodes.h"
#include "guest/policy/compiled_policy.h"
#include "guest/policy/deferred_violations.h"
#include "guest/policy/prefilter.h"
#include "guest/policy/static_check.h"
#include "guest/policy/violations.h"

/* Converting a tree of Python objects takes one level of recursion for each level of nesting, three
 * times what compiling source takes. At the default limit, a chain of 1,000 elifs would fail. */
constexpr int EXTRA_RECURSION_DEPTH = 9'000;

struct pr_compile_options pr_compiler_get_module_options(PyObject *file_name) {
    return (struct pr_compile_options){
        .file_name = file_name, .mode = PY_NAME("exec"), .dont_inherit = 1, .optimize = -1};
}

/* Returns true if Py_CompileStringObject gives the same result as the builtin compile(). */
static bool can_compile_directly(PyObject *source, const struct pr_compile_options *options,
                                 int flags) {
    return flags == 0 && options->dont_inherit && PyBytes_CheckExact(source) &&
           PyUnicode_CheckExact(options->file_name) && options->mode == PY_NAME("exec") &&
           options->optimize == -1 &&
           strlen(PyBytes_AS_STRING(source)) == (size_t)PyBytes_GET_SIZE(source);
}

/* Compiles `source`, text or a tree, without a check. `flags` replaces `options->flags`. */
static PyObject *call_compile(PyObject *source, const struct pr_compile_options *options,
                              int flags) {
    /* The builtin first creates all AST classes, which takes a millisecond. */
    if (can_compile_directly(source, options, flags))
        return Py_CompileStringObject(PyBytes_AS_STRING(source), options->file_name, Py_file_input,
                                      nullptr, -1);
    static PyObject *compile;
    if (!compile)
        compile = Py_NewRef(pr_get_builtin("compile"));
    return PyObject_CallFunction(compile, "OOOiii", source, options->file_name, options->mode,
                                 flags, options->dont_inherit, options->optimize);
}

static PyObject *compile_tree(PyObject *tree, const struct pr_compile_options *options) {
    int limit = Py_GetRecursionLimit();
    if (limit < INT_MAX - EXTRA_RECURSION_DEPTH)
        Py_SetRecursionLimit(limit + EXTRA_RECURSION_DEPTH);
    PyObject *code = call_compile(tree, options, options->flags);
    Py_SetRecursionLimit(limit);
    return code;
}

/* Returns whether `globals`, which may be null, is the namespace of a module other than __main__.
 */
static bool is_imported_module(PyObject *globals) {
    PyObject *name = globals ? PyDict_GetItem(globals, PY_NAME("__name__")) : nullptr;
    return name && !pr_str_equals_ascii(name, "__main__");
}

PyObject *pr_compiler_parse_source(PyObject *source, const struct pr_compile_options *options) {
    cleanup_pyobject PyObject *tree = call_compile(source, options, options->flags | PyCF_ONLY_AST);
    if (!tree || !pr_compiled_policy_has_rules())
        return TAKE_PTR(tree);
    cleanup_pyobject PyObject *violations =
        pr_static_check_find_violations(tree, options->defined_names);
    if (!violations ||
        (PyList_GET_SIZE(violations) > 0 && is_imported_module(options->defined_names) &&
         !pr_defer_violations(tree, violations)))
        return nullptr;
    return PyList_GET_SIZE(violations) == 0
               ? TAKE_PTR(tree)
               : pr_violations_raise_exception(violations, PyExc_PermissionError);
}

PyObject *pr_compiler_compile_source(PyObject *source, const struct pr_compile_options *options) {
    if (!pr_compiled_policy_has_rules() || options->flags & PyCF_ONLY_AST ||
        pr_prefilter_accepts_source(source))
        return call_compile(source, options, options->flags);
    /* A tree contains no garbage, and the collector would traverse a large one repeatedly. */
    bool was_gc_enabled = PyGC_Disable();
    cleanup_pyobject PyObject *tree = pr_compiler_parse_source(source, options);
    PyObject *code = tree ? compile_tree(tree, options) : nullptr;
    if (was_gc_enabled)
        PyGC_Enable();
    return code;
}

/* Removes a final expression statement from `tree`, and returns it as an ast.Expression. Returns
 * None if the last statement is of another kind. */
static PyObject *pop_final_expression(PyObject *tree) {
    cleanup_pyobject PyObject *body = PyObject_GetAttr(tree, PY_NAME("body"));
    if (!body)
        return nullptr;
    Py_ssize_t count = PyList_GET_SIZE(body);
    PyObject *statement = count ? PyList_GET_ITEM(body, count - 1) : nullptr;
    if (!pr_ast_node_has_type(statement, "Expr"))
        Py_RETURN_NONE;
    cleanup_pyobject PyObject *value = PyObject_GetAttr(statement, PY_NAME("value"));
    cleanup_pyobject PyObject *class = value ? pr_import_attribute("_ast", "Expression") : nullptr;
    return class && PySequence_DelItem(body, count - 1) == 0 ? PyObject_CallOneArg(class, value)
                                                             : nullptr;
}

PyObject *pr_compiler_compile_execution(PyObject *source, struct pr_compile_options options) {
    cleanup_pyobject PyObject *tree = pr_compiler_parse_source(source, &options);
    cleanup_pyobject PyObject *expression = tree ? pop_final_expression(tree) : nullptr;
    cleanup_pyobject PyObject *statements = expression ? compile_tree(tree, &options) : nullptr;
    if (!statements)
        return nullptr;
    options.mode = PY_NAME("eval");
    options.flags |= ((PyCodeObject *)statements)->co_flags & PyCF_MASK;
    return Py_BuildValue("ON", statements,
                         expression == Py_None ? Py_NewRef(Py_None)
                                               : compile_tree(expression, &options));
}
