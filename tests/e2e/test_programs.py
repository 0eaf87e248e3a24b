"""Tests that start the submission as a program."""

import pytest
from native_comparison import assert_matches_native, sealed_and_unsealed
from support import list_failures, list_verdicts

PROGRAM = """
    import atexit, logging, os, signal, sys, threading, time
    def double(number): return 2 * number
    def main(mode="sum", *arguments):
        if mode == "sum": print(sum(map(int, sys.stdin.read().split())))
        if mode == "raw": os.write(1, open(0, "rb").read().upper())
        if mode == "echo": print(*arguments, os.environ.get("NAME"), os.path.basename(os.getcwd()))
        if mode == "exit": sys.exit(int(arguments[0]) if arguments[0].isdigit() else arguments[0])
        if mode == "abort": print("lost"); os._exit(4)
        if mode == "raise": print("out", flush=True); 1 / 0
        if mode == "sleep": time.sleep(60)
        if mode == "spin":
            while True:
                try:
                    while True: pass
                except BaseException: pass
        if mode == "ask":
            try:
                while (line := input("> ")) != "quit": print(double(int(line)))
            except KeyboardInterrupt:
                print("interrupted")
        if mode == "handler":
            signal.signal(signal.SIGTERM, lambda *_: sys.exit(9))
            print("ready", flush=True)
            time.sleep(60)
        if mode == "state":
            logging.basicConfig(format="%(message)s")
            logging.warning("limit %d", sys.getrecursionlimit())
            sys.setrecursionlimit(5000)
            os.environ["NAME"] = "changed"
            atexit.register(print, "exit handler")
            threading.Thread(target=lambda: time.sleep(0.05) or print("thread")).start()
            global file
            file = open("unclosed.txt", "w")
            file.write("data")
    if __name__ == "__main__":
        main(*sys.argv[1:])
"""

BATCH_TESTS = """
    import os, subprocess, sys
    from unittest.mock import patch
    import pytest
    def run(*arguments, **options):
        return subprocess.run([sys.executable, "solution.py", *arguments], capture_output=True, text=True, **options)
    def test_input(): assert run(input="1 2\\n3").stdout == "6\\n"
    def test_descriptors(): assert subprocess.check_output(["python3", "-u", "solution.py", "raw"], input=b"ab") == b"AB"
    def test_arguments(tmp_path):
        command = [sys.executable, os.path.abspath("solution.py"), "echo", "a b"]
        output = subprocess.check_output(command, env={"NAME": "n"}, cwd=tmp_path, encoding="utf-8")
        assert output == f"a b n {tmp_path.name}\\n"
    def test_module(): assert subprocess.check_output([sys.executable, "-m", "solution"], input=b"4") == b"4\\n"
    def test_code(): assert subprocess.check_output([sys.executable, "-c", "import solution; print(solution.double(4))"]) == b"8\\n"
    def test_status():
        assert [run("exit", "3").returncode, run("exit", "why").stderr] == [3, "why\\n"]
        assert (run("abort").returncode, run("abort").stdout) == (4, "")
        with pytest.raises(subprocess.CalledProcessError): run("exit", "1", check=True)
        assert subprocess.run([sys.executable, "absent.py"], capture_output=True).returncode == 2
    def test_traceback():
        output = subprocess.run([sys.executable, "solution.py", "raise"], stdout=subprocess.PIPE, stderr=subprocess.STDOUT).stdout
        assert output.startswith(b"out\\nTraceback") and output.count(b'File "') == 2
        assert output.endswith(b"ZeroDivisionError: division by zero\\n")
    def test_timeout():
        for mode in "sleep", "spin":
            with pytest.raises(subprocess.TimeoutExpired): run(mode, timeout=0.3)
    def test_fresh_state():
        for _ in range(2):
            completed = run("state")
            assert (completed.stdout, completed.stderr) == ("thread\\nexit handler\\n", "limit 1000\\n")
            assert open("unclosed.txt").read() == "data" and "NAME" not in os.environ
    def test_patches_do_not_apply():
        import solution
        with patch("builtins.input", return_value="quit"), patch("solution.double", return_value=0):
            assert run("ask", input="2\\nquit\\n").stdout == "> 4\\n> "
            assert solution.double(1) == 0
    def test_files(tmp_path):
        (tmp_path / "in").write_text("5 5")
        with open(tmp_path / "in") as source, open(tmp_path / "out", "w") as target:
            assert subprocess.call([sys.executable, "solution.py"], stdin=source, stdout=target) == 0
        assert (tmp_path / "out").read_text() == "10\\n"
    def test_shell():
        assert os.popen("echo '1 2' | python3 solution.py").read() == "3\\n"
        assert os.system("python3 solution.py exit 3") == 3 << 8
        assert os.system("printf '7 1' | python3 solution.py > first.txt") == 0
        assert subprocess.getoutput("NAME=x python3 solution.py < first.txt") == "8"
    def test_wrong_answer(): assert run(input="1").stdout == "2\\n"
"""

