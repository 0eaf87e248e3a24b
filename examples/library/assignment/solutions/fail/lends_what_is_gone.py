from errors import NotAvailable


class Library:
    def __init__(self) -> None:
        self.shelf: dict[str, int] = {}
        self.lent: dict[str, list[str]] = {}

    def __len__(self) -> int:
        return sum(self.shelf.values())

    def add(self, title: str, copies: int = 1) -> None:
        self.shelf[title] = self.available(title) + copies

    def available(self, title: str) -> int:
        return self.shelf.get(title, 0)

    def loans(self, card: str) -> list[str]:
        return sorted(self.lent.get(card, []))

    def lend(self, title: str, card: str) -> None:
        if self.available(title) < 0:
            raise NotAvailable(title)
        self.shelf[title] -= 1
        self.lent.setdefault(card, []).append(title)

    def take_back(self, title: str, card: str) -> None:
        self.lent.get(card, []).remove(title)
        self.add(title)
