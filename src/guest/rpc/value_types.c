#include "guest/rpc/value_types.h"

#include "guest/rpc/assignment_objects.h"
#include "guest/rpc/library.h"
#include "guest/rpc/set_layout.h"
#include "guest/rpc/status.h"

/* Reads an instance of a builtin's subclass through the C API, which calls no overridden method. */
static PyObject *get_builtin_parts(PyObject *value) {
    if (PyLong_Check(value))
        return Py_BuildValue("(N)", PyNumber_Index(value));
    if (PyFloat_Check(value))
        return Py_BuildValue("(d)", PyFloat_AS_DOUBLE(value));
    if (PyComplex_Check(value))
        return Py_BuildValue("dd", PyComplex_RealAsDouble(value), PyComplex_ImagAsDouble(value));
    if (PyUnicode_Check(value))
        return Py_BuildValue("(N)", PyUnicode_FromObject(value));
    if (PyBytes_Check(value))
        return Py_BuildValue("(y#)", PyBytes_AS_STRING(value), PyBytes_GET_SIZE(value));
    return Py_BuildValue("(N)", PyTuple_GetSlice(value, 0, PY_SSIZE_T_MAX));
}

/* Returns `(tuple(iterable),)`. Steals `iterable`, which may be null after a failure. */
static PyObject *make_iterable_parts(PyObject *iterable) {
    cleanup_pyobject PyObject *owned = iterable;
    return owned ? Py_BuildValue("(N)", PySequence_Tuple(owned)) : nullptr;
}

static PyObject *get_frozenset_parts(PyObject *set) {
    return make_iterable_parts(pr_set_layout_get_items(set));
}

static PyObject *build_frozenset(PyObject *, PyObject *parts) {
    cleanup_pyobject PyObject *items = PySequence_List(PyTuple_GET_ITEM(parts, 0));
    cleanup_pyobject PyObject *set = items ? PyFrozenSet_New(nullptr) : nullptr;
    return set && pr_set_layout_fill_set(set, items) ? TAKE_PTR(set) : nullptr;
}

static PyObject *get_dict_view_parts(PyObject *view) {
    return make_iterable_parts(Py_NewRef(view));
}

/* Returns `dict.method_name()`. Steals `dict`, which may be null after a failure. */
static PyObject *make_dict_view(PyObject *dict, const char *method_name) {
    cleanup_pyobject PyObject *owned = dict;
    return owned ? PyObject_CallMethod(owned, method_name, nullptr) : nullptr;
}

static PyObject *build_dict_view(PyObject *class, PyObject *parts) {
    PyObject *items = PyTuple_GET_ITEM(parts, 0), *dict_class = (PyObject *)&PyDict_Type;
    if (class == (PyObject *)&PyDictKeys_Type)
        return make_dict_view(PyObject_CallMethodOneArg(dict_class, PY_NAME("fromkeys"), items),
                              "keys");
    if (class == (PyObject *)&PyDictItems_Type)
        return make_dict_view(PyObject_CallOneArg(dict_class, items), "items");
    cleanup_pyobject PyObject *pairs = PyObject_CallOneArg((PyObject *)&PyEnum_Type, items);
    return pairs ? make_dict_view(PyObject_CallOneArg(dict_class, pairs), "values") : nullptr;
}

static PyObject *get_deque_parts(PyObject *deque) {
    return Py_BuildValue("()N", PyObject_GetAttrString(deque, "maxlen"));
}

static PyObject *get_chain_map_parts(PyObject *chain_map) {
    cleanup_pyobject PyObject *maps = PyObject_GetAttrString(chain_map, "maps");
    return maps ? PySequence_Tuple(maps) : nullptr;
}

static PyObject *get_decimal_parts(PyObject *number) {
    cleanup_pyobject PyObject *class = pr_import_attribute("decimal", "Decimal");
    return class
               ? Py_BuildValue("(N)", PyObject_CallMethodOneArg(class, PY_NAME("__str__"), number))
               : nullptr;
}

