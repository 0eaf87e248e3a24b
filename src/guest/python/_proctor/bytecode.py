"""Finds the global names that compiled code reads."""

import dis
from collections.abc import Iterator
from types import CodeType


def find_global_reads(code: CodeType) -> Iterator[tuple[str, str]]:
    """Yield (name, attribute) for each read of a global in `code` and its nested code objects.

    The attribute is the one loaded directly from the global, or "" if there is none.
    """
    name = ""
    for instruction in dis.get_instructions(code):
        if instruction.opname == "EXTENDED_ARG":
            continue
        if name:
            loads_attribute = instruction.opname in ("LOAD_ATTR", "LOAD_METHOD")
            yield name, instruction.argval if loads_attribute else ""
        name = instruction.argval if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME") else ""
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from find_global_reads(constant)
