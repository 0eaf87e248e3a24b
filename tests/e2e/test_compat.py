"""The Judge0 and SandboxFusion compatibility routes."""

import base64
import re
import uuid

from services import SLEEP_SOURCE, SPIN_SOURCE
from support import make_zip, wait_until

DEFAULT_FIELDS = {
    "token",
    "time",
    "memory",
    "stdout",
    "stderr",
    "compile_output",
    "message",
    "status",
}
LIMIT_RANGES = {
    "cpu_time_limit": (5.0, 0, 15.0),
    "cpu_extra_time": (1.0, 0, 5.0),
    "wall_time_limit": (10.0, 1, 20.0),
    "memory_limit": (128000, 2048, 512000),
    "stack_limit": (64000, 0, 128000),
    "max_processes_and_or_threads": (60, 1, 120),
    "max_file_size": (1024, 0, 4096),
    "number_of_runs": (1, 1, 20),
}
NOT_UTF8_ERROR = "some attributes for this submission cannot be converted to UTF-8, use base64_encoded=true query parameter"


def encode_base64(data):
    return base64.b64encode(data.encode() if isinstance(data, str) else data).decode()


def make_submission(source, **extra):
    return {"source_code": source, "language_id": 71, **extra}


def submit_and_wait(server, source, query="&fields=*", **extra):
    response = server.post(f"/submissions?wait=true{query}", make_submission(source, **extra))
    assert response.status_code == 201, response.text
    return response.json()


def wait_for_submission(server, token, query=""):
    wait_until(lambda: server.get(f"/submissions/{token}?fields=status_id").json()["status_id"] > 2)
    return server.get(f"/submissions/{token}{query}")


def test_judge0_submission_can_be_polled(services):
    server = services.start_server("--store", "jobs", "--no-worker")
    source = "import sys, subprocess, time; time.sleep(2); print(input(), sys.argv)"
    response = server.post("/submissions/?wait=True", make_submission(source, stdin="a", unknown=1))
    (token,) = response.json().values()
    assert (response.status_code, uuid.UUID(token).version) == (201, 4)
    queued = server.get(f"/submissions/{token}").json()
    assert queued == dict.fromkeys(DEFAULT_FIELDS) | {
        "token": token,
        "status": {"id": 1, "description": "In Queue"},
    }
    services.start_worker("jobs")
    wait_until(
        lambda: server.get(f"/submissions/{token}").json()["status"]["description"] == "Processing"
    )
    finished = wait_for_submission(server, token).json()
    assert (finished["stdout"], finished["stderr"], finished["message"]) == (
        "a ['script.py']\n",
        None,
        None,
    )
    assert finished.keys() == DEFAULT_FIELDS and finished["status"] == {
        "id": 3,
        "description": "Accepted",
    }
    assert server.get(f"/submissions/{uuid.uuid4()}").status_code == 404
    assert server.get(f"/v1/jobs/{token}").status_code == 404
    assert server.get(f"/submissions/{server.enqueue({'source': ''})}").status_code == 404


def test_judge0_result_has_every_field_with_correct_type(server):
    result = submit_and_wait(server, "print(1)", language_id="71", memory_limit=None)
    result_fields = "status_id language created_at finished_at exit_code exit_signal wall_time"
    request_fields = "source_code language_id stdin expected_output command_line_arguments compiler_options callback_url additional_files"
    flags = "enable_per_process_and_thread_time_limit enable_per_process_and_thread_memory_limit redirect_stderr_to_stdout enable_network"
    assert result.keys() == DEFAULT_FIELDS | LIMIT_RANGES.keys() | {
        *f"{result_fields} {request_fields} {flags}".split()
    }
    for name, (default, _, _) in LIMIT_RANGES.items():
        assert result[name] == (str(default) if isinstance(default, float) else default)
    assert [result[name] for name in flags.split()] == [False] * 4
    assert (result["exit_code"], result["exit_signal"], result["language"]["id"]) == (0, None, 71)
    assert all(re.fullmatch(r"\d+\.\d{1,3}", result[name]) for name in ("time", "wall_time"))
    assert all(
        re.fullmatch(r"[-\d]{10}T[:\d]{8}\.\d{3}Z", result[f"{event}_at"])
        for event in ("created", "finished")
    )
    again = server.get(f"/submissions/{result['token']}?fields=*").json()
    assert again | {"finished_at": 0} == result | {"finished_at": 0}
    assert submit_and_wait(server, "1", "&fields=time,stdin").keys() == {"time", "stdin"}
    response = server.get(f"/submissions/{result['token']}?fields=a,time,b")
    assert (response.status_code, response.json()) == (400, {"error": "invalid fields: [a, b]"})


