"""The workbench policy: subprocesses, the shell, a private network and exposed ports."""

import contextlib
import hashlib
import json
import os
import re
import socket
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import is_alive, list_descendants, parse_json_lines, run_script, wait_until

WORKBENCH = "--policy", "workbench"
SEGFAULT = "import ctypes; ctypes.string_at(0)"
APP = """
import hashlib, flask
app = flask.Flask("app")
app.get("/", endpoint="home")(lambda: "hello")
app.get("/big", endpoint="big")(lambda: "ab" * 5_000_000)
app.post("/", endpoint="sum")(lambda: hashlib.md5(flask.request.get_data()).hexdigest())
"""


def fetch_url(url, data=None):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with contextlib.suppress(OSError), opener.open(url, data, timeout=20) as response:
        return response.read().decode()


def test_shell_shares_session_working_directory(namespaced_proctor):
    secret = namespaced_proctor.write_owned("outside/secret", "s")
    _, pipeline, read_back, failed, python, denied = namespaced_proctor.run_repl_entries(
        [
            "open('words', 'w').write('b\\na\\nb\\n')",
            "!sort words | uniq -c | awk '{print $2 $1}' | tee counts  # it's (a comment",
            "open('counts').read()",
            "!echo no >&2; exit 3",
            "!python -c 'print(6 * 7)'",
            f"!cat {secret} || touch /usr/bin/x",
        ],
        *WORKBENCH,
    )
    assert (pipeline["stdout"], read_back["stdout"], python["stdout"]) == (
        "a1\nb2\n",
        "'a1\\nb2\\n'\n",
        "42\n",
    )
    assert (failed["exit_code"], failed["stderr"], failed["variables"]) == (3, "no\n", "kept")
    assert (denied["passed"], denied["stdout"]) == (False, "")


def test_shell_timeout_kills_only_processes_of_that_command(namespaced_proctor):
    namespaced_proctor.write("p.yaml", "extends: workbench\nshell: 1s")
    start = "import subprocess, time; old = subprocess.Popen(['sleep', '20']); time.sleep(1.2)"
    alive = "import os; os.kill(old.pid, 0); os.kill(int(open('new').read()), 0)"
    first, slow, after = namespaced_proctor.run_repl_entries(
        [start, "!setsid sleep 20 & echo $! >new; sleep 20", alive], "--policy", "p.yaml"
    )
    assert first["passed"] and (slow["verdict"], slow["variables"]) == ("time_limit", "rolled_back")
    assert after["error"]["type"] == "ProcessLookupError"
    assert namespaced_proctor.run_repl_entries(
        [start, SEGFAULT, "import os; os.kill(old.pid, 0)"], *WORKBENCH
    )[2]["passed"]


def test_variables_are_rolled_back_with_subprocesses(namespaced_proctor):
    fatal = {
        "x = 0; sum(iter(int, 1))": "time_limit",
        "x = 0; held = [b'a' * 2**20 * (1 + n % 2) for n in range(300)]": "memory_limit",
        f"x = 0; {SEGFAULT}": "runtime_error",
        "!for n in $(seq 40); do sleep 20 & done; wait": "process_limit",
    }
    steps = [item for entry in fatal for item in (entry, "x += 1; x")]
    limits = "--time 1s --memory 64M --processes 8".split()
    _, *results = namespaced_proctor.run_repl_entries(["x = 0", *steps], *WORKBENCH, *limits)
    assert [item["verdict"] for item in results[::2]] == list(fatal.values())
    assert [item["stdout"] for item in results[1::2]] == ["1\n", "2\n", "3\n", "4\n"]


def test_multiprocessing_and_fork_work_in_session(namespaced_proctor):
    pool = "with multiprocessing.Manager() as m, multiprocessing.Pool(2) as p: print(p.map(abs, m.list([-1, -2])))"
    _, mapped, forked, after = namespaced_proctor.run_repl_entries(
        ["import multiprocessing, os", pool, "pid = os.fork()", "os.waitpid(pid, 0)[1]"], *WORKBENCH
    )
    assert mapped["stdout"] == "[1, 2]\n" and forked["passed"] and after["stdout"] == "0\n"


def test_each_session_has_private_network(namespaced_proctor, services):
    server = services.start_server()
    one, other = (
        f"/v1/sessions/{server.post('/v1/sessions', {'policy': 'workbench'}).json()['id']}/run"
        for _ in range(2)
    )
    make_connect_source = (
        "import socket; socket.create_connection(('localhost', {}), 5); 'reached'".format
    )
    assert server.post(
        one, {"source": "import socket; s = socket.create_server(('', 5000))"}
    ).json()["passed"]
    assert server.post(one, {"source": make_connect_source(5000)}).json()["value"] == "reached"
    for source in make_connect_source(5000), make_connect_source(server.port):
        assert (
            server.post(other, {"source": source}).json()["error"]["type"]
            == "ConnectionRefusedError"
        )
    for kind in "AF_NETLINK, SOCK_RAW", "AF_INET, SOCK_STREAM, 132", "AF_INET, SOCK_SEQPACKET":
        result = server.post(other, {"source": f"from socket import *; socket({kind})"}).json()
        assert result["error"]["type"] == "PermissionError"