static PyObject *get_mapping_proxy_parts(PyObject *mapping) {
    return Py_BuildValue("(N)", PyObject_CallOneArg((PyObject *)&PyDict_Type, mapping));
}

#if PY_VERSION_HEX >= 0x030F0000
static PyObject *get_frozendict_parts(PyObject *mapping) {
    return make_iterable_parts(
        PyObject_CallMethodOneArg((PyObject *)&PyFrozenDict_Type, PY_NAME("items"), mapping));
}
#endif

static PyObject *get_timezone_parts(PyObject *timezone) {
    return PyObject_CallMethod(timezone, "__getinitargs__", nullptr);
}

static PyObject *build_pattern(PyObject *, PyObject *parts) {
    cleanup_pyobject PyObject *compile = pr_import_attribute("re", "compile");
    return compile ? PyObject_Call(compile, parts, nullptr) : nullptr;
}

#define BUILTIN(class_name) .module = "builtins", .name = (class_name)
#define LIBRARY(module_name, class_name) .module = (module_name), .name = (class_name)
#define ADAPTED(module_name, class_name, adapter_name)                                             \
    LIBRARY(module_name, class_name), .adapter = (adapter_name), .drops_subclass = true,           \
        .is_approximate = true
#define DICT_VIEW(class_name)                                                                      \
    BUILTIN(class_name), .signature = "t", .get_parts = get_dict_view_parts,                       \
        .build = build_dict_view, .drops_subclass = true, .is_approximate = true

