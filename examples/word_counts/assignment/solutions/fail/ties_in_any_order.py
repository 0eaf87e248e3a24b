import string


def split_words(text: str) -> list[str]:
    words = [word.strip(string.punctuation) for word in text.lower().split()]
    return [word for word in words if word]


def count_words(text: str) -> dict[str, int]:
    with open("common_words.txt") as file:
        common = file.read().split()
    counts: dict[str, int] = {}
    for word in split_words(text):
        if word not in common:
            counts[word] = counts.get(word, 0) + 1
    return counts


def most_common(text: str, how_many: int) -> list[str]:
    counts = count_words(text)
    return sorted(counts, key=lambda word: -counts[word])[:how_many]
