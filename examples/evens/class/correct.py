from collections.abc import Iterable


def sum_even(numbers: Iterable[int]) -> int:
    return sum(number for number in numbers if number % 2 == 0)


if __name__ == "__main__":
    print(sum_even([int(word) for word in input().split()]))
