"""Recognizes the commands with which a test starts Python."""

from __future__ import annotations

import os
import re
import shlex
import sys

INTERPRETER_NAME = re.compile(r"python(3(\.\d+)?)?")
# Options that do not change what a program computes or prints, apart from -u.
SIMPLE_OPTIONS = re.compile(r"-[uBEIqsS]+|-W.+|-X(utf8|dev)")
SHELL_TOKEN = re.compile(
    r"""\s*(2>&1|[12]?>>?|&&|[<|]|(?:'[^']*'|"(?:\\.|[^"\\$`])*"|\\.|[^\s'"\\$`<>|&;()*?])+)"""
)
ESCAPES = {"n": "\n", "t": "\t", "\\": "\\"}


class Command:
    """An invocation of Python, with the effects of the shell command around it."""

    def __init__(self) -> None:
        self.option = ""  # "" for a file, "-m", "-c", or "-" for the standard input
        self.operand = ""
        self.needs_shebang = False  # true if the file `operand` is itself the executable
        self.arguments: list[str] = []
        self.variables: dict[str, str] = {}
        self.directory = ""
        self.input_data: bytes | None = None
        # The (path, mode) of each redirected descriptor. The path of 2>&1 is "".
        self.redirections: dict[int, tuple[str, str]] = {}


def parse_arguments(words: list[str], command: Command) -> Command | None:
    """Complete `command` from the argument vector `words`. Return None unless it starts Python."""
    if words and "/" in words[0] and words[0].endswith(".py"):
        command.operand, *command.arguments = words
        command.needs_shebang = True
        return command
    if not words or not (
        words[0] == sys.executable or INTERPRETER_NAME.fullmatch(os.path.basename(words[0]))
    ):
        return None
    words = words[1:]
    while words:
        if words[0] in ("-W", "-X"):
            words[:2] = ["".join(words[:2])]
        if not SIMPLE_OPTIONS.fullmatch(words[0]):
            break
        if re.fullmatch(r"-[^WX]*u.*", words.pop(0)):
            command.variables["PYTHONUNBUFFERED"] = "1"
    if words[:1] == ["-"]:
        command.option, command.arguments = "-", words[1:]
    elif words[:1] in (["-m"], ["-c"]) and len(words) > 1:
        command.option, command.operand, *command.arguments = words
    elif words and not words[0].startswith("-"):
        command.operand, *command.arguments = words
    else:
        return None
    return command


def unquote_word(token: str) -> str:
    return "".join(shlex.split(token))


def parse_input_command(words: list[str], command: Command) -> bool:
    """Record the output of `words`, the left side of a pipe. Return False if it is unsupported."""

    def expand_escapes(text: str) -> bytes:
        return os.fsencode(re.sub(r"\\([nt\\])", lambda match: ESCAPES[match[1]], text))

    match words:
        case ["cat", path]:
            command.redirections[0] = path, "rb"
        case ["printf", text] if "%" not in text:
            command.input_data = expand_escapes(text)
        case ["echo", "-n", *texts]:
            command.input_data = expand_escapes(" ".join(texts))
        case ["echo", "-e", *texts] | ["echo", *texts]:
            command.input_data = expand_escapes(" ".join(texts) + "\n")
        case _:
            return False
    return True


def parse_shell_command(text: str) -> Command | None:
    """Parse `[cd DIR &&] [INPUT |] [NAME=VALUE...] python3 ARGUMENTS` with its redirections."""
    if SHELL_TOKEN.sub("", text).strip() or "\n" in re.sub(
        r"""'[^']*'|"[^"]*\"""", "", text.strip()
    ):
        return None
    command = Command()
    words: list[str] = []
    tokens: list[str] = SHELL_TOKEN.findall(text)
    while tokens:
        token = tokens.pop(0)
        if token == "&&" and len(words) == 2 and words[0] == "cd":
            command.directory, words = os.path.join(command.directory, words[1]), []
        elif token == "|" and parse_input_command(words, command):
            words = []
        elif token == "2>&1":
            command.redirections[2] = "", ""
        elif token == "<" and tokens:
            command.redirections[0] = unquote_word(tokens.pop(0)), "rb"
        elif re.fullmatch(r"[12]?>>?", token) and tokens:
            if command.redirections.get(2) == ("", ""):
                return None
            mode = "ab" if token.endswith(">>") else "wb"
            command.redirections[2 if token[0] == "2" else 1] = unquote_word(tokens.pop(0)), mode
        elif token in ("&&", "|", "<", ">") or token[0] in "#~":
            return None
        elif not words and re.match(r"\w+=", token):
            name, _, value = unquote_word(token).partition("=")
            command.variables[name] = value
        else:
            words.append(unquote_word(token))
    return parse_arguments(words, command)
