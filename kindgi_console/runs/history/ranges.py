"""Encodes a history's turn numbers as inclusive ranges, so that its size is usually constant."""

from collections.abc import Iterable

Ranges = list[list[int]]


def encode_ranges(numbers: Iterable[int]) -> Ranges:
    ranges: Ranges = []
    for number in numbers:
        if ranges and ranges[-1][1] == number - 1:
            ranges[-1][1] = number
        else:
            ranges.append([number, number])
    return ranges


def decode_ranges(ranges: Ranges | None) -> list[int]:
    return [number for first, last in ranges or () for number in range(first, last + 1)]
