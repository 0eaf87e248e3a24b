#include "common/model/python_names.h"

#include <string.h>

// clang-format off
const char *const pr_builtin_names[] = {
    "__import__", "__lazy_import__", "frozendict", "sentinel",
    "abs", "aiter", "all", "anext", "any", "ascii", "bin", "bool", "breakpoint",
    "bytearray", "bytes", "callable", "chr", "classmethod", "compile", "complex", "copyright",
    "credits", "delattr", "dict", "dir", "divmod", "enumerate", "eval", "exec", "exit", "filter",
    "float", "format", "frozenset", "getattr", "globals", "hasattr", "hash", "help", "hex", "id",
    "input", "int", "isinstance", "issubclass", "iter", "len", "license", "list", "locals", "map",
    "max", "memoryview", "min", "next", "object", "oct", "open", "ord", "pow", "print", "property",
    "quit", "range", "repr", "reversed", "round", "set", "setattr", "slice", "sorted",
    "staticmethod", "str", "sum", "super", "tuple", "type", "vars", "zip", nullptr,
};
// clang-format on

const struct pr_syntax_construct pr_keywords[] = {
    {"and", " And "},
    {"assert", " Assert "},
    {"async", " AsyncFunctionDef AsyncFor AsyncWith "},
    {"await", " Await "},
    {"break", " Break "},
    {"class", " ClassDef "},
    {"continue", " Continue "},
    {"def", " FunctionDef AsyncFunctionDef "},
    {"del", " Delete "},
    {"for", " For AsyncFor comprehension "},
    {"global", " Global "},
    {"if", " If IfExp "},
    {"import", " Import ImportFrom "},
    {"in", " In NotIn "},
    {"is", " Is IsNot "},
    {"lambda", " Lambda "},
    {"match", " Match "},
    {"nonlocal", " Nonlocal "},
    {"not", " Not NotIn IsNot "},
    {"or", " Or "},
    {"pass", " Pass "},
    {"raise", " Raise "},
    {"return", " Return "},
    {"try", " Try TryStar "},
    {"while", " While "},
    {"with", " With AsyncWith "},
    {"yield", " Yield YieldFrom "},
    {},
};

const struct pr_syntax_construct pr_syntax_constructs[] = {
    {"loop", " For AsyncFor While comprehension "},
    {"for-loop", " For AsyncFor "},
    {"comprehension", " ListComp SetComp DictComp GeneratorExp "},
    {"list-comprehension", " ListComp "},
    {"generator", " Yield YieldFrom GeneratorExp "},
    {"function", " FunctionDef AsyncFunctionDef Lambda "},
    {"f-string", " JoinedStr "},
    {"slice-syntax", " Slice "},
    {"recursion", ""},
    {},
};

bool pr_is_builtin_name(const char *name) {
    for (const char *const *builtin = pr_builtin_names; *builtin; builtin++)
        if (strcmp(*builtin, name) == 0)
            return true;
    return false;
}

bool pr_is_keyword(const char *name) {
    for (const struct pr_syntax_construct *keyword = pr_keywords; keyword->name; keyword++)
        if (strcmp(keyword->name, name) == 0)
            return true;
    return false;
}
