"""The subprocess.Popen of a test that starts Python. The program runs in the sandbox."""

from __future__ import annotations

import errno
import functools
import inspect
import io
import itertools
import os
import signal
import subprocess
import sys
import threading
import time

import _proctor_native as native
from _proctor import command_line, programs, state_sync

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from _proctor.command_line import Command
    from _proctor.submission import Submission

# A program runs for at most this long at a time, so that other programs and threads get a turn.
TIME_SLICE_SECONDS = 0.25
IDLE_SECONDS = 0.002
MAX_SHEBANG_SIZE = 256
# Above the kernel's largest PID, so that os.kill with a program's `pid` reaches no process.
program_ids = itertools.count(1 << 23)
advance_lock = threading.RLock()


class Pipe(io.RawIOBase):
    """The test's end of the standard stream `fd` of `process`."""

    def __init__(self, process: ProgramProcess, fd: int) -> None:
        self.process = process
        self.fd = fd

    def readable(self) -> bool:
        return self.fd != 0

    def writable(self) -> bool:
        return self.fd == 0

    def fileno(self) -> int:
        reason = "the pipes of a program that a test starts have no file descriptor"
        if self.process.submission.sealed:
            native.raise_refusal(reason)
        raise io.UnsupportedOperation(reason)

    def write(self, data: Any) -> int:
        if self.process.returncode is not None:
            raise BrokenPipeError(errno.EPIPE, os.strerror(errno.EPIPE))
        with advance_lock:
            self.process.pending_input += data
            self.process.advance(TIME_SLICE_SECONDS)
        return len(data)

    def readinto(self, buffer: Any) -> int:
        output = self.process.outputs[self.fd]
        self.process.advance_until(lambda: bool(output), None, stops_at_output=True)
        with advance_lock:
            size = min(len(buffer), len(output))
            buffer[:size] = output[:size]
            del output[:size]
        return size

    def close(self) -> None:
        self.process.is_input_closed |= self.fd == 0
        super().close()


def read_input(source: Any) -> bytes:
    """Return the remaining bytes of `source`, the stdin argument of Popen."""
    if source in (None, subprocess.PIPE, subprocess.DEVNULL):
        return b""
    buffer = getattr(source, "buffer", source)
    if isinstance(getattr(buffer, "raw", buffer), Pipe):
        return bytes(buffer.read())
    with open(source if isinstance(source, int) else source.fileno(), "rb", closefd=False) as file:
        return file.read()


def check_shebang(path: str) -> None:
    """Raise OSError, as execve does, unless the first line of the file `path` names Python."""
    with open(path, "rb") as file:
        line = file.readline(MAX_SHEBANG_SIZE)
    if not line.startswith(b"#!") or b"python" not in line:
        raise OSError(errno.ENOEXEC, "the file does not start with #!/usr/bin/env python3", path)