static const struct pr_value_type value_types[] = {
    {BUILTIN("list"), .signature = "", .contents = PR_CONTENTS_SEQUENCE},
    {BUILTIN("dict"), .signature = "", .contents = PR_CONTENTS_MAPPING},
    {BUILTIN("set"), .signature = "", .contents = PR_CONTENTS_SET},
    {BUILTIN("bytearray"), .signature = "", .contents = PR_CONTENTS_BYTES},
    {BUILTIN("int"), .signature = "i", .get_parts = get_builtin_parts},
    {BUILTIN("float"), .signature = "f", .get_parts = get_builtin_parts},
    {BUILTIN("complex"), .signature = "ff", .get_parts = get_builtin_parts},
    {BUILTIN("str"), .signature = "s", .get_parts = get_builtin_parts},
    {BUILTIN("bytes"), .signature = "b", .get_parts = get_builtin_parts},
    {BUILTIN("tuple"), .signature = "t", .get_parts = get_builtin_parts},
    {BUILTIN("frozenset"), .signature = "t", .get_parts = get_frozenset_parts,
     .build = build_frozenset},
#if PY_VERSION_HEX >= 0x030F0000
    {BUILTIN("frozendict"), .signature = "t", .get_parts = get_frozendict_parts},
#endif
    {BUILTIN("range"), .parts = "start stop step", .signature = "iii"},
    {BUILTIN("slice"), .parts = "start stop step", .signature = "***"},
    {DICT_VIEW("dict_keys")},
    {DICT_VIEW("dict_values")},
    {DICT_VIEW("dict_items")},
    {LIBRARY("collections", "OrderedDict"), .signature = "", .contents = PR_CONTENTS_MAPPING},
    {LIBRARY("collections", "Counter"), .signature = "", .contents = PR_CONTENTS_MAPPING},
    {LIBRARY("collections", "defaultdict"), .parts = "default_factory", .signature = "*",
     .contents = PR_CONTENTS_MAPPING},
    {LIBRARY("collections", "deque"), .signature = "t*", .contents = PR_CONTENTS_SEQUENCE,
     .get_parts = get_deque_parts},
    {LIBRARY("collections", "ChainMap"), .get_parts = get_chain_map_parts},
    {LIBRARY("collections", "UserDict"), .signature = "", .contents = PR_CONTENTS_WRAPPED},
    {LIBRARY("collections", "UserList"), .signature = "", .contents = PR_CONTENTS_WRAPPED},
    {LIBRARY("collections", "UserString"), .parts = "data", .signature = "s"},
    {LIBRARY("types", "SimpleNamespace"), .signature = "", .contents = PR_CONTENTS_ATTRIBUTES},
    {BUILTIN("mappingproxy"), .signature = "*", .get_parts = get_mapping_proxy_parts,
     .is_approximate = true},
    {BUILTIN("memoryview"), .parts = "tobytes()", .signature = "b", .is_approximate = true},
    {LIBRARY("array", "array"), .parts = "typecode", .signature = "s",
     .contents = PR_CONTENTS_BYTES},
    {LIBRARY("decimal", "Decimal"), .signature = "s", .get_parts = get_decimal_parts},
    {LIBRARY("fractions", "Fraction"), .parts = "numerator denominator", .signature = "ii"},
    {LIBRARY("datetime", "date"), .parts = "year month day", .signature = "iii"},
    {LIBRARY("datetime", "time"),
     .parts = "hour minute second microsecond tzinfo fold=", .signature = "iiii*i"},
    {LIBRARY("datetime", "datetime"),
     .parts = "year month day hour minute second microsecond tzinfo fold=",
     .signature = "iiiiiii*i"},
    {LIBRARY("datetime", "timedelta"), .parts = "days seconds microseconds", .signature = "iii"},
    {LIBRARY("datetime", "timezone"), .get_parts = get_timezone_parts},
    {LIBRARY("zoneinfo", "ZoneInfo"), .parts = "key", .signature = "s"},
    {LIBRARY("pathlib", "PosixPath"), .parts = "as_posix()", .signature = "s"},
    {LIBRARY("pathlib", "PurePosixPath"), .parts = "as_posix()", .signature = "s"},
    {LIBRARY("pathlib", "PureWindowsPath"), .parts = "as_posix()", .signature = "s"},
    {LIBRARY("uuid", "UUID"), .parts = "hex", .signature = "s"},
    {LIBRARY("re", "Pattern"), .parts = "pattern flags", .signature = "*i", .build = build_pattern},
    {ADAPTED("types", "GenericAlias", "TypeHint")},
#if PY_VERSION_HEX >= 0x030E0000
    {ADAPTED("typing", "Union", "TypeHint")},
    {ADAPTED("annotationlib", "ForwardRef", "TypeHint")},
#else
    {ADAPTED("types", "UnionType", "TypeHint")},
    {ADAPTED("typing", "ForwardRef", "TypeHint")},
#endif
    {ADAPTED("typing", "_BaseGenericAlias", "TypeHint")},
    {ADAPTED("typing", "_SpecialForm", "TypeHint")},
    {ADAPTED("inspect", "Signature", "Signature")},
    {ADAPTED("inspect", "Parameter", "Parameter")},
    {ADAPTED("pytz.tzinfo", "BaseTzInfo", "Zone")},
    {ADAPTED("numpy", "dtype", "DataType")},
    {ADAPTED("numpy", "generic", "Scalar")},
    {ADAPTED("numpy", "ndarray", "Array"), .contents = PR_CONTENTS_ADAPTER},
    {ADAPTED("pandas", "DataFrame", "Frame"), .contents = PR_CONTENTS_ADAPTER},
    {ADAPTED("pandas", "Series", "Series"), .contents = PR_CONTENTS_ADAPTER},
    {ADAPTED("pandas", "Index", "Index")},
    {ADAPTED("pandas.api.extensions", "ExtensionArray", "Column")},
    {ADAPTED("pandas.api.extensions", "ExtensionDtype", "ColumnType")},
    {ADAPTED("pandas", "Timestamp", "Timestamp")},
    {ADAPTED("pandas", "Timedelta", "Timedelta")},
    {ADAPTED("pandas", "Period", "Period")},
    {LIBRARY("pandas", "Interval"), .parts = "left right closed", .signature = "**s",
     .drops_subclass = true},
    {ADAPTED("pandas._libs.tslibs.nattype", "NaTType", "NotATime")},
    {LIBRARY("pandas._libs.missing", "NAType"), .signature = "", .drops_subclass = true},
};

