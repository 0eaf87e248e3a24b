"""Saves a session as one pickle per variable. A common memo preserves shared references.

Functions and classes that the session defined are saved by value, as calls of the functions in
deserializer.py. Their code is saved as source, so any Python version can load it, and the static
check runs on it again.
"""

import dataclasses
import enum
import functools
import marshal
import pickle
import sys
import types
import typing
from collections.abc import Callable, Mapping
from typing import Any

import _proctor_session as native
from _proctor import deserializer, executor, working_directory

# Later protocols number memo entries implicitly, so one failed pickle would corrupt the rest.
PROTOCOL = 3

Reduction = tuple[Any, ...]

UNSAVED_MEMBERS = {"__dict__", "__weakref__", "__slots__", "__module__", "_abc_impl"}
FUNCTION_MEMBERS = (
    "__name__ __qualname__ __module__ __doc__ __defaults__ __kwdefaults__ __dict__".split()
)
SINGLETONS = {
    id(value): (module, name)
    for module, names in [
        (dataclasses, ["MISSING", "KW_ONLY", "_FIELD", "_FIELD_CLASSVAR", "_FIELD_INITVAR"]),
        (dataclasses, ["_HAS_DEFAULT_FACTORY"]),
        (types, [name for name in types.__all__ if name.endswith("Type")]),
    ]
    for name in names
    for value in [getattr(module, name)]
    if not isinstance(value, type) or not hasattr(sys.modules[value.__module__], value.__name__)
}


def is_importable(value: Any) -> bool:
    name = getattr(value, "__qualname__", None) or value.__name__
    resolved: object = sys.modules.get(value.__module__) if value.__module__ != "__main__" else None
    for part in name.split("."):
        resolved = getattr(resolved, part, None)
    return resolved is value


def reduce_with_state(
    *constructor_call: Any, state: object, setter: Callable[..., object]
) -> Reduction:
    """Defers `state` until after construction, because `state` may refer to the object."""
    return constructor_call[0], constructor_call[1:], state, None, None, setter


def reduce_code(code: types.CodeType) -> Reduction:
    if code.co_filename in executor.sources:
        origin = code.co_filename, *executor.sources[code.co_filename]
        name = origin, code.co_name, code.co_firstlineno
        if code in (candidates := deserializer.find_code_objects(*name)):
            return deserializer.find_session_code, (*name, candidates.index(code))
    return deserializer.load_marshalled_code, (sys.implementation.cache_tag, marshal.dumps(code))


def reduce_function(function: types.FunctionType) -> Reduction:
    names = function.__globals__
    module = sys.modules.get(names.get("__name__", ""))
    private_globals = None
    if not module or vars(module) is not names:
        private_globals = {name: value for name, value in names.items() if name != "__builtins__"}
    # Since 3.14, annotations are evaluated lazily, and the evaluation may fail.
    annotations = "__annotate__" if getattr(function, "__annotate__", None) else "__annotations__"
    state = {name: getattr(function, name) for name in (*FUNCTION_MEMBERS, annotations)}
    return reduce_with_state(
        deserializer.create_function,
        function.__code__,
        names["__name__"] if private_globals is None else None,
        function.__closure__,
        state=(state, private_globals),
        setter=deserializer.set_function_state,
    )


def reduce_cell(cell: types.CellType) -> Reduction:
    try:
        contents = cell.cell_contents
    except ValueError:
        return types.CellType, ()
    # Since 3.12, annotations refer to the class namespace through a closure cell.
    if type(contents) is dict and (
        "__static_attributes__" in contents or "__type_params__" in contents
    ):
        contents = select_members(contents)
    return reduce_with_state(types.CellType, state=(contents,), setter=deserializer.set_cell_state)


def select_members(members: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: value
        for name, value in members.items()
        if name not in UNSAVED_MEMBERS and not isinstance(value, types.MemberDescriptorType)
    }


def reduce_class(cls: type) -> Reduction:
    members = select_members(vars(cls))
    initial_members = {"__module__": cls.__module__, "__qualname__": cls.__qualname__}
    initial_members |= {
        name: vars(cls)[name] for name in ("__slots__", "__orig_bases__") if name in vars(cls)
    }
    if issubclass(cls, enum.Enum):
        return reduce_enum(cls, initial_members, members)
    if issubclass(cls, tuple) and "_fields" in members and "_make" in members:
        generated_names = {
            "__new__",
            "__repr__",
            "__getnewargs__",
            "_make",
            "_replace",
            "_asdict",
            "__replace__",
        }
        user_members = {
            name: value
            for name, value in members.items()
            if name not in generated_names or is_session_function(value)
        }
        initial_members |= {
            name: value for name, value in user_members.items() if name not in members["_fields"]
        }
        del initial_members["__slots__"]
        arguments = cls.__name__, members["_fields"], cls.__new__.__defaults__
        return reduce_with_state(
            deserializer.create_named_tuple,
            *arguments,
            state=initial_members,
            setter=deserializer.set_class_state,
        )
    if typing.is_typeddict(cls):
        return reduce_with_state(
            deserializer.create_typed_dict,
            cls.__name__,
            state=members | initial_members,
            setter=deserializer.set_class_state,
        )
    class_arguments = type(cls), cls.__name__, cls.__bases__, initial_members
    return reduce_with_state(
        deserializer.create_class,
        *class_arguments,
        state=members,
        setter=deserializer.set_class_state,
    )


