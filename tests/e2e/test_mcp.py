"""The `proctor mcp` command, through the official clients and through raw JSON-RPC lines."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from support import SOURCE_ROOT, parse_json_lines

SDK = SOURCE_ROOT / "build-tools"
META = "io.modelcontextprotocol/"
STATELESS = {"_meta": {f"{META}protocolVersion": "2026-07-28", f"{META}clientCapabilities": {}}}


@pytest.mark.parametrize("style", ["handshake", "stateless"])
def test_official_client_lists_and_calls_tools(proctor, style):
    if not shutil.which("node") or not (SDK / "node_modules").exists():
        pytest.skip("the MCP SDK is not installed; scripts/test installs it")
    client = Path(__file__).with_name("mcp_client.mjs")
    client_output = json.loads(
        subprocess.check_output(
            ["node", client, SDK, style, proctor.bin_directory / "proctor"], timeout=60
        )
    )
    assert {"run_python", "reset"} <= {tool["name"] for tool in client_output["tools"]}
    texts = [result["content"][0]["text"] for result in client_output["results"]]
    assert texts[1].startswith("42\n") and "NameError" in texts[3]
    assert [result["isError"] for result in client_output["results"]] == [False, False, False, True]
    assert ("session: " in texts[0]) == (style == "stateless")


def make_request(id, method, **params):
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params}


def make_tool_call(id, code, **extra):
    return make_request(id, "tools/call", name="run_python", arguments={"code": code}, **extra)


def exchange_messages(proctor, *messages, options=()):
    text = "".join(
        (item if isinstance(item, str) else json.dumps(item)) + "\n" for item in messages
    )
    completed = proctor("mcp", *options, input=text)
    assert completed.returncode == 0, completed.stderr
    return parse_json_lines(completed)


def get_reply_text(reply):
    return reply["result"]["content"][0]["text"]


@pytest.mark.parametrize(
    "requested, negotiated",
    [("2024-11-05",) * 2, ("2025-06-18",) * 2, ("1999-01-01", "2025-11-25")],
)
def test_initialize_negotiates_protocol_version(proctor, requested, negotiated):
    ready = {"jsonrpc": "2.0", "method": "notifications/initialized"}
    initialize_reply, ping_reply = exchange_messages(
        proctor,
        make_request(1, "initialize", protocolVersion=requested),
        ready,
        make_request("p", "ping"),
    )
    assert (
        initialize_reply["result"]["protocolVersion"] == negotiated
        and "tools" in initialize_reply["result"]["capabilities"]
    )
    assert ping_reply == {"jsonrpc": "2.0", "id": "p", "result": {}}


def test_stateless_requests_need_no_handshake(proctor):
    future_metadata = {"_meta": {**STATELESS["_meta"], f"{META}protocolVersion": "2099-01-01"}}
    found, listed, unknown, bare, first, second = exchange_messages(
        proctor,
        make_request(1, "server/discover", **STATELESS),
        make_request(2, "tools/list", **STATELESS),
        make_request(3, "tools/list", **future_metadata),
        make_request(4, "server/discover"),
        make_tool_call(5, "x = 1; 'y' in dir()", **STATELESS),
        make_tool_call(6, "y = 1; 'x' in dir()", **STATELESS),
    )
    assert "2026-07-28" in found["result"]["supportedVersions"]
    assert listed["result"].keys() >= {"ttlMs", "cacheScope", "resultType", "_meta"}
    assert (unknown["error"]["code"], unknown["error"]["data"]["requested"]) == (
        -32022,
        "2099-01-01",
    )
    assert bare["error"]["code"] == -32602
    assert get_reply_text(first).startswith("False") and get_reply_text(second).startswith("False")


def test_invalid_requests_return_json_rpc_errors(proctor):
    replies = exchange_messages(
        proctor,
        "{",
        "[]",
        make_request(1, "nothing"),
        make_request(2, "tools/call", name="rm"),
        make_tool_call(3, 5),
    )
    assert [item["error"]["code"] for item in replies[:4]] == [-32700, -32600, -32601, -32602]
    assert replies[4]["result"]["isError"] and "code" in get_reply_text(replies[4])


def test_execution_failures_are_tool_results_and_preserve_variables(proctor):
    cancel = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 4}}
    *replies, (batched,) = exchange_messages(
        proctor,
        make_tool_call(1, "x = 1; print('a' * 10**6)"),
        make_tool_call(2, "import socket"),
        make_tool_call(3, "x = 2; sum(iter(int, 1))"),
        make_tool_call(4, "x = 3; import time; time.sleep(20)"),
        cancel,
        [make_tool_call(5, "x")],
        options=["--time", "0.2s"],
    )
    assert [(item["id"], item["result"]["isError"]) for item in replies] == [
        (1, False),
        (2, True),
        (3, True),
    ]
    assert "bytes omitted" in get_reply_text(replies[0]) and len(get_reply_text(replies[0])) < 30000
    assert "not allowed" in get_reply_text(replies[1]) and "CPU time" in get_reply_text(replies[2])
    assert get_reply_text(batched) == "1\n"
