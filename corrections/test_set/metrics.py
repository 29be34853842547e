"""Pure functions for the three metrics and the significance test between test runs."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from kindgi_console.shapes.test_set import Metric, Metrics

SIGNIFICANCE_LEVEL = 0.05


class MetricCounts(NamedTuple):
    """One run's unweighted numerator and denominator for each metric, in order."""

    passed: int = 0
    graded: int = 0
    marked: int = 0
    returned: int = 0
    right_in_top: int = 0
    marked_in_top: int = 0


def compute_metrics(results: Iterable[tuple[int, float, Sequence[Sequence[int]]]]) -> Metrics:
    """Each result is its case's key, its weight, and its baseline and candidate `MetricCounts`.

    Every case has the same result count, so pooling results averages the repetitions.
    """
    weighted = [(case, weight, counts) for case, weight, counts in results if weight]

    def compute_ratio(side: int, index: int) -> float | None:
        numerator = sum(weight * counts[side][index] for _, weight, counts in weighted)
        denominator = sum(weight * counts[side][index + 1] for _, weight, counts in weighted)
        return numerator / denominator if denominator else None

    def compute_metric(index: int) -> Metric:
        baseline, candidate = compute_ratio(0, index), compute_ratio(1, index)
        return {
            "baseline": baseline,
            "candidate": candidate,
            "delta": None if baseline is None or candidate is None else candidate - baseline,
            "n": len({case for case, _, counts in weighted if counts[1][index + 1]}),
        }

    return {
        "passRate": compute_metric(0),
        "caseCoverage": compute_metric(2),
        "weightedPrecisionAtK": compute_metric(4),
    }


def compute_mcnemar_p_value(fixed: int, broken: int) -> float:
    """Return the exact two-sided binomial p-value for the `fixed` and `broken` counts."""
    trial_count, coefficient, tail = fixed + broken, 1, 0
    for success_count in range(min(fixed, broken) + 1):
        tail += coefficient
        coefficient = coefficient * (trial_count - success_count) // (success_count + 1)
    return min(1.0, 2 * tail / 2**trial_count)
