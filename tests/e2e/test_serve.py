"""The /v1 routes, the server's access checks, and `serve --stdio`."""

import base64
import json
import os
import re
import select
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from services import LONG_WALL_TIME, SLEEP_SOURCE, SPIN_SOURCE, requests
from support import (
    ALL_NUMBERS,
    EVENS,
    EVENS_CASES,
    list_children,
    list_descendants,
    list_verdicts,
    make_zip,
    parse_json_lines,
    wait_until,
)

INLINE = {"cases": EVENS_CASES}


def test_run_route_returns_verdicts_logs_and_metrics(server):
    source = "import sys, tools\nprint(input(), sys.argv[1:], tools.N, open('d/b', 'rb').read())"
    files = {"tools.py": "N = 1", "d/b": {"base64": "AP8="}}
    result = server.run(source, stdin="é\0\n", args=["a b"], files=files, policy=None)
    assert (result["passed"], result["stdout"]) == (True, "é\0 ['a b'] 1 b'\\x00\\xff'\n")
    assert server.run("1 / 0")["error"]["line"] == 1
    assert server.run("import socket")["verdict"] == "policy_violation"
    assert server.run("import socket", policy="open")["passed"]
    assert server.run(SPIN_SOURCE, limits={"time": 0.05})["verdict"] == "time_limit"
    assert server.run("x = b'a' * 2**26", limits={"memory": "16M"})["verdict"] == "memory_limit"
    assert len(re.findall(r"Z job=[-0-9a-f]{36} kind=run verdict=\w+ ", server.log)) == 6
    assert server.get_metric('proctor_jobs_total{kind="run",verdict="pass"}') == 2
    assert server.get_metric('proctor_job_seconds_bucket{le="+Inf"}') == 6


@pytest.mark.parametrize("route", ["/v1/run", "/v1/run?wait=false"])
def test_invalid_run_requests_are_refused(server, route):
    for body, status, expected_message in [
        ({}, 400, "missing required field `source`"),
        ({"source": 1}, 400, "source: expected a string"),
        ({"source": "\0"}, 400, "NUL"),
        ({"source": "#" * 2**21}, 413, "limit of 1 MB"),
        ({"code": ""}, 400, "unknown field 'code'"),
        ({"source": "", "args": "a"}, 400, "args: expected a list"),
        ({"source": "", "args": [0] * 600_000}, 413, "more than 500000 values"),
        ({"source": "", "files": {"../a": ""}}, 400, "invalid file name"),
        ({"source": "", "files": {"/tmp/a": ""}}, 400, "invalid file name"),
        ({"source": "", "files": {"./main.py": ""}}, 400, "name of the source"),
        ({"source": "", "files": {"a": {"base64": "%"}}}, 400, "not base64"),
        ({"source": "", "policy": "../policy/open.yaml"}, 400, "this server does not allow"),
        ({"source": "", "limits": {"time": "4s"}}, 400, "time of 4s is above this server's 3s"),
        ({"source": "", "limits": {"processes": 2}}, 400, "above this server's 1"),
        ({"source": "", "limits": {"cpus": 0.01}}, 400, "wall_time"),
        ({"source": "", "limits": {"time": -1}}, 400, "limits.time"),
        ({"source": "", "callback_url": f"{server.url}/"}, 400, "--allow-callback"),
    ]:
        response = server.post(route, body)
        assert (response.status_code, expected_message in response.json()["error"]) == (
            status,
            True,
        ), expected_message
    for text in [b"", b"[]", b"{", b'{"source": "\xff"}', b"[" * 100_000]:
        assert "not a JSON object" in server.post(route, data=text).json()["error"]


def test_server_policies_and_limits_apply_to_requests(proctor, services):
    course_policy = proctor.write("course.yaml", "extends: standard\nimports: {allow: [socket]}")
    server = services.start_server(
        "--policy", course_policy, "--allow-policy", "strict", "--time", "9s"
    )
    assert server.run("import socket", limits={"time": "9s"})["passed"]
    assert server.run("import socket", policy="course")["passed"]
    assert not server.run("import math", policy="strict")["passed"]
    assert (
        "allowed policies: course, strict"
        in server.post("/v1/run", {"source": "", "policy": "open"}).text
    )
    assert server.grade(EVENS, {**INLINE, "limits": {"time": 9}})["passed"]
    judge0_response = server.post(
        "/submissions?wait=true", {"source_code": "import ctypes", "language_id": 71}
    )
    assert (
        judge0_response.json()["status"]["id"] == 11
        and "not allowed" in judge0_response.json()["stderr"]
    )


