"""Runs the tool calls of a session's code. Arguments and results are limited to plain data."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from proctor import json_codec
from proctor.results import Json

Tool = Callable[..., Any]
Tools = Mapping[str, Tool] | Sequence[Tool]

MAX_MESSAGE_LENGTH = 10_000


def sanitize_text(text: str) -> str:
    return text[:MAX_MESSAGE_LENGTH].encode(errors="replace").decode().replace("\0", "")


def encode_error(error: Exception) -> Json:
    """Returns the class, builtin base and message of `error`, without its traceback."""
    base = next(cls for cls in type(error).__mro__ if cls.__module__ == "builtins")
    is_key_error = isinstance(error, KeyError) and len(error.args) == 1
    message = sanitize_text(str(error.args[0] if is_key_error else error))
    return {"error": {"type": type(error).__name__, "base": base.__name__, "message": message}}


def is_async_tool(tool: Tool) -> bool:
    return inspect.iscoroutinefunction(tool) or inspect.iscoroutinefunction(type(tool).__call__)


class ToolRegistry:
    def __init__(self, tools: Tools) -> None:
        named_tools = (
            tools.items() if isinstance(tools, Mapping) else ((t.__name__, t) for t in tools)
        )
        self.tools = dict(named_tools)
        for name, tool in self.tools.items():
            if not callable(tool):
                raise TypeError(f"the tool {name!r} is not callable")

    def describe_tools(self) -> list[Json]:
        return [
            {
                "name": name,
                "async": is_async_tool(tool),
                "description": sanitize_text(tool.__doc__ or ""),
            }
            for name, tool in self.tools.items()
        ]

    def call_tool(self, call: Json) -> Any:
        return self.tools[call["name"]](
            *json_codec.decode_value(call["args"]), **self.decode_keywords(call)
        )

    def decode_keywords(self, call: Json) -> Json:
        return {name: json_codec.decode_value(value) for name, value in call["kwargs"].items()}

    def run_call(self, call: Json) -> Json:
        try:
            value = self.call_tool(call)
            return {
                "value": json_codec.encode_value(
                    run_awaitable(value) if inspect.isawaitable(value) else value
                )
            }
        except Exception as error:
            return encode_error(error)

    async def run_call_async(self, call: Json) -> Json:
        import asyncio

        try:
            is_coroutine = is_async_tool(self.tools[call["name"]])
            value = (
                self.call_tool(call)
                if is_coroutine
                else await asyncio.to_thread(self.call_tool, call)
            )
            return {
                "value": json_codec.encode_value(
                    await value if inspect.isawaitable(value) else value
                )
            }
        except Exception as error:
            return encode_error(error)

    async def run_calls_concurrently(self, calls: list[Json]) -> list[Json]:
        import asyncio

        return list(await asyncio.gather(*map(self.run_call_async, calls)))

    def run_calls(self, calls: list[Json]) -> list[Json]:
        if len(calls) == 1:
            return [self.run_call(calls[0])]
        results: list[Json] = run_awaitable(self.run_calls_concurrently(calls))
        return results


def run_awaitable(awaitable: Any) -> Any:
    """Runs `awaitable` in a new thread, because this one may already run an event loop."""
    import asyncio
    import contextvars
    from concurrent.futures import ThreadPoolExecutor

    async def await_result() -> Any:
        return await awaitable

    context = contextvars.copy_context()

    def run_event_loop() -> Any:
        return context.run(asyncio.run, await_result())

    with ThreadPoolExecutor(1) as executor:
        return executor.submit(run_event_loop).result()
