"""The `proctor repl` command, on a pseudo-terminal and with piped input."""

import contextlib
import os
import signal
import termios
from pathlib import Path

import pytest
from support import list_descendants, read_process_stat, wait_until
from terminal import Terminal

UP, LEFT, CTRL_C, CTRL_D = "\033[A", "\033[D", "\x03", "\x04"


@pytest.fixture
def open_repl(proctor):
    with contextlib.ExitStack() as stack:
        yield lambda *options, **env: stack.enter_context(
            contextlib.closing(Terminal(proctor, "repl", *options, **env))
        )


def test_line_editing_blocks_and_last_value_work(open_repl):
    terminal = open_repl()
    terminal.send_keys(f"'é' * 3{LEFT}1\r", ">>> 'é' * 13", repr("é" * 13), ">>>")
    terminal.send_keys("def f(n):\r", ">>> def f(n):", "...")
    terminal.send_keys("\treturn [n,\r", "...     return [n,", "...")
    terminal.send_keys("len(_)]\r\r", "... len(_)]", "...", ">>>")
    terminal.send_keys("f(1)\r", "[1, 13]", ">>>")
    terminal.send_keys("print('no end', end='')\r", "no end", ">>>")
    terminal.send_keys(CTRL_D)
    assert terminal.wait() == 0
    assert termios.tcgetattr(terminal.slave) == terminal.initial_settings


def test_completion_omits_forbidden_names(open_repl):
    terminal = open_repl()
    terminal.send_keys("import os, math; long_name = lambda: 1; 0\r", "0", ">>>")
    terminal.send_keys("long_n\t", ">>> long_name")
    terminal.send_keys(".__g\t", "__gt__", ">>> long_name.__g")
    assert b"__getattribute__" in terminal.raw_output and b"__globals__" not in terminal.raw_output
    terminal.send_keys("\x15math.sq\t(4)\r", ">>> math.sqrt(4)", "2.0", ">>>")
    terminal.send_keys("os.sy\t;breakp\t;os.listd\t", ">>> os.sy;breakp;os.listdir")
    terminal.send_keys("\x15import sock\t, stati\t", ">>> import sock, statistics")
    open_terminal = open_repl("--policy", "open")
    open_terminal.send_keys("import os; 0\r", "0", ">>>")
    open_terminal.send_keys("os.syst\t;breakp\t", ">>> os.system;breakpoint")


def test_history_persists_and_recalls_whole_block(open_repl, proctor):
    first = open_repl()
    first.send_keys("for n in 1, 2:\r    print(n)\r\r", "1", "2", ">>>")
    first.send_keys("6 * 7\r", "42", ">>>")
    history = proctor.scratch_directory / ".local/state/proctor/history.jsonl"
    assert history.stat().st_mode & 0o77 == 0
    history.write_bytes(b"\xef\xbb\xbf" + history.read_bytes().replace(b"\n", b"\r\n") + b'{"torn')
    second = open_repl()
    second.send_keys(UP, ">>> 6 * 7")
    second.send_keys(UP, ">>> for n in 1, 2:", "    print(n)")
    second.send_keys("\r\r", "1", "2", ">>>")
    second.send_keys("history()\r", "   1  for n in 1, 2:", "          print(n)", ">>>")
    open_repl().send_keys(UP, ">>> history()")


@pytest.mark.parametrize("end", ["\r", "\n", "\r\n"])
def test_bracketed_paste_is_one_entry_executed_on_enter(open_repl, end):
    terminal = open_repl()
    assert b"\033[?2004h" in terminal.raw_output
    text = end.join(["def f():", "\ta = 1", "", "\treturn a + 1", "f()"])
    terminal.send_keys(
        f"\033[200~{text}\033[201~", "        a = 1", "", "        return a + 1", "f()"
    )
    terminal.send_keys("\r", "f()", "2", ">>>")


def test_unbracketed_paste_keeps_block_intact(open_repl):
    open_repl().send_keys("def f():\r    a = 1\r\r    return a + 1\r\rf()\r", "2", ">>>")


def test_ctrl_c_preserves_session(open_repl):
    terminal = open_repl("--time", "20s")
    terminal.send_keys("n = 0\rif half:\r  a line", "...   a line")
    terminal.send_keys(CTRL_C, "KeyboardInterrupt", ">>>")
    terminal.send_keys(
        "print('go')\rwhile n < 10**10: n += 1; n == 1 and print('going')\r\r", "going"
    )
    terminal.send_keys(CTRL_C, "KeyboardInterrupt", ">>>")
    terminal.send_keys("m = n; n > 0\r", "True", ">>>")
    terminal.send_keys("n = -1; print('deep'); sum(iter(int, 1))\r", "deep")
    terminal.send_keys(CTRL_C, "The variables are as they were before this entry.", ">>>")
    terminal.send_keys("n == m\r", "True", ">>>")


def test_input_is_read_by_host(open_repl):
    terminal = open_repl()
    terminal.send_keys("input('Name? ')\r", "Name?")
    terminal.send_keys("Ada\r", "Name? Ada", "'Ada'", ">>>")
    terminal.send_keys("input('Again? ')\r", "Again?")
    terminal.send_keys(CTRL_C, "KeyboardInterrupt", ">>>")
    terminal.send_keys("input('Last? ')\r", "Last?")
    terminal.send_keys(CTRL_D, "EOFError: EOF when reading a line", ">>>")
    terminal.send_keys("exit(4)\r")
    assert terminal.wait() == 4


