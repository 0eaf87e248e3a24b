"""Executes the code of a session, after guest/session/session_loop.c has checked and compiled it.

An execution's options are `echo`, `describe` ("repr" or "value"), `entry_point`, `args`, `kwargs` and
`variables`. A session's bindings are `exact`, `tools` and `variables`.
"""

import io
import sys

import _proctor_session as native
from _proctor import fast_json, json_codec

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any

CO_COROUTINE = 0x80
FUTURE_FLAGS = 0x1FE0000
MAX_REPR_LENGTH = 100_000
MAX_VALUE_SIZE = 8 << 20

variables = vars(sys.modules["__main__"])
for module_attribute in "__file__", "__cached__":
    del variables[module_attribute]
main_builtins = variables["__builtins__"]
builtin_names: "dict[str, Any]" = (
    main_builtins if isinstance(main_builtins, dict) else vars(main_builtins)
)

# Maps the file name of each execution that defines code to its source and `__future__` flags.
sources: dict[str, tuple[str, int]] = {}


class State:
    """The settings of the session and of the current execution."""

    exact = False
    flags = 0
    file_name = source = ""
    options: "dict[str, Any]" = {}


class HostInput(io.RawIOBase):
    """Standard input, which is requested from the host on demand."""

    name = "<stdin>"
    unread = memoryview(b"")
    used = discarding = False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "Any") -> int:
        if self.discarding:
            self.unread = memoryview(b"")
        elif not self.unread:
            self.used, self.unread = True, memoryview(native.request_input())
        size = min(len(buffer), len(self.unread))
        buffer[:size], self.unread = self.unread[:size], self.unread[size:]
        return size


host_input = HostInput()
text_input = io.TextIOWrapper(io.BufferedReader(host_input), "utf-8", "surrogateescape", "\n")
vars(sys).update(stdin=text_input, __stdin__=text_input)


def discard_unread_input() -> None:
    if host_input.used and not text_input.closed:
        host_input.used, host_input.discarding = False, True
        text_input.read()
        host_input.discarding = False


def apply_bindings(bindings: "dict[str, Any]") -> None:
    State.exact = bindings.get("exact", State.exact)
    for name, value in bindings.get("variables", {}).items():
        variables[name] = json_codec.decode_value(value)
    for tool in bindings.get("tools", ()):
        from _proctor import tools

        variables[tool["name"]] = tools.make_tool_proxy(tool, State.exact)


def prepare_execution(
    command: str, file_name: str, text: str, options: str, bindings: str
) -> tuple[str, int] | None:
    """Returns the source and flags to compile, or runs `command` and returns None."""
    discard_unread_input()
    State.options = fast_json.parse_json(options or "{}")
    apply_bindings(fast_json.parse_json(bindings or "{}"))
    apply_bindings(State.options)
    if command:
        from _proctor import session_commands

        session_commands.HANDLERS[command](text)
        return None
    if text.lstrip("\r\n")[:1] in (" ", "\t"):
        import textwrap

        text = textwrap.dedent(text)
    State.file_name, State.source = file_name, text
    return text, State.flags


def await_value(awaitable: "Any") -> object:
    from _proctor import event_loop

    return event_loop.run_awaitable(awaitable)


def evaluate_code(code: "CodeType") -> object:
    if any(isinstance(constant, type(code)) for constant in code.co_consts):
        sources[State.file_name] = State.source, code.co_flags & FUTURE_FLAGS
    value = eval(code, variables)
    return await_value(value) if code.co_flags & CO_COROUTINE else value


def call_entry_point(name: str, args: object, keywords: dict[str, object]) -> object:
    if name not in variables:
        raise NameError(f"the entry point {name!r} is not defined")
    decoded_keywords = {key: json_codec.decode_value(value) for key, value in keywords.items()}
    value = variables[name](*json_codec.decode_value(args), **decoded_keywords)
    return await_value(value) if hasattr(type(value), "__await__") else value


def format_repr(value: object) -> str:
    text = repr(value)
    text = text if len(text) <= MAX_REPR_LENGTH else text[:MAX_REPR_LENGTH] + "..."
    return text.encode(errors="backslashreplace").decode()


def encode_result(value: object, with_value: bool) -> bytes:
    """Returns a JSON object with `repr` and, if `with_value`, `value` or `value_withheld`."""
    result = {"repr": format_repr(value)}
    if not with_value:
        return fast_json.serialize_json(result)
    try:
        encoded = fast_json.serialize_json(
            {**result, "value": json_codec.encode_value(value, State.exact)}
        )
        if len(encoded) <= MAX_VALUE_SIZE:
            return encoded
        reason = f"the value is larger than {MAX_VALUE_SIZE >> 20} MB"
    except (TypeError, ValueError) as error:
        reason = format_repr(error.args[-1])[1:-1]
    return fast_json.serialize_json({**result, "value_withheld": reason})


def run_code(statements: "CodeType", last_expression: "CodeType | None") -> None:
    options = State.options
    State.flags = statements.co_flags & FUTURE_FLAGS
    evaluate_code(statements)
    value = evaluate_code(last_expression) if last_expression else None
    if name := options.get("entry_point"):
        value = call_entry_point(name, options.get("args", []), options.get("kwargs", {}))
    if value is None:
        return
    builtin_names["_"] = value
    if options.get("echo"):
        print(repr(value))
    if options.get("describe"):
        native.send_data(encode_result(value, options["describe"] == "value"))


def get_source_line(file_name: str, line_number: str) -> str:
    source = State.source if file_name == State.file_name else sources.get(file_name, ("",))[0]
    lines = source.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    return (
        lines[int(line_number) - 1].strip()
        if line_number.isdigit() and int(line_number) <= len(lines)
        else ""
    )


def add_source_lines(traceback: str) -> str:
    """Adds source lines to the `<entry N>` frames of `traceback`, which have no file to read.

    Removes the frames before the first such frame, which belong to proctor and the event loop.
    """
    lines: list[str] = []
    start = 0
    for line in traceback.split("\n"):
        indent, _, location = line.partition('File "')
        file_name, _, remainder = location.partition('", line ')
        if not remainder or indent.strip(" |"):
            lines.append(line)
            start = len(lines) if line.endswith("(most recent call last):") else start
        elif file_name.startswith("<entry "):
            line_number, is_frame, _ = remainder.partition(", in ")
            code = get_source_line(file_name, line_number) if is_frame else ""
            lines[start or len(lines) :] = [line, f"{indent}  {code}"] if code else [line]
            start = 0
        elif not file_name.startswith("<frozen _proctor"):
            lines.append(line)
    return "\n".join(lines)