def test_judge0_status_matches_termination_cause(server):
    kill = "import os, signal; os.kill(os.getpid(), signal.{})".format
    for source, extra, status, message, code, signal in [
        ("print(2)", {"expected_output": "1"}, 4, None, 0, None),
        (SPIN_SOURCE, {"cpu_time_limit": 0.05}, 5, "Time limit exceeded", 0, None),
        (SLEEP_SOURCE, {"wall_time_limit": "1"}, 5, "Time limit exceeded (wall clock)", 0, None),
        (kill("SIGSEGV"), {}, 7, "Caught fatal signal 11", 0, 11),
        ("print('a' * 2000)", {"max_file_size": 1}, 8, "Caught fatal signal 25", 0, 25),
        (kill("SIGFPE"), {}, 9, "Caught fatal signal 8", 0, 8),
        ("import os; os.abort()", {}, 10, "Caught fatal signal 6", 0, 6),
        ("exit(3)", {"expected_output": "1"}, 11, "Exited with error status 3", 3, None),
        ("x = b'a' * 2**26", {"memory_limit": 8000}, 11, "Exited with error status 137", 137, None),
        ("1 +", {}, 11, "Exited with error status 1", 1, None),
        (kill("SIGTERM"), {}, 12, "Caught fatal signal 15", 0, 15),
    ]:
        result = submit_and_wait(server, source, **extra)
        got = [result[name] for name in ("status_id", "message", "exit_code", "exit_signal")]
        assert got == [status, message, code, signal], source
    assert "SyntaxError" in submit_and_wait(server, "1 +")["stderr"]
    assert [item["id"] for item in server.get("/statuses").json()] == list(range(1, 15))


def test_judge0_output_comparison_strips_trailing_whitespace(server):
    for output, expected, accepted in [
        ("a \r\nb\n\n\n", "a\nb \t", True),
        ("anything", None, True),
        ("\n", "", True),
        ("", "", False),
        ("A", "a", False),
        (" a", "a", False),
        ("a  b", "a b", False),
        ("\na", "a", False),
        ("a\n\nb", "a\nb", False),
        ("1.0", "1", False),
    ]:
        source = f"import sys; sys.stdout.write({output!r}); sys.stderr.write('noise')"
        assert submit_and_wait(server, source, expected_output=expected)["status_id"] == (
            3 if accepted else 4
        ), output


def test_judge0_base64_encoding_is_supported(server):
    source = encode_base64(
        "import sys; sys.stdout.buffer.write(sys.stdin.buffer.read() * 50); exit(1)"
    )
    result = submit_and_wait(
        server, f"{source[:9]}\n*{source[9:]}", "&base64_encoded=true&fields=*", stdin="/w"
    )
    assert [len(line) for line in result["stdout"].split("\n")] == [60, 8, 0]
    assert base64.b64decode(result["stdout"]) == b"\xff" * 50 and result["stdin"] == "/w==\n"
    assert base64.b64decode(result["message"]) == b"Exited with error status 1"
    response = server.get(f"/submissions/{result['token']}?base64_encoded=1")
    assert (response.status_code, response.json()) == (400, {"error": NOT_UTF8_ERROR})
    assert server.get(f"/submissions/batch?tokens={result['token']}").status_code == 400
    waited = submit_and_wait(server, "import os; os.write(1, b'\\xff')")
    assert waited.keys() == {"error", "token"} and waited["error"] == NOT_UTF8_ERROR


def test_judge0_honors_arguments_files_redirection_and_run_count(server):
    source = "import sys, tools; print(sys.argv[1:], tools.N, open('d/x').read(), flush=True); sys.exit('end')"
    files = make_zip({"tools.py": "N = 1", "d/": "", "d/x": "x", "script.py": "print('other')"})
    extra = {"command_line_arguments": "a 'b c' $d;`e`", "redirect_stderr_to_stdout": True}
    result = submit_and_wait(server, source, additional_files=encode_base64(files), **extra)
    assert (result["stdout"], result["stderr"]) == ("['a', 'b c', 'de'] 1 x\nend\n", None)
    assert base64.b64decode(result["additional_files"]) == files
    random_source = "import random; print(random.random() < 0.3)"
    assert (
        submit_and_wait(server, random_source, expected_output="True", number_of_runs=20)[
            "status_id"
        ]
        == 4
    )
    assert submit_and_wait(server, "print(1)", number_of_runs=3)["stdout"] == "1\n"


