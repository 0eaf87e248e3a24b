"""Manages the one `proctor serve --stdio` process that all threads of this process share."""

from __future__ import annotations

import atexit
import contextlib
import itertools
import json
import os
import shutil
import socket
import subprocess
import threading
from concurrent.futures import Future, InvalidStateError
from pathlib import Path

from proctor.results import Json, ProctorError


def find_program() -> str:
    checkout_program = str(Path(__file__).resolve().parents[2].parent / "build/proctor")
    program = (
        os.environ.get("PROCTOR_BIN") or shutil.which("proctor") or shutil.which(checkout_program)
    )
    if not program:
        raise ProctorError("proctor is not on PATH; install it, or set PROCTOR_BIN or PROCTOR_URL")
    return program


class Server:
    """A server process. Its sockets are unbuffered, because a fork would inherit a buffer's lock."""

    def __init__(self) -> None:
        command = [find_program(), "serve", "--stdio", "--trusted", "--quiet"]
        self.connection, child_connection = socket.socketpair()
        self.stderr_socket, child_stderr = socket.socketpair()
        self.connection.settimeout(None)
        self.stderr_socket.settimeout(None)
        with child_connection, child_stderr:
            os.set_blocking(child_connection.fileno(), True)
            try:
                # A new session keeps Ctrl-C from the server, so that it cancels only the call.
                self.process = subprocess.Popen(
                    command,
                    stdin=child_connection.fileno(),
                    stdout=child_connection.fileno(),
                    stderr=child_stderr.fileno(),
                    start_new_session=True,
                )
            except OSError as error:
                self.close_sockets()
                raise ProctorError(f"cannot start {command[0]}: {error.strerror}") from error
        self.request_ids = itertools.count()
        self.pending: dict[int, Future[Json]] = {}
        self.send_lock = threading.RLock()
        self.failure: str | None = None
        threading.Thread(target=self.read_replies, name="proctor", daemon=True).start()

    def close_sockets(self) -> None:
        self.connection.close()
        self.stderr_socket.close()

    def send_line(self, line: bytes) -> None:
        with self.send_lock:
            try:
                self.connection.sendall(line + b"\n", socket.MSG_NOSIGNAL)
            except OSError:
                pass  # The server has exited; `read_replies` fails the pending requests.
            except BaseException:
                # Terminate the partial line, which would otherwise corrupt the next request.
                self.connection.send(b"\n", socket.MSG_NOSIGNAL)
                raise

    def submit_request(self, operation: str, body: bytes, session: str) -> Future[Json]:
        request_id = next(self.request_ids)
        future = self.pending[request_id] = Future[Json]()

        def send_cancellation(_: object) -> None:
            if future.cancelled():
                self.send_line(b'{"id": %d, "op": "cancel"}' % request_id)

        future.add_done_callback(send_cancellation)
        prefix = f'{{"id": {request_id}, "op": "{operation}"' + (
            session and f', "session": "{session}"'
        )
        self.send_line(prefix.encode() + (b"}" if body == b"{}" else b", " + body[1:]))
        if self.failure:
            self.resolve_future({"id": request_id, "error": self.failure})
        return future

    def resolve_future(self, reply: Json) -> None:
        future = self.pending.pop(reply["id"], None)
        with contextlib.suppress(InvalidStateError):
            if future and "result" in reply:
                future.set_result(reply["result"])
            elif future:
                future.set_exception(ProctorError(reply["error"], reply.get("status")))

    def read_replies(self) -> None:
        buffer = bytearray()
        with contextlib.suppress(OSError):
            while chunk := self.connection.recv(1 << 16):
                *line_ends, partial_line = chunk.split(b"\n")
                for line_end in line_ends:
                    self.resolve_future(json.loads(buffer + line_end))
                    buffer.clear()
                buffer += partial_line
        status, stderr_bytes = self.process.wait(), b""
        with contextlib.suppress(OSError):
            stderr_bytes = self.stderr_socket.recv(1000, socket.MSG_DONTWAIT)
        self.failure = (
            stderr_bytes.decode(errors="replace").strip()
            or f"the proctor server process ended with exit status {status}"
        )
        for request_id in list(self.pending):
            self.resolve_future({"id": request_id, "error": self.failure})
        with self.send_lock:
            self.close_sockets()

    def close_connection(self) -> None:
        with contextlib.suppress(OSError):
            self.connection.shutdown(socket.SHUT_RDWR)
        for request_id in list(self.pending):
            self.resolve_future(
                {
                    "id": request_id,
                    "error": "the request was aborted because the calling process is exiting",
                }
            )


start_lock = threading.Lock()
server: Server | None = None
inherited_servers: list[Server] = []


def submit_request(operation: str, body: bytes, session: str) -> Future[Json]:
    global server
    with start_lock:
        if not server or server.failure or server.process.poll() is not None:
            server = Server()
        current = server
    return current.submit_request(operation, body, session)


def detach_after_fork() -> None:
    """Detaches the parent's server. A reference stays, because Popen warns if it is collected."""
    global server, start_lock
    if server:
        server.close_sockets()
        inherited_servers.append(server)
    server, start_lock = None, threading.Lock()


os.register_at_fork(after_in_child=detach_after_fork)
atexit.register(lambda: server.close_connection() if server else None)
