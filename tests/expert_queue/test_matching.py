from uuid import UUID

import pytest
from hypothesis import given
from hypothesis import strategies as st

from expert_queue.matching import RunMatcher
from kindgi_console.runs.models import Run

RULE = UUID(int=1)
RUN = Run(
    subject_kind="agent",
    subject_id="acme.refunds",
    subject_version="2.1.0",
    via_pin=True,
    tools_called=["lookup-order", "refund"],
    metadata={"tier": "gold", "retries": 0, "zip": "01234"},
)
MANY = RunMatcher([Run(id=UUID(int=number)) for number in range(10_000)])


@pytest.mark.parametrize(
    ("when", "matches"),
    [
        ({}, True),
        ({"agentIds": ["other", "acme.refunds"]}, True),
        ({"flowIds": ["acme.refunds"]}, False),
        ({"agentIds": ["acme.refunds"], "versions": ["1.0.0"]}, False),
        ({"versions": ["1.0.0", "pinned"]}, True),
        ({"tools": ["refund", "escalate"]}, True),
        ({"tools": ["escalate"]}, False),
        ({"toolFailed": True}, False),
        ({"toolFailed": False}, True),
        ({"endUserSaidWrong": True}, False),
        ({"metadata": {"tier": "gold", "retries": 0.0}}, True),
        ({"metadata": {"retries": False}}, False),
        ({"metadata": {"zip": 1234}}, False),
        ({"metadata": {"region": None}}, False),
    ],
)
def test_conditions_are_conjunctive_and_list_entries_disjunctive(when, matches):
    assert bool(RunMatcher([RUN]).select_runs(RULE, when, 1)) is matches


@given(st.uuids(), st.floats(0.001, 1), st.floats(0.001, 1))
def test_larger_sample_is_a_superset(rule, one, other):
    fewer, more = (
        {r.id for r in MANY.select_runs(rule, {}, share)} for share in sorted((one, other))
    )
    assert fewer <= more
    assert len(more) / 10_000 == pytest.approx(max(one, other), abs=0.025)


def test_rules_sample_independently():
    one, other = ({r.id for r in MANY.select_runs(UUID(int=n), {}, 0.2)} for n in (1, 2))
    assert len(one & other) / 10_000 == pytest.approx(0.04, abs=0.01)
