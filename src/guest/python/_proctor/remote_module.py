"""Modules of the test runner that forward to a module in the sandbox."""

from __future__ import annotations

from types import ModuleType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# The import system sets these attributes, so they are never forwarded to the sandbox.
LOCAL_ATTRIBUTES = {"__spec__", "__loader__", "__package__", "__path__", "__name__", "__file__"}
PROXY_KEY = "__proctor_proxy__"


def get_local_attributes(module: ModuleType) -> dict[str, Any]:
    """Return the dict of `module` itself. vars() of a RemoteModule is the sandbox's namespace."""
    attributes: dict[str, Any] = vars(ModuleType)["__dict__"].__get__(module)
    return attributes


def get_target(value: Any) -> Any:
    """Return the proxy to which `value` forwards if it is a RemoteModule, and otherwise `value`."""
    return get_local_attributes(value)[PROXY_KEY] if type(value) is RemoteModule else value


def create_namespace(module: ModuleType) -> dict[str, Any]:
    from _proctor.remote_namespace import RemoteNamespace

    attributes = get_local_attributes(module)
    local_items = {name: attributes[name] for name in LOCAL_ATTRIBUTES & attributes.keys()}
    return RemoteNamespace(get_target(module), local_items)


class RemoteModule(ModuleType):
    # mock.patch and importlib require a ModuleType, which a proxy is not.
    __doc__ = property(lambda self: get_target(self).__doc__)  # type: ignore[assignment]
    __dict__ = property(create_namespace)  # type: ignore[assignment]
    __annotations__ = property(lambda self: get_target(self).__annotations__)  # type: ignore[assignment]

    def __getattr__(self, attribute: str) -> object:
        if attribute in LOCAL_ATTRIBUTES:
            raise AttributeError(attribute)
        return getattr(get_target(self), attribute)

    def __setattr__(self, attribute: str, value: object) -> None:
        if attribute in LOCAL_ATTRIBUTES:
            get_local_attributes(self)[attribute] = value
        else:
            setattr(get_target(self), attribute, value)

    def __delattr__(self, attribute: str) -> None:
        delattr(get_target(self), attribute)

    def __dir__(self) -> list[str]:
        return dir(get_target(self))


def attach_proxy(module: ModuleType, proxy: object) -> ModuleType:
    """Turn `module` into a RemoteModule that forwards to `proxy`, and return it."""
    attributes = vars(module)
    for name in attributes.keys() - LOCAL_ATTRIBUTES:
        del attributes[name]
    attributes[PROXY_KEY] = proxy
    module.__class__ = RemoteModule
    return module