START_PROGRAM = """
    import queue, signal, subprocess, sys, threading
    from subprocess import PIPE
    import solution
    def start(mode):
        return subprocess.Popen([sys.executable, "-u", "solution.py", mode], stdin=PIPE, stdout=PIPE, text=True, bufsize=1)
"""

# CPython misses a signal that arrives just before a blocking call, so these have no native run.
SIGNAL_TESTS = """
    def test_interrupt():
        with start("ask") as process:
            assert process.stdout.read(2) == "> "
            process.send_signal(signal.SIGINT)
            assert process.stdout.read() == "interrupted\\n"
    def test_signal_handler():
        process = start("handler")
        assert process.stdout.readline() == "ready\\n"
        process.terminate()
        assert process.wait(30) == 9
"""

INTERACTIVE_TESTS = """
    def test_dialog():
        first, second = start("ask"), start("ask")
        for number in range(50):
            for process in first, second:
                print(number, file=process.stdin)
                assert process.stdout.readline() == f"> {solution.double(number)}\\n"
        assert first.poll() is None
        first.stdin.write("quit\\n")
        assert (first.stdout.read(), first.wait()) == ("> ", 0)
        second.kill()
        assert second.wait() == -signal.SIGKILL
    def test_reader_thread():
        process, lines = start("ask"), queue.Queue()
        reader = threading.Thread(target=lambda: [lines.put(line) for line in process.stdout])
        reader.start()
        process.stdin.write("4\\n")
        assert lines.get(timeout=30) == "> 8\\n"
        process.stdin.write("quit\\n")
        reader.join()
"""


@sealed_and_unsealed
def test_program_runs_to_completion(proctor, sealed):
    assert_matches_native(proctor, PROGRAM, BATCH_TESTS, ["test_wrong_answer"], sealed=sealed)


@sealed_and_unsealed
def test_program_is_interactive(proctor, sealed):
    assert_matches_native(proctor, PROGRAM, START_PROGRAM + INTERACTIVE_TESTS, sealed=sealed)


@sealed_and_unsealed
def test_program_receives_signals(proctor, sealed):
    grade = proctor.grade_test_files(PROGRAM, START_PROGRAM + SIGNAL_TESTS, sealed=sealed)
    assert list_failures(grade) == []


RUN_TEST = """
    import subprocess, sys
    def test_it(): subprocess.run([sys.executable, "solution.py"], capture_output=True)
"""


@sealed_and_unsealed
@pytest.mark.parametrize(
    "statement, verdict",
    [
        ("pass", "pass"),
        ("__import__('sock' + 'et')", "policy_violation"),
        ("bytes(2**50)", "memory_limit"),
        ("while True: pass", "time_limit"),
        ("while True: print('x' * 9999)", "file_limit"),
    ],
)
def test_program_is_subject_to_policy_and_limits(proctor, sealed, statement, verdict):
    source = f"if __name__ == '__main__':\n    {statement}"
    limits = {"time": "1s", "disk": "1M"}
    grade = proctor.grade_test_files(source, RUN_TEST, sealed=sealed, limits=limits)
    assert list_verdicts(grade) == [verdict]


def test_rewritten_file_is_checked_against_policy(proctor):
    tests = RUN_TEST + "    def test_again(): test_it()"
    source = "import os\nos.remove('solution.py')\nopen('solution.py', 'w').write('import socket')"
    assert list_verdicts(proctor.grade_test_files(source, tests)) == ["pass", "policy_violation"]


@sealed_and_unsealed
def test_file_with_shebang_is_executable(proctor, sealed):
    tests = """
        from subprocess import getstatusoutput
        def test_it(): assert getstatusoutput("./solution.py 'a b'") == (0, "a b")
    """
    source = "import sys\nprint(sys.argv[1])"
    grades = proctor.batch_test_files(
        [f"#!/usr/bin/env python3\n{source}", source], tests, sealed=sealed
    )
    assert [grade["score"] for grade in grades] == [1, 0]


def test_program_runs_under_strict_policy(proctor):
    tests = """
        import subprocess
        def test_it(): assert subprocess.check_output(["python", "solution.py"], input=b"a") == b"aa\\n"
    """
    assert (
        list_failures(proctor.grade_test_files("print(2 * input())", tests, policy="strict")) == []
    )


@pytest.mark.parametrize(
    "command",
    ["python3 solution.py | sort", "python3 solution.py $HOME", "python3 -m pdb solution.py"],
)
def test_unsupported_command_needs_review(proctor, command):
    tests = f"import os\ndef test_it(): os.system({command!r})"
    (test,) = proctor.grade_test_files("", tests, module="solution")["tests"]
    assert test["needs_review"] and not test["score"]
