"""Runs the submission as a program inside its sandbox, which cannot start a process.

A program is a thread with its own ProcessState, and its standard streams are unnamed files. It
runs only during `advance_program`, and is paused at other times so that tests find their own state.
"""

from __future__ import annotations

import _imp
import atexit
import io
import os
import signal
import sys
import threading
import time
from contextlib import ExitStack, suppress

import _proctor_sandbox as sandbox
from _proctor import program_main
from _proctor.process_state import ProcessState, suspend_patches

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import FrameType
    from typing import Any

POLL_SECONDS = 0.002
# The time for which a thread in a long C call is awaited, after it was told to pause or to end.
STOP_TIMEOUT_SECONDS = 0.2
# A thread is not stopped in these modules, where it may hold a lock that other threads need.
UNINTERRUPTIBLE_MODULES = ("_proctor", "threading", "importlib", "_frozen_importlib", "_weakrefset")
BLOCKING_FUNCTIONS = ("wait", "join", "_wait_for_tstate_lock")
IGNORED_SIGNALS = (signal.SIGCHLD, signal.SIGCONT, signal.SIGURG, signal.SIGWINCH)

# The programs that have not been released, by ID.
programs: dict[int, Program] = {}
thread_context = threading.local()


class StandardInput(io.FileIO):
    """Raises the exception of a signal handler that interrupts a read, in place of EIO."""

    def read_or_raise(self, read: Callable[..., Any], *args: object) -> Any:
        try:
            return read(*args)
        except OSError as error:
            raise vars(thread_context).pop("interruption", error) from None

    def readinto(self, buffer: Any) -> Any:
        return self.read_or_raise(super().readinto, buffer)

    def readall(self) -> Any:
        return self.read_or_raise(super().readall)


def open_standard_stream(fd: int, is_unbuffered: bool) -> io.TextIOWrapper:
    raw = io.FileIO(fd, "w", closefd=False) if fd else StandardInput(fd, closefd=False)
    raw.name = ("<stdin>", "<stdout>", "<stderr>")[fd]
    buffer: Any = (
        io.BufferedReader(raw) if not fd else raw if is_unbuffered else io.BufferedWriter(raw)
    )
    errors = "backslashreplace" if fd == 2 else "surrogateescape"
    return io.TextIOWrapper(buffer, "utf-8", errors, "\n", fd == 2, is_unbuffered)


