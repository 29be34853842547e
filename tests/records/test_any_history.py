"""Saving, replacing, changing, removing, queueing and pinning in any order, against a model."""

from collections import Counter
from dataclasses import dataclass

from django.db import transaction
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from tests.expert_queue.queue_calls import QueueClient
from tests.support.actors import assert_ok
from tests.support.agent_testing import BAD, GOOD, NO_REFUND
from tests.support.corrections import (
    create_correction,
    get_status_counts,
    list_corrections,
    patch_correction,
)

NOT_FIXED = ("open", "being-fixed", "with-owner")
COUNTS = {"being-fixed": "beingFixed", "with-owner": "withOwner", "wont-fix": "wontFix"}
STATUSES = [*NOT_FIXED, "fixed", "wont-fix", "removed"]
TRANSITIONS_FROM = {
    "being-fixed": ("open", "with-owner"),
    "open": ("being-fixed", "wont-fix"),
    "wont-fix": (*NOT_FIXED, "wont-fix", "fixed"),
}
REQUIRED_FIELDS = {
    "being-fixed": {"link": "https://example.com/pull/1"},
    "wont-fix": {"reason": "Policy"},
}
# Each run's people speak of different parts, so that nothing is disputed.
CORRECTION_BODIES = [
    (0, NO_REFUND, "with-owner", "owner"),
    (1, {"answer": "wrong", "shouldSay": "Done."}, "open", "improve"),
    (1, {"answer": "right"}, "fixed", None),
]
RUNS = 2
runs, places = st.integers(0, RUNS - 1), st.integers(0, 50)


@dataclass
class ExpectedCorrection:
    id: str
    run: int
    person: int
    right: bool
    status: str
    sorted_to: str | None
    replaced: bool = False
    closed_from: str = ""

    @property
    def live(self):
        return not self.replaced and self.status != "removed"

    def reopen(self):
        self.status = "with-owner" if self.sorted_to == "owner" else "open"


