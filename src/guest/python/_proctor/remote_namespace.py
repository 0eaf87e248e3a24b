"""The globals of a module in the sandbox, as vars() and runpy return them."""

from __future__ import annotations

from collections.abc import Iterator, MutableMapping

import _proctor_native as native
from _proctor import reexecution

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# The methods that RemoteNamespace overrides are called through this untyped alias.
Dict: Any = dict


class RemoteNamespace(MutableMapping[str, "Any"], Dict):  # type: ignore[misc]
    """A dict that transfers only the globals of the module `proxy` that a test accesses.

    The underlying dict holds `local_items`, and the __builtins__ that eval inserts.
    """

    def __init__(self, proxy: object, local_items: dict[str, object]) -> None:
        Dict.__init__(self, local_items)
        self.proxy = proxy

    def list_names(self) -> list[str]:
        names = native.call_in_sandbox(reexecution.list_global_names, self.proxy)
        return [name for name in names if type(name) is str and name != "__builtins__"]

    def __contains__(self, name: object) -> bool:
        return Dict.__contains__(self, name) or name in self.list_names()

    def __getitem__(self, name: str) -> Any:
        if Dict.__contains__(self, name) or name not in self:
            return Dict.__getitem__(self, name)
        return getattr(self.proxy, name)

    def __setitem__(self, name: str, value: object) -> None:
        if Dict.__contains__(self, name):
            Dict.__setitem__(self, name, value)
        else:
            setattr(self.proxy, name, value)

    def __delitem__(self, name: str) -> None:
        if name not in self:
            raise KeyError(name)
        if not Dict.__contains__(self, name):
            delattr(self.proxy, name)

    def __iter__(self) -> Iterator[str]:
        return iter(self.list_names())

    def __len__(self) -> int:
        return len(self.list_names())

    def __repr__(self) -> str:
        return repr(self.copy())

    def clear(self) -> None:
        for name in self:
            del self[name]

    def copy(self) -> dict[str, Any]:
        return {name: self[name] for name in self}
