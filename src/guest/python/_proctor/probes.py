"""Creates the values with which the test runner checks a submission's comparison methods."""

from __future__ import annotations

from posix import urandom

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MAX_DEPTH = 8


def create_unrelated_value() -> str:
    """Return a value that no correct object equals."""
    return f"unrelated {urandom(6).hex()}"


def create_distant_number(number: float) -> float:
    """Return a negative number that differs from `number` and from its negation."""
    return -2 * abs(number) - 1


def create_neighbor(value: Any, direction: int, depth: int = 0) -> object:
    """Return a value that resembles `value` and differs from it. `direction` is 1 or -1.

    Integers differ by one, so that they also differ in modular arithmetic. Floats differ by more
    than any plausible tolerance.
    """
    kind = type(value)
    if kind is bool:
        return not value
    if kind is int:
        return value + direction
    if kind in (float, complex) and abs(value) < float("inf"):
        return value + direction * max(1.0, abs(value) / 2)
    if kind in (str, bytes):
        digit = "7" if kind is str else b"7"
        return value + digit if direction > 0 else digit + value
    if kind in (list, tuple) and depth < MAX_DEPTH:
        items = list(value) or [6 - direction * 2]
        index = -1 if direction > 0 else 0
        items[index] = create_neighbor(items[index], direction, depth + 1)
        return kind(items)
    if kind is dict:
        return {**value, create_unrelated_value(): 7}
    if kind in (set, frozenset):
        return value | {create_unrelated_value()}
    return create_unrelated_value()


def mix_with_probes(value: object) -> list[object]:
    """Return `value` and three values that differ from it. `value` is at any index but the first."""
    operands = [create_neighbor(value, 1), create_neighbor(value, -1), create_unrelated_value()]
    operands.sort(key=lambda _: urandom(2))
    operands.insert(1 + urandom(1)[0] % len(operands), value)
    return operands