def test_flask_app_is_reachable_through_exposed_port(namespaced_proctor):
    pytest.importorskip("flask")
    program = namespaced_proctor.write("app.py", APP + "app.run(port=5000)")
    with namespaced_proctor.start(
        "run", program, *WORKBENCH, "--expose", "0:5000", "--wall-time", "60s"
    ) as process:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", process.stderr.readline().decode())[0]
            assert wait_until(lambda: fetch_url(url)) == "hello"
            assert fetch_url(f"{url}/big") == "ab" * 5_000_000
            assert fetch_url(url, body := os.urandom(5_000_000)) == hashlib.md5(body).hexdigest()
            with ThreadPoolExecutor(16) as pool:
                assert set(pool.map(fetch_url, [url] * 200)) == {"hello"}
            process_tree = list_descendants(process.pid)
        finally:
            process.terminate()
    assert not any(map(is_alive, process_tree)) and fetch_url(url) is None


def test_exposed_app_keeps_running_between_entries(namespaced_proctor):
    pytest.importorskip("flask")
    run_script(namespaced_proctor, f"""
        import time, urllib.request
        def fetch(url):
            for _ in range(400):
                try:
                    return urllib.request.build_opener(urllib.request.ProxyHandler({{}})).open(url).read()
                except OSError:
                    time.sleep(0.05)
        with proctor.Session("workbench", files={{"app.py": {APP!r}}}, expose=[15000, 15001]) as s:
            assert s.shell("python -m flask run --port 15000 &").passed
            s.run("import app, threading; threading.Thread(target=app.app.run, args=['localhost', 15001]).start()")
            assert fetch(s.urls[15000]) == fetch(s.urls[15001]) == b"hello"
            assert "GET /" in s.run("1").stderr
            assert s.run({SEGFAULT!r}).variables == "rolled_back" and fetch(s.urls[15000]) == b"hello"
    """)  # fmt: skip


def test_background_process_is_limited_without_losing_variables(namespaced_proctor):
    run_script(namespaced_proctor, """
        import time
        with proctor.Session("workbench", expose=[15002], limits={"memory": "64M"}, variables={"x": 1}) as s:
            s.run("x = 2")
            s.shell("(sleep 0.2; python -c 'import time; a = b\\"a\\" * 10**8; time.sleep(20)') &")
            time.sleep(2)
            after = s.run("x")
            assert after.value == 2 and "for exceeding the memory limit" in after.stderr, after
    """)  # fmt: skip


def test_processes_are_stopped_between_entries_without_ports(namespaced_proctor):
    run_script(namespaced_proctor, """
        import time
        with proctor.Session("workbench") as s:
            s.shell("(sleep 2; touch late) &")
            time.sleep(3)
            assert s.artifacts() == ()
            assert s.shell("until [ -e late ]; do sleep 0.1; done; ls").stdout == "late\\n"
    """)  # fmt: skip


def test_client_can_expose_only_configured_ports(namespaced_proctor, services):
    server = services.start_server("--expose", "0:5000")
    opened = server.post("/v1/sessions", {"policy": "workbench", "expose": [5000]}).json()
    server.post(
        f"/v1/sessions/{opened['id']}/run",
        {"shell": "echo hi > index.html; python -m http.server 5000 &"},
    )
    assert wait_until(lambda: fetch_url(opened["exposed"][0]["url"])) == "hi\n"
    for body in {"policy": "workbench", "expose": [5001]}, {"expose": [5000]}, {"expose": 5000}:
        assert server.post("/v1/sessions", body).status_code == 400


def test_mcp_shell_tool_requires_workbench_policy(namespaced_proctor):
    calls = [("shell", {"command": "seq 3 | tac"})]
    (executed,), (refused,) = (
        parse_json_lines(namespaced_proctor.call_mcp_tools(calls, *WORKBENCH)),
        parse_json_lines(namespaced_proctor.call_mcp_tools(calls)),
    )
    assert executed["result"]["content"][0]["text"] == "3\n2\n1\n"
    assert (
        refused["result"]["isError"] and "has no shell" in refused["result"]["content"][0]["text"]
    )
    listing = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/list"})
    assert (
        '"shell"' in namespaced_proctor("mcp", *WORKBENCH, input=listing).stdout
        and '"shell"' not in namespaced_proctor("mcp", input=listing).stdout
    )


def test_unavailable_features_are_refused_with_reason(proctor):
    program = proctor.write("main.py", "print(1)")
    assert "has no shell" in proctor("repl", input="!ls").stderr
    assert "private network" in proctor("run", program, "--expose", "0:5000").stderr
    assert "expected PORT" in proctor("run", program, *WORKBENCH, "--expose", "80").stderr
    with socket.create_server(("127.0.0.1", 0)) as occupied:
        assert (
            "in use"
            in proctor(
                "run", program, *WORKBENCH, "--expose", f"{occupied.getsockname()[1]}:5000"
            ).stderr
        )
    proctor.tier = "landlock"
    for completed in proctor("run", program, *WORKBENCH), proctor("repl", *WORKBENCH, input="!ls"):
        assert completed.returncode == 3 and "need user namespaces" in completed.stderr
    assert proctor("run", program, *WORKBENCH, "--processes", "1").stdout == "1\n"
