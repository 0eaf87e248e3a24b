"""Converts plain data to JSON-compatible values and back.

A type that JSON lacks is encoded as an object with a single key that begins with `$`.
Session sandboxes load this module too, so it avoids imports that are slow to load.
"""

import binascii

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MAX_VALUE_COUNT = 200_000
MAX_DEPTH = 50
MAX_HASH_COLLISIONS = 1000


class Encoder:
    """Encodes values under one shared count limit. Unless `exact`, tuples and sets become lists."""

    def __init__(self, exact: bool) -> None:
        self.exact = exact
        self.remaining_count = MAX_VALUE_COUNT

    def encode_value(self, value: object, depth: int = 0) -> object:
        self.remaining_count -= 1
        if self.remaining_count < 0 or depth > MAX_DEPTH:
            raise ValueError(
                f"the value has over {MAX_VALUE_COUNT:,} elements, or is nested over {MAX_DEPTH} deep"
            )
        if value is None or isinstance(value, bool):
            return value
        if isinstance(value, str):
            if not value.isascii():
                str.encode(value)  # Raises UnicodeEncodeError for a lone surrogate.
            return value
        if isinstance(value, int):
            return value if -(2**63) < value < 2**63 else {"$int": hex(value)}
        if isinstance(value, float):
            return value if value - value == 0 else {"$float": float.__repr__(value)}
        if isinstance(value, bytes | bytearray):
            return {"$bytes": binascii.b2a_base64(value, newline=False).decode()}
        if isinstance(value, dict):
            return self.encode_dict(value, depth + 1)
        container_types: tuple[type[Any], ...] = list, tuple, set, frozenset
        for container_type in container_types:
            if isinstance(value, container_type):
                items = [self.encode_value(item, depth + 1) for item in value]
                is_tagged = self.exact and container_type is not list
                return {f"${container_type.__name__}": items} if is_tagged else items
        raise TypeError(f"a {type(value).__name__} is not plain data")

    def encode_dict(self, value: dict[object, object], depth: int) -> object:
        pairs = [
            [self.encode_value(key, depth), self.encode_value(item, depth)]
            for key, item in value.items()
        ]
        has_string_keys = all(isinstance(key, str) and "\0" not in key for key in value)
        if has_string_keys and not (len(value) == 1 and str(pairs[0][0]).startswith("$")):
            return {key: item for key, item in pairs}
        return {"$dict": pairs}


def encode_value(value: object, exact: bool = True) -> object:
    """Raises TypeError if `value` is not plain data, and ValueError if it exceeds a limit."""
    return Encoder(exact).encode_value(value)


def check_hash_collisions(keys: "list[Any]") -> "list[Any]":
    """Returns `keys`, or raises ValueError if hash collisions would make insertion quadratic."""
    if len(keys) - len(set(map(hash, keys))) > MAX_HASH_COLLISIONS:
        raise ValueError("too many keys have the same hash")
    return keys


def decode_value(data: "Any") -> "Any":
    """Raises TypeError or ValueError if `data` is not a possible result of `encode_value`."""
    if isinstance(data, list):
        return [decode_value(item) for item in data]
    if not isinstance(data, dict):
        return data
    match list(data.items()) if len(data) == 1 else None:
        case [("$tuple", list(items))]:
            return tuple(decode_value(items))
        case [("$set", list(items))]:
            return set(check_hash_collisions(decode_value(items)))
        case [("$frozenset", list(items))]:
            return frozenset(check_hash_collisions(decode_value(items)))
        case [("$dict", list(pairs))]:
            keys = check_hash_collisions([decode_value(key) for key, _ in pairs])
            return dict(zip(keys, [decode_value(item) for _, item in pairs], strict=True))
        case [("$bytes", str(text))]:
            return binascii.a2b_base64(text)
        case [("$int", str(text))]:
            return int(text, 16)
        case [("$float", str(text))]:
            return float(text)
    return {key: decode_value(item) for key, item in data.items()}
