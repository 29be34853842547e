"""Saving, editing, trying, crashing, pinning and unpinning in any order, against a model."""

from collections import Counter
from dataclasses import dataclass, field

from django.db import transaction
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from tests.support.actors import assert_ok
from tests.support.agent_testing import BAD, CREDIT, GOOD, NO_REFUND
from tests.support.corrections import list_corrections
from tests.support.runs import AGENT
from tests.support.turn_cases import TURNS, build_conversation_record, post_entry_results

VERSIONS = ["1", "2", "3"]
RESULTS = {"pass": GOOD, "fail": BAD, "error": {"error": "Boom"}}
MAX_CASES = 4
# Turns 1 and 3 make the same refund, so `NO_REFUND` applies to either and to the whole run.
CONVERSATION = [("Refund it", *TURNS[2][1:]), *TURNS[1:]]
# The entries of each case. None is the whole run.
ENTRY_TURNS = [(None,), (1, 3), (3,), (None, 3)]
versions = st.sampled_from(VERSIONS)
indexes = st.integers(0, MAX_CASES - 1)
outcome_lists = st.lists(st.sampled_from(list(RESULTS)), min_size=MAX_CASES, max_size=MAX_CASES)


@dataclass
class Case:
    run: object
    turns: tuple
    id: str = ""
    checks: dict = field(default_factory=lambda: NO_REFUND)
    # By version, the newest pass or fail.
    outcomes: dict = field(default_factory=dict)
    is_fixed: bool = False

    def build_content(self, why):
        fields = self.checks | {"why": why}
        marks = [fields | {"turn": turn} for turn in self.turns if turn]
        return (fields if None in self.turns else {}) | ({"turns": marks} if marks else {})

    def build_results(self, outcome, entry_index):
        """One entry has `outcome`, and the others pass."""
        selected_turn = self.turns[entry_index % len(self.turns)]
        return [
            RESULTS[outcome if turn == selected_turn else "pass"] | ({"turn": turn} if turn else {})
            for turn in self.turns
        ]


class EvidenceMachine(RuleBasedStateMachine):
    def __init__(self, agent_tests, reached):
        super().__init__()
        self.bench, self.reached = agent_tests, reached
        self.savepoint = transaction.savepoint_create()
        self.cases, self.pinned, self.edit_count = [], None, 0
        self.unsaved_runs = []

    def teardown(self):
        transaction.savepoint_rollback(self.savepoint)

    @property
    def running_version(self):
        return self.pinned or "3"

    @initialize()
    def create_runs(self):
        for version in ("1", "2", "1", "3"):
            record = build_conversation_record(CONVERSATION, agent=AGENT | {"version": version})
            self.unsaved_runs.append(self.bench.make_run(record))
        self.save_correction()
        self.save_correction()
        self.try_version(self.running_version, ["pass", "pass"])

    @precondition(lambda self: self.unsaved_runs)
    @rule()
    def save_correction(self):
        case = Case(self.unsaved_runs.pop(0), ENTRY_TURNS[len(self.cases)])
        case.id = self.bench.correct(case.run, **case.build_content("Final sale"))
        self.cases.append(case)

    @rule(index=indexes, changes_checks=st.booleans())
    def edit_correction(self, index, changes_checks):
        case = self.cases[index % len(self.cases)]
        self.edit_count += 1
        if changes_checks:
            forbidden = [{"tool": CREDIT[0], "args": {"orderId": f"B-{self.edit_count}"}}]
            case.checks = NO_REFUND | {"mustNotCallWith": forbidden}
            case.outcomes, case.is_fixed = {}, False
        case.id = self.bench.correct(case.run, **case.build_content(f"Edit {self.edit_count}"))
        self.reached["edited while fixed"] += case.is_fixed

    @rule(version=versions, outcomes=outcome_lists, entry_index=indexes)
    def try_version(self, version, outcomes, entry_index=0):
        pairs = list(zip(self.cases, outcomes, strict=False))
        test_run = self.bench.start(version)
        for case, outcome in pairs:
            results = case.build_results(outcome, entry_index)
            assert_ok(post_entry_results(self.bench, test_run, case.id, *results))
        for case, outcome in pairs:
            if outcome != "error":
                case.outcomes[version] = outcome
                if version == self.running_version:
                    self.apply_evidence(case)

    @rule(version=versions, is_cancelled=st.booleans())
    def abort_test_run(self, version, is_cancelled):
        """Every case has an error, or the runner stops after one pass."""
        if not is_cancelled:
            self.try_version(version, ["error"] * MAX_CASES)
            return
        test_run = self.bench.start(version)
        assert_ok(self.bench.post(test_run, {self.cases[0].id: GOOD}))
        assert_ok(self.bench.admin.post(f"/v1/test-runs/{test_run}/cancel"))

    @rule(version=versions)
    def pin_version(self, version):
        self.bench.pin(version)
        self.pinned = version
        self.apply_evidence(*self.cases)

    @precondition(lambda self: self.pinned)
    @rule()
    def unpin_version(self):
        assert_ok(self.bench.admin.post(f"{self.bench.agent_path}/pinned/unpin", {}))
        self.pinned = None
        self.apply_evidence(*self.cases)

    def get_outcome(self, case):
        if case.run.subject_version == self.running_version:
            return "fail"
        return case.outcomes.get(self.running_version)

    def apply_evidence(self, *cases):
        for case in cases:
            if (outcome := self.get_outcome(case)) and case.is_fixed != (outcome == "pass"):
                case.is_fixed = not case.is_fixed
                self.reached["fixed" if case.is_fixed else "reopened"] += 1
                self.reached["turn case reopened"] += len(case.turns) > 1 and not case.is_fixed

    @invariant()
    def check_fixed_corrections(self):
        fixed_ids = {row["id"] for row in list_corrections(self.bench.admin, status="fixed")}
        assert not fixed_ids & {case.id for case in self.cases if self.get_outcome(case) == "fail"}
        assert fixed_ids == {case.id for case in self.cases if case.is_fixed}


def test_a_correction_is_fixed_only_while_the_newest_evidence_does_not_contradict_it(agent_tests):
    reached = Counter()
    run_state_machine_as_test(
        lambda: EvidenceMachine(agent_tests, reached),
        settings=settings(
            max_examples=7, stateful_step_count=25, derandomize=True, phases=[Phase.generate]
        ),
    )
    assert set(+reached) == {"fixed", "reopened", "edited while fixed", "turn case reopened"}
