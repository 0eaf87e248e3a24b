"""The requests to a session that are not code. Each handler takes the text of the EXECUTE message.

Handlers import their modules on first use, which keeps a session's startup fast.
"""

import _proctor_session as native
from _proctor import executor


def check_variable(name: str) -> None:
    """Sends non-empty data if the variable `name` exists."""
    native.send_data(b"yes" if name in executor.variables else b"")


def complete_line(line: str) -> None:
    from _proctor import completion

    native.send_data("\n".join(completion.find_completions(line)).encode(errors="replace"))


def run_shell_command(command: str) -> None:
    from _proctor import shell

    raise SystemExit(shell.run_command(command))


def save_session(_: str) -> None:
    from _proctor import serializer

    serializer.save_session()


def restore_session(_: str) -> None:
    from _proctor import deserializer

    deserializer.restore_session()


# The keys are the PR_SESSION_COMMAND_* values of common/ipc/session_protocol.h.
HANDLERS = {
    "has_variable": check_variable,
    "complete": complete_line,
    "shell": run_shell_command,
    "save": save_session,
    "restore": restore_session,
}
