from collections.abc import Iterable


def sum_even(numbers: Iterable[int]) -> int:
    evens = [number for number in numbers if number % 2 == 0]
    total = evens[0]
    for number in evens[1:]:
        total += number
    return total


if __name__ == "__main__":
    print(sum_even([int(word) for word in input().split()]))
