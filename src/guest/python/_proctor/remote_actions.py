"""Functions that the test runner calls in the sandbox to reproduce the state that a test set up."""

from __future__ import annotations

import builtins
import os

import _proctor_native as native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from logging import LogRecord

ABSENT = object()
# The value that each patched (target, attribute name) had before its first patch, or ABSENT.
original_attributes: dict[tuple[object, str], object] = {}
# The same for the submission's restricted builtins.
original_builtins: dict[str, object] = {}


def filter_defined_names(module: object, names: tuple[str, ...]) -> list[str]:
    return [name for name in names if hasattr(module, name)]


def import_attribute(module_name: str, name: str) -> object:
    return getattr(__import__(module_name), name)


def should_rebind_import(source: bytes, name: str, test_value: object, current: object) -> bool:
    """Return whether the attributes that `source` reads from `name` need `test_value`.

    That is so if `test_value` has all of them and `current` does not. For example, the code reads
    `datetime.datetime` after `from datetime import datetime`.
    """
    from _proctor.bytecode import find_global_reads

    reads = find_global_reads(compile(source, "", "exec"))
    attributes = {attribute for global_name, attribute in reads if global_name == name}

    def has_all_attributes(value: object) -> bool:
        return all(hasattr(value, attribute) for attribute in attributes)

    return has_all_attributes(test_value) and not has_all_attributes(current)


def add_imports(module: object, statements: dict[str, str]) -> None:
    """Add a test file's imports to `module`. `statements` maps each name to its import statement.

    Skip a name that the source of `module` does not contain, because each import takes time, and a
    name that would shadow a builtin or a binding that `module` relies on.
    """
    module_globals = vars(module)
    with open(module_globals["__file__"], "rb") as file:
        source = file.read()
    for name, statement in statements.items():
        if name.encode() not in source or hasattr(builtins, name):
            continue
        imported: dict[str, object] = {}
        exec(statement, imported)
        test_value = imported[name]
        current = module_globals.setdefault(name, test_value)
        if (
            current is not test_value
            and native.is_library_object(current)
            and should_rebind_import(source, name, test_value, current)
        ):
            module_globals[name] = test_value


def exchange_item(table: dict[str, object], name: str, value: object) -> object:
    """Set `name` in `table`, or remove it if `value` is ABSENT. Return the old value, or ABSENT."""
    previous = table.get(name, ABSENT)
    if value is ABSENT:
        table.pop(name, None)
    else:
        table[name] = value
    return previous


def mirror_builtin(name: str) -> None:
    """Apply a test's change of the real builtin `name` to the submission's restricted builtins."""
    import _proctor_sandbox

    table = _proctor_sandbox.get_restricted_builtins()
    if table is None:
        return
    value = vars(builtins).get(name, ABSENT)
    original = original_attributes.get((builtins, name), value)
    if value is original:
        if name in original_builtins:
            exchange_item(table, name, original_builtins.pop(name))
    elif name in table or name in original_builtins or original is ABSENT:
        original_builtins.setdefault(name, exchange_item(table, name, value))


def patch_attribute(target: object, name: str, value: object) -> None:
    original_attributes.setdefault((target, name), vars(target).get(name, ABSENT))
    setattr(target, name, value)
    if target is builtins:
        mirror_builtin(name)


def restore_attribute(target: object, name: str) -> None:
    if (target, name) not in original_attributes:
        return
    original = original_attributes.pop((target, name))
    if original is ABSENT:
        delattr(target, name)
    else:
        setattr(target, name, original)
    if target is builtins:
        mirror_builtin(name)


def forward_builtin_patches() -> None:
    """Make the submission's restricted builtins follow patches of the builtins module.

    Unsealed tests need this, because they patch the module, which the submission does not use.
    """

    def forward_builtin(name: str) -> None:
        def call_current_builtin(*args: object, **keywords: object) -> object:
            current = getattr(builtins, name)
            return (restricted if current is unpatched else current)(*args, **keywords)

        unpatched = getattr(builtins, name)
        restricted = native.replace_builtin(name, call_current_builtin)

    for name in ("input", "print", "open", "exit", "quit"):
        forward_builtin(name)


def set_environment_variable(name: bytes, value: bytes | None) -> None:
    """Set the variable `name` to `value`, or unset it if `value` is None."""
    if value is None:
        os.environb.pop(name, None)
    else:
        os.environb[name] = value


def forward_warnings(on_warning: Callable[[Warning, str, int], None]) -> None:
    """Call `on_warning` with every warning, its file name and its line."""
    import warnings

    warnings.simplefilter("always")
    vars(warnings)["showwarning"] = lambda message, _, path, line, *args, **keywords: on_warning(
        message, path, line
    )


def forward_logs(on_record: Callable[[str, int, str], None]) -> None:
    """Call `on_record` with the logger name, level and message of every log record.

    This patches the Logger class, because adding a handler would disable logging.basicConfig.
    """
    import logging

    def handle_record(logger: logging.Logger, record: LogRecord) -> None:
        on_record(logger.name, record.levelno, record.getMessage())
        if is_enabled(logger, record.levelno):
            call_handlers(logger, record)

    is_enabled, call_handlers = logging.Logger.isEnabledFor, logging.Logger.callHandlers
    patch_attribute(logging.Logger, "callHandlers", handle_record)
    patch_attribute(logging.Logger, "isEnabledFor", lambda logger, level: True)