class Program:
    """One start of `python3 OPTION OPERAND`. See start_program for the parameters."""

    def __init__(self, command: tuple[str, str, tuple[str, ...]], submission_path: str) -> None:
        self.option, self.operand, self.argv = command
        self.submission_path = submission_path
        self.condition = threading.Condition()
        self.main_thread = threading.Thread(target=self.run_main, name="MainThread", daemon=False)
        self.threads = {self.main_thread}
        # The threads that existed when the program last resumed, or None while it is paused.
        self.other_threads: set[threading.Thread] | None = None
        self.is_running = self.is_input_closed = self.is_waiting_for_input = False
        self.status: int | None = None
        self.fatal_error: BaseException | None = None
        self.input_size = 0
        self.output_offsets = [0, 0]
        self.streams: list[io.TextIOWrapper] = []
        self.exit_handlers = program_main.ExitHandlers()
        self.signal_handlers: dict[int, Any] = {signal.SIGINT: signal.default_int_handler}
        self.pending_signals: list[int] = []
        self.alarm_time = self.alarm_interval = 0.0

    def create_state(
        self, environment: dict[str, str], directory: str, merges_stderr: bool
    ) -> None:
        home = os.path.dirname(self.submission_path)
        fds = [os.open(home, os.O_TMPFILE | os.O_RDWR, 0o600) for _ in range(3 - merges_stderr)]
        self.fds = fds
        self.is_unbuffered = bool(environment.get("PYTHONUNBUFFERED"))
        state = self.state = ProcessState([*fds, fds[1]][:3], environment, directory)
        finders = [finder for finder in sys.meta_path if "_proctor" not in type(finder).__module__]
        search_path = list(sys.path)
        if sandbox.get_restricted_builtins() is None:
            script_path = os.path.join(directory, "" if self.option else self.operand)
            search_path.insert(0, os.path.dirname(script_path))
        state.set_attributes(
            sys,
            argv=list(self.argv),
            path=search_path,
            meta_path=[program_main.SubmissionFinder(self.submission_path), *finders],
            excepthook=sys.__excepthook__,
            **{
                key: None for name in ("stdin", "stdout", "stderr") for key in (name, f"__{name}__")
            },
        )
        state.set_attributes(os, _exit=self.exit_immediately)
        state.set_attributes(time, sleep=self.sleep)
        handlers = self.exit_handlers
        state.set_attributes(atexit, register=handlers.register, unregister=handlers.unregister)
        state.set_attributes(threading, _main_thread=self.main_thread, _threading_atexits=[])
        state.set_attributes(
            signal,
            signal=self.set_signal_handler,
            getsignal=lambda number: self.signal_handlers.get(number, signal.SIG_DFL),
            alarm=lambda seconds: round(self.set_timer(signal.ITIMER_REAL, seconds)[0]),
            setitimer=self.set_timer,
        )

    # These methods run in the program's threads.

    def run_main(self) -> None:
        status = 0
        try:
            self.streams = [open_standard_stream(fd, self.is_unbuffered) for fd in range(3)]
            for name, stream in zip(("stdin", "stdout", "stderr"), self.streams, strict=True):
                vars(sys).update({name: stream, f"__{name}__": stream})
            program_main.execute_main(self.option, self.operand, self.submission_path)
        except BaseException as error:
            status = 1
            with suppress(BaseException):
                status = self.handle_exception(error)
        if self.status is None:
            with suppress(BaseException):
                self.shut_down()
            self.end(status)

    def handle_exception(self, error: BaseException) -> int:
        if self.status is not None:
            return self.status
        # A file that the policy hides is only missing, which a test may expect.
        if sandbox.is_violation_or_limit(error) and not isinstance(error, FileNotFoundError):
            self.fatal_error = error
        return program_main.report_exception(error)

    def shut_down(self) -> None:
        for function in reversed(vars(threading)["_threading_atexits"]):
            function()
        while threads := [
            thread for thread in self.list_threads() - {self.main_thread} if not thread.daemon
        ]:
            threads[0].join()
        self.exit_handlers.run_all()
        program_main.release_modules()
        for stream in (sys.stdout, sys.stderr, *self.streams):
            with suppress(Exception):
                stream.flush()

    def wait_until(self, is_ready: Callable[[], bool], end_time: float | None = None) -> None:
        """Block until the program is running, and `is_ready` or the time is `end_time`.

        Run signal handlers meanwhile, and raise SystemExit if the program ends.
        """
        is_main = threading.current_thread() is self.main_thread
        while True:
            with self.condition:
                if self.status is not None:
                    raise SystemExit
                timeout = None if end_time is None else end_time - time.monotonic()
                if not (self.is_running and is_main and self.pending_signals):
                    if self.is_running and (is_ready() or (timeout is not None and timeout <= 0)):
                        return
                    self.condition.wait(timeout if self.is_running else None)
                    continue
                number = self.pending_signals.pop(0)
            self.signal_handlers[number](number, sys._getframe())

    def wait_for_input(self) -> bool:
        """Block until there is unread input or no more will arrive. Return whether there is some."""

        def has_input() -> bool:
            return os.lseek(self.fds[0], 0, os.SEEK_CUR) < self.input_size

        def is_ready() -> bool:
            self.is_waiting_for_input = not has_input() and not self.is_input_closed
            return not self.is_waiting_for_input

        self.wait_until(is_ready)
        return has_input()

    def sleep(self, seconds: float) -> None:
        if seconds < 0:
            raise ValueError("sleep length must be non-negative")
        self.wait_until(lambda: False, time.monotonic() + seconds)

    def exit_immediately(self, status: int) -> None:
        self.end(status & 0xFF)
        raise SystemExit

    def set_signal_handler(self, number: int, handler: object) -> object:
        previous = self.signal_handlers.get(number, signal.SIG_DFL)
        self.signal_handlers[number] = handler
        return previous

    def set_timer(self, which: int, seconds: float, interval: float = 0) -> tuple[float, float]:
        if which != signal.ITIMER_REAL:
            raise signal.ItimerError("a program that a test starts can use only ITIMER_REAL")
        now = time.monotonic()
        previous = max(self.alarm_time - now, 0), self.alarm_interval
        self.alarm_time, self.alarm_interval = seconds and now + seconds, interval
        return previous

    # These methods run in any thread.

    def list_threads(self) -> set[threading.Thread]:
        """Return the program's live threads, which include those started since it resumed."""
        live_threads = set(threading.enumerate())
        if self.other_threads is not None:
            self.threads |= live_threads - self.other_threads
        return self.threads & live_threads

    def end(self, status: int) -> None:
        """Set the exit status, discard the buffered output and make every thread exit."""
        if self.status is not None:
            return
        for stream in self.streams:
            with suppress(ValueError):
                getattr(stream.buffer, "raw", stream.buffer).close()
        with self.condition:
            self.status = status
            self.condition.notify_all()
        if self.list_threads() - {threading.current_thread()} or self.main_thread.is_alive():
            sandbox.interrupt_threads(on_interruption)

    # These methods run in the thread that controls the program.

    def send_signal(self, number: int) -> None:
        handler = self.signal_handlers.get(number, signal.SIG_DFL)
        if callable(handler) and number != signal.SIGKILL:
            with self.condition:
                self.pending_signals.append(number)
                self.is_waiting_for_input = False
                self.condition.notify_all()
            sandbox.interrupt_threads(on_interruption)
        elif handler != signal.SIG_IGN and number not in IGNORED_SIGNALS:
            self.end(-number)

    def is_idle(self) -> bool:
        """Return whether each of the program's threads is blocked in the threading module."""
        frames = sys._current_frames()
        top_frames = (frames.get(thread.ident or 0) for thread in self.list_threads())
        return all(
            frame.f_globals is vars(threading) and frame.f_code.co_name in BLOCKING_FUNCTIONS
            for frame in top_frames
            if frame
        )

    def has_output(self) -> bool:
        sizes = (os.fstat(fd).st_size for fd in self.fds[1:])
        return any(size > offset for size, offset in zip(sizes, self.output_offsets, strict=False))

    def take_output(self, index: int) -> bytes:
        """Return the new bytes of stdout if `index` is 0, and those of stderr if it is 1."""
        if index + 1 == len(self.fds):
            return b""
        fd, offset = self.fds[index + 1], self.output_offsets[index]
        data = os.pread(fd, max(os.fstat(fd).st_size - offset, 0), offset)
        self.output_offsets[index] += len(data)
        return data

    def run(self, signal_number: int, timeout: float, stops_at_output: bool) -> None:
        """Resume the program, until it ends or waits for input, or for `timeout` seconds."""
        end_time = time.monotonic() + timeout
        self.other_threads = set(threading.enumerate()) - self.threads
        with self.condition:
            self.is_running, self.is_waiting_for_input = True, False
            self.condition.notify_all()
        if not self.main_thread.ident:
            self.main_thread.start()
        if signal_number:
            self.send_signal(signal_number)
        delay = POLL_SECONDS / 32
        while self.status is None and time.monotonic() < end_time:
            real_sleep(delay)
            delay = min(2 * delay, POLL_SECONDS)
            if 0 < self.alarm_time <= time.monotonic():
                self.set_timer(signal.ITIMER_REAL, self.alarm_interval, self.alarm_interval)
                self.send_signal(signal.SIGALRM)
            if (self.is_waiting_for_input and self.is_idle()) or (
                stops_at_output and self.has_output()
            ):
                break

    def pause(self) -> None:
        with self.condition:
            self.is_running = False
        if self.list_threads():
            sandbox.interrupt_threads(on_interruption)
        end_time = time.monotonic() + STOP_TIMEOUT_SECONDS
        while time.monotonic() < end_time:
            if self.is_idle() if self.status is None else not self.list_threads():
                break
            real_sleep(POLL_SECONDS / 32)
        self.other_threads = None