class CorrectionStateMachine(RuleBasedStateMachine):
    def __init__(self, agent_tests, people, reached):
        super().__init__()
        self.bench, self.admin, self.people, self.reached = (
            agent_tests,
            agent_tests.admin,
            people,
            reached,
        )
        self.savepoint = transaction.savepoint_create()
        self.queue = QueueClient(agent_tests.project, agent_tests.admin)
        self.runs = [agent_tests.make_run() for _ in range(RUNS)]
        self.said, self.queued, self.dismissed, self.pins = [], set(), set(), 0

    def teardown(self):
        transaction.savepoint_rollback(self.savepoint)

    def select_correction(self, place):
        return self.said[-1 - place % len(self.said)]

    def get_item_state(self, run):
        if run in self.dismissed:
            return "dismissed"
        return "corrected" if any(s.live and s.run == run for s in self.said) else "open"

    @initialize(run=runs, saying=st.sampled_from(CORRECTION_BODIES))
    def save_first_correction(self, run, saying):
        self.add_to_queue(run)
        self.save_correction(run, saying)

    @rule(run=runs, saying=st.sampled_from(CORRECTION_BODIES))
    def save_correction(self, run, saying):
        person, body, status, sorted_to = saying
        made = create_correction(self.people[person], self.runs[run], **body)
        new = ExpectedCorrection(made["id"], run, person, status == "fixed", status, sorted_to)
        for old in self.said:
            if old.live and (old.run, old.person) == (run, person):
                old.replaced = True
                self.reached["replace"] += 1
                assert self.bench.get_correction(old.id)["supersededBy"] == made["id"]
                # A person's two sayings differ in `right`, so this compares the checks.
                is_closed = old.status not in NOT_FIXED
                if old.right == new.right and (is_closed or old.right):
                    new.status, new.sorted_to = old.status, old.sorted_to
                    new.closed_from = old.closed_from
                    if not is_closed:
                        new.reopen()
        self.said.append(new)

    @rule(place=places, to=st.sampled_from(list(TRANSITIONS_FROM)))
    def change_status(self, place, to):
        said = self.select_correction(place)
        status = 404 if said.replaced else 200 if said.status in TRANSITIONS_FROM[to] else 409
        assert_ok(
            patch_correction(self.admin, {"id": said.id}, status=to, **REQUIRED_FIELDS.get(to, {})),
            status,
        )
        if status == 200:
            self.reached["move"] += 1
            was, said.status = said.status, to
            if to == "wont-fix" and was != to:
                said.closed_from = was
            if (was, to, said.closed_from) == ("wont-fix", "open", "fixed") and said.right:
                said.status = "fixed"
            elif to == "open":
                said.reopen()

    @rule(place=places, to=st.sampled_from(["improve", "developer", "owner"]))
    def re_sort_correction(self, place, to):
        said = self.select_correction(place)
        status = 404 if said.replaced else 200 if said.status in NOT_FIXED else 409
        assert_ok(patch_correction(self.admin, {"id": said.id}, sortedTo=to), status)
        if status == 200:
            was, said.sorted_to = said.sorted_to, to
            if (was == "owner") != (to == "owner") or to == "owner":
                said.reopen()

    @rule(place=places)
    def remove_correction(self, place):
        said = self.select_correction(place)
        assert_ok(self.admin.post(f"/v1/corrections/{said.id}/remove"), 200 if said.live else 404)
        if said.live:
            self.reached["remove"] += 1
            said.status = "removed"

    @rule(run=runs)
    def add_to_queue(self, run):
        if run not in self.queued and self.get_item_state(run) == "open":
            assert_ok(self.admin.post(self.queue.path, {"runIds": [str(self.runs[run].id)]}))
            self.queued.add(run)

    @rule(run=runs, dismiss=st.booleans())
    def dismiss_or_reopen(self, run, dismiss):
        action, needed = ("dismiss", "open") if dismiss else ("reopen", "dismissed")
        status = (
            404 if run not in self.queued else 200 if self.get_item_state(run) == needed else 409
        )
        assert_ok(self.admin.post(f"{self.queue.path}/{self.runs[run].id}/{action}"), status)
        if status == 200:
            self.dismissed ^= {run}

    @precondition(lambda self: any(s.live and s.status != "wont-fix" for s in self.said))
    @rule(passes=st.booleans())
    def try_and_pin(self, passes):
        self.pins += 1
        version = f"2.{self.pins}"
        cases = [s for s in self.said if s.live and s.status != "wont-fix"]
        self.bench.run_test_set({s.id: self.build_case_result(s, passes) for s in cases}, version)
        # With no judge, a right answer that changed is unchecked, and stays as it is.
        moving = [s for s in cases if (s.status == "fixed") != passes and (passes or not s.right)]
        fixed, reopened = self.bench.pin(version)
        ids = {s.id for s in moving}
        assert (set(fixed), set(reopened)) == ((ids, set()) if passes else (set(), ids))
        for said in moving:
            self.reached["fixed" if passes else "reopened"] += 1
            said.status = "fixed"
            if not passes:
                said.reopen()

    @staticmethod
    def build_case_result(said, passes):
        if said.person == 0:
            return GOOD if passes else BAD
        return {"output": "I've refunded $25." if said.right == passes else "Done."}

    @invariant()
    def check_list_and_counts(self):
        expected = {s.id: (s.status, s.sorted_to) for s in self.said if not s.replaced}
        rows = list_corrections(self.admin, status=",".join(STATUSES))
        assert {row["id"]: (row["status"], row.get("sortedTo")) for row in rows} == expected
        totals = Counter(status for status, _ in expected.values())
        assert get_status_counts(self.admin, self.bench.project) == {
            COUNTS.get(status, status): totals[status] for status in STATUSES
        }

    @invariant()
    def check_queue(self):
        expected = {str(self.runs[run].id): self.get_item_state(run) for run in self.queued}
        items = self.queue.list_items(state="all")["data"]
        assert {item["runId"]: item["state"] for item in items} == expected
        assert self.queue.list_items(limit=0)["total"] == list(expected.values()).count("open")


def test_any_history_matches_the_model(agent_tests, expert, developer):
    reached = Counter()
    run_state_machine_as_test(
        lambda: CorrectionStateMachine(agent_tests, [expert, developer], reached),
        settings=settings(max_examples=10, stateful_step_count=25),
    )
    assert reached.keys() == {"replace", "move", "remove", "fixed", "reopened"}
