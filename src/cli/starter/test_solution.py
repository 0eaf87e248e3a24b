"""Plain functions, as here, or unittest, pytest or doctest files."""

from solution import count_vowels


def test_counts_vowels_in_word() -> None:
    assert count_vowels("banana") == 3


def test_empty_text() -> None:
    assert count_vowels("") == 0


def test_hidden_capitals() -> None:
    assert count_vowels("An Owl") == 2
