"""Encodes the arguments of the public functions as JSON request bodies."""

from __future__ import annotations

import base64
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from proctor import json_codec
from proctor.results import Json, ProctorError

Files = Mapping[str, str | bytes]
Data = Sequence[str | os.PathLike[str]] | Mapping[str, str | os.PathLike[str]]
Limits = Mapping[str, str | float]
Assignment = str | os.PathLike[str] | Mapping[str, Any]

# These are the server's limits. The client checks them, because the server cannot read the ID
# of a request that exceeds them.
MAX_REQUEST_SIZE = (32 << 20) - 100
MAX_VALUE_COUNT = 499_000
MAX_DATA_DEPTH = 3 * json_codec.MAX_DEPTH + 10
ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False)


def count_values(value: object, remaining_depth: int) -> int:
    if isinstance(value, int) and abs(value) >= 2**63 or remaining_depth < 0:
        raise ValueError("an integer exceeds 64 bits, or a value is nested too deeply")
    if isinstance(value, dict):
        if not all(isinstance(key, str) and "\0" not in key for key in value):
            raise ValueError("a dict key is not a string, or contains a NUL character")
        value = list(value.values())
    parts = value if isinstance(value, list | tuple) else ()
    return 1 + sum(count_values(part, remaining_depth - 1) for part in parts)


def encode_request(request: Json, max_depth: int = 20) -> bytes:
    try:
        values, body = count_values(request, max_depth), ENCODER.encode(request).encode()
    except (TypeError, ValueError) as error:
        raise ProctorError(f"the request cannot be sent as JSON: {error}", 400) from error
    if len(body) > MAX_REQUEST_SIZE or values > MAX_VALUE_COUNT // 2:
        raise ProctorError("the request is larger than the limit of 32 MB or 250,000 values", 413)
    return body


def encode_files(files: Files | None) -> Json:
    return {
        name: {"base64": base64.b64encode(content).decode()}
        if isinstance(content, bytes)
        else content
        for name, content in (files or {}).items()
    }


def read_assignment_files(path: Path) -> dict[str, bytes]:
    if path.is_file():
        return {path.name: path.read_bytes()}
    names = [file.relative_to(path) for file in sorted(path.rglob("*")) if file.is_file()]
    return {
        name.as_posix(): (path / name).read_bytes()
        for name in names
        if not any(part.startswith((".", "__pycache__")) for part in name.parts)
        or str(name) == ".timelimit"
    }


def encode_assignment(assignment: Assignment, is_remote: bool) -> object:
    """Returns the `assignment` field. A remote server gets the files of a local path, or a name."""
    if isinstance(assignment, Mapping):
        return {**assignment, "files": encode_files(assignment.get("files"))}
    if not is_remote:
        return os.path.abspath(assignment)
    path = Path(assignment)
    if isinstance(assignment, str) and ("/" not in assignment or not path.exists()):
        return path.name
    if not path.exists():
        raise ProctorError(f"the assignment path {path} does not exist", 400)
    return {
        "files": encode_files(
            read_assignment_files(path.parent if path.suffix in (".yaml", ".yml") else path)
        )
    }


def build_options(policy: str | None, limits: Limits | None, data: Data) -> Json:
    if policy and os.sep in policy:
        policy = os.path.abspath(policy)
    if isinstance(data, str | os.PathLike):
        data = [data]
    named_paths = (
        data.items() if isinstance(data, Mapping) else ((Path(path).name, path) for path in data)
    )
    paths = [f"{os.path.abspath(path)}:{name}" for name, path in named_paths]
    return {"policy": policy, "limits": limits and dict(limits)} | (
        {"data": paths} if paths else {}
    )


def encode_run_request(
    source: str,
    stdin: str,
    args: Sequence[str],
    files: Files | None,
    policy: str | None,
    limits: Limits | None,
    data: Data,
) -> bytes:
    request = {"source": source, "stdin": stdin, "args": args, "files": encode_files(files)}
    return encode_request(request | build_options(policy, limits, data))


def encode_grade_request(
    assignment: Assignment,
    source: str | None,
    files: Files | None,
    stop_on_fail: bool,
    view: str,
    is_remote: bool,
) -> bytes:
    request = {
        "assignment": encode_assignment(assignment, is_remote),
        "source": source,
        "files": encode_files(files),
    }
    return encode_request({**request, "stop_on_fail": stop_on_fail, "view": view})


def encode_named_values(values: Mapping[str, object] | None) -> Json:
    return {name: encode_argument(name, value) for name, value in (values or {}).items()}


def encode_argument(name: str, value: object) -> object:
    try:
        return json_codec.encode_value(value)
    except (TypeError, ValueError) as error:
        raise ProctorError(f"{name} cannot be sent: {error}", 400) from error


def encode_session_request(
    request: Json, variables: Mapping[str, object] | None, files: Files | None
) -> bytes:
    extra_fields = {
        "variables": encode_named_values(variables),
        "files": encode_files(files),
        "exact": True,
    }
    return encode_request(request | extra_fields, MAX_DATA_DEPTH)


def encode_execution_request(
    source: str,
    stdin: str,
    entry_point: str | None,
    args: Sequence[object] | Mapping[str, object],
    variables: Mapping[str, object] | None,
    limits: Limits | None,
) -> bytes:
    request: Json = {"source": source, "stdin": stdin, "entry_point": entry_point}
    if isinstance(args, Mapping):
        request["kwargs"] = encode_named_values(args)
    elif args:
        request["args"] = encode_argument("args", list(args))
    request |= {"variables": encode_named_values(variables), "limits": limits and dict(limits)}
    return encode_request(request, MAX_DATA_DEPTH)


def encode_tool_results(answers: list[Json]) -> bytes:
    """Replaces oversized `answers` with errors, since the session blocks until it gets a reply."""
    try:
        return encode_request({"answers": answers}, MAX_DATA_DEPTH)
    except ProctorError as error:
        error_result = {"error": {"type": "ValueError", "message": f"the tool's result: {error}"}}
        return encode_request({"answers": [error_result] * len(answers)})