def is_session_function(value: object) -> bool:
    return getattr(value, "__globals__", None) is executor.variables


def reduce_enum(
    cls: type[enum.Enum], initial_members: dict[str, Any], members: dict[str, Any]
) -> Reduction:
    values = {name: member.value for name, member in cls.__members__.items()}
    fields = {
        name: {key: value for key, value in vars(member).items() if key != "__objclass__"}
        for name, member in cls.__members__.items()
    }
    user_members = {
        name: value
        for name, value in members.items()
        if name not in values
        and name != "__new__"
        and not (name[0] == name[-1] == "_" != name[1:2])
    }
    arguments = type(cls), cls.__name__, cls.__bases__, initial_members, values
    return reduce_with_state(
        deserializer.create_enum,
        *arguments,
        state=(user_members, fields),
        setter=deserializer.set_enum_state,
    )


def reduce_wrapper_or_view(value: Any) -> Reduction | None:
    cls = type(value)
    if cls is property:
        return property, (value.fget, value.fset, value.fdel, value.__doc__)
    if cls in (staticmethod, classmethod):
        return cls, (value.__func__,)
    if cls is functools.cached_property:
        return cls, (value.func,), {"attrname": value.attrname}
    if cls is types.MappingProxyType:
        return cls, (dict(value),)
    if cls is functools._lru_cache_wrapper and not is_importable(value):
        return deserializer.create_cached_function, (value.__wrapped__, value.cache_parameters())
    if cls is typing.TypeVar and not is_importable(value):
        variance = value.__bound__, value.__covariant__, value.__contravariant__
        return deserializer.create_type_variable, (value.__name__, value.__constraints__, *variance)
    if cls in (type({}.keys()), type({}.values()), type({}.items())):
        return deserializer.create_dict_view, (
            dict(value.mapping),
            cls.__name__.removeprefix("dict_"),
        )
    return None


class SessionPickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if location := SINGLETONS.get(id(value)):
            return deserializer.import_attribute, (location[0].__name__, location[1])
        if (
            type(value) is types.BuiltinFunctionType
            and executor.builtin_names.get(value.__name__) is value
        ):
            return deserializer.get_builtin, (value.__name__,)
        if isinstance(value, type):
            is_static_type = not value.__flags__ & deserializer.HEAP_TYPE
            return NotImplemented if is_static_type or is_importable(value) else reduce_class(value)
        if type(value) is types.FunctionType:
            return NotImplemented if is_importable(value) else reduce_function(value)
        if isinstance(value, types.ModuleType):
            return deserializer.import_module, (value.__name__, type(value) is not value.__class__)
        if type(value) is types.CodeType:
            return reduce_code(value)
        if type(value) is types.CellType:
            return reduce_cell(value)
        return reduce_wrapper_or_view(value) or NotImplemented


class CallbackWriter:
    def __init__(self, write: Callable[[bytes], object]) -> None:
        self.write = write


def get_pickling_error(value: object) -> str:
    """Returns the reason that `value` cannot be pickled, or an empty string."""
    try:
        SessionPickler(CallbackWriter(len), PROTOCOL, fix_imports=False).dump(value)
    except Exception as error:
        return str(error) or type(error).__name__
    return ""


def save_session() -> None:
    """Sends the files and variables to the host, and reports each unpicklable variable."""
    saved_variables = {
        name: value for name, value in executor.variables.items() if not name.startswith("__")
    }
    if get_pickling_error(saved_variables):
        for name, value in list(saved_variables.items()):
            if reason := get_pickling_error(value):
                print(f"Not saved: {name} ({reason})", file=sys.stderr)
                del saved_variables[name]
    files = working_directory.list_files()
    pickle.dump(
        (executor.State.flags, list(saved_variables), list(files)),
        CallbackWriter(native.send_data),
        PROTOCOL,
    )
    for path in files.values():
        pickle.dump(path.read_bytes(), CallbackWriter(native.send_data), PROTOCOL)
    pickler = SessionPickler(CallbackWriter(native.send_data), PROTOCOL, fix_imports=False)
    for value in saved_variables.values():
        pickler.dump(value)
