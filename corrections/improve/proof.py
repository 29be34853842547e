"""Pure functions that classify a case's outcome change between two instructions."""

from dataclasses import dataclass
from typing import Literal

from corrections.test_set.entries import prefix_turn
from corrections.test_set.grades import combine_outcomes
from corrections.test_set.models import Result

OutcomeChange = Literal["gained", "lost", "same"]


@dataclass
class CaseReplay:
    """The graded result of each entry of a case."""

    results: list[Result]

    def __post_init__(self) -> None:
        rows = ((result.repetition, result.outcome, result.is_vacuous) for result in self.results)
        self.outcome, self.is_vacuous = combine_outcomes(rows)

    @property
    def reasons(self) -> list[str]:
        return [prefix_turn(r.turn, reason) for r in self.results for reason in r.reasons]


def get_proven_outcome(before: CaseReplay, after: CaseReplay) -> str:
    """The outcome of `after`. A vacuous pass can keep an earlier pass, but is never a gain."""
    return "unchecked" if after.is_vacuous and before.outcome != "pass" else after.outcome


def classify_outcome_change(before: str, after: str) -> OutcomeChange:
    """A pass that becomes unchecked or an error is "lost"; an error that passes is "same"."""
    if before != after and (before == "pass" or after == "fail"):
        return "lost"
    return "gained" if after == "pass" and before in ("fail", "unchecked") else "same"