/* The class of each row of `value_types`, or null until the class is first needed. */
static PyObject *classes[PR_COUNT(value_types)];
static PyObject *builtin_classes; /* name -> class */

/* Adds the classes that the module builtins does not name. Those of functions and code objects are
 * omitted: calling them in the test runner would turn the submission's bytes into code. */
static bool add_unnamed_builtin_classes() {
    PyTypeObject *const unnamed_classes[] = {
        &PyDictKeys_Type,      &PyDictValues_Type,   &PyDictItems_Type,         &PyDictProxy_Type,
        &PyGen_Type,           &PyCoro_Type,         &PyAsyncGen_Type,          &PyCFunction_Type,
        &PyListIter_Type,      &PyListRevIter_Type,  &PyTupleIter_Type,         &PySetIter_Type,
        &PyRangeIter_Type,     &PySeqIter_Type,      &PyCallIter_Type,          &PyDictIterKey_Type,
        &PyDictIterValue_Type, &PyDictIterItem_Type, &PyBytesIter_Type,         &PyUnicodeIter_Type,
        &PyEllipsis_Type,      Py_TYPE(Py_None),     Py_TYPE(Py_NotImplemented)};
    PR_FOR_EACH(class, unnamed_classes) {
        if (PyDict_SetItemString(builtin_classes, (*class)->tp_name, (PyObject *)*class) != 0)
            return false;
    }
    return true;
}

bool pr_value_types_init() {
    builtin_classes = PyDict_New();
    if (!builtin_classes || !add_unnamed_builtin_classes())
        return false;
    PyObject *builtins = pr_get_real_builtins(), *name, *value;
    for (Py_ssize_t position = 0; PyDict_Next(builtins, &position, &name, &value);)
        if (PyType_Check(value) && PyUnicode_READ_CHAR(name, 0) != '_' &&
            PyDict_SetItem(builtin_classes, name, value) != 0)
            return false;
    PR_FOR_EACH(type, value_types) {
        classes[pr_value_type_get_index(type)] =
            strcmp(type->module, "builtins") == 0 ? pr_find_builtin_class(type->name) : nullptr;
    }
    return true;
}

PyObject *pr_find_builtin_class(const char *name) {
    return PyDict_GetItemString(builtin_classes, name);
}

const struct pr_value_type *pr_value_type_get_by_index(int64_t index) {
    return index >= 0 && index < (int64_t)PR_COUNT(value_types) ? &value_types[index] : nullptr;
}

int64_t pr_value_type_get_index(const struct pr_value_type *type) {
    return type - value_types;
}

PyObject *pr_value_type_get_class(const struct pr_value_type *type) {
    PyObject **class = &classes[pr_value_type_get_index(type)];
    if (!*class)
        *class = pr_import_attribute(type->module, type->name);
    return *class;
}

const struct pr_value_type *pr_value_type_find_for_class(PyObject *class) {
    PR_FOR_EACH(type, value_types) {
        if (classes[pr_value_type_get_index(type)] == class)
            return type;
    }
    /* The search imports nothing: `class` cannot come from a library that is not loaded. */
    const char *full_name = ((PyTypeObject *)class)->tp_name, *dot = strrchr(full_name, '.');
    PR_FOR_EACH(type, value_types) {
        PyObject **cached_class = &classes[pr_value_type_get_index(type)];
        if (*cached_class || strcmp(type->name, dot ? dot + 1 : full_name) != 0)
            continue;
        cleanup_pyobject PyObject *module_name = PyUnicode_FromString(type->module);
        cleanup_pyobject PyObject *library_class =
            pr_get_optional_attribute(pr_library_find_module(module_name), type->name);
        if (library_class == class) {
            *cached_class = TAKE_PTR(library_class);
            return type;
        }
    }
    return nullptr;
}

