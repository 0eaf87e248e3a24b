"""Tab completion. Names that the policy forbids are never offered."""

import keyword
import re
import sys
from collections.abc import Iterable
from types import ModuleType

import _proctor_session as native
from _proctor import executor

MAX_COMPLETION_COUNT = 2000


def list_importable_modules(package: str) -> Iterable[str]:
    names = {*sys.stdlib_module_names, *sys.modules} - {"_proctor", "_proctor_session"}
    return [
        last
        for name in names
        for parent, _, last in [name.rpartition(".")]
        if parent == package and native.is_name_allowed("import", name)
    ]


def list_attributes(owner: object) -> list[str]:
    names = [name for name in dir(owner) if native.is_name_allowed("attribute", name)]
    module = owner.__name__ if isinstance(owner, ModuleType) else ""
    if module and native.is_name_allowed("import", module):
        return [name for name in names if native.is_name_allowed("import", module, name)]
    return names


def resolve_path(path: list[str]) -> object:
    value = {**executor.builtin_names, **executor.variables}[path[0]]
    if not native.is_name_allowed("attribute", path[0]):
        raise AttributeError(path[0])
    for name in path[1:]:
        if name not in list_attributes(value):
            raise AttributeError(name)
        value = getattr(value, name)
    return value


def list_candidates(before: str, path: list[str]) -> Iterable[str]:
    """Returns the names that are valid after the text `before` and the dotted `path`."""
    if match := re.fullmatch(r"\s*from\s+([\w.]+)\s+import\s+(\w+\s*,\s*)*", before):
        return list_attributes(executor.builtin_names["__import__"](match[1], fromlist=("*",)))
    if re.fullmatch(r"\s*(from\s+|import\s+([\w.]+\s*,\s*)*)", before):
        return list_importable_modules(".".join(path))
    if path:
        return list_attributes(resolve_path(path))
    hidden = (
        [] if native.is_name_allowed("import", "builtins") else ["__import__", "__build_class__"]
    )
    names = {*executor.variables, *executor.builtin_names}.difference(hidden)
    return [
        *(name for name in names if native.is_name_allowed("attribute", name)),
        *(word for word in keyword.kwlist if native.is_name_allowed("keyword", word)),
    ]


def find_completions(line: str) -> list[str]:
    """Returns the names that complete the last identifier of `line`. Evaluates no call."""
    start = len(line)
    while start and (line[start - 1].isalnum() or line[start - 1] in "._"):
        start -= 1
    *path, prefix = line[start:].split(".")
    try:
        names = list_candidates(line[:start].rpartition("\n")[2], path)
    except Exception:
        return []
    matches = {name for name in names if name.startswith(prefix) and (prefix or name[0] != "_")}
    return sorted(name for name in matches if name.isidentifier())[:MAX_COMPLETION_COUNT]
