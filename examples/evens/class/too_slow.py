from collections.abc import Iterable


def sum_even(numbers: Iterable[int]) -> int:
    items = list(numbers)
    return sum(item for item in items if items.count(item) and item % 2 == 0)


if __name__ == "__main__":
    print(sum_even([int(word) for word in input().split()]))