def test_judge0_accepts_form_encoding(server):
    form = make_submission(
        "print(1 + 1, 'é&')", redirect_stderr_to_stdout="false", cpu_time_limit=""
    )
    assert server.post("/submissions?wait=true", data=form).json()["stdout"] == "2 é&\n"


def test_judge0_invalid_fields_return_422(server):
    rows = [
        ({"source_code": " \n"}, "can't be blank"),
        ({"language_id": None}, "can't be blank"),
        *(({"language_id": id}, f"language with id {id} doesn't exist") for id in (54, 70, 89)),
        ({"memory_limit": "much"}, "is not a number"),
        ({"enable_network": True}, "enabling network is not allowed"),
        ({"callback_url": f"{server.url}/"}, "setting callback is not allowed"),
        (
            {"compiler_options": "-O"},
            "setting compiler options is only allowed for compiled languages",
        ),
        ({"command_line_arguments": "a" * 513}, "is too long (maximum is 512 characters)"),
        (
            {"additional_files": encode_base64("no zip")},
            "the zip cannot be read: Not a zip archive",
        ),
        ({"additional_files": encode_base64(make_zip({"a@": "b"}))}, "a is a link"),
        (
            {"additional_files": encode_base64(make_zip({"a": bytes(11 << 20)}))},
            "a: the file is larger than the limit of 10 MB",
        ),
    ]
    for name, (_, minimum, maximum) in LIMIT_RANGES.items():
        rows.append(({name: maximum + 1}, f"must be less than or equal to {maximum}"))
        rows.append(({name: minimum - 1}, f"must be greater than or equal to {minimum}"))
    for change, text in rows:
        response = server.post("/submissions", make_submission("1") | change)
        assert (response.status_code, response.json()) == (422, dict.fromkeys(change, [text]))
    assert (
        server.post(
            "/submissions",
            make_submission("1", additional_files=encode_base64(make_zip({"../a": ""}))),
        ).status_code
        == 422
    )
    assert (
        submit_and_wait(
            server,
            "1",
            compiler_options=" ",
            **{name: row[2] for name, row in LIMIT_RANGES.items()},
        )["status_id"]
        == 3
    )


def test_judge0_batch_submit_and_get_are_supported(server):
    response = server.post(
        "/submissions/batch?wait=true&fields=x",
        {
            "submissions": [
                make_submission("print(1)"),
                make_submission(""),
                make_submission("print(2)"),
            ]
        },
    )
    first, invalid, second = response.json()
    assert (response.status_code, invalid) == (201, {"source_code": ["can't be blank"]})
    tokens = [second["token"], "unknown", first["token"]]
    for item in first, second:
        wait_for_submission(server, item["token"])
    expected = {"submissions": [{"stdout": "2\n"}, None, {"stdout": "1\n"}]}
    assert (
        server.get(f"/submissions/batch?fields=stdout&tokens={','.join(tokens)}").json() == expected
    )
    assert (
        server.get("/submissions/batch?fields=stdout", headers={"tokens": ",".join(tokens)}).json()
        == expected
    )
    assert (
        server.post("/submissions/batch", {"submissions": [make_submission("")]}).status_code == 422
    )
    for count, text in [
        (0, "there should be at least one submission in a batch"),
        (21, "number of submissions in a batch should be less than or equal to 20"),
    ]:
        for response in (
            server.post("/submissions/batch", {"submissions": [make_submission("1")] * count}),
            server.get("/submissions/batch?tokens=" + "a," * count),
        ):
            assert (response.status_code, response.json()) == (400, {"error": text})


def test_judge0_callback_is_base64_put(services):
    listener = services.start_callback_listener()
    server = services.start_server("--allow-callback", listener.host)
    for query in "", "?wait=true":
        body = make_submission("print(1)", callback_url=f"http://{listener.host}/")
        token = server.post(f"/submissions{query}", body).json()["token"]
        call = listener.calls.get(timeout=60)
        assert (call.method, call.body.keys()) == ("PUT", DEFAULT_FIELDS)
        assert (call.body["token"], call.body["stdout"]) == (token, "MQo=\n")