const struct pr_value_type *pr_value_type_find_for_object(PyObject *value) {
    PyObject *mro = Py_TYPE(value)->tp_mro;
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(mro) - 1; i++) {
        const struct pr_value_type *type = pr_value_type_find_for_class(PyTuple_GET_ITEM(mro, i));
        if (type)
            return type;
    }
    return nullptr;
}

const struct pr_value_type *pr_value_type_find_for_container(PyObject *container) {
    static const struct pr_value_type instance_type = {BUILTIN("object"),
                                                       .contents = PR_CONTENTS_INSTANCE};
    return pr_is_value_class((PyObject *)Py_TYPE(container))
               ? &instance_type
               : pr_value_type_find_for_object(container);
}

bool pr_value_type_has_safe_class(const struct pr_value_type *type) {
    return strcmp(type->module, "numpy") != 0 && strcmp(type->name, "ForwardRef") != 0;
}

bool pr_value_type_is_created_empty(const struct pr_value_type *type) {
    return type->contents && type->signature && !*type->signature;
}

PyObject *pr_value_type_call_adapter(const struct pr_value_type *type, const char *method,
                                     PyObject *first, PyObject *second) {
    cleanup_pyobject PyObject *class = pr_import_attribute("_proctor.value_codecs", type->adapter);
    cleanup_pyobject PyObject *function = class ? PyObject_GetAttrString(class, method) : nullptr;
    return function ? PyObject_CallFunctionObjArgs(function, first, second, nullptr) : nullptr;
}

static bool is_serializable_tzinfo(PyObject *tzinfo) {
    const struct pr_value_type *type = pr_value_type_find_for_object(tzinfo);
    return type &&
           (type->drops_subclass || pr_value_type_find_for_class((PyObject *)Py_TYPE(tzinfo)));
}

/* Returns `timestamp.tzinfo`. A user-defined tzinfo cannot be sent by value, so it is replaced by
 * the fixed UTC offset that it has at `timestamp`. */
static PyObject *get_serializable_tzinfo(PyObject *timestamp) {
    cleanup_pyobject PyObject *tzinfo = PyObject_GetAttr(timestamp, PY_NAME("tzinfo"));
    if (!tzinfo || tzinfo == Py_None || is_serializable_tzinfo(tzinfo))
        return TAKE_PTR(tzinfo);
    pr_rpc_mark_inexact();
    cleanup_pyobject PyObject *offset = PyObject_CallMethod(timestamp, "utcoffset", nullptr);
    if (!offset || offset == Py_None)
        return TAKE_PTR(offset);
    cleanup_pyobject PyObject *timezone_class = pr_import_attribute("datetime", "timezone");
    return timezone_class ? PyObject_CallOneArg(timezone_class, offset) : nullptr;
}

/* Reads one part of `value`. `part` is a word of `length` bytes in pr_value_type.parts. */
static PyObject *read_part(PyObject *value, const char *part, size_t length) {
    if (strncmp(part, "tzinfo", length) == 0)
        return get_serializable_tzinfo(value);
    cleanup_pyobject PyObject *name =
        PyUnicode_FromStringAndSize(part, (Py_ssize_t)strcspn(part, "(= "));
    if (!name)
        return nullptr;
    bool is_method = part[length - 1] == ')';
    return is_method ? PyObject_CallMethodNoArgs(value, name) : PyObject_GetAttr(value, name);
}

PyObject *pr_value_type_get_parts(const struct pr_value_type *type, PyObject *value) {
    if (type->adapter)
        return pr_value_type_call_adapter(type, "get_parts", value, nullptr);
    if (type->get_parts)
        return type->get_parts(value);
    cleanup_pyobject PyObject *parts = PyList_New(0);
    for (const char *remaining = type->parts ? type->parts : ""; parts && *remaining;
         remaining += strspn(remaining, " ")) {
        size_t length = strcspn(remaining, " ");
        if (!pr_list_append_new(parts, read_part(value, remaining, length)))
            return nullptr;
        remaining += length;
    }
    return parts ? PyList_AsTuple(parts) : nullptr;
}

