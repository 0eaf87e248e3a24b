"""Proxies for the client's tools in a session. Concurrently awaited calls are sent as one batch."""

import builtins

import _proctor_session as native
from _proctor import fast_json, json_codec

TYPE_CHECKING = False
if TYPE_CHECKING:
    from asyncio import Future
    from collections.abc import Callable
    from typing import Any

    Json = dict[str, Any]

pending_calls: "list[tuple[Json, Future[Json]]]" = []
error_classes: dict[tuple[str, type], type] = {}


def find_builtin_exception(name: object) -> type | None:
    cls = vars(builtins).get(str(name))
    return cls if isinstance(cls, type) and issubclass(cls, Exception) else None


def create_exception(description: "Json") -> BaseException:
    """Uses the builtin class that `description` names, or a new subclass of its builtin `base`."""
    name, message = description.get("type") or "RuntimeError", description.get("message") or ""
    cls = find_builtin_exception(name)
    if not cls:
        base = find_builtin_exception(description.get("base")) or Exception
        cls = error_classes.setdefault(
            (name, base), type(name, (base,), {"__module__": "builtins"})
        )
    error: BaseException
    try:
        error = cls(message)
    except TypeError:  # Some classes, such as UnicodeDecodeError, require more arguments.
        error = next(base for base in cls.__mro__ if base in (ValueError, Exception))(message)
    return error


def send_calls(calls: "list[Json]") -> "list[Json]":
    responses: list[Json] = fast_json.parse_json(
        native.call_tools(fast_json.serialize_json(calls)).decode()
    )
    return responses


def decode_response(response: "Json") -> object:
    if response.get("error"):
        raise create_exception(response["error"])
    return json_codec.decode_value(response.get("value"))


def send_pending_calls() -> None:
    batch = [(call, future) for call, future in pending_calls if not future.done()]
    pending_calls.clear()
    try:
        responses = send_calls([call for call, _ in batch]) if batch else []
    except BaseException as error:
        for _, future in batch:
            future.set_exception(error)
        return
    for (_, future), response in zip(batch, responses, strict=True):
        future.set_result(response)


def make_tool_proxy(tool: "Json", exact: bool) -> "Callable[..., object]":
    name = tool["name"]

    def encode_call(args: tuple[object, ...], keywords: dict[str, object]) -> "Json":
        encoder = json_codec.Encoder(exact)
        return {
            "name": name,
            "args": [encoder.encode_value(value) for value in args],
            "kwargs": {key: encoder.encode_value(value) for key, value in keywords.items()},
        }

    def call_tool(*args: object, **keywords: object) -> object:
        return decode_response(send_calls([encode_call(args, keywords)])[0])

    async def call_tool_async(*args: object, **keywords: object) -> object:
        import asyncio

        loop = asyncio.get_running_loop()
        future = loop.create_future()
        pending_calls.append((encode_call(args, keywords), future))
        loop.call_soon(send_pending_calls)
        return decode_response(await future)

    function = call_tool_async if tool.get("async") else call_tool
    function.__name__ = function.__qualname__ = name
    function.__doc__, function.__module__ = tool.get("description"), "__main__"
    return function
