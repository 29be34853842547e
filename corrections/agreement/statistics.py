"""Krippendorff's alpha and the Wilson interval, from counts."""

from collections.abc import Iterable, Mapping
from fractions import Fraction
from math import sqrt
from statistics import NormalDist
from typing import NamedTuple

_Z_SCORE = NormalDist().inv_cdf(0.975)


def compute_krippendorff_alpha(splits: Mapping[tuple[int, int], int]) -> float | None:
    """Nominal alpha. `splits` maps (right count, wrong count), summing to 2 or more, to part count.

    Returns None unless both verdicts occur, because the expected disagreement is then zero.
    """
    right_total = sum(right * part_count for (right, _), part_count in splits.items())
    wrong_total = sum(wrong * part_count for (_, wrong), part_count in splits.items())
    if not (right_total and wrong_total):
        return None
    observed = sum(Fraction(part_count * r * w, r + w - 1) for (r, w), part_count in splits.items())
    return float(1 - observed * (right_total + wrong_total - 1) / (right_total * wrong_total))


class WeightedShare(NamedTuple):
    share: float
    # Kish's effective sample size.
    effective_size: float


def compute_weighted_share(groups: Iterable[tuple[float, int, int]]) -> WeightedShare | None:
    """Each of `groups` is (weight, right count, size). Returns None if the total weight is 0."""
    counted = [group for group in groups if group[0] and group[2]]
    if not counted:
        return None
    # Normalized by the maximum, so that no squared weight underflows or overflows.
    max_weight = max(weight for weight, _, _ in counted)
    scaled = [(weight / max_weight, right, size) for weight, right, size in counted]
    total = sum(weight * size for weight, _, size in scaled)
    squares = sum(weight**2 * size for weight, _, size in scaled)
    return WeightedShare(
        sum(weight * right for weight, right, _ in scaled) / total, total**2 / squares
    )


def compute_wilson_interval(share: float, size: float) -> tuple[float, float]:
    """The 95% score interval, without continuity correction."""
    shrinkage = _Z_SCORE**2 / size
    center = (share + shrinkage / 2) / (1 + shrinkage)
    half_width = sqrt(shrinkage * share * (1 - share) + shrinkage**2 / 4) / (1 + shrinkage)
    # Rounding must not leave a share of 0 or 1 outside its own interval.
    return (center - half_width if share > 0 else 0.0), (center + half_width if share < 1 else 1.0)
