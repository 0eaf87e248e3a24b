"""The Python package. Each test runs its script in a new interpreter."""

import json

import pytest
from support import EVENS_CASES, is_alive, run_script, wait_until


def test_run_and_grade_return_results(proctor, run_client_script):
    proctor.write("tasks/evens/assignment.yaml", json.dumps({"cases": EVENS_CASES}))
    run_client_script("""
        result = proctor.run("import sys; print(input(), sys.argv[1], open('b', 'rb').read())", "é", args=["x"], files={"b": b"\\xff"})
        assert result.passed and result.stdout == "é x b'\\\\xff'\\n" and result.raw["exit_code"] == 0
        assert proctor.run("\\n1 / 0").error.line == 2
        assert proctor.run("import math", policy="strict").violations[0].rule in ("import", "keyword")
        assert proctor.run("print('a' * 10**7)").stdout == "a" * 10**7 + "\\n"
        assert proctor.grade("tasks/evens", EVENS).score == 2
        grade = proctor.grade({"cases": CASES}, files={"a.py": "def sum_even(n): return 2"}, stop_on_fail=True)
        assert [(test.verdict, test.actual) for test in grade.tests] == [("wrong_answer", "2"), ("skipped", "")]
    """)


def test_execute_code_returns_status_dictionary(run_client_script):
    run_client_script("""
        result = proctor.execute_code("print(1)")
        assert 0 < result.pop("execution_time") < 3 and result == {"status": "success", "output": "1\\n", "error": None}
        assert proctor.execute_code("import time; time.sleep(9)", timeout=0.2)["status"] == "timeout"
        assert "memory" in proctor.execute_code("x = b'a' * 2**26", memory_limit_mb=16)["error"]
        assert proctor.execute_code("1 / 0")["status"] == "error"
    """)


def test_invalid_call_raises_and_client_recovers(run_client_script):
    run_client_script("""
        for call, status in [
            (lambda: proctor.run("", policy="none"), 400),
            (lambda: proctor.run("", limits={"tim": 1}), 400),
            (lambda: proctor.run("", limits={"time": 10**30}), 400),
            (lambda: proctor.run("\\ud800"), 400),
            (lambda: proctor.run(b""), 400),
            (lambda: proctor.run("", "a" * 2**25), 413),
            (lambda: proctor.grade({"cases": [[]] * 10**6}, ""), 413),
        ]:
            with pytest.raises(proctor.ProctorError) as raised:
                call()
            assert raised.value.status == status
        with pytest.raises(proctor.ProctorError, match="gone"):
            proctor.grade("tasks/gone", "")
        assert proctor.run("").passed
    """)


def test_client_supports_threads_asyncio_and_fork(run_client_script):
    run_client_script("""
        import multiprocessing
        from concurrent.futures import ThreadPoolExecutor

        def echo(n): return int(proctor.run("print(input())", str(n)).stdout)

        async def many():
            runs = await asyncio.gather(*(proctor.arun(f"print({n})") for n in range(100)))
            assert [int(run.stdout) for run in runs] == list(range(100))
            assert (await proctor.agrade({"cases": CASES}, EVENS)).passed

        asyncio.run(many())
        with ThreadPoolExecutor(16) as threads:
            busy = threads.map(echo, range(600))
            with multiprocessing.get_context("fork").Pool(3) as processes:
                assert processes.map(echo, range(60)) == list(range(60))
            assert list(busy) == list(range(600))
    """)


def test_local_server_is_reused_restarted_and_exits_with_parent(proctor):
    stdout = run_script(proctor, """
        import signal, threading, time
        proctor.run("")
        first = proctor.local.server.process
        assert proctor.run("", limits={"time": "60s"}).passed and proctor.local.server.process is first
        threading.Timer(0.3, first.kill).start()
        with pytest.raises(proctor.ProctorError, match="ended"):
            proctor.run("import time; time.sleep(9)")

        async def cancel_runs():
            for _ in range(20):
                with pytest.raises(asyncio.TimeoutError):
                    await asyncio.wait_for(proctor.arun("import time; time.sleep(120)", limits={"wall_time": "300s"}), 0.02)
            assert (await asyncio.wait_for(proctor.arun(""), 60)).passed

        asyncio.run(cancel_runs())
        print(proctor.local.server.process.pid)
    """)  # fmt: skip
    wait_until(lambda: not is_alive(int(stdout)))


@pytest.mark.parametrize(
    "env, expected_message",
    [
        ({"PROCTOR_BIN": "/nowhere"}, "cannot start /nowhere"),
        ({"PROCTOR_TIER": "none"}, "PROCTOR_TIER is 'none'"),
        ({"PROCTOR_URL": "localhost"}, "must begin with http"),
    ],
)
def test_startup_error_names_cause(proctor, env, expected_message):
    run_script(
        proctor,
        f"with pytest.raises(proctor.ProctorError, match={expected_message!r}): proctor.run('')",
        **env,
    )


def test_grade_accepts_assignment_name_on_remote_server(proctor, services):
    proctor.write("there/evens/assignment.yaml", json.dumps({"cases": EVENS_CASES}))
    server = services.start_server("--assignments", "there")
    run_client_script = "assert proctor.grade('evens', EVENS).passed and proctor.grade('assignments/evens', EVENS).passed"
    run_script(proctor, run_client_script, PROCTOR_URL=server.url)
