#include "guest/policy/prefilter.h"

#include "common/base/identifier.h"
#include "common/base/import_scanner.h"
#include "guest/policy/ast_nodes.h"
#include "guest/policy/compiled_policy.h"
#include "guest/policy/rule_checks.h"

constexpr int MAX_MODULE_COUNT = 16;

/* The names that `import module [as variable]` statements bind. */
struct module_bindings {
    struct pr_imported_name names[MAX_MODULE_COUNT];
    int count;
};

/* These are C strings, because reference counting would write to pages shared with the zygote. */
static const char **denied_names;
static size_t denied_name_count;

bool pr_prefilter_init() {
    if (!pr_compiled_policy_allows_name(PR_RULE_ATTRIBUTES, PY_NAME("*")) ||
        !pr_ast_is_all_syntax_allowed())
        return true;
    cleanup_pyobject PyObject *names = pr_compiled_policy_list_denied_names();
    /* With an encoding declaration, any bytes could decode to any name. */
    if (!names || PyList_Append(names, PY_NAME("coding")) != 0)
        return false;
    size_t count = (size_t)PyList_GET_SIZE(names);
    denied_names = calloc(count, sizeof *denied_names);
    if (!denied_names)
        return PyErr_NoMemory();
    /* The compiled policy keeps the strs, and so their UTF-8 data, alive. */
    for (size_t i = 0; i < count; i++) {
        denied_names[i] = PyUnicode_AsUTF8(PyList_GET_ITEM(names, (Py_ssize_t)i));
        if (!denied_names[i])
            return false;
    }
    denied_name_count = count;
    return true;
}

static PyObject *make_string(struct pr_span text) {
    return PyUnicode_FromStringAndSize(text.data, (Py_ssize_t)text.size);
}

/* Returns true if the policy allows importing `member` of `module`, or `module` itself if `member`
 * is empty. */
static bool is_import_allowed(struct pr_span module, struct pr_span member) {
    cleanup_pyobject PyObject *module_name = make_string(module);
    cleanup_pyobject PyObject *member_name = member.size > 0 ? make_string(member) : nullptr;
    PyErr_Clear();
    return module_name && (member_name || member.size == 0) &&
           pr_rule_allows_import(module_name, member_name);
}

static bool on_imported_name(const struct pr_imported_name *name, void *context) {
    struct module_bindings *bindings = context;
    if (name->member.size == 0) {
        if (bindings->count == MAX_MODULE_COUNT)
            return false;
        bindings->names[bindings->count++] = *name;
    }
    return is_import_allowed(name->module, name->member);
}

/* Returns true if `position` is the start of a module or variable name in an import statement. */
static bool is_in_import_statement(const struct module_bindings *bindings, const char *position) {
    for (int i = 0; i < bindings->count; i++)
        if (position == bindings->names[i].module.data ||
            position == bindings->names[i].variable.data)
            return true;
    return false;
}

/* Returns true if every use of the variable of `binding` has the form `variable.member`, with an
 * allowed member. `source` must be followed by a NUL. */
static bool has_only_allowed_uses(struct pr_span source, const struct module_bindings *bindings,
                                  const struct pr_imported_name *binding) {
    struct pr_span variable = binding->variable;
    const char *end = source.data + source.size;
    for (const char *match = source.data;
         (match = memmem(match, (size_t)(end - match), variable.data, variable.size)); match++) {
        const char *after = match + variable.size;
        if ((match > source.data && pr_is_identifier_char(match[-1])) ||
            pr_is_identifier_char(*after) || is_in_import_statement(bindings, match))
            continue;
        if (*after != '.')
            return false;
        struct pr_span member = {after + 1, pr_get_identifier_length(after + 1)};
        if (member.size == 0 || !is_import_allowed(binding->module, member))
            return false;
    }
    return true;
}

static bool has_only_simple_allowed_imports(struct pr_span source) {
    struct pr_import_scanner scanner = {.source = source};
    struct module_bindings bindings = {};
    for (struct pr_import_line line; pr_import_scanner_find_line(&scanner, &line);)
        if (!pr_import_line_parse_statement(&line, on_imported_name, &bindings))
            return false;
    for (int i = 0; i < bindings.count; i++)
        if (!has_only_allowed_uses(source, &bindings, &bindings.names[i]))
            return false;
    return true;
}

bool pr_prefilter_accepts_source(PyObject *source) {
    if (denied_name_count == 0 || !PyBytes_CheckExact(source))
        return false;
    struct pr_span text = pr_bytes_to_span(source);
    /* Python normalizes identifiers with NFKC, so non-ASCII letters could spell a denied name. */
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] & 0x80 || !text.data[i])
            return false;
    for (size_t i = 0; i < denied_name_count; i++)
        if (memmem(text.data, text.size, denied_names[i], strlen(denied_names[i])))
            return false;
    return has_only_simple_allowed_imports(text);
}