class ProgramProcess(subprocess.Popen):  # type: ignore[type-arg]
    """A Popen whose process is a program of _proctor.programs. Every reply is untrusted."""

    def start(self, submission: Submission, command: Command, options: dict[str, Any]) -> None:
        """Start `command`. `options` has the value of each parameter of Popen."""
        self.submission, self.args, self.pid = submission, options["args"], next(program_ids)
        self.returncode = self.stdin = self.stdout = self.stderr = None
        self.status: int | None = None
        self.encoding, self.errors = options["encoding"], options["errors"]
        self.text_mode = any(
            options[name] for name in ("text", "universal_newlines", "encoding", "errors")
        )
        self.is_waiting_for_input = self.has_communicated = False
        self.outputs = {1: bytearray(), 2: bytearray()}
        # The file to which each stream that is no pipe is copied.
        self.output_files: dict[int, Any] = {}
        directory = os.path.join(os.getcwd(), os.fsdecode(options["cwd"] or ""), command.directory)
        os.listdir(directory)  # Popen raises if it cannot enter the directory.
        if command.needs_shebang:
            check_shebang(os.path.join(directory, command.operand))
        merges_stderr = self.connect_streams(command, options, directory)
        variables = os.environ if options["env"] is None else options["env"]
        environment = {os.fsdecode(name): os.fsdecode(value) for name, value in variables.items()}
        if command.option == "-m":
            path = os.path.join(submission.working_directory, f"{command.operand}.py")
            command.option, command.operand = "", path
        argv = (command.option or command.operand, *command.arguments)
        submission.call_function(
            programs.start_program,
            self.pid,
            (command.option, command.operand, argv),
            submission.path,
            tuple((environment | command.variables).items()),
            directory,
            merges_stderr,
        )
        self.advance(TIME_SLICE_SECONDS)

    def connect_streams(self, command: Command, options: dict[str, Any], directory: str) -> bool:
        """Create the pipes and open the redirections. Return whether stderr goes to stdout."""
        redirections = {
            fd: (path and os.path.join(directory, path), mode)
            for fd, (path, mode) in command.redirections.items()
        }
        if 0 in redirections:
            with open(redirections[0][0], "rb") as file:
                command.input_data = file.read()
        has_input = command.input_data is not None
        self.pending_input = bytearray(command.input_data or b"")
        self.pending_input += b"" if has_input else read_input(options["stdin"])
        self.is_input_closed = has_input or options["stdin"] != subprocess.PIPE
        for fd, name in enumerate(("stdin", "stdout", "stderr")):
            stream = options[name]
            if stream == subprocess.PIPE:
                setattr(self, name, self.open_pipe(fd, options["bufsize"]))
            if fd and redirections.get(fd, ("",))[0]:
                self.output_files[fd] = open(*redirections[fd])  # noqa: SIM115
            elif fd and stream == subprocess.DEVNULL:
                self.output_files[fd] = io.BytesIO()
            elif fd and stream not in (subprocess.PIPE, subprocess.STDOUT):
                stream = fd if stream is None else stream
                target_fd = os.dup(stream if isinstance(stream, int) else stream.fileno())
                self.output_files[fd] = open(target_fd, "wb")  # noqa: SIM115
        return (
            not redirections[2][0]
            if 2 in redirections
            else bool(options["stderr"] == subprocess.STDOUT)
        )

    def open_pipe(self, fd: int, buffer_size: int) -> Any:
        stream: Any = Pipe(self, fd)
        if buffer_size != 0:
            stream = io.BufferedReader(stream) if fd else io.BufferedWriter(stream)
        if not self.text_mode:
            return stream
        line_buffering = buffer_size == 1 and not fd
        return io.TextIOWrapper(
            stream, self.encoding, self.errors, None, line_buffering, write_through=not fd
        )

    def advance(
        self, timeout: float, signal_number: int = 0, stops_at_output: bool = False
    ) -> None:
        """Send the pending input, and let the program run for at most `timeout` seconds."""
        with advance_lock:
            if self.status is not None:
                return
            data, self.pending_input = bytes(self.pending_input), bytearray()
            arguments = (
                self.pid,
                data,
                self.is_input_closed,
                signal_number,
                timeout,
                stops_at_output,
            )
            try:
                reply = self.submission.call_function(programs.advance_program, *arguments)
                match reply:
                    case (bytes(), bytes(), int() | None, bool()) if type(reply) is tuple:
                        stdout, stderr, status, self.is_waiting_for_input = reply
                    case _:
                        native.raise_refusal("the sandbox sent an invalid state of a program")
            except BaseException:
                self.set_status(-signal.SIGKILL)
                raise
            for fd, output in ((1, stdout), (2, stderr)):
                if fd in self.output_files:
                    self.output_files[fd].write(output)
                    self.output_files[fd].flush()
                else:
                    self.outputs[fd] += output
            if status is not None:
                self.set_status(int.__index__(status))

    def set_status(self, status: int) -> None:
        self.status = status
        for file in self.output_files.values():
            file.close()

    def advance_until(
        self, is_done: Callable[[], bool], timeout: float | None, stops_at_output: bool = False
    ) -> None:
        """Run the program until `is_done` or it ends. Raise TimeoutExpired after `timeout`."""
        end_time = time.monotonic() + (float("inf") if timeout is None else timeout)
        while self.status is None and not is_done():
            remaining = end_time - time.monotonic()
            if timeout is not None and remaining <= 0:
                output, stderr = (bytes(self.outputs[fd]) or None for fd in (1, 2))
                raise subprocess.TimeoutExpired(self.args, timeout, output, stderr)
            if self.is_waiting_for_input and not self.is_input_closed:
                threading.Event().wait(IDLE_SECONDS)
            self.advance(min(remaining, TIME_SLICE_SECONDS), 0, stops_at_output)

    def poll(self) -> int | None:
        self.advance(TIME_SLICE_SECONDS)
        self.returncode = self.status
        return self.status

    def wait(self, timeout: float | None = None) -> Any:
        self.advance_until(lambda: False, timeout)
        return self.poll()

    def communicate(self, input: Any = None, timeout: float | None = None) -> tuple[Any, Any]:
        if self.has_communicated and input:
            raise ValueError("Cannot send input after starting communication")
        self.has_communicated = True
        stdin: Any = self.stdin
        if stdin and not stdin.closed:
            if self.returncode is None:
                stdin.flush()
            if input:
                self.pending_input += (
                    input.encode(stdin.encoding, stdin.errors)
                    if self.text_mode
                    else memoryview(input)
                )
            stdin.close()
        self.wait(timeout)
        results = []
        for stream in (self.stdout, self.stderr):
            results.append(stream and ("" if self.text_mode else b""))
            if stream and not stream.closed:
                with stream:
                    results[-1] = stream.read()
        return results[0], results[1]

    def send_signal(self, sig: int) -> None:
        self.advance(TIME_SLICE_SECONDS, int(sig))

    def __exit__(self, *exception: object) -> None:
        for stream in (self.stdout, self.stderr, self.stdin):
            if stream:
                stream.close()
        self.wait()