def real_sleep(seconds: float) -> None:
    """Sleep without time.sleep, which a running program has replaced."""
    threading.Event().wait(seconds)


def find_current_program() -> Program | None:
    thread = threading.current_thread()
    return next(
        (program for program in programs.values() if thread in program.list_threads()), None
    )


def on_interruption(frame: FrameType) -> bool:
    if str(frame.f_globals.get("__name__")).startswith(UNINTERRUPTIBLE_MODULES) or _imp.lock_held():
        return False
    if program := find_current_program():
        program.wait_until(lambda: True)
    return True


def on_end_of_input() -> bool:
    program = find_current_program()
    try:
        return program is not None and program.wait_for_input()
    except BaseException as error:
        thread_context.interruption = error
        raise


def start_program(
    program_id: int,
    command: tuple[str, str, tuple[str, ...]],
    submission_path: str,
    environment: tuple[tuple[str, str], ...],
    directory: str,
    merges_stderr: bool,
) -> None:
    """Create a paused program. `command` holds the arguments of execute_main, and sys.argv."""
    for other_id, other in list(programs.items()):
        if other.status is not None and not other.list_threads():
            del programs[other_id]
    with ExitStack() as stack:
        suspend_patches(stack)
        program = Program(command, submission_path)
        program.create_state(dict(environment), directory, merges_stderr)
    programs[program_id] = program
    sandbox.set_eof_callback(on_end_of_input)


def advance_program(
    program_id: int,
    data: bytes,
    closes_input: bool,
    signal_number: int,
    timeout: float,
    stops_at_output: bool,
) -> tuple[bytes, bytes, int | None, bool]:
    """Append `data` to a program's input, send `signal_number` unless it is 0, and let it run.

    Return its new stdout and stderr, its exit status or None, and whether it waits for input. Raise
    the exception of a policy violation or an exceeded limit that ended the program.
    """
    program = programs[program_id]
    with ExitStack() as stack:
        suspend_patches(stack)
        while data:
            size = os.pwrite(program.fds[0], data, program.input_size)
            program.input_size, data = program.input_size + size, data[size:]
        program.is_input_closed = closes_input
        program.state.install(stack)
        stack.callback(program.pause)
        program.run(signal_number, timeout, stops_at_output)
    status, stdout, stderr = program.status, program.take_output(0), program.take_output(1)
    if status is not None:
        for fd in program.fds:
            os.close(fd)
    if program.fatal_error:
        raise program.fatal_error
    return stdout, stderr, status, program.is_waiting_for_input