def test_inline_assignment_is_graded(server):
    text = "a\x7f\x85\u2028😀"
    cases = [*EVENS_CASES, {"stdin": text, "stdout": text, "hidden": True, "points": 0.5}]
    echo = "if __name__ == '__main__': print(input())"
    assert server.grade(EVENS + echo, {"cases": cases, "title": None})["score"] == 2.5
    grade = server.grade(ALL_NUMBERS, {"cases": cases}, view="student")
    assert list_verdicts(grade) == ["wrong_answer", "pass", "wrong_answer"]
    assert "input" not in grade["tests"][2]


def test_grade_accepts_submission_and_assignment_files(server):
    tests = {"test_it.py": "from hw import f\ndef test_f(): assert f() == 'x'", "word.txt": "x"}
    assignment = {"files": tests, "provide": ["word.txt"]}
    files = {"hw.py": "from tools import f", "tools.py": "def f(): return open('word.txt').read()"}
    assert server.grade(None, assignment, files=files)["passed"]
    assert server.grade(files.pop("hw.py"), assignment, files=files)["passed"]
    archive = {"hw.zip": {"base64": base64.b64encode(make_zip({"a/b.py": EVENS})).decode()}}
    assert server.grade(None, INLINE, files=archive)["file"] == "hw.zip/a/b.py"
    assert server.grade(None, INLINE, files={"a.txt": ""})["verdict"] == "no_submission"


def test_invalid_assignments_and_host_paths_are_refused(proctor, server):
    secret = str(proctor.write("secret.py", "def check(*_): return True"))
    with_files = {"files": {"a.txt": ""}}
    for assignment, expected_message in [
        (None, "expected a name"),
        ({}, "has no tests"),
        ({"cases": [{"call": "f()"}]}, "assignment.cases[0]: a call case needs"),
        ({"cases": [{"call": "f(", "expect": "1"}]}, "assignment.cases[0]: "),
        ({**INLINE, "setup": "1 / 0"}, "ZeroDivisionError"),
        ({**INLINE, "limits": {"memory": "1G"}}, "above this server's"),
        ({"cases": [{"stdout": "", "limits": {"time": 9}}]}, "above this server's"),
        ({**INLINE, "tests": {"*": {"limits": {"time": 9}}}}, "above this server's"),
        (
            {"files": {"assignment.yaml": "limits: {time: 9}", "1.in": "", "1.ans": ""}},
            "above this",
        ),
        ({"files": {"test_a.py": "1 +"}}, "assignment/test_a.py:1"),
        ({**INLINE, "files": {"a": "", "a/b": ""}}, "conflicts with another file"),
        ({**INLINE, "policy": secret}, "this server does not allow"),
        *(
            ({**INLINE, **extra, key: path}, "is not a file within the assignment")
            for key in ("checker", "provide", "doctests")
            for extra, path in [
                ({}, "secret.py"),
                (with_files, secret),
                (with_files, "../../secret.py"),
            ]
        ),
        (
            {"files": {"assignment.yaml": f"checker: {secret}", "1.in": "", "1.ans": ""}},
            "not a file within",
        ),
    ]:
        response = server.post("/v1/grade", {"source": EVENS, "assignment": assignment})
        assert (response.status_code, expected_message in response.text) == (400, True), (
            response.text
        )
    assert not list(proctor.temp_directory.glob("proctor-assignment*"))


def test_named_assignment_is_reloaded_when_directory_changes(proctor, services):
    proctor.write("tasks/evens/assignment.yaml", json.dumps({**INLINE, "limits": {"time": "30s"}}))
    proctor.write("private/assignment.yaml", json.dumps(INLINE))
    server = services.start_server("--assignments", "tasks")
    assert server.grade(EVENS, "evens")["score"] == 2
    proctor.write("tasks/evens/assignment.yaml", json.dumps({"cases": EVENS_CASES * 2}))
    wait_until(lambda: server.grade(EVENS, "evens")["score"] == 4)
    for name in ["odds", "", ".", "..", "../private", str(proctor.scratch_directory / "private")]:
        assert server.post("/v1/grade", {"source": EVENS, "assignment": name}).status_code == 404


