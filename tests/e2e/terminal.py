"""Runs proctor on a pseudo-terminal, and emulates the screen with pyte."""

import fcntl
import os
import pty
import select
import struct
import termios

import pytest
from support import wait_until

pyte = pytest.importorskip("pyte")


def set_controlling_terminal():
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)


class Terminal:
    def __init__(self, proctor, *args, **env):
        self.master, self.slave = pty.openpty()
        self.screen = pyte.Screen(80, 50)
        self.stream = pyte.ByteStream(self.screen)
        self.raw_output = b""
        self.resize(80)
        self.initial_settings = termios.tcgetattr(self.slave)
        self.process = proctor.start(
            *args,
            env={"HOME": str(proctor.scratch_directory), "TERM": "xterm", **env},
            **dict.fromkeys(["stdin", "stdout", "stderr"], self.slave),
            start_new_session=True,
            preexec_fn=set_controlling_terminal,
        )
        self.wait_for_lines(">>>")

    def resize(self, columns):
        self.screen.resize(50, columns)
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", 50, columns, 0, 0))

    @property
    def lines(self):
        while select.select([self.master], [], [], 0)[0]:
            chunk = os.read(self.master, 1 << 16)
            self.raw_output += chunk
            self.stream.feed(chunk)
        return "\n".join(line.rstrip() for line in self.screen.display).rstrip().split("\n")

    def wait_for_lines(self, *lines):
        try:
            wait_until(lambda: self.lines[-len(lines) :] == list(lines))
        except AssertionError:
            pytest.fail(f"expected {lines}, but the screen is:\n" + "\n".join(self.lines))

    def send_keys(self, keys, *expected_lines):
        os.write(self.master, keys.encode())
        if expected_lines:
            self.wait_for_lines(*expected_lines)

    def wait(self):
        wait_until(lambda: self.lines and self.process.poll() is not None)
        assert b"Sanitizer" not in self.raw_output, self.lines
        return self.process.returncode

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self.master)
        os.close(self.slave)
