"""Runs shell commands in the session's sandbox and working directory."""

import contextlib
import os
import shutil
import signal
import subprocess

# Debian installs only `python3`, but users and models often type `python`.
PRELUDE = 'command -v python >/dev/null || python() { python3 "$@"; }; '


def run_command(command: str) -> int:
    """Returns the exit status of `command`, or 128 plus the signal that killed it."""
    shell = shutil.which("bash") or "/bin/sh"
    process = subprocess.Popen([shell, "-c", PRELUDE + command], start_new_session=True)
    try:
        status = process.wait()
    except BaseException:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        raise
    return status if status >= 0 else 128 - status