@pytest.mark.parametrize("kind", ["calls", "streams"])
def test_stop_on_fail_skips_remaining_tests(server, kind):
    """Running the skipped tests would exceed the client's timeout."""
    source = "import time\ndef f(n):\n    if n > 2: time.sleep(9)\n    return n % 2\n"
    source += "if __name__ == '__main__': print(f(int(input())))"
    cases = [
        {"call": f"f({n})", "expect": "1"} if kind == "calls" else {"stdin": str(n), "stdout": "1"}
        for n in range(1, 100)
    ]
    grade = server.grade(source, {"cases": cases}, stop_on_fail=True)
    assert list_verdicts(grade) == ["pass", "wrong_answer"] + ["skipped"] * 97
    assert (grade["verdict"], grade["score"], grade["max_score"]) == ("wrong_answer", 1, 99)


def send_request(server, route, body):
    connection, text = server.connect(), json.dumps(body)
    connection.sendall(
        f"POST {route} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(text)}\r\n\r\n{text}".encode()
    )
    return connection


def test_slow_assignment_does_not_block_later_requests(services):
    server = services.start_server(*LONG_WALL_TIME)
    slow = {**INLINE, "setup": SLEEP_SOURCE}
    with send_request(server, "/v1/grade", {"source": EVENS, "assignment": slow}):
        wait_until(lambda: server.get_metric("proctor_jobs_running") == 1)
        assert (
            server.grade(EVENS, INLINE)["passed"] and server.get_metric("proctor_jobs_running") == 1
        )
    wait_until(lambda: server.get_metric('proctor_jobs_total{kind="grade",verdict="cancelled"}'))


def test_slow_assignment_does_not_delay_earlier_request(proctor):
    def encode_request(id, delay_s):
        assignment = {**INLINE, "setup": f"import time; time.sleep({delay_s})"}
        return json.dumps({"id": id, "op": "grade", "source": EVENS, "assignment": assignment})

    with proctor.start("serve", "--stdio", "--quiet", "--jobs", 8, *LONG_WALL_TIME) as process:
        try:
            for request in encode_request("fast", 0.5), encode_request("slow", 120):
                process.stdin.write(request.encode() + b"\n")
                process.stdin.flush()
                time.sleep(0.1)
            assert select.select([process.stdout], [], [], 60)[0]
            reply = json.loads(process.stdout.readline())
        finally:
            process.kill()
    assert (reply["id"], reply["result"]["passed"]) == ("fast", True)


@pytest.mark.parametrize("route, extra", [("run", {}), ("grade", {"assignment": INLINE})])
def test_client_disconnect_cancels_job(services, route, extra):
    server = services.start_server(*LONG_WALL_TIME)
    with send_request(server, f"/v1/{route}", {"source": SLEEP_SOURCE, **extra}):
        wait_until(lambda: len(list_descendants(server.process.pid)) > 1)
    wait_until(
        lambda: server.get_metric(f'proctor_jobs_total{{kind="{route}",verdict="cancelled"}}') == 1,
    )


def test_concurrent_clients_receive_matching_results(server):
    def grade_number(number):
        cases = [{"call": "f()", "expect": str(number)}, {"stdout": str(number)}]
        body = {"source": f"def f(): return {number}\nprint(f())", "assignment": {"cases": cases}}
        with requests.Session() as session:
            session.trust_env = False
            return session.post(f"{server.url}/v1/grade", json=body).json()["tests"][1]["actual"]

    with ThreadPoolExecutor(40) as pool:
        assert list(pool.map(grade_number, range(300))) == [f"{number}\n" for number in range(300)]
    assert len(list_descendants(server.process.pid)) <= 4


def test_full_server_returns_503_with_retry_after(services):
    server = services.start_server("--jobs", 1, "--queue-limit", 1, *LONG_WALL_TIME)
    with (
        send_request(server, "/v1/run", {"source": SLEEP_SOURCE}),
        send_request(server, "/v1/run", {"source": SLEEP_SOURCE}),
    ):
        wait_until(lambda: server.get_metric("proctor_jobs_waiting") == 1)
        response = server.post("/v1/run", {"source": ""})
        assert (response.status_code, response.headers["Retry-After"]) == (503, "1")
    wait_until(lambda: server.post("/v1/run", {"source": ""}).status_code == 200)


