"""Functions that read and write process-wide state. They run in the submission's process."""

from __future__ import annotations

import builtins
import os
import sys
from types import ModuleType

import _proctor_sandbox as sandbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MT_WORD_COUNT = 624
GAUSS_TYPES = ((float,), (type(None),))

# The top-level packages that were imported since record_imports, preloaded or not.
imported_packages: set[str] = set()
# The context that stands for each decimal context of the tests, by index.
decimal_contexts: dict[int, Any] = {}
# The entry of sys.modules, or None, that each call of replace_module displaced.
original_modules: dict[str, ModuleType | None] = {}


def get_submission_builtins() -> dict[str, Any]:
    return sandbox.get_restricted_builtins() or vars(builtins)


def record_imports() -> None:
    table = get_submission_builtins()
    original = table["__import__"]

    def record_import(name: str, *args: object, **keywords: object) -> object:
        module = original(name, *args, **keywords)
        imported_packages.add(name.partition(".")[0])
        return module

    table["__import__"] = record_import


def list_modules() -> tuple[tuple[str, ...], tuple[str, ...]]:
    return tuple(sys.modules), tuple(imported_packages)


def replace_module(
    name: str, value: object, attributes: tuple[tuple[str, object], ...] | None
) -> None:
    """Set sys.modules[`name`] to a module with `attributes`, or to `value` if they are None."""
    if attributes is not None:
        value = ModuleType(name)
        vars(value).update(attributes)
    original_modules.setdefault(name, sys.modules.get(name))
    sys.modules[name] = value  # type: ignore[assignment]


def restore_module(name: str) -> None:
    """Undo replace_module, or else remove the module `name` so that it is imported again."""
    sys.modules.pop(name, None)
    if original := original_modules.pop(name, None):
        sys.modules[name] = original


def get_submission_search_path() -> list[str]:
    """Return the list that the submission sees as sys.path, which is a copy under a policy."""
    try:
        path: list[str] = get_submission_builtins()["__import__"]("sys").path
    except (ImportError, AttributeError):
        return []
    return path


def share_search_path() -> None:
    """Give the submission the real sys.path in place of its copy. Only unsealed tests do this."""
    if get_submission_search_path():
        get_submission_builtins()["__import__"]("sys").path = sys.path


def list_search_path() -> tuple[str, ...]:
    return tuple(map(str, get_submission_search_path()))


def update_search_path(
    prepended: tuple[str, ...], appended: tuple[str, ...], removed: tuple[str, ...]
) -> None:
    path = get_submission_search_path()
    path[:] = [*prepended, *(entry for entry in path if entry not in removed), *appended]
    sys.path_importer_cache.clear()


def list_environment() -> tuple[tuple[str, str], ...]:
    return tuple(os.environ.items())


def get_decimal_fields() -> tuple[object, ...]:
    """Return the settings of the current decimal context. The last lists its enabled traps."""
    import decimal

    context = decimal.getcontext()
    traps = tuple(sorted(signal.__name__ for signal, is_on in context.traps.items() if is_on))
    return (
        context.prec,
        context.rounding,
        context.Emin,
        context.Emax,
        context.capitals,
        context.clamp,
        traps,
    )


def update_decimal_context(index: int, previous: tuple[Any, ...], current: tuple[Any, ...]) -> None:
    """Switch to the context `index`, and apply the fields in which `current` and `previous` differ.

    The other fields keep any value that the submission has set.
    """
    import decimal

    decimal_contexts.setdefault(0, decimal.getcontext())
    context = decimal_contexts.setdefault(index, decimal.getcontext().copy())
    decimal.setcontext(context)
    names = ("prec", "rounding", "Emin", "Emax", "capitals", "clamp", "traps")
    for name, old_value, value in zip(names, previous, current, strict=True):
        if value != old_value and name == "traps":
            context.traps = {signal: signal.__name__ in value for signal in context.traps}
        elif value != old_value:
            setattr(context, name, value)


def get_random_state(module_name: str) -> tuple[Any, ...]:
    """Return the state of the global generator of `module_name`, as immutable values."""
    __import__(module_name)
    module = sys.modules[module_name]
    if module_name == "random":
        return tuple(module._inst.getstate())
    name, key, *fields = module.mtrand._rand.get_state()
    return name, key.tobytes(), *fields


def set_random_state(module_name: str, state: Any) -> None:
    """Install `state`, an untrusted result of get_random_state, or raise ValueError."""
    __import__(module_name)
    module = sys.modules[module_name]
    types = tuple(map(type, state)) if type(state) is tuple else ()
    if module_name == "random" and types[:2] == (int, tuple) and types[2:] in GAUSS_TYPES:
        module._inst.setstate(state)
        return
    # numpy does not check the position, which it uses as an index.
    is_valid = module_name != "random" and types == (str, bytes, int, int, float)
    if not is_valid or len(state[1]) != 4 * MT_WORD_COUNT or not 0 <= state[2] <= MT_WORD_COUNT:
        raise ValueError(f"invalid state for the generator of {module_name}")
    words = sys.modules["numpy"].frombuffer(state[1], "uint32")
    module.mtrand._rand.set_state((state[0], words, *state[2:]))


def seed_generator(module_name: str, state: object) -> bool:
    """Install `state`, and return whether the submission appears to use random numbers."""
    set_random_state(module_name, state)
    return b"random" in (sandbox.get_submission_source() or b"")


def advance_generator(module_name: str, previous: object, state: object) -> None:
    """Install `state`, unless the submission has drawn numbers since the state `previous`."""
    if get_random_state(module_name) == previous:
        set_random_state(module_name, state)