static bool matches_type_letter(PyObject *part, char letter) {
    return letter == '*' || (letter == 'i' && PyLong_CheckExact(part)) ||
           (letter == 'f' && PyFloat_CheckExact(part)) ||
           (letter == 's' && PyUnicode_CheckExact(part)) ||
           (letter == 'b' && PyBytes_CheckExact(part)) ||
           (letter == 't' && PyTuple_CheckExact(part));
}

/* Returns true if `parts` is a tuple that matches `signature`. A null signature matches any tuple.
 */
static bool matches_signature(const char *signature, PyObject *parts) {
    if (!PyTuple_CheckExact(parts) || !signature)
        return PyTuple_CheckExact(parts);
    bool matches = PyTuple_GET_SIZE(parts) == (Py_ssize_t)strlen(signature);
    for (Py_ssize_t i = 0; matches && signature[i]; i++)
        matches = matches_type_letter(PyTuple_GET_ITEM(parts, i), signature[i]);
    return matches;
}

/* Creates an instance of `class_proxy`, or of `class` if `class_proxy` is null. Calling a class
 * proxy would send a request, so its instance is made with __new__ and __init__ of `class`. */
static PyObject *create_instance(PyObject *class, PyObject *class_proxy, PyObject *args,
                                 PyObject *keywords) {
    if (!class_proxy)
        return PyObject_Call(class, args, keywords);
    PyTypeObject *base = (PyTypeObject *)class;
    if (((PyTypeObject *)class_proxy)->tp_base != base || !base->tp_new)
        return pr_rpc_raise_malformed("a subclass does not derive from its value type");
    cleanup_pyobject PyObject *value = base->tp_new((PyTypeObject *)class_proxy, args, keywords);
    return value && base->tp_init(value, args, keywords) == 0 ? TAKE_PTR(value) : nullptr;
}

/* Calls the constructor of `class` with `parts`, passing the last by keyword if `type` says so. */
static PyObject *call_constructor(const struct pr_value_type *type, PyObject *class,
                                  PyObject *class_proxy, PyObject *parts) {
    const char *equals_sign = type->parts ? strchr(type->parts, '=') : nullptr;
    if (!equals_sign)
        return create_instance(class, class_proxy, parts, nullptr);
    const char *keyword = strrchr(type->parts, ' ') + 1;
    Py_ssize_t last_index = PyTuple_GET_SIZE(parts) - 1;
    cleanup_pyobject PyObject *args = PyTuple_GetSlice(parts, 0, last_index);
    cleanup_pyobject PyObject *keywords = Py_BuildValue(
        "{s#O}", keyword, (Py_ssize_t)(equals_sign - keyword), PyTuple_GET_ITEM(parts, last_index));
    return args && keywords ? create_instance(class, class_proxy, args, keywords) : nullptr;
}

PyObject *pr_value_type_build_value(const struct pr_value_type *type, PyObject *parts,
                                    PyObject *class_proxy) {
    if (!matches_signature(type->signature, parts))
        return pr_rpc_raise_malformed("the parts of a value do not match its type's signature");
    PyObject *class = pr_value_type_get_class(type);
    if (!class)
        return nullptr;
    if (type->drops_subclass && class_proxy)
        return pr_rpc_raise_malformed("the value type does not support subclasses");
    if (type->adapter)
        return pr_value_type_call_adapter(type, "build_value", parts, nullptr);
    if (!type->build)
        return call_constructor(type, class, class_proxy, parts);
    cleanup_pyobject PyObject *value = type->build(class, parts);
    if (!value || !class_proxy)
        return TAKE_PTR(value);
    cleanup_pyobject PyObject *args = PyTuple_Pack(1, value);
    return args ? create_instance(class, class_proxy, args, nullptr) : nullptr;
}
