"""The parts of the RPC layer's proxies that need a Python library."""

from __future__ import annotations

import types

import _proctor_native as native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# The cells through which the methods of a class reference the class and its namespace.
CLASS_CELLS = ("__classcell__", "__classdictcell__")
# The attributes of a code object that describe its parameters. Its constants may be answers.
CODE_ATTRIBUTES = (
    "co_name",
    "co_flags",
    "co_argcount",
    "co_posonlyargcount",
    "co_kwonlyargcount",
    "co_nlocals",
    "co_varnames",
)
# The instructions that end a statement without checking anything.
STATEMENT_END_PREFIXES = ("POP_TOP", "STORE_", "NOP")


def build_class(name: str, bases: Any, members: Any, keywords: Any) -> type:
    """In the sandbox: create a class. `members` and `keywords` are tuples of (name, value)."""

    def fill_namespace(namespace: dict[str, object]) -> None:
        # The namespace of an Enum records only the members that are assigned one by one.
        for member_name, value in members:
            namespace[member_name] = value

    return types.new_class(name, bases, dict(keywords), fill_namespace)


def create_remote_subclass(
    name: str, bases: tuple[type, ...], namespace: dict[str, Any], /, **keywords: object
) -> object:
    """Create a test's subclass of the submission's class in the sandbox, and return its proxy.

    The instances live in the sandbox, and the test's methods run in the test runner.
    """
    members = tuple(item for item in namespace.items() if item[0] not in CLASS_CELLS)
    subclass = native.call_in_sandbox(build_class, name, bases, members, tuple(keywords.items()))
    if "__classcell__" in namespace:
        namespace["__classcell__"].cell_contents = subclass
    return subclass


def reduce_proxy(proxy: object, protocol: int) -> tuple[object, tuple[object]]:
    """Implement __reduce_ex__: the sandbox pickles the original, and later unpickles it."""
    import pickle

    return unpickle_in_sandbox, (native.call_in_sandbox(pickle.dumps, proxy, protocol),)


def unpickle_in_sandbox(data: bytes) -> object:
    import pickle

    if type(data) is not bytes:
        raise TypeError(f"expected the bytes of a pickle, but got {type(data).__name__}")
    return native.call_in_sandbox(pickle.loads, data)


def read_function_attribute(function: Any, name: str) -> object:
    """Return the attribute `name` of a test's `function` as the submission may see it."""
    if name == "__signature__":
        import inspect

        return inspect.signature(function)
    value = getattr(function, name)
    if name == "__code__":
        return types.SimpleNamespace(**{key: getattr(value, key) for key in CODE_ATTRIBUTES})
    if name == "__dict__":
        return {key: item for key, item in value.items() if not key.startswith("_")}
    return dict(value) if isinstance(value, dict) else value


def check_is_public(value: object) -> None:
    """Raise TypeError if `value` has state that the submission cannot read.

    With a copy of such an object, it could make calls that the test does not count.
    """
    names = [*getattr(value, "__dict__", ()), *getattr(type(value), "__slots__", ())]
    if hasattr(type(value), "__next__") or any(name[0] == "_" != name[-1] for name in names):
        raise TypeError(f"the submission cannot copy the test's {type(value).__name__} object")


def copy_public_object(value: object) -> object:
    import copy

    check_is_public(value)
    return copy.copy(value)


def deep_copy_public_object(value: object) -> object:
    import copy

    memo: dict[int, Any] = {}
    result = copy.deepcopy(value, memo)
    # deepcopy keeps each object that it copied under this key.
    for original in memo.get(id(memo), ()):
        check_is_public(original)
    return result


def is_raised_at_end_of_block(traceback: types.TracebackType) -> bool:
    """Return whether suppressing an exception skips nothing but assignments of a `with` block.

    `traceback` has one entry, whose frame is calling __exit__.
    """
    import dis

    frame = traceback.tb_frame
    bytecode: Any = dis.Bytecode(frame.f_code)
    # A handler starts with PUSH_EXC_INFO, and the next instruction calls __exit__.
    ranges = [
        range(entry.start, entry.end)
        for entry in bytecode.exception_entries
        if entry.target + 2 == frame.f_lasti
    ]
    if not ranges or traceback.tb_lasti not in ranges[-1]:
        return False
    return all(
        instruction.opname.startswith(STATEMENT_END_PREFIXES)
        for instruction in bytecode
        if instruction.offset > traceback.tb_lasti and instruction.offset in ranges[-1]
    )
