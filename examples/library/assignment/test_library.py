import unittest

from errors import NotAvailable
from library import Library


class WithBooks(unittest.TestCase):
    def setUp(self) -> None:
        self.library = Library()
        self.library.add("Atlas", copies=2)
        self.library.add("Poems")


class Lending(WithBooks):
    def test_counts_copies(self) -> None:
        self.assertEqual(self.library.available("Atlas"), 2)
        self.assertEqual(len(self.library), 3)

    def test_lending_takes_a_copy(self) -> None:
        self.library.lend("Atlas", "card 1")
        self.assertEqual(self.library.available("Atlas"), 1)
        self.assertEqual(self.library.loans("card 1"), ["Atlas"])

    def test_the_last_copy_is_lent_once(self) -> None:
        self.library.lend("Poems", "card 1")
        with self.assertRaises(NotAvailable):
            self.library.lend("Poems", "card 2")

    def test_taking_back(self) -> None:
        self.library.lend("Poems", "card 1")
        self.library.take_back("Poems", "card 1")
        self.assertEqual(self.library.loans("card 1"), [])


class Hidden(WithBooks):
    def test_libraries_are_separate(self) -> None:
        self.assertEqual(Library().available("Atlas"), 0)

    def test_only_a_loan_comes_back(self) -> None:
        with self.assertRaises(ValueError):
            self.library.take_back("Atlas", "card 9")
        self.assertEqual(self.library.available("Atlas"), 2)