def find_command(submission: Submission, args: Any, is_shell: bool) -> Command | None:
    """Return the command that `args` describes, or None unless the sandbox can run it."""
    is_single = isinstance(args, (str, bytes, os.PathLike))
    words = [os.fsdecode(word) for word in ([args] if is_single else args)]
    if is_shell:
        command = command_line.parse_shell_command(words[0])
    elif len(words) == 3 and os.path.basename(words[0]) in ("sh", "bash") and words[1] == "-c":
        command = command_line.parse_shell_command(words[2])
    else:
        command = command_line.parse_arguments(words, command_line.Command())
    if command and command.option == "-m":
        path = os.path.join(submission.working_directory, f"{command.operand}.py")
        return command if path == submission.path or os.path.isfile(path) else None
    if command and command.option == "-c":
        from _proctor.file_execution import find_submission_text

        if find_submission_text(submission, command.operand) is not None:
            command.option = "-"
    return command


def is_called_by_submission(submission: Submission) -> bool:
    """Return whether the nearest caller outside the libraries is an unsealed submission."""
    frame = sys._getframe()
    while frame.f_back and frame.f_code.co_filename.startswith(("/", "<")):
        if submission.suite.find_unit(frame.f_code.co_filename):
            return False
        frame = frame.f_back
    return frame.f_code.co_filename == os.path.basename(submission.path)


def redirect_python_commands(submission: Submission) -> None:
    """Make Popen and os.system run the tests' Python commands in the sandbox of `submission`."""
    initialize_popen = subprocess.Popen.__init__
    signature = inspect.signature(initialize_popen)

    @functools.wraps(initialize_popen)
    def initialize_process(process: Any, /, *args: Any, **keywords: Any) -> None:
        bound = signature.bind(process, *args, **keywords)
        bound.apply_defaults()
        options = bound.arguments
        command = find_command(submission, options["args"], options["shell"])
        if not command or is_called_by_submission(submission):
            initialize_popen(process, *args, **keywords)
            return
        process.__class__ = ProgramProcess
        process.start(submission, command, options)

    def handle_system(original: Any, _: object, command: str) -> object:
        if is_called_by_submission(submission) or not find_command(submission, command, True):
            return original(command)
        status = subprocess.call(command, shell=True)
        return -status if status < 0 else status << 8

    subprocess.Popen.__init__ = initialize_process  # type: ignore[assignment]
    state_sync.wrap_function(os, "system", handle_system)
