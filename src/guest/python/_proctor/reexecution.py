"""Functions that execute the submission again. They run in the submission's process."""

from __future__ import annotations

import builtins
import sys
from types import ModuleType

import _proctor_native as native
import _proctor_sandbox as sandbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

REAL_BUILTINS = vars(builtins)


def prepare_module(module: ModuleType) -> None:
    """Prepare the new `module` for the submission's code."""
    native.exclude_from_libraries(module)
    sandbox.prepare_namespace(vars(module))


def create_module(name: str, attributes: tuple[tuple[str, object], ...]) -> ModuleType:
    module = ModuleType(name)
    prepare_module(module)
    vars(module).update(attributes)
    return module


def register_module(name: str, module: ModuleType | None) -> ModuleType | None:
    """Store `module` in sys.modules, or remove `name` if it is None. Return the previous entry."""
    previous = sys.modules.pop(name, None)
    if module is not None:
        sys.modules[name] = module
    return previous


def execute_module(module: ModuleType, within_test: bool) -> None:
    sandbox.execute_submission(vars(module), within_test)


def list_global_names(module: ModuleType) -> tuple[str, ...]:
    return tuple(
        name for name in vars(module) if name != "__builtins__" and "__proctor" not in name
    )


def execute_text(
    source: str | bytes,
    file_name: str,
    global_names: dict[str, Any] | ModuleType,
    local_names: Any,
) -> None:
    """Implement exec for `source`, the submission's text, under the policy.

    If `global_names` has its own __builtins__, their additions and replacements still apply.
    """
    if isinstance(global_names, ModuleType):
        global_names = vars(global_names)
    restricted = sandbox.get_restricted_builtins()
    table = global_names.get("__builtins__", REAL_BUILTINS)
    predefined = {name: value for name, value in global_names.items() if name != "__builtins__"}
    sandbox.prepare_namespace(global_names)
    global_names.update(predefined)
    if type(table) is dict and table is not REAL_BUILTINS and table is not restricted:
        replaced = {
            name: value for name, value in table.items() if value is not REAL_BUILTINS.get(name)
        }
        global_names["__builtins__"] = {**global_names.get("__builtins__", {}), **replaced}
    exec(sandbox.compile_source(source, file_name, global_names), global_names, local_names)