def test_resize_redraws_line_and_completions(open_repl):
    terminal = open_repl()
    terminal.send_keys("import math\r", ">>> import math", ">>>")
    terminal.send_keys("math.log\t", "log    log10  log1p  log2", ">>> math.log")
    output_size = len(terminal.raw_output)
    terminal.resize(20)
    wait_until(lambda: terminal.lines and len(terminal.raw_output) > output_size)
    terminal.send_keys("\t", "log    log10", "log1p  log2", ">>> math.log")
    terminal.send_keys("2(1024 * 1024 * 4)", ">>> math.log2(1024 *", " 1024 * 4)")
    terminal.send_keys("\x01-\r", ">>> -math.log2(1024", "* 1024 * 4)", "-22.0", ">>>")


def test_sandbox_has_no_terminal_and_cannot_emit_escapes(open_repl):
    terminal = open_repl("--policy", "open")
    terminal.send_keys("import os; [fd for fd in range(256) if os.isatty(fd)]\r", "[]", ">>>")
    start = len(terminal.raw_output)
    terminal.send_keys(
        r"print('\033]0;A\7'); globals()['zz\033]0;B'] = 1; raise OSError('\033]0;C')" "\r"
    )
    terminal.send_keys("zz\t\x15'done'\r", "'done'", ">>>")
    assert b"\033]" not in terminal.raw_output[start:] and b"\033[31mOSError" in terminal.raw_output
    plain = open_repl(NO_COLOR="1")
    plain.send_keys("1 / 0\r", "ZeroDivisionError: division by zero", ">>>")
    assert (
        b"m>>>" in terminal.raw_output
        and b"m>>>" not in plain.raw_output
        and b"\033[31m" not in plain.raw_output
    )


def test_suspend_restores_terminal_settings(open_repl):
    terminal = open_repl()
    terminal.send_keys("6 *", ">>> 6 *")
    terminal.process.send_signal(signal.SIGTSTP)
    wait_until(lambda: read_process_stat(terminal.process.pid)[0] == "T")
    assert termios.tcgetattr(terminal.slave) == terminal.initial_settings
    terminal.process.send_signal(signal.SIGCONT)
    terminal.send_keys(" 7\r", "42", ">>>")


def test_sighup_saves_session_and_leaves_no_process(open_repl, proctor):
    terminal = open_repl("--session", "s")
    terminal.send_keys("x = 5; x\r", "5", ">>>")
    process_tree = list_descendants(terminal.process.pid)
    os.kill(terminal.process.pid, signal.SIGHUP)
    assert terminal.wait() == 128 + signal.SIGHUP
    assert process_tree and not any(Path(f"/proc/{pid}").exists() for pid in process_tree)
    open_repl("--session", "s").send_keys("x\r", "5", ">>>")


def test_failed_save_returns_to_prompt(open_repl):
    terminal = open_repl("--session", "s", "--policy", "open")
    terminal.send_keys(
        "import os; x = 5; bad = type('A', (), {'__reduce__': lambda _: os._exit(0)})(); x\r",
        "5",
        ">>>",
    )
    terminal.send_keys(CTRL_D)
    wait_until(
        lambda: "could not be saved" in "".join(terminal.lines) and terminal.lines[-1] == ">>>"
    )
    terminal.send_keys("del bad; x + 1\r", "6", ">>>")
    terminal.send_keys(CTRL_D)
    assert terminal.wait() == 0
    open_repl("--session", "s").send_keys("x\r", "5", ">>>")


SCRIPT = '''\
import asyncio
def f(n):
    """One (

    two"""

    # it's a comment
    return n + \\
        1
if f(1) == 3:
    print("no")

else:
    print("yes")

match f(0):
    case 1: print({"a":
"]"})

who = input()
Ada
who; await asyncio.sleep(0, who * 2)
1 / 0
'unfinished
@staticmethod
def g(): return "end"

g()
for n in [1]:
    print(n)'''


@pytest.mark.parametrize(
    "encode_variant",
    [
        str,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
    ],
)
def test_piped_input_is_split_into_entries(proctor, encode_variant):
    completed = proctor("repl", input=encode_variant(SCRIPT))
    assert (completed.returncode, completed.stdout) == (0, "yes\n{'a': ']'}\n'AdaAda'\n'end'\n1\n")
    assert (
        "    1 / 0\nZeroDivisionError" in completed.stderr
        and "unterminated string" in completed.stderr
    )
    assert ">>>" not in completed.stderr and "\033" not in completed.stderr
    assert not (proctor.scratch_directory / ".local").exists()


def test_builtin_commands_print_expected_output(proctor):
    completed = proctor(
        "repl", "--time", "2s",
        input="help\nx = open('a.txt', 'w').write('hi')\nartifacts\nstats()\npolicy\n"
        "policy = 'mine'\npolicy\nreset\nx\nartifacts\nquit\nprint('never')\n",
    )  # fmt: skip
    for expected in "history", "a.txt", "(limit 2s)", "time=2s", "'mine'", "written no files":
        assert expected in completed.stdout
    assert "NameError" in completed.stderr and "never" not in completed.stdout.split()


def test_oversized_entry_is_refused(proctor):
    assert proctor("repl", input=f"len('{'a' * 900_000}')").stdout == "900000\n"
    completed = proctor("repl", input=f"len('{'a' * 2_000_000}')")
    assert (completed.returncode, completed.stdout) == (
        2,
        "",
    ) and "limit of 1 MB" in completed.stderr