def test_judge0_info_routes_have_sdk_fields(server):
    assert server.get("/about").json()["version"] == server.get("/version").text == "1.13.1"
    assert server.get("/languages").json()[0].keys() == {"id", "name"}
    assert not server.get("/languages/all").json()[0]["is_archived"]
    assert server.get("/languages/71").json()["source_file"] == "script.py"
    assert server.get("/languages/54").status_code == 404
    info = server.get("/config_info").json()
    for name, (default, _, maximum) in LIMIT_RANGES.items():
        assert repr((info[name], info[f"max_{name}"])) == repr((default, maximum))
    enabled = "wait_result compiler_options command_line_arguments submission_delete callbacks additional_files batched_submissions"
    allowed = [
        f"enable_{item}"
        for item in (
            "network",
            "per_process_and_thread_time_limit",
            "per_process_and_thread_memory_limit",
        )
    ]
    kinds = {
        bool: [
            *(f"enable_{item}" for item in enabled.split()),
            *allowed,
            *(f"allow_{item}" for item in allowed),
        ]
        + ["maintenance_mode", "redirect_stderr_to_stdout", "use_docs_as_homepage"],
        float: ["callbacks_timeout", "submission_cache_duration"],
        int: [
            "callbacks_max_tries",
            "max_queue_size",
            "max_extract_size",
            "max_submission_batch_size",
        ],
        list: ["allowed_languages_for_compile_options"],
    }
    assert all(type(info[name]) is kind for kind, names in kinds.items() for name in names)
    for path in "license", "isolate", "workers", "system_info", "statistics":
        assert server.get(f"/{path}").status_code == 200
    assert server.post("/authenticate").status_code == 200
    for method, path in (
        ("POST", "/authorize"),
        ("GET", "/submissions"),
        ("DELETE", "/submissions/a"),
    ):
        assert server(method, path).status_code == 403


def test_judge0_maximum_limits_follow_server_options(services):
    server = services.start_server("--time", "2s", "--memory", "1G")
    assert submit_and_wait(server, "1", memory_limit=1000000)["cpu_time_limit"] == "2.0"
    assert server.post("/submissions", make_submission("1", cpu_time_limit=3)).json() == {
        "cpu_time_limit": ["must be less than or equal to 2.0"]
    }
    assert server.get("/config_info").json()["max_cpu_time_limit"] == 2


def run_code(server, code, **extra):
    return server.post(
        "/run_code", {"code": code, "language": "python", "compile_timeout": 1, **extra}
    )


def test_run_code_returns_output_status_and_files(server):
    code = "import socket\nprint(input(), open('d/in').read())\nout = open('out', 'w')\nout.write('x' * 99999)"
    files = {"d/in": encode_base64("b"), "none": None}
    extra = {
        "stdin": "a",
        "files": files,
        "fetch_files": ["out", "gone", "d"],
        "memory_limit_MB": 9999,
    }
    reply = run_code(server, code, **extra).json()
    assert (reply["status"], reply["files"]) == ("Success", {"out": encode_base64("x" * 99999)})
    assert [reply["run_result"][key] for key in ("status", "return_code", "stdout")] == [
        "Finished",
        0,
        "a b\n",
    ]
    failed, slow = (
        run_code(server, "exit(4)").json(),
        run_code(server, SLEEP_SOURCE, run_timeout=0.2).json(),
    )
    assert (failed["status"], failed["run_result"]["return_code"]) == ("Failed", 4)
    assert (slow["status"], slow["run_result"]["status"]) == ("Failed", "TimeLimitExceeded")
    for check, status in ("1", "Success"), ("0", "Failed"):
        assert (
            run_code(server, f"def test_it(): assert {check}", language="pytest").json()["status"]
            == status
        )


def test_run_code_errors_use_sandbox_fusion_format(server):
    for change in (
        {"language": "cpp"},
        {"code": None},
        {"fetch_files": ["/etc/passwd"]},
        {"run_timeout": "1"},
    ):
        response = server.post("/run_code", {"code": "", "language": "python"} | change)
        assert (response.status_code, response.json()["detail"][0]["loc"]) == (
            422,
            ["body", *change],
        )


def test_run_code_fetch_files_is_bounded_and_ignores_symlinks(proctor, server):
    secret = proctor.write_owned("secret", "hidden")
    reply = run_code(
        server, f"import os; os.symlink({str(secret)!r}, 'a')", fetch_files=["a"]
    ).json()
    assert reply["files"] == {}
    reply = run_code(server, "open('a', 'wb').write(bytes(10**7))", fetch_files=["a", "./a"]).json()
    assert reply["status"] == "Failed" and "wrote more than" in reply["message"]
