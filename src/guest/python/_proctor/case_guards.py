"""Creates the guards for call cases, checkers, validators and benchmarks."""

from _proctor.guards import Guards
from _proctor.suite import Suite


def extract_trusted_strings(source: bytes, is_code: bool) -> list[str]:
    """Return the string literals of `source` if `is_code` is true, and otherwise its lines.

    The result also includes all of `source`, because a checker receives the text of the call.
    """
    import ast

    text = source.decode(errors="replace")
    if not is_code:
        return [text, *text.splitlines()]
    try:
        nodes = ast.walk(ast.parse(source.lstrip()))
    except (SyntaxError, ValueError):
        return []  # An assignment file that is never imported may be invalid.
    constants = [node.value for node in nodes if isinstance(node, ast.Constant)]
    return [text, *(value for value in constants if isinstance(value, str))]


class CaseSuite(Suite):
    """A suite whose trusted strings come from `sources`, which are parsed on first use.

    Each source is a pair (text, is_code). Text that is not code is a case's input or expected
    output.
    """

    def __init__(self, module_name: str, sources: list[tuple[bytes, bool]]) -> None:
        super().__init__()
        self.module_name = module_name
        self.unparsed_sources = sources
        self.trusted_strings: set[str] = set()

    def contains_literal(self, text: object) -> bool:
        while self.unparsed_sources:
            strings = extract_trusted_strings(*self.unparsed_sources.pop())
            self.trusted_strings.update(map(str.strip, strings))
        return type(text) is str and text.strip() in self.trusted_strings


def create_guards(
    module_name: str, sources: list[tuple[bytes, bool]], submission: object
) -> Guards:
    guards = Guards(CaseSuite(module_name, sources))
    guards.submission = submission
    return guards
