"""The /v1/sessions routes."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from services import SLEEP_SOURCE


def open_session(server, **body):
    response = server.post("/v1/sessions", body)
    assert response.status_code == 201, response.text
    return f"/v1/sessions/{response.json()['id']}"


def run_entry(server, path, source, **extra):
    return server.post(f"{path}/run", {"source": source, **extra}).json()


def test_session_returns_state_values_and_errors(server):
    path = open_session(server, variables={"n": 0.1234567890123456})
    assert run_entry(server, path, "x = n, {1}\nprint(input())\nx", stdin="hi\n").items() >= {
        "value": [0.1234567890123456, [1]], "stdout": "hi\n", "variables": "kept"
    }.items()  # fmt: skip
    called = run_entry(
        server, path, "def f(a, b): return a - b", entry_point="f", args=[5], kwargs={"b": 1}
    )
    assert called["value"] == 4
    error = run_entry(server, path, "y = 1\nf(y, None)")["error"]
    assert (error["type"], error["line"], error["source"]) == ("TypeError", 2, "f(y, None)")
    assert "return a - b" in error["traceback"]
    assert run_entry(server, path, "f")["value_withheld"] == "a function is not plain data"
    assert (
        run_entry(server, path, "sum(iter(int, 1))", limits={"time": 0.1})["variables"]
        == "rolled_back"
    )
    assert server.post(f"{path}/reset").status_code == 200
    assert run_entry(server, path, "'x' in dir(), n > 0")["value"] == [False, True]
    assert server("DELETE", path).status_code == 200
    assert server.post(f"{path}/run", {"source": "1"}).status_code == 404


def test_sessions_are_isolated_from_each_other(server):
    one, other = (open_session(server, policy="open") for _ in range(2))
    pid = run_entry(server, one, "import os; secret = open('f', 'w'); os.getpid()")["value"]
    assert run_entry(server, other, "import os; 'secret' in dir(), os.listdir()")["value"] == [
        False,
        [],
    ]
    assert run_entry(server, other, f"os.kill({pid}, 0)")["error"]["type"] == "PermissionError"
    assert run_entry(server, one, f"os.kill({pid}, 0)")["passed"]


def test_tool_calls_are_answered_by_client(server):
    path = open_session(server, tools=[{"name": "ask"}], limits={"wall_time": 0.5})
    calls = run_entry(server, path, "x = ask(1, b=2); ask()")
    assert calls == {"calls": [{"name": "ask", "args": [1], "kwargs": {"b": 2}}]}
    time.sleep(0.7)
    assert server.post(f"{path}/answer", {"answers": [{"value": 1}] * 2}).status_code == 409
    assert "calls" in server.post(f"{path}/answer", {"answers": [{"value": 7}]}).json()
    failure = {"error": {"type": "KeyError", "message": "k"}}
    assert (
        server.post(f"{path}/answer", {"answers": [failure]}).json()["error"]["type"] == "KeyError"
    )
    assert "calls" in run_entry(server, path, "x = 8; ask()")
    assert run_entry(server, path, "x")["value"] == 7


def test_concurrent_entries_are_serialized(server):
    path = open_session(server, variables={"n": 0})
    with ThreadPoolExecutor(8) as pool:
        values = pool.map(lambda _: run_entry(server, path, "n += 1; n")["value"], range(40))
    assert sorted(values) == list(range(1, 41))


def test_session_count_is_limited_and_idle_sessions_expire(services):
    server = services.start_server("--session-limit", "2", "--idle-timeout", "3s")
    idle, used = open_session(server), open_session(server)
    refused = server.post("/v1/sessions", {})
    assert refused.status_code == 503 and "Retry-After" in refused.headers
    assert run_entry(server, used, "import time; time.sleep(4)")["passed"]
    assert run_entry(server, used, "1")["value"] == 1
    assert server.post(f"{idle}/run", {"source": "1"}).status_code == 404
    open_session(server)


def test_deleting_session_ends_running_entry(server):
    path = open_session(server)
    with ThreadPoolExecutor(1) as pool:
        entry = pool.submit(server.post, f"{path}/run", {"source": SLEEP_SOURCE})
        time.sleep(0.1)
        assert server("DELETE", path).status_code == 200
        assert entry.result().status_code == 404


@pytest.mark.parametrize(
    "route, body, expected_message",
    [
        ("", {"policy": "/etc/passwd"}, "policy"),
        ("", {"limits": {"memory": "9G"}}, "memory"),
        ("", {"tools": [{"name": "a b"}]}, "tools"),
        ("", {"variables": {"1": 1}}, "variables"),
        ("", {"idle_timeout": "2h"}, "idle_timeout"),
        ("run", {}, "source"),
        ("run", {"source": "1", "args": [1]}, "entry_point"),
        ("run", {"source": "1", "limits": {"time": "1h"}}, "time"),
        ("run", {"source": "1", "limits": {"memory": "32M"}}, "memory"),
        ("answer", {"answers": [{}]}, "answers"),
    ],
)
def test_invalid_session_requests_return_400(server, route, body, expected_message):
    response = server.post(f"{open_session(server)}/{route}" if route else "/v1/sessions", body)
    assert response.status_code == 400 and expected_message in response.json()["error"]