def test_sigterm_finishes_running_requests(server):
    with send_request(
        server, "/v1/run", {"source": "import time; time.sleep(3); print(7)"}
    ) as connection:
        wait_until(lambda: server.get_metric("proctor_jobs_running") == 1)
        server.process.terminate()
        wait_until(lambda: "finishing" in server.log)
        assert server.post("/v1/run", {"source": ""}).status_code == 503
        assert b'"stdout": "7\\n"' in connection.makefile("rb").read()
    assert server.process.wait(60) == 0


def test_second_sigterm_exits_immediately(services):
    server = services.start_server(*LONG_WALL_TIME)
    with send_request(server, "/v1/run", {"source": SLEEP_SOURCE}):
        wait_until(lambda: server.get_metric("proctor_jobs_running") == 1)
        server.process.terminate()
        wait_until(lambda: "finishing" in server.log)
        server.process.terminate()
        assert server.process.wait(60) == -signal.SIGTERM


def test_cross_origin_and_dns_rebinding_requests_are_refused(server):
    for headers, status in [
        ({"Origin": "https://example.org"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Host": "example.org", "Origin": "http://example.org"}, 403),
        ({"Host": "127.0.0.1.example.org"}, 403),
        ({"Host": "localhost.example.org:80"}, 403),
        ({"Host": "LOCALHOST:80"}, 200),
        ({"Host": "[::1]:80"}, 200),
        ({"Origin": server.url}, 200),
    ]:
        response = server.post("/v1/run", {"source": ""}, headers=headers)
        assert response.status_code == status, headers
        assert "Access-Control-Allow-Origin" not in response.headers
    assert server.get_metric("proctor_job_seconds_count") == 3


def test_token_is_required_on_every_route_except_healthz(proctor, services):
    tokens = proctor.write("tokens", b"\xef\xbb\xbffirst\r\n\r\n# note\r\n second \r\n")
    server = services.start_server("--token-file", tokens, token="first")
    for headers, status in [
        ({}, 401),
        ({"Authorization": "Bearer firs"}, 401),
        ({"Authorization": "Bearer "}, 401),
        ({"X-Auth-Token": "# note"}, 401),
        ({"Authorization": "bearer first"}, 200),
        ({"X-Auth-Token": "second", "Host": "grader.example.org"}, 200),
    ]:
        assert server.post("/v1/run", {"source": ""}, headers=headers).status_code == status
    for path, operations in server.openapi_document["paths"].items():
        for method in operations:
            expected = 200 if path == "/healthz" else 401
            assert server(method, re.sub(r"{\w+}", "1", path)).status_code == expected
    assert server.post("/authenticate?X-Auth-Token=first").status_code == 200


@pytest.mark.parametrize(
    "options, expected_message",
    [
        (["--listen", "0.0.0.0:0"], "requires --token-file"),
        (["--listen", ":0"], "requires --token-file"),
        (["--listen", "2358"], "expected HOST:PORT"),
        (["--token-file", "/dev/null"], "contains no token"),
        (["--trusted"], "only for --stdio"),
        (["--retain", "soon"], "--retain"),
        (["--queue-limit", "0"], "--queue-limit"),
        (["--assignments", "gone"], "--assignments"),
        (["--store", "text"], "not a database"),
        (["--store", "rediss://127.0.0.1"], "expected a file, or redis://"),
    ],
)
def test_invalid_server_options_are_refused(proctor, options, expected_message):
    proctor.write("text", "my notes " * 100)
    completed = proctor("serve", "--listen", "127.0.0.1:0", "--store", "jobs", *options, timeout=60)
    assert completed.returncode == 2 and expected_message in completed.stderr
    assert (proctor.scratch_directory / "text").read_text() == "my notes " * 100


def test_unknown_routes_and_oversized_bodies_are_refused(server):
    assert server.get("/v1/nothing").status_code == server.get("/v1/jobs/1").status_code == 404
    assert (server.get("/v1/run").status_code, server.get("/v1/run").headers["Allow"]) == (
        405,
        "POST",
    )
    assert server.post("/v1/run?wait=soon", {"source": ""}).status_code == 400
    assert server.post("/v1/run", data=b" " * (33 << 20)).status_code == 413
    assert server.post("/v1/run", data=(b" " * 2**20 for _ in range(33))).status_code == 413
    assert server.post("/v1/run", data=iter([b'{"source"', b': ""}'])).json()["passed"]
    assert server.get("/healthz").json()["status"] == "ok"


def test_malformed_and_slow_requests_are_refused(server):
    head = b"POST /v1/run HTTP/1.1\r\nHost: localhost\r\n"
    request_prefixes = {
        b"nonsense nonsense nonsense\r\n\r\n": b"400",
        head + b"Content-Length: many\r\n\r\n": b"400",
        head + b"Content-Length: 99999999999\r\n\r\n": b"413",
        head + b"X: " + b"x" * 33000: b"431",
        b"POST /v1": b"408",
        head: b"408",
        head + b"Content-Length: 9\r\n\r\n{": b"408",
    }
    connections = {text: server.connect() for text in request_prefixes}
    for text, connection in connections.items():
        connection.sendall(text)
    assert server.run("")["passed"]
    for text, connection in connections.items():
        with connection:
            assert connection.recv(12)[9:] == request_prefixes[text], text[:80]


def test_unread_log_pipe_does_not_block_server(proctor):
    jobs = json.dumps({"op": "run", "source": ""}) + "\n"
    with proctor.start(
        "serve", "--stdio", stdin=open(proctor.write("jobs", jobs * 1000))
    ) as process:
        assert len(process.stdout.readlines()) == 1000


def test_stdio_handles_run_grade_and_cancel(proctor):
    jobs = [
        {"id": "slow", "op": "run", "source": SLEEP_SOURCE},
        {"id": 1, "op": "run", "source": "print(input())", "stdin": "a"},
        {"id": 2, "op": "grade", "source": EVENS, "assignment": INLINE},
        {
            "id": 3,
            "op": "grade",
            "source": EVENS,
            "assignment": str(proctor.write_assignment(EVENS_CASES)),
        },
        {"id": 4, "op": "run", "source": "", "limits": {"time": 60}},
        {"id": 5, "op": "fly"},
        {"id": "slow", "op": "cancel"},
    ]
    text = "\ufeff" + "\r\n\r\n".join(map(json.dumps, jobs)) + "\nnonsense"
    for trusted in [], ["--trusted"]:
        completed = proctor("serve", "--stdio", *trusted, input=text)
        replies = {reply["id"]: reply for reply in parse_json_lines(completed)}
        assert (completed.returncode, replies[1]["result"]["stdout"]) == (0, "a\n")
        assert {id: reply.get("status") for id, reply in replies.items()} == {
            **{"slow": 409, 1: None, 2: None, 5: 400, None: 400},
            **({3: None, 4: None} if trusted else {3: 404, 4: 400}),
        }


def test_stdio_continues_after_oversized_line(proctor):
    text = " x" * (17 << 20) + '\n{"op": "run", "source": ""}\n'
    first, second = parse_json_lines(proctor("serve", "--stdio", input=text))
    assert first["status"] == 413 and second["result"]["passed"]


def test_stdio_exits_when_stdout_is_closed(proctor):
    with proctor.start("serve", "--stdio", *LONG_WALL_TIME, stderr=subprocess.DEVNULL) as process:
        process.stdout.close()
        for source in SLEEP_SOURCE, "":
            process.stdin.write(json.dumps({"op": "run", "source": source}).encode() + b"\n")
        process.stdin.flush()
        assert process.wait(60) == 3


def test_preforked_sandbox_is_used_only_for_matching_job(server):
    source = "import os, sys; print(os.getpid(), sys.stdin.read(), len(b'a' * 40_000_000))"
    jobs = [{"stdin": "a"}, {"stdin": "b"}, {}, {}, {"limits": {"memory": "32M"}}, {"stdin": "c"}]
    results = [server.run(source, **job) for job in jobs]
    assert [item["stdout"].split(" ")[1] for item in results if item["passed"]] == [
        "a",
        "b",
        "",
        "",
        "c",
    ]
    assert results[4]["verdict"] == "memory_limit"
    assert len({item["stdout"].split(" ")[0] for item in results}) == 6
    short_limits = {"limits": {"wall_time": "0.3s"}}
    server.run("", **short_limits)
    time.sleep(0.6)
    assert server.run("import time; time.sleep(0.05)", **short_limits)["wall_ms"] < 300
    (zygote,) = [item for item in list_children(server.process.pid) if list_children(item)]
    os.kill(list_children(zygote)[0], signal.SIGKILL)
    wait_until(lambda: not list_children(zygote))
    assert server.run("", **short_limits)["passed"]
